#include "workload/sequel.h"

#include <inttypes.h>
#include <string.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "base/unicode.h"
#include "data/formats/formats.h"
#include "fetch/fetch.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"
#include "folder/fixes_copy.h"
#include "folder/fork.h"
#include "folder/lineage.h"
#include "folder/overview.h"
#include "protocol/command.h"
#include "tasks/tasks.h"

bool sequel_setting_is_of_data(struct setting setting)
{
    static const char *const sections[] = {"data", "paths", "reid", NULL};
    struct path section = path_format("%.*s", (int)strcspn(setting.key, "."), setting.key);
    return string_index(sections, section.text) >= 0;
}

/* Empty if the run has no such checkpoint. */
static struct path find_checkpoint(struct sequel_request request)
{
    struct fetched fetched = {checkpoint_folder_path(request.parent, request.step)};
    bool is_there = request.step == UNSET
                        ? fetch((struct fetch_request){path_resolve(NULL, request.parent).text},
                                &fetched, &(struct error){0}) == STATUS_OK
                        : path_exists(fetched.file.text);
    return is_there ? fetched.file : (struct path){""};
}

static enum status take_classes(struct sequel *sequel, const struct tensor_file *file,
                                struct error *err)
{
    struct card card = {0};
    enum status status = card_from_file(&card, file, 0, err);
    if (status == STATUS_OK)
        status = card_list_classes(&card, &sequel->pool, &sequel->classes, err);
    card_free(&card);
    return status;
}

/* From the header alone. If that is damaged, whoever needs the weights will say so. */
static enum status peek_at_model(struct sequel *sequel, struct error *err)
{
    struct path path = find_checkpoint(sequel->request);
    struct tensor_file file;
    enum status status = tensor_file_open(&file, path.text, path.text, err);
    if (status == STATUS_OK)
        status = take_classes(sequel, &file, err);
    tensor_file_close(&file);
    return status == ERR_MEMORY ? status : STATUS_OK;
}

/* Of the options, only what they say of the past is given. To open it as a begun run's is only to
 * look, and so that makes no notes: whatever trains opens it again, and tells or asks. */
static enum status open_data(struct experiment *experiment, const struct progress *progress,
                             struct dataset_options past, struct dataset **out, struct error *err)
{
    struct progress told = progress ? *progress : (struct progress){0};
    if (past.has_begun)
        told.note = NULL;
    dataset_free(*out);
    past.spec = &experiment->data;
    past.pool = experiment->pool;
    past.progress = &told;
    past.reid = &experiment->reid;
    return tasks_open_data(past, out, err);
}

/* Opens data as resuming would, and tells whether it is what the parent last had. */
static enum status open_as_parent(struct sequel *sequel, struct experiment *experiment,
                                  const char *rows, bool *is_same, struct error *err)
{
    struct environment was;
    environment_read(sequel->request.summary, &was);
    TRY(open_data(experiment, sequel->request.progress,
                  (struct dataset_options){.saved_split = rows,
                                           .exposure = &sequel->exposure,
                                           .has_begun = true,
                                           .earlier = &(struct inventory){0}},
                  &sequel->dataset, err));
    /* A run that has no summary cannot say, and goes on as it would by resuming. */
    *is_same = !*was.items[ENVIRONMENT_DATA] ||
               fingerprint_matches(was.items[ENVIRONMENT_DATA], sequel->dataset->fingerprint.text);
    return STATUS_OK;
}

/* Where its data is still as it was, in its old place, all can be known of it again. */
static enum status recover_inventory(struct sequel *sequel, const char *rows, struct error *err)
{
    const char *parent = sequel->request.parent;
    bool has_val_source = sequel->dataset->sources[SPLIT_VAL].path != NULL, is_same = false;
    struct experiment *recorded;
    TRY(folder_read_experiment(parent, &recorded, err));
    enum status status = fixes_copy_read(parent, recorded, err);
    if (status == STATUS_OK && *experiment_data_folder(&recorded->data).text)
        open_as_parent(sequel, recorded, rows, &is_same, &(struct error){0});
    sequel->has_only_names = !is_same;
    if (status == STATUS_OK && is_same) {
        struct dataset *dataset = sequel->dataset;
        sequel->inventory = dataset->inventory;
        dataset->inventory = (struct inventory){0};
        status = pictures_join(&sequel->exposure.trained, &dataset->exposure.trained, err);
    } else if (status == STATUS_OK && !rows) {
        status = error_set(err, ERR_INPUT,
                           "%s: the data has changed, and the run has no " FOLDER_SPLIT
                           " to say which images it trained on; put its own data back at %s, and "
                           "give the new data in another folder",
                           parent, experiment_data_folder(&recorded->data).text);
    } else if (status == STATUS_OK) {
        status = inventory_of_rows(rows, has_val_source, &sequel->inventory, err);
    }
    dataset_free(sequel->dataset);
    sequel->dataset = NULL;
    experiment_free(recorded);
    return status;
}

