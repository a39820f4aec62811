/* Tries a plan for attention on seeded numbers. It passes if it agrees with Stoker's own kernel,
 * and gives the same bits twice. */
#pragma once

#include "backends/cuda/fused_attention.h"

/* An error means that the trial could not be held. Not to be called during a capture. */
enum status trial_of_attention(struct cuda_backend *cuda, const struct plan *plan,
                               const struct attention_problem *problem, bool *passed,
                               struct error *err);
