/* The optimizers, as ops over a learner's arenas and the scalars that those are given. */
#pragma once

#include "train/learner.h"
#include "train/schedule.h"

/* By PyTorch's name for it, or NULL if the optimizer has no such slot. */
const char *optimizer_slot_name(const struct optimizer_spec *spec, int slot);

struct optimizer_site {
    struct graph *graph;
    const struct learner *learner;
    const struct buffer *scalars;
    int report, verdict; /* the values of its own step_report, and of the main model's */
};

/* Adds the update of one span of parameters, from the gradient arena, which it may overwrite. */
void optimizer_compose(const struct optimizer_site *site, int span);

/* For that span's `updates`th update. */
struct update_scalars optimizer_scalars(const struct learner *learner, int span, struct rates rates,
                                        int64_t updates);
