/* The states that recurrent layers carry from one step to the next. Each rank holds those of its
 * own streams. A snapshot holds those of the whole batch, as f32 [streams, ...] tensors, so a run
 * can go on with other ranks than it had.
 *
 * Every rank takes part in these, once the leader has begun. The others give no tensors. */
#pragma once

#include "train/trainer.h"

enum status carried_capture(const struct trainer *trainer, struct tensor_set *tensors,
                            struct error *err);

/* With no tensors from the leader, the states become zeros. */
enum status carried_restore(const struct trainer *trainer, const struct tensor_set *tensors,
                            struct error *err);
