#include "workload/ranks.h"

#include "base/strings.h"
#include "comm/comm.h"
#include "experiment/experiment.h"
#include "folder/run_classes.h"
#include "proof/referee.h"
#include "train/workers.h"

enum status ranks_check_data(const struct dataset *dataset, struct error *err)
{
    struct fingerprint leaders = dataset->fingerprint;
    comm_broadcast(&leaders, sizeof leaders);
    return comm_agree(string_equal(leaders.text, dataset->fingerprint.text)
                          ? STATUS_OK
                          : error_set(err, ERR_INPUT, "its copy of the data differs from rank 0's"),
                      err);
}

enum status ranks_join(struct workload *workload, enum status status, struct error *err)
{
    TRY(comm_agree(status, err));
    TRY(ranks_check_data(workload->dataset, err));
    struct backend *backend = workload->backend;
    backend->peers = (struct backend_peers){comm_ranks().rank, comm_ranks().count, comm_sum,
                                            comm_broadcast, comm_agree};
    return backend->api->join ? backend->api->join(backend, err) : STATUS_OK;
}

enum status ranks_enlist(struct workload *workload, struct error *err)
{
    struct text texts[BRIEFING_COUNT] = {{0}};
    experiment_write(workload->experiment, false, &texts[BRIEFING_EXPERIMENT]);
    workload->dataset->type->write_split(workload->dataset, &texts[BRIEFING_SPLIT]);
    exposure_write(&workload->dataset->exposure, &texts[BRIEFING_SEEN]);
    if (workload->experiment->data.fixes_text)
        text_add(&texts[BRIEFING_FIXES], workload->experiment->data.fixes_text);
    run_classes_write(workload->experiment, &texts[BRIEFING_CLASSES]);
    referee_write_record(workload->backend, &texts[BRIEFING_ENGINES]);
    workers_broadcast(&(struct work){WORK_OPEN});
    enum status status = STATUS_OK;
    for (int i = 0; i < BRIEFING_COUNT; i++) {
        if (status == STATUS_OK)
            status = comm_broadcast_text(&texts[i], err);
        text_free(&texts[i]);
    }
    return status == STATUS_OK ? ranks_join(workload, status, err) : status;
}
