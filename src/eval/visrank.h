/* A picture for each query: it, and the nearest of its gallery, with matches framed green and
 * misses red. */
#pragma once

#include "data/dataset.h"
#include "eval/ranking.h"

/* Set the first three, and leave the rest zero. */
struct visrank {
    const char *folder; /* which must exist */
    const struct dataset *dataset;
    const struct split *split;
    struct image_tools tools;
    struct image tile, sheet;
};

enum status visrank_draw(struct visrank *visrank, struct ranked_query ranked, struct error *err);
void visrank_free(struct visrank *visrank);
