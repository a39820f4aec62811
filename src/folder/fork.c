#include "folder/fork.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/durable.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"
#include "folder/fixes_copy.h"
#include "folder/overview.h"
#include "folder/public_copy.h"
#include "protocol/records.h"
#include "state/divergence.h"

enum status fork_refuse_step(const char *parent, int64_t step, bool offers_start, struct error *err)
{
    enum { MOST_NAMED = 12 };
    struct saved_steps list;
    struct text steps = {0};
    checkpoint_folder_list(parent, &list, err);
    for (size_t i = 0; i < MIN(list.count, MOST_NAMED); i++)
        text_add_item(&steps, ", ", path_format("%" PRId64, list.steps[i]).text);
    if (list.count > MOST_NAMED)
        text_add(&steps, ", ...");
    if (offers_start)
        text_add_item(&steps, ", ", "0");
    error_format(err, ERR_INPUT, "%s: it has no checkpoint of step %" PRId64 "%s%s", parent, step,
                 steps.length > 0 ? "; it can be forked at " : "", text_string(&steps));
    text_free(&steps);
    free(list.steps);
    return ERR_INPUT;
}

static bool has_diverged(const char *folder)
{
    struct overview overview;
    overview_read(folder, &overview);
    return overview.state == STATE_DIVERGED;
}

/* Step 0 needs no checkpoint. Left to choose, it goes where a rewind would. */
static enum status find_start(struct fork_options options, struct train_state *state,
                              struct error *err)
{
    int64_t step = options.step;
    bool is_wary = step == UNSET && has_diverged(options.parent);
    struct saved_steps list;
    bool is_found = false;
    enum status status = checkpoint_folder_list(options.parent, &list, err);
    *state = (struct train_state){0};
    for (size_t i = 0; status == STATUS_OK && !is_found && i < list.count; i++) {
        struct checkpoint checkpoint;
        if (step != UNSET && list.steps[i] != step)
            continue;
        status = checkpoint_folder_read(options.parent, list.steps[i], &checkpoint, err);
        is_found =
            status == STATUS_OK &&
            !(is_wary && train_state_is_hopeless(&checkpoint.snapshot.state, options.experiment));
        if (is_found)
            *state = checkpoint.snapshot.state;
        else if (status == ERR_INPUT && step == UNSET && i + 1 < list.count)
            status = STATUS_OK;
        checkpoint_free(&checkpoint);
    }
    if (status == STATUS_OK && !is_found && step > 0)
        status = fork_refuse_step(options.parent, step, true, err);
    free(list.steps);
    return status;
}

/* The first `most` bytes, of a file that need not be there. */
static enum status copy(const char *from, const char *to, uint64_t most, struct error *err)
{
    return path_exists(from) ? durable_copy(from, 0, most, to, err) : STATUS_OK;
}

static enum status copy_checkpoint(const char *parent, const char *child, int64_t step,
                                   struct error *err)
{
    struct path from = checkpoint_folder_path(parent, step);
    return path_exists(from.text)
               ? public_copy_checkpoint(from.text, checkpoint_folder_path(child, step).text, err)
               : STATUS_OK;
}

static bool is_not_after(void *step, const struct event *event)
{
    return event->step <= *(int64_t *)step;
}

