/* Why the model gave one answer: another process works out Grad-CAM from its weights, and a dialog
 * shows it. It keeps copies, since a newer evaluation may come meanwhile. A zeroed one is ready. */
#pragma once

#include "ui/review/mistakes.h"

struct explanation {
    struct image picture; /* with no pixels, if it could not be read */
    struct path class;    /* that is explained */
    struct path truth;    /* empty unless that is another */
    bool is_right;
    struct casebook_key made; /* by these weights */
    int64_t step;             /* of the nearest that are kept */
};

/* Starts the job for the case at that place, or says why it cannot. */
void explanation_ask(struct explanation *explanation, struct context *context,
                     struct mistakes *mistakes, int place);
void explanation_clear(struct explanation *explanation);

/* From what the job printed. */
void explanation_draw(const struct explanation *explanation, const struct text *output,
                      struct area area);
