/* A search for a learning rate, in any mode: a snapshot, some updates, and the snapshot back. It
 * goes a step at a time, so that its caller can attend to other things in between. */
#pragma once

#include "state/search_result.h"
#include "train/trainer.h"

struct search {
    struct search_result result;
    struct snapshot start;
    struct lr_search_spec spec;
    uint64_t seed;
    int point_batches; /* whose mean loss makes a point of the sweep */
    float point_loss;
    int64_t trial_steps;
};

enum search_news { SEARCH_WORKING, SEARCH_HAS_NEWS, SEARCH_IS_OVER };

/* The caller frees *out; it is NULL on failure. */
enum status search_new(struct trainer *trainer, const struct experiment *live,
                       enum search_mode mode, struct search **out, struct error *err);
void search_free(struct search *search);

/* Makes one update, or scores a trial. If `progress` cancels that, it may be called again. */
enum status search_advance(struct search *search, struct trainer *trainer,
                           const struct experiment *live, const struct progress *progress,
                           enum search_news *news, struct error *err);

/* Restores the trainer and concludes the findings. `why` is NULL if the search ran its course. */
enum status search_end(struct search *search, struct trainer *trainer, const char *why,
                       struct error *err);
