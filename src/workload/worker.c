#include "workload/worker.h"

#include <string.h>

#include "comm/comm.h"
#include "experiment/experiment.h"
#include "folder/run_classes.h"
#include "train/worker.h"
#include "workload/ranks.h"

struct worker {
    struct text briefings[BRIEFING_COUNT], corrupt;
    struct experiment *experiment;
    struct workload workload;
};

/* The leader hears of any failure, and reports it. */
static enum status open_workload(struct worker *worker, struct error *err)
{
    struct text *texts = worker->briefings;
    for (int i = 0; i < BRIEFING_COUNT; i++)
        TRY(comm_broadcast_text(&texts[i], err));
    struct exposure exposure = {0};
    enum status status = experiment_parse(text_string(&texts[BRIEFING_EXPERIMENT]),
                                          texts[BRIEFING_EXPERIMENT].length, "the experiment", NULL,
                                          NULL, 0, &worker->experiment, err);
    if (status == STATUS_OK) {
        worker->experiment->data.fixes_text = text_string(&texts[BRIEFING_FIXES]);
        worker->experiment->runtime.engines = texts[BRIEFING_ENGINES].data;
        status = exposure_read(text_string(&texts[BRIEFING_SEEN]), &exposure, err);
    }
    if (status == STATUS_OK)
        status =
            run_classes_read(text_string(&texts[BRIEFING_CLASSES]), NULL, worker->experiment, err);
    if (status == STATUS_OK)
        status = workload_follow(&worker->workload, worker->experiment, texts[BRIEFING_SPLIT].data,
                                 &exposure, err);
    exposure_free(&exposure);
    return ranks_join(&worker->workload, status, err);
}

static void tell_corrupt(struct worker *worker, const struct progress *progress)
{
    text_clear(&worker->corrupt);
    dataset_tell_corrupt(worker->workload.dataset, &worker->corrupt);
    for (char *rest = worker->corrupt.data; rest && *rest;)
        progress_note(progress, "warning: rank %d %s", comm_ranks().rank, strsep(&rest, "\n"));
}

enum status worker_run(const struct progress *progress, struct error *err)
{
    struct worker worker = {0};
    enum status status = STATUS_OK;
    for (struct work work = {0};
         status == STATUS_OK && (workers_broadcast(&work), work.kind != WORK_LEAVE);) {
        if (work.kind == WORK_OPEN) {
            open_workload(&worker, err);
            continue;
        }
        status = worker_serve(worker.workload.trainer, &work, err);
        tell_corrupt(&worker, progress);
    }
    if (status != STATUS_OK) /* closing might wait for the others */
        return error_prefix(err, "rank %d", comm_ranks().rank);
    workload_close(&worker.workload);
    experiment_free(worker.experiment);
    for (int i = 0; i < BRIEFING_COUNT; i++)
        text_free(&worker.briefings[i]);
    text_free(&worker.corrupt);
    return STATUS_OK;
}
