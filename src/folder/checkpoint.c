#include "folder/checkpoint.h"

#include <string.h>

#include "base/strings.h"
#include "base/unicode.h"
#include "experiment/experiment.h"

/* The metadata that has to be composed. All but the last is JSON. */
enum part {
    PART_EXPERIMENT,
    PART_CLASSES,
    PART_INITIAL_LR,
    PART_STATE,
    PART_ENVIRONMENT,
    PART_EXPOSURE,
    PART_COUNT
};
static const char *const part_keys[PART_COUNT] = {"experiment", "classes",     "initial_lr",
                                                  "state",      "environment", EXPOSURE_KEY};

static void write_parts(const struct checkpoint_contents *contents, struct text parts[PART_COUNT])
{
    const struct dataset *dataset = contents->dataset;
    experiment_write(contents->experiment, false, &parts[PART_EXPERIMENT]);
    json_put_number(&(struct json_writer){&parts[PART_INITIAL_LR]}, NULL,
                    contents->experiment->optimizer.lr);
    train_state_write(&contents->snapshot->state, &(struct json_writer){&parts[PART_STATE]});
    json_put_strings(&(struct json_writer){&parts[PART_CLASSES]}, NULL, dataset->classes,
                     dataset->class_count);
    if (exposure_fits_header(&dataset->exposure))
        exposure_write(&dataset->exposure, &parts[PART_EXPOSURE]);

    struct json_writer writer = {&parts[PART_ENVIRONMENT]};
    json_begin_object(&writer, NULL);
    environment_write(contents->environment, &writer);
    json_end_object(&writer);
}

enum status checkpoint_write(const char *path, const struct checkpoint_contents *contents,
                             struct error *err)
{
    const struct snapshot *snapshot = contents->snapshot;
    struct text parts[PART_COUNT] = {{0}};
    write_parts(contents, parts);
    struct safetensors_entry entries[] = {
        [PART_COUNT] = {"variant", variant_names[snapshot->state.latest.variant]},
        {"validation", contents->validation},
        {"by_hand", contents->by_hand ? "true" : "false"},
        {SEALED_UNLEARNED_KEY, "omitted"},
        {FROZEN_KEY, snapshot->frozen_hash.text},
    };
    int count = COUNT_OF(entries) - !*snapshot->frozen_hash.text - !snapshot->omits_unlearned;
    enum status status = STATUS_OK;
    for (int i = 0; i < PART_COUNT && status == STATUS_OK; i++) {
        entries[i] = (struct safetensors_entry){part_keys[i], text_string(&parts[i])};
        status = text_check(&parts[i], err);
    }
    if (status == STATUS_OK)
        status = sealed_write(path, &snapshot->tensors, entries, count, err);
    for (int i = 0; i < PART_COUNT; i++)
        text_free(&parts[i]);
    return status;
}

static enum status parse_part(const char *path, const struct json *metadata, enum part part,
                              struct json **out, struct error *err)
{
    const char *json = json_string(metadata, part_keys[part], "");
    if (json_parse(json, strlen(json), JSON_STRICT, out, err) != STATUS_OK)
        return error_prefix(err, "%s: %s", path, part_keys[part]);
    return STATUS_OK;
}

static bool says_by_hand(const struct json *metadata)
{
    return string_equal(json_string(metadata, "by_hand", ""), "true");
}

static enum status read_tensors(const struct tensor_file *file, struct snapshot *snapshot,
                                struct error *err)
{
    snapshot->omits_unlearned = json_member(file->metadata, SEALED_UNLEARNED_KEY) != NULL;
    string_copy(snapshot->frozen_hash.text, sizeof snapshot->frozen_hash.text,
                json_string(file->metadata, FROZEN_KEY, ""));
    if (file->companion)
        TRY(tensor_file_read_all(file->companion, &snapshot->frozen, err));
    return tensor_file_read_all(file, &snapshot->tensors, err);
}