/* The experiment comes last, since it is what makes the folder a run. */
static enum status fill(struct fork_options options, struct train_state state, struct folder *child,
                        struct error *err)
{
    struct records records = {path_join(options.parent, FOLDER_METRICS)};
    TRY(durable_make_folder(folder_file(child, FOLDER_CHECKPOINTS).text, err));
    TRY(copy_checkpoint(options.parent, child->path.text, state.step, err));
    if (state.step > 0 && !path_exists(checkpoint_folder_path(child->path.text, state.step).text))
        return error_set(err, ERR_INPUT,
                         "%s: it was deleted just now, as an old checkpoint; try again",
                         checkpoint_folder_path(options.parent, state.step).text);
    TRY(checkpoint_folder_share_frozen(options.parent, folder_file(child, FOLDER_CHECKPOINTS).text,
                                       err));
    TRY(checkpoint_folder_share_start(options.parent, folder_file(child, FOLDER_CHECKPOINTS).text,
                                      err));
    if (state.best.step > 0 && state.best.step != state.step)
        TRY(copy_checkpoint(options.parent, child->path.text, state.best.step, err));
    TRY(copy(path_join(options.parent, FOLDER_SPLIT).text, folder_file(child, FOLDER_SPLIT).text,
             UINT64_MAX, err));
    TRY(copy(path_join(options.parent, FOLDER_SEEN).text, folder_file(child, FOLDER_SEEN).text,
             UINT64_MAX, err));
    TRY(copy(path_join(options.parent, FOLDER_INVENTORY).text,
             folder_file(child, FOLDER_INVENTORY).text, UINT64_MAX, err));
    TRY(copy(path_join(options.parent, FOLDER_ENGINES).text,
             folder_file(child, FOLDER_ENGINES).text, UINT64_MAX, err));
    TRY(fixes_copy_write(child->path.text, &options.experiment->data, err));
    TRY(records_read(&records, INT64_MAX, is_not_after, &state.step, err));
    if (path_exists(records.path.text))
        TRY(public_copy_records(records.path.text, (uint64_t)records.offset,
                                folder_file(child, FOLDER_METRICS).text, err));

    TRY(lineage_write(child->path.text,
                      &(struct lineage){path_resolve(NULL, options.parent), state.step},
                      options.news, err));
    while (options.experiment->steering.count > 0 &&
           options.experiment->steering.items[options.experiment->steering.count - 1].step >
               state.step)
        options.experiment->steering.count--;
    return folder_write_experiment(child->path.text, options.experiment, err);
}

/* Of a file that fork_remove() would delete, and that folder_create() lets be. */
static enum status expect_lacking(const char *out, const char *name, struct error *err)
{
    if (out && !folder_is_run(out) && path_exists(path_join(out, name).text))
        return error_set(err, ERR_INPUT, "%s: it holds %s already; choose another --out", out,
                         name);
    return STATUS_OK;
}

enum status fork_make_folder(const char *out, const struct experiment *experiment,
                             struct folder *child, struct error *err)
{
    TRY(expect_lacking(out, FOLDER_LOG, err));
    TRY(expect_lacking(out, FOLDER_LINEAGE, err));
    TRY(expect_lacking(out, FOLDER_ENGINES, err));
    if (experiment->data.fixes)
        TRY(expect_lacking(out, FOLDER_FIXES, err));
    return folder_create(child, out, experiment->name, err);
}

enum status fork_create(struct fork_options options, struct folder *child, struct error *err)
{
    struct train_state state;
    TRY(find_start(options, &state, err));
    TRY(fork_make_folder(options.out, options.experiment, child, err));
    enum status status = fill(options, state, child, err);
    if (status != STATUS_OK)
        fork_remove(child, options.experiment);
    return status;
}

/* Only by name, since --out may have been a folder with other things in it. */
void fork_remove(struct folder *child, const struct experiment *experiment)
{
    static const char *const names[] = {FOLDER_EXPERIMENT, FOLDER_METRICS, FOLDER_SPLIT,
                                        FOLDER_SEEN,       FOLDER_LOG,     FOLDER_LINEAGE,
                                        FOLDER_INVENTORY,  FOLDER_ENGINES, FOLDER_LOCK};
    checkpoint_folder_empty(child->path.text);
    for (int i = 0; i < COUNT_OF(names); i++)
        unlink(folder_file(child, names[i]).text);
    if (experiment->data.fixes)
        unlink(folder_file(child, FOLDER_FIXES).text);
    rmdir(folder_file(child, FOLDER_CHECKPOINTS).text);
    rmdir(child->path.text);
}
