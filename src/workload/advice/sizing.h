/* Makes the most of one design, at a known pace: its size, images, batch and epochs. */
#pragma once

#include "workload/advice/plan.h"

/* Fills in all but `why`. */
struct plan sizing_best(const struct plan_facts *facts, const struct design *design,
                        struct pace pace);

/* The same at the design's smallest size, which is the quickest to time. */
struct plan sizing_smallest(const struct plan_facts *facts, const struct design *design,
                            struct pace pace);

/* Whether it has time for all the images and the fewest epochs. */
bool sizing_is_ample(const struct plan_facts *facts, const struct plan *plan);
