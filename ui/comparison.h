/* Several runs side by side: their histories as they are now, and how their experiments differ. A
 * zeroed one is empty. */
#pragma once

#include "experiment/differences.h"
#include "folder/overview.h"
#include "ui/quantity.h"

enum { COMPARISON_MOST_RUNS = 6 };

struct comparison {
    struct board *boards;
    struct overview *overviews;
    int count;
    struct differences differences;
    struct footings footings; /* of the evaluations that are charted, whatever their metrics */
};

/* Replaces what it held. Call comparison_free() whatever the result. */
enum status comparison_open(struct comparison *comparison, const char *const *folders, int count,
                            struct error *err);
void comparison_free(struct comparison *comparison);

/* The differences alone, of any number of runs. Call differences_free() whatever the result. */
enum status comparison_find_differences(const char *const *folders, int count,
                                        struct differences *differences, struct error *err);

/* The place among the footings of one of a run's evaluations; UNSET if it is not charted. */
int comparison_footing_of(const struct comparison *comparison, int run,
                          const struct score_mark *mark);

/* Likewise of its best validation. */
int comparison_footing_of_best(const struct comparison *comparison, int run);

/* All that can be charted, and the title of each. */
struct quantities comparison_quantities(const struct comparison *comparison);
struct formatted comparison_title(const struct comparison *comparison, struct quantity quantity);

/* Of all their values of it, with those of their evaluations. */
struct summary comparison_range(const struct comparison *comparison, struct quantity quantity);
int64_t comparison_steps(const struct comparison *comparison);
