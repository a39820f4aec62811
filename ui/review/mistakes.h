/* The worst cases of a run's evaluation, as images to decide on. Decisions go to the user's own
 * table, and never to the copy by which the run replays. A zeroed one is ready. */
#pragma once

#include "base/json.h"
#include "ui/review/decisions.h"

struct mistakes {
    const cJSON *cases;
    const char **classes; /* whose names lie in the evaluation */
    int class_count;
    struct desk desk;
    bool is_named; /* by the run's experiment */
};

/* Borrows the evaluation, which may be NULL, until the next call. */
void mistakes_refresh(struct mistakes *mistakes, const char *run, const cJSON *evaluation);
void mistakes_clear(struct mistakes *mistakes);

/* As a reviewer's matter() does. */
const char *mistakes_matter(struct mistakes *mistakes, int row, struct matter *matter);

/* The first after `row` that is undecided, going round; or else `row`. */
int mistakes_find_undecided(const struct mistakes *mistakes, int row);

/* How the decisions come to apply, in the bottom edge of the panel that fills the area. */
void mistakes_draw_advice(const struct mistakes *mistakes, struct area area);
