#include "ui/comparison.h"

#include <stdlib.h>

#include "protocol/records.h"

static bool take(void *board, const struct event *event)
{
    if (event_is_recorded(event->type))
        board_take(board, event);
    return true;
}

static struct footing footing_of(const struct overview *run, const struct score_mark *mark)
{
    return (struct footing){METRIC_NONE,
                            run->run.medium,
                            mark->split,
                            mark->samples,
                            mark->gallery,
                            mark->samples_hash,
                            run->scores[SPLIT_VAL].footing.data,
                            run->scores[SPLIT_VAL].footing.protocol};
}

static enum status load(struct comparison *comparison, int run, const char *folder,
                        struct error *err)
{
    struct overview *overview = &comparison->overviews[run];
    struct board *board = &comparison->boards[run];
    overview_read(folder, overview);
    TRY(records_read(&(struct records){path_join(folder, FOLDER_METRICS)}, INT64_MAX, take, board,
                     err));
    board->run = overview->run;
    board->plan = overview->plan;
    enum split_kind split = board_charted_split(board);
    for (size_t i = 0; i < board->score_mark_count; i++) {
        struct footing footing = footing_of(overview, &board->score_marks[i]);
        if (footing.split == split)
            footings_add(&comparison->footings, &footing);
    }
    return STATUS_OK;
}

enum status comparison_find_differences(const char *const *folders, int count,
                                        struct differences *differences, struct error *err)
{
    struct experiment **experiments = calloc((size_t)count, sizeof(struct experiment *));
    *differences = (struct differences){0};
    if (!experiments)
        return error_memory(err);
    enum status status = STATUS_OK;
    for (int i = 0; i < count && status == STATUS_OK; i++)
        status = folder_read_experiment(folders[i], &experiments[i], err);
    if (status == STATUS_OK)
        status = differences_find(experiments, count, differences, err);
    for (int i = 0; i < count; i++)
        experiment_free(experiments[i]);
    free(experiments);
    return status;
}

enum status comparison_open(struct comparison *comparison, const char *const *folders, int count,
                            struct error *err)
{
    comparison_free(comparison);
    if (count > COMPARISON_MOST_RUNS)
        return error_set(err, ERR_INPUT, "at most %d runs can be drawn together",
                         COMPARISON_MOST_RUNS);
    TRY(comparison_find_differences(folders, count, &comparison->differences, err));
    comparison->boards = calloc((size_t)count, sizeof *comparison->boards);
    comparison->overviews = calloc((size_t)count, sizeof *comparison->overviews);
    if (!comparison->boards || !comparison->overviews)
        return error_memory(err);
    comparison->count = count;
    for (int i = 0; i < count; i++)
        TRY(load(comparison, i, folders[i], err));
    return STATUS_OK;
}

void comparison_free(struct comparison *comparison)
{
    for (int i = 0; i < comparison->count; i++)
        board_free(&comparison->boards[i]);
    free(comparison->boards);
    free(comparison->overviews);
    footings_free(&comparison->footings);
    differences_free(&comparison->differences);
    *comparison = (struct comparison){0};
}

int comparison_footing_of(const struct comparison *comparison, int run,
                          const struct score_mark *mark)
{
    struct footing footing = footing_of(&comparison->overviews[run], mark);
    return mark->split == board_charted_split(&comparison->boards[run])
               ? footings_find(&comparison->footings, &footing)
               : UNSET;
}

int comparison_footing_of_best(const struct comparison *comparison, int run)
{
    struct footing footing = comparison->overviews[run].scores[SPLIT_VAL].footing;
    footing.metric = METRIC_NONE;
    return footings_find(&comparison->footings, &footing);
}

struct quantities comparison_quantities(const struct comparison *comparison)
{
    return quantities_of(TRACK_LOSS, TRACK_DATA_SECONDS, comparison->boards, comparison->count);
}

struct formatted comparison_title(const struct comparison *comparison, struct quantity quantity)
{
    enum split_kind split = SPLIT_TEST;
    for (size_t i = 0; i < comparison->footings.count; i++)
        split = MIN(split, comparison->footings.items[i].split);
    return quantity_title(quantity, split);
}

struct summary comparison_range(const struct comparison *comparison, struct quantity quantity)
{
    struct summary range = {0};
    for (const struct board *board = comparison->boards;
         board < comparison->boards + comparison->count; board++)
        summary_join(&range, quantity_range_of_run(quantity, board));
    return range;
}

int64_t comparison_steps(const struct comparison *comparison)
{
    int64_t steps = 1;
    for (int i = 0; i < comparison->count; i++)
        steps = MAX(steps, comparison->boards[i].step);
    return steps;
}
