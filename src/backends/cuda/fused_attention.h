/* One pass of attention in bf16, as a graph that cuDNN fuses. */
#pragma once

#include "backends/cuda/plan.h"

struct attention_problem {
    bool backward, is_causal;
    int samples, tokens, heads, channels; /* the last are a head's */
};

/* Leaves the plan without an engine if cuDNN has none that is known to be sound and deterministic.
 * The caller releases it either way. */
void fused_attention_plan(const struct cuda_backend *cuda, struct plan *plan,
                          const struct attention_problem *problem);
size_t fused_attention_workspace_bytes(const struct plan *plan,
                                       const struct attention_problem *problem);

/* On the problem's number of the call's samples, from `first`. */
enum status fused_attention_run(const struct plan *plan, const struct attention_problem *problem,
                                const struct call *call, int first, struct error *err);