enum status checkpoint_read(const char *path, struct checkpoint *checkpoint, struct error *err)
{
    *checkpoint = (struct checkpoint){0};
    TRY(tensor_file_open(&checkpoint->file, path, path, err));
    TRY(sealed_verify(&checkpoint->file, err));
    TRY(frozen_open(&checkpoint->file, path, err));
    TRY(read_tensors(&checkpoint->file, &checkpoint->snapshot, err));
    const struct json *metadata = checkpoint->file.metadata;
    checkpoint->validation = json_string(metadata, "validation", "");
    checkpoint->by_hand = says_by_hand(metadata);

    struct json *part;
    TRY(parse_part(path, metadata, PART_STATE, &part, err));
    checkpoint->snapshot.state = train_state_read(part);
    json_free(part);
    TRY(checkpoint_peek_environment(&checkpoint->file, &checkpoint->environment, err));
    return parse_part(path, metadata, PART_CLASSES, &checkpoint->classes, err);
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    snapshot_free(&checkpoint->snapshot);
    json_free(checkpoint->classes);
    tensor_file_close(&checkpoint->file);
    *checkpoint = (struct checkpoint){0};
}

enum status checkpoint_check_classes(const struct checkpoint *checkpoint,
                                     const struct dataset *dataset, struct error *err)
{
    const struct json *class = checkpoint->classes->child;
    for (int i = 0; class || i < dataset->class_count; i++, class = class->next) {
        const char *was = json_as_string(class);
        const char *is = i < dataset->class_count ? dataset->classes[i] : NULL;
        if (!class || !was || !is || !unicode_equal(was, is))
            return error_set(err, ERR_INPUT,
                             "the data's classes have changed: class %d was %s and is %s; `stoker "
                             "fork RUN --data DIR` continues with the new ones",
                             i, was ? was : "not there", is ? is : "gone");
    }
    return STATUS_OK;
}

enum status checkpoint_check_experiment(const struct checkpoint *checkpoint,
                                        const struct experiment *experiment, struct error *err)
{
    struct experiment *was;
    struct text change = {0};
    TRY(checkpoint_peek_experiment(&checkpoint->file, &was, err));
    enum status status =
        experiment_find_edit(experiment, was, checkpoint->snapshot.state.step, &change, err);
    if (status == STATUS_OK && change.length > 0)
        status = error_set(err, ERR_INPUT,
                           "%s has been edited since: %.600s; undo that, and use `resume --set`, "
                           "which keeps the run replayable",
                           experiment->origin, change.data);
    text_free(&change);
    experiment_free(was);
    return status;
}

bool checkpoint_peek_state(const struct tensor_file *file, struct train_state *state)
{
    struct json *part;
    if (!sealed_is_checkpoint(file) ||
        parse_part(file->name, file->metadata, PART_STATE, &part, &(struct error){0}) != STATUS_OK)
        return false;
    *state = train_state_read(part);
    json_free(part);
    return true;
}

enum status checkpoint_peek_environment(const struct tensor_file *file,
                                        struct environment *environment, struct error *err)
{
    struct json *part;
    TRY(parse_part(file->name, file->metadata, PART_ENVIRONMENT, &part, err));
    environment_read(part, environment);
    json_free(part);
    return STATUS_OK;
}

enum status checkpoint_peek_experiment(const struct tensor_file *file, struct experiment **out,
                                       struct error *err)
{
    const char *json = json_string(file->metadata, part_keys[PART_EXPERIMENT], "");
    return experiment_parse_stored(json, strlen(json), file->name, NULL, NULL, 0, out, err);
}

enum status checkpoint_is_by_hand(const char *path, bool *by_hand, struct error *err)
{
    struct tensor_file file;
    enum status status = tensor_file_open(&file, path, path, err);
    *by_hand = says_by_hand(file.metadata);
    tensor_file_close(&file);
    return status;
}
