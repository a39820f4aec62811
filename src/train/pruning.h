/* Filter pruning. How many channels each bundle keeps follows from the level alone, so all of it
 * can be known before training; the weights only decide which. */
#pragma once

#include "base/text.h"
#include "model/channels.h"
#include "state/compression_state.h"

/* A zeroed one is closed. */
struct pruner {
    const struct compression_spec *spec;
    struct channels channels;
    int *widths; /* that each bundle keeps */
    bool *kept;  /* for each channel */
    struct ranked_channel *ranking;
};

/* Borrows both. Fails if the target cannot be reached. Call pruner_close() whatever the result. */
enum status pruner_open(struct pruner *pruner, const struct model *model,
                        const struct compression_spec *spec, struct error *err);
void pruner_close(struct pruner *pruner);

/* A line on what the target comes to, and one for each reason that keeps layers whole. */
void pruner_explain(struct pruner *pruner, struct text *lines);

/* Chooses `kept` for this level, and clears the others' parameters in `mask`. Both are arenas. */
struct removed pruner_prune(struct pruner *pruner, double level, const float *weights, float *mask);
