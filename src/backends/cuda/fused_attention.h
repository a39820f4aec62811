/* One pass of attention in halves, as a graph that cuDNN fuses. */
#pragma once

#include "backends/cuda/plan.h"

struct attention_problem {
    bool backward, is_causal;
    enum gpu_type type;
    int samples, tokens, heads, channels; /* the last are a head's */
};

/* Offers the choice cuDNN's engines, if they are known to be sound and deterministic. If it has
 * none, the plan's refusal says why. The caller releases the plan either way. */
void fused_attention_plan(const struct cuda_backend *cuda, struct plan *plan,
                          const struct attention_problem *problem, struct choice *choice);
size_t fused_attention_workspace_bytes(const struct plan *plan,
                                       const struct attention_problem *problem);

/* On the problem's number of the call's samples, from `first`. */
enum status fused_attention_run(const struct plan *plan, const struct attention_problem *problem,
                                const struct call *call, int first, struct error *err);
