/* How the ranks come to have one workload. worker.h has the side of those other than 0. */
#pragma once

#include "workload/workload.h"

/* The texts that the leader broadcasts, for the others to open its workload by. */
enum briefing {
    BRIEFING_EXPERIMENT,
    BRIEFING_SPLIT,
    BRIEFING_SEEN,
    BRIEFING_FIXES,
    BRIEFING_CLASSES,
    BRIEFING_ENGINES,
    BRIEFING_COUNT
};

/* The leader's side, once its own is open. The others take its hold-out. */
enum status ranks_enlist(struct workload *workload, struct error *err);

/* Every rank calls it, and all fail unless they have the same data. */
enum status ranks_check_data(const struct dataset *dataset, struct error *err);

/* Every rank calls it, with the `status` of opening its own workload. */
enum status ranks_join(struct workload *workload, enum status status, struct error *err);
