#include "ui/quantity.h"

#include <math.h>

#include "base/strings.h"

#define SCORE_PREFIX "val_"

static const struct {
    const char *name, *title;
} tracks[TRACK_PEER_LOSS] = {
    [TRACK_LOSS] = {"loss", "Loss"},
    [TRACK_ACCURACY] = {"accuracy", "Accuracy"},
    [TRACK_LR] = {"lr", "Learning rate"},
    [TRACK_GRADIENT_NORM] = {"gradient_norm", "Gradient norm"},
    [TRACK_EMA_DISTANCE] = {"ema_distance", "EMA distance"},
    [TRACK_STEP_SECONDS] = {"step_seconds", "Step time (s)"},
    [TRACK_DATA_SECONDS] = {"data_seconds", "Data wait (s)"},
};

bool quantity_is_percent(struct quantity quantity)
{
    return quantity_is_score(quantity) ? metric_table[quantity.score.metric].format == METRIC_SHARE
                                       : quantity.track == TRACK_ACCURACY;
}

struct formatted quantity_name(struct quantity quantity)
{
    struct formatted name;
    if (!quantity_is_score(quantity)) {
        string_copy(name.text, sizeof name.text, tracks[quantity.track].name);
        return name;
    }
    struct formatted own = metric_name(quantity.score.metric, quantity.score.k);
    string_format(name.text, sizeof name.text, "%s%s",
                  string_equal(own.text, tracks[TRACK_LOSS].name) ? SCORE_PREFIX : "", own.text);
    return name;
}

struct formatted quantity_title(struct quantity quantity, enum split_kind split)
{
    struct formatted title;
    if (quantity_is_score(quantity))
        string_format(title.text, sizeof title.text, "%s %s",
                      split == SPLIT_TEST ? "Test" : "Validation",
                      metric_name(quantity.score.metric, quantity.score.k).text);
    else
        string_copy(title.text, sizeof title.text, tracks[quantity.track].title);
    return title;
}

const struct series *quantity_series(struct quantity quantity, const struct board *board)
{
    static const struct series empty;
    return quantity_is_score(quantity) ? &empty : &board->tracks[quantity.track];
}

static bool is_given_by(struct quantity quantity, struct score_kind kind)
{
    if (quantity_is_score(quantity))
        return kind.metric == quantity.score.metric && kind.k == quantity.score.k;
    if (quantity.track == TRACK_ACCURACY)
        return metric_table[kind.metric].stem && kind.k == 1;
    return quantity.track == TRACK_LOSS &&
           string_equal(metric_table[kind.metric].name, tracks[TRACK_LOSS].name);
}

double quantity_at(struct quantity quantity, const struct board *board,
                   const struct score_mark *mark)
{
    for (int i = 0; i < board->score_kind_count; i++)
        if (is_given_by(quantity, board->score_kinds[i]))
            return (quantity_is_percent(quantity) ? 100 : 1) * (double)mark->values[i];
    return (double)NAN;
}

static struct summary range_of_batches(struct quantity quantity, const struct board *board,
                                       int64_t after, int64_t last)
{
    struct summary range = series_summary(quantity_series(quantity, board), after, last);
    for (int peer = 0; quantity_is_track(quantity, TRACK_LOSS) && peer < board->update.peers;
         peer++)
        summary_join(&range, series_summary(&board->tracks[TRACK_PEER_LOSS + peer], after, last));
    return range;
}

static void add_evaluations(struct summary *range, struct quantity quantity,
                            const struct board *board, int64_t after, int64_t last)
{
    for (size_t i = 0; i < board->score_mark_count; i++) {
        const struct score_mark *mark = &board->score_marks[i];
        if (mark->step >= after && mark->step <= last)
            summary_add(range, quantity_at(quantity, board, mark));
    }
}

struct summary quantity_range(struct quantity quantity, const struct board *board, int64_t after,
                              int64_t last)
{
    struct summary range = range_of_batches(quantity, board, after, last);
    add_evaluations(&range, quantity, board, after, last);
    return range;
}

/* A loss that rose far above where it began is a spike, which must be seen. */
static int64_t steps_of_opening(struct quantity quantity, const struct board *board)
{
    enum { LEAST_STEPS = 400, PARTS = 20 };
    int64_t steps = board->step < LEAST_STEPS ? 0 : board->step / PARTS;
    if (!quantity_is_track(quantity, TRACK_LOSS))
        return quantity_is_track(quantity, TRACK_ACCURACY) ? steps : 0;
    double start = range_of_batches(quantity, board, 0, 1).high;
    return range_of_batches(quantity, board, 0, steps).high > 2 * start ? 0 : steps;
}

struct summary quantity_range_of_run(struct quantity quantity, const struct board *board)
{
    struct summary range =
        range_of_batches(quantity, board, steps_of_opening(quantity, board), board->step);
    add_evaluations(&range, quantity, board, 0, board->step);
    return range;
}

struct quantities quantities_of(enum track first, enum track last, const struct board *boards,
                                int count)
{
    struct quantities all = {0};
    for (enum track track = first; track <= last; track++)
        all.items[all.count++] = (struct quantity){track};
    for (const struct board *board = boards; board < boards + count; board++) {
        for (int i = 0; i < board->score_kind_count && all.count < COUNT_OF(all.items); i++) {
            struct quantity score = {.score = board->score_kinds[i]};
            if (!quantities_find(&all, quantity_name(score).text))
                all.items[all.count++] = score;
        }
    }
    return all;
}

const struct quantity *quantities_find(const struct quantities *quantities, const char *name)
{
    const char *bare = string_after(name, SCORE_PREFIX);
    for (const struct quantity *quantity = quantities->items;
         quantity < quantities->items + quantities->count; quantity++) {
        struct formatted own = quantity_name(*quantity);
        if (string_equal(own.text, name) ||
            (bare && quantity_is_score(*quantity) && string_equal(own.text, bare)))
            return quantity;
    }
    return NULL;
}

struct quantity quantities_step(const struct quantities *quantities, struct quantity from,
                                bool forwards)
{
    const struct quantity *found = quantities_find(quantities, quantity_name(from).text);
    int place = found ? (int)(found - quantities->items) : 0;
    return quantities->items[(place + (forwards ? 1 : quantities->count - 1)) % quantities->count];
}