/* For a parent that has no inventory. */
static enum status compare_fingerprints(struct sequel *sequel, struct error *err)
{
    struct text rows = {0};
    bool is_same = false;
    enum status status = folder_read_split(sequel->request.parent, &rows, err);
    if (status == STATUS_OK)
        status = open_as_parent(sequel, &sequel->experiment, rows.data, &is_same, err);
    sequel->has_changed = !is_same;
    if (status == STATUS_OK && !is_same && !media[sequel->experiment.data.medium].has_pixels) {
        struct path run = path_for_shell(sequel->request.parent);
        status = error_set(
            err, ERR_INPUT,
            "%s: the text has changed, and only images can be told apart by what a run has seen. "
            "Start from its weights with `stoker train %s --data FILE --set model.weights=%s --set "
            "model.classes=null`, and give an unseen text as data.val",
            sequel->request.parent,
            path_for_shell(path_join(sequel->request.parent, FOLDER_EXPERIMENT).text).text,
            run.text);
    }
    if (status == STATUS_OK && !is_same)
        status = recover_inventory(sequel, rows.data, err);
    text_free(&rows);
    return status;
}

static enum status open_and_compare(struct sequel *sequel, bool has_begun, struct error *err)
{
    TRY(open_data(&sequel->experiment, sequel->request.progress,
                  (struct dataset_options){.exposure = &sequel->exposure,
                                           .has_begun = has_begun,
                                           .inherited = sequel->request.experiment->data.merge,
                                           .earlier = &sequel->inventory},
                  &sequel->dataset, err));
    const struct dataset *dataset = sequel->dataset;
    sequel->changes = (struct changes){0};
    TRY(changes_count(&sequel->inventory, &dataset->inventory, &sequel->changes, err));
    if (sequel->classes.count > 0)
        TRY(changes_list_classes(sequel->classes,
                                 (struct name_list){dataset->classes, dataset->class_count},
                                 &sequel->pool, &sequel->changes, err));
    sequel->has_changed |= changes_are_any(&sequel->changes);
    return STATUS_OK;
}

static bool is_merged(struct renamings merges, const char *name)
{
    for (int i = 0; i < merges.count; i++)
        if (unicode_equal(merges.items[i].from, name))
            return true;
    return false;
}

/* data.spellings names a class by its commonest spelling. Where that is no longer the model's, a
 * merge gives it the model's back, so that it keeps its row and its held-out images. */
static enum status keep_spellings(struct sequel *sequel, struct error *err)
{
    struct renamings *merges = &sequel->experiment.data.merge;
    struct name_list gained = sequel->changes.new_classes, lost = sequel->changes.lost_classes;
    if (sequel->experiment.data.spellings != MERGE_ALWAYS || gained.count == 0)
        return STATUS_OK;
    struct renaming *items =
        pool_alloc(&sequel->pool, (size_t)merges->count + (size_t)gained.count, sizeof *items);
    if (!items)
        return error_memory(err);
    int count = 0;
    for (; count < merges->count; count++)
        items[count] = merges->items[count];
    for (int i = 0; i < gained.count; i++) {
        int old =
            classes_find_alike((struct known_classes){lost.items, lost.count}, gained.items[i]);
        if (old == UNSET || is_merged(*merges, lost.items[old]))
            continue;
        items[count] =
            (struct renaming){pool_string(&sequel->pool, gained.items[i]), lost.items[old]};
        if (!items[count++].from)
            return error_memory(err);
    }
    if (count == merges->count)
        return STATUS_OK;
    *merges = (struct renamings){items, count};
    return open_and_compare(sequel, true, err);
}

/* `table` is the user's fixes, or NULL to keep to the parent's copy. */
static enum status examine_with(struct sequel *sequel, const char *table, struct error *err)
{
    struct sequel_request request = sequel->request;
    sequel->experiment = *request.experiment;
    sequel->experiment.pool = &sequel->pool;
    sequel->experiment.data.begun = (struct begun_run){0};
    sequel->has_changed = false;
    if (table)
        TRY(experiment_set(&sequel->experiment, (struct setting){"data.fixes", table}, err));
    for (int i = 0; i < request.setting_count; i++)
        if (sequel_setting_is_of_data(request.settings[i]) &&
            experiment_set(&sequel->experiment, request.settings[i], err) != STATUS_OK)
            return error_prefix(err, "--set");
    inventory_free(&sequel->inventory);
    TRY(folder_read_inventory(request.parent, &sequel->inventory, err));
    if (sequel->inventory.count == 0)
        TRY(compare_fingerprints(sequel, err));
    if (sequel->inventory.count == 0 && !sequel->has_changed)
        return STATUS_OK;
    TRY(open_and_compare(sequel, true, err));
    return keep_spellings(sequel, err);
}

