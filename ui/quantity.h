/* What a chart can show: a track, which has a value for each step; or a score, which has one for
 * each evaluation. A zeroed one is the loss. */
#pragma once

#include "ui/board.h"

struct quantity {
    enum track track;        /* unless it is a score */
    struct score_kind score; /* with a k of 0 for a track */
};

static inline bool quantity_is_score(struct quantity quantity)
{
    return quantity.score.k > 0;
}

static inline bool quantity_is_track(struct quantity quantity, enum track track)
{
    return !quantity_is_score(quantity) && quantity.track == track;
}

bool quantity_is_percent(struct quantity quantity);

/* As --charts spells it; and over a chart, where a score is of that split. */
struct formatted quantity_name(struct quantity quantity);
struct formatted quantity_title(struct quantity quantity, enum split_kind split);

/* A score's is empty. */
const struct series *quantity_series(struct quantity quantity, const struct board *board);

/* What an evaluation found of it, or NaN. The loss and the accuracy are also scores. */
double quantity_at(struct quantity quantity, const struct board *board,
                   const struct score_mark *mark);

/* Of the steps after `after` up to `last`, with the evaluations and the peers that are drawn beside
 * them. */
struct summary quantity_range(struct quantity quantity, const struct board *board, int64_t after,
                              int64_t last);

/* Likewise of all its steps, but for the steep opening of the loss or the accuracy, which would
 * flatten the rest of a long run. */
struct summary quantity_range_of_run(struct quantity quantity, const struct board *board);

struct quantities {
    struct quantity items[TRACK_PEER_LOSS + SCORES_MOST];
    int count;
};

/* The tracks from `first` to `last`, and then each score that any of the boards has. */
struct quantities quantities_of(enum track first, enum track last, const struct board *boards,
                                int count);

/* NULL if there is none of that name. A score's may begin with val_, and the loss's must. */
const struct quantity *quantities_find(const struct quantities *quantities, const char *name);

/* The one after `from`, or before it, round and round. */
struct quantity quantities_step(const struct quantities *quantities, struct quantity from,
                                bool forwards);
