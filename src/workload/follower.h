/* How the ranks other than 0 come by the leader's workload, and serve it. */
#pragma once

#include "workload/workload.h"

/* The leader's side, once its own is open. They take its hold-out. */
enum status follower_enlist(struct workload *workload, struct error *err);

/* Every rank calls it, and all fail unless they have the same data. */
enum status follower_check_data(const struct dataset *dataset, struct error *err);

/* Does the leader's work until it is told to leave. `progress` gets the corrupt images that it
 * meets, as notes. A failure leaves the ranks out of step. */
enum status follower_serve(const struct progress *progress, struct error *err);
