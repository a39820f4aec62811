#include "folder/spare.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/tree.h"
#include "folder/checkpoint.h"
#include "state/divergence.h"
#include "weights/location.h"

static bool may_shed(const struct overview *run, int64_t latest, struct train_state *state)
{
    const char *folder = run->run.folder.text;
    struct path path = checkpoint_folder_path(folder, latest);
    struct experiment *experiment = NULL;
    struct tensor_file file;
    struct error ignored;
    bool may = tensor_file_open(&file, path.text, path.text, &ignored) == STATUS_OK &&
               checkpoint_peek_state(&file, state) &&
               folder_read_experiment(folder, &experiment, &ignored) == STATUS_OK &&
               experiment->checkpoint.keep != UNSET && !train_state_is_hopeless(state, experiment);
    experiment_free(experiment);
    tensor_file_close(&file);
    return may;
}

/* Deleting one name of several would free nothing. */
static bool is_spare(const char *run, int64_t step)
{
    struct path path = checkpoint_folder_path(run, step);
    struct stat info;
    bool by_hand;
    return lstat(path.text, &info) == 0 && S_ISREG(info.st_mode) && info.st_nlink == 1 &&
           !file_is_same(path.text, path_join(run, FOLDER_CHECKPOINTS "/" CHECKPOINT_BEST).text) &&
           checkpoint_is_by_hand(path.text, &by_hand, &(struct error){0}) == STATUS_OK && !by_hand;
}

enum status spares_find(const struct overview *run, struct spares *spares, struct error *err)
{
    struct saved_steps *list = &spares->list;
    struct train_state state;
    size_t count = 0;
    *spares = (struct spares){0};
    if (run->is_live || (run->state != STATE_DONE && run->state != STATE_STOPPED))
        return STATUS_OK;
    TRY(checkpoint_folder_list(run->run.folder.text, list, err));
    if (list->count > 1 && may_shed(run, list->steps[0], &state)) {
        spares->latest = list->steps[0];
        spares->best = state.best.step;
        for (size_t i = 1; i < list->count; i++)
            if (list->steps[i] != spares->best && is_spare(run->run.folder.text, list->steps[i]))
                list->steps[count++] = list->steps[i];
    }
    list->count = count;
    return STATUS_OK;
}

void spares_free(struct spares *spares)
{
    free(spares->list.steps);
    *spares = (struct spares){0};
}

void spares_protect(const char *run, struct spares *spares, const struct experiment *experiment)
{
    struct saved_steps *list = &spares->list;
    for (int learner = 0; learner <= experiment->aux_models.count; learner++) {
        const char *weights = experiment_learner(experiment, learner).model.weights;
        struct location location;
        size_t count = 0;
        if (!weights || location_parse(weights, &location, &(struct error){0}) != STATUS_OK)
            continue;
        for (size_t i = 0; i < list->count; i++)
            if (!file_is_same(location.file.text, checkpoint_folder_path(run, list->steps[i]).text))
                list->steps[count++] = list->steps[i];
        list->count = count;
    }
}

double spares_bytes(const char *run, const struct spares *spares)
{
    double bytes = 0;
    for (size_t i = 0; i < spares->list.count; i++)
        bytes += tree_bytes(checkpoint_folder_path(run, spares->list.steps[i]).text);
    return bytes;
}

static enum status verify(const char *run, int64_t step, struct error *err)
{
    struct checkpoint checkpoint;
    enum status status = checkpoint_folder_read(run, step, &checkpoint, err);
    checkpoint_free(&checkpoint);
    return status;
}

static enum status remove_locked(const char *run, const struct spares *spares, struct error *err)
{
    struct saved_steps now;
    enum status status = checkpoint_folder_list(run, &now, err);
    bool is_same = now.count > 0 && now.steps[0] == spares->latest;
    free(now.steps);
    TRY(status);
    if (!is_same)
        return error_set(err, ERR_INPUT, "%s: the run has continued in the meantime", run);
    for (size_t i = 0; i < spares->list.count; i++) {
        struct path path = checkpoint_folder_path(run, spares->list.steps[i]);
        if (unlink(path.text) != 0)
            return error_system(err, ERR_IO, "%s: cannot remove", path.text);
    }
    return STATUS_OK;
}

/* Verifying takes long, and a study's worker waits only a moment for the lock. */
enum status spares_remove(const char *run, const struct spares *spares, struct error *err)
{
    struct folder folder = {0};
    if (spares->list.count == 0)
        return STATUS_OK;
    TRY(verify(run, spares->latest, err));
    if (spares->best > 0 && spares->best != spares->latest)
        TRY(verify(run, spares->best, err));
    TRY(folder_open(&folder, run, err));
    enum status status = remove_locked(run, spares, err);
    folder_close(&folder);
    return status;
}