/* Decisions on a run that names no table go to the usual one, which may be of other data too. */
enum status sequel_examine(struct sequel *sequel, struct sequel_request request, struct error *err)
{
    *sequel = (struct sequel){request};
    TRY(peek_at_model(sequel, err));
    TRY(folder_read_exposure(request.parent, &sequel->exposure, err));
    const struct data_spec *data = &request.experiment->data;
    struct path table = fixes_copy_find_original(request.parent);
    bool is_named = data->fixes != NULL;
    if (!media[data->medium].has_pixels || !path_exists(table.text) ||
        !(is_named || fixes_recognise(table.text)))
        return examine_with(sequel, NULL, err);
    enum status status = examine_with(sequel, table.text, err);
    if (status == STATUS_OK && !is_named && sequel->dataset &&
        fixes_are_foreign(&sequel->dataset->fixes, sequel->dataset->mending.gone))
        status = error_set(err, ERR_INPUT, "%s: most of its rows are of other images", table.text);
    if (status != ERR_INPUT || is_named)
        return status;
    struct error cause = *err;
    TRY(examine_with(sequel, NULL, err));
    progress_note(request.progress, "%s; so the fork goes without it", cause.message);
    return STATUS_OK;
}

static enum status open_model(struct sequel *sequel, struct error *err)
{
    struct sequel_request request = sequel->request;
    struct path path = find_checkpoint(request);
    if (!*path.text && request.step > 0)
        return fork_refuse_step(request.parent, request.step, false, err);
    if (!*path.text)
        return error_set(
            err, ERR_INPUT,
            "%s: the data has changed, and the run has no checkpoint %s; to start afresh, use "
            "`stoker train %s --set model.classes=null`",
            request.parent, request.step == 0 ? "of step 0" : "to start from yet",
            path_for_shell(path_join(request.parent, FOLDER_EXPERIMENT).text).text);
    const struct tensor_file *file = &sequel->checkpoint.file;
    TRY(pretrained_open(&sequel->checkpoint, path.text, NULL, request.progress, err));
    if (!checkpoint_peek_state(file, &sequel->state))
        return error_set(err, ERR_INPUT, "%s: not a Stoker checkpoint", file->name);
    const char *seen = json_string(file->metadata, EXPOSURE_KEY, "");
    if (*seen && exposure_read(seen, &sequel->exposure, err) != STATUS_OK)
        return error_prefix(err, "%s", file->name);
    if (!exposure_fits_header(&sequel->exposure))
        return error_set(err, ERR_INPUT,
                         "%s: it has seen more images than a fork can keep track of",
                         request.parent);
    return take_classes(sequel, file, err);
}

/* What a parent was told after it saved these weights may be why it diverged. */
static int64_t find_last_steered(const struct sequel *sequel)
{
    struct sequel_request request = sequel->request;
    if (overview_find_state(request.parent, request.summary, &(bool){false}) == STATE_DIVERGED)
        return sequel->state.step - 1;
    return request.step != UNSET
               ? request.step
               : MAX(json_integer(request.summary, "step", 0), sequel->state.step);
}

static enum status carry_out_steering(struct sequel *sequel, struct error *err)
{
    struct experiment *experiment = &sequel->experiment;
    int64_t last = find_last_steered(sequel);
    for (int i = 0; i < experiment->steering.count && experiment->steering.items[i].step <= last;
         i++) {
        struct command command;
        TRY(command_parse(experiment->steering.items[i].command, &command, err));
        if (command.type == COMMAND_SET)
            TRY(experiment_steer(experiment, command_setting(&command), err));
    }
    return STATUS_OK;
}

/* The data is opened again as a new run's is, which asks about whatever is in doubt. */
enum status sequel_plan(struct sequel *sequel, struct error *err)
{
    struct sequel_request request = sequel->request;
    struct setting *others =
        pool_alloc(&sequel->pool, (size_t)request.setting_count, sizeof *others);
    int count = 0;
    if (!others)
        return error_memory(err);
    for (int i = 0; i < request.setting_count; i++)
        if (!sequel_setting_is_of_data(request.settings[i]))
            others[count++] = request.settings[i];
    TRY(open_model(sequel, err));
    TRY(carry_out_steering(sequel, err));
    TRY(open_and_compare(sequel, false, err));
    TRY(sequel->dataset->type->check(sequel->dataset, err));
    TRY(sequel_recipe_write((struct sequel_basis){&sequel->experiment, &sequel->state,
                                                  sequel->classes,
                                                  sequel->changes.new_classes.count > 0,
                                                  sequel->dataset, others, count},
                            &sequel->recipe, err));
    sequel->recipe.experiment->data.fixes_text = sequel->experiment.data.fixes_text;
    return STATUS_OK;
}

