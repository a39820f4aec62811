/* How the ranks other than 0 come by the leader's workload, and serve it. */
#pragma once

#include "workload/workload.h"

/* Does the leader's work until it is told to leave. `progress` gets the corrupt images that it
 * meets, as notes. A failure leaves the ranks out of step. */
enum status worker_run(const struct progress *progress, struct error *err);
