#include "workload/follower.h"

#include <string.h>

#include "comm/comm.h"
#include "experiment/experiment.h"
#include "train/worker.h"
#include "workload/ranks.h"

struct follower {
    struct text json, rows, seen, corrupt;
    struct experiment *experiment;
    struct workload workload;
};

/* The leader hears of any failure, and reports it. */
static enum status open_workload(struct follower *follower, struct error *err)
{
    TRY(comm_broadcast_text(&follower->json, err));
    TRY(comm_broadcast_text(&follower->rows, err));
    TRY(comm_broadcast_text(&follower->seen, err));
    struct exposure exposure = {0};
    enum status status =
        experiment_parse(text_string(&follower->json), follower->json.length, "the experiment",
                         NULL, NULL, 0, &follower->experiment, err);
    if (status == STATUS_OK)
        status = exposure_read(text_string(&follower->seen), &exposure, err);
    if (status == STATUS_OK)
        status = workload_follow(&follower->workload, follower->experiment, follower->rows.data,
                                 &exposure, err);
    exposure_free(&exposure);
    return ranks_join(&follower->workload, status, err);
}

static void tell_corrupt(struct follower *follower, const struct progress *progress)
{
    text_clear(&follower->corrupt);
    dataset_tell_corrupt(follower->workload.dataset, &follower->corrupt);
    for (char *rest = follower->corrupt.data; rest && *rest;)
        progress_note(progress, "warning: rank %d %s", comm_ranks().rank, strsep(&rest, "\n"));
}

enum status follower_serve(const struct progress *progress, struct error *err)
{
    struct follower follower = {0};
    enum status status = STATUS_OK;
    for (struct work work = {0};
         status == STATUS_OK && (workers_broadcast(&work), work.kind != WORK_LEAVE);) {
        if (work.kind == WORK_OPEN) {
            open_workload(&follower, err);
            continue;
        }
        status = worker_serve(follower.workload.trainer, &work, err);
        tell_corrupt(&follower, progress);
    }
    if (status != STATUS_OK) /* closing might wait for the others */
        return error_prefix(err, "rank %d", comm_ranks().rank);
    workload_close(&follower.workload);
    experiment_free(follower.experiment);
    text_free(&follower.json);
    text_free(&follower.rows);
    text_free(&follower.seen);
    text_free(&follower.corrupt);
    return STATUS_OK;
}