static void describe_changes(const struct sequel *sequel, struct text *lines)
{
    const struct changes *changes = &sequel->changes;
    const struct dataset *dataset = sequel->dataset;
    text_add(lines, "the data has changed");
    text_add(lines, changes_are_any(changes) ? ": " : "");
    changes_describe(changes, lines);
    text_add(lines, "\n");
    if (sequel->has_only_names)
        text_add(lines,
                 "the run recorded only its images' names, so it cannot tell which have been "
                 "edited or moved\n");
    if (dataset->mending.table)
        text_add_line(lines, "the fixes are those in %s",
                      path_from_here(dataset->mending.table).text);
    if (dataset->is_held && changes->added > 0)
        text_add_line(lines,
                      "%s of the %s new images go to the validation set, which makes %s in all",
                      format_count(changes->added_held).text, format_count(changes->added).text,
                      format_count(dataset->splits[SPLIT_VAL].count).text);
}

void sequel_describe(const struct sequel *sequel, struct text *lines)
{
    const struct sequel_recipe *recipe = &sequel->recipe;
    if (sequel->has_changed)
        describe_changes(sequel, lines);
    else
        text_add(lines, "nothing in the data has changed\n");
    if (!recipe->experiment)
        return;
    text_add_line(lines,
                  "the fork trains the %s weights of step %s for %s steps; a fresh run takes %s",
                  sequel->state.latest.variant == VARIANT_EMA ? "EMA" : "raw",
                  format_count(sequel->state.step).text, format_count(recipe->steps).text,
                  format_count(recipe->fresh_steps).text);
    if (recipe->drops_teachers)
        text_add(lines, "it goes without the teachers, which do not know the new classes\n");
}

static enum status give_weights(struct sequel *sequel, const char *run, struct error *err)
{
    struct experiment *experiment = sequel->recipe.experiment;
    struct path file;
    TRY(start_file_write(run,
                         (struct start_contents){&sequel->checkpoint, &sequel->exposure,
                                                 &sequel->inventory, sequel->recipe.full},
                         &file, err));
    file = path_resolve(NULL, file.text);
    TRY(experiment_pin_weights(experiment, 0, file.text, err));
    for (int i = 1; sequel->recipe.keeps_peers && i <= experiment->aux_models.count; i++)
        TRY(experiment_pin_weights(experiment, i, path_format("%s?key=aux%d", file.text, i).text,
                                   err));
    return STATUS_OK;
}

/* The experiment comes last, since it is what makes the folder a run. */
static enum status fill(struct sequel *sequel, const char *run, struct error *err)
{
    const struct experiment *experiment = sequel->recipe.experiment;
    struct text lines = {0};
    TRY(durable_make_folder(path_join(run, FOLDER_CHECKPOINTS).text, err));
    TRY(give_weights(sequel, run, err));
    TRY(fixes_copy_write(run, &experiment->data, err));
    TRY(folder_write_exposure(run, &sequel->dataset->exposure, err));
    TRY(folder_write_split(run, sequel->dataset, err));
    TRY(folder_write_inventory(run, &sequel->dataset->inventory, err));
    sequel_describe(sequel, &lines);
    struct lineage lineage = {path_resolve(NULL, sequel->request.parent), sequel->state.step, true};
    enum status status =
        lineage_write(run, &lineage, (struct lineage_news){&sequel->changes, &lines}, err);
    text_free(&lines);
    TRY(status);
    return folder_write_experiment(run, experiment, err);
}

enum status sequel_create(struct sequel *sequel, const char *out, struct folder *child,
                          struct error *err)
{
    TRY(fork_make_folder(out, sequel->recipe.experiment, child, err));
    enum status status = fill(sequel, child->path.text, err);
    if (status != STATUS_OK)
        fork_remove(child, sequel->recipe.experiment);
    /* The run opens these for itself. */
    dataset_free(sequel->dataset);
    sequel->dataset = NULL;
    inventory_free(&sequel->inventory);
    exposure_free(&sequel->exposure);
    pretrained_close(&sequel->checkpoint);
    return status;
}

void sequel_close(struct sequel *sequel)
{
    experiment_free(sequel->recipe.experiment);
    pretrained_close(&sequel->checkpoint);
    dataset_free(sequel->dataset);
    inventory_free(&sequel->inventory);
    exposure_free(&sequel->exposure);
    pool_free(&sequel->pool);
    *sequel = (struct sequel){0};
}
