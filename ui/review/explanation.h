/* Why the model made one mistake: another process works out Grad-CAM from a checkpoint, and a
 * dialog shows it. A zeroed one is ready. */
#pragma once

#include "base/json.h"
#include "ui/context.h"

struct explanation {
    cJSON *mistake;        /* a copy, since a newer evaluation may come meanwhile */
    int64_t made_at, step; /* of the weights that made it, and of the nearest that are kept */
    char variant[8];
};

/* Starts the job for that one of the evaluation's cases, or says why it cannot. */
void explanation_ask(struct explanation *explanation, struct context *context,
                     const cJSON *evaluation, int row);
void explanation_clear(struct explanation *explanation);

/* From what the job printed. */
void explanation_draw(const struct explanation *explanation, const struct text *output,
                      struct area area);
