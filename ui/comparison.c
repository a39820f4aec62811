#include "ui/comparison.h"

#include <stdlib.h>

#include "folder/overview.h"
#include "protocol/records.h"

static bool take(void *board, const struct event *event)
{
    if (event_is_recorded(event->type))
        board_take(board, event);
    return true;
}

static enum status load(const char *folder, struct board *board, struct error *err)
{
    struct overview overview;
    overview_read(folder, &overview);
    TRY(records_read(&(struct records){path_join(folder, FOLDER_METRICS)}, INT64_MAX, take, board,
                     err));
    board->run = overview.run;
    board->plan = overview.plan;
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
    if (!(comparison->boards = calloc((size_t)count, sizeof *comparison->boards)))
        return error_memory(err);
    comparison->count = count;
    for (int i = 0; i < count; i++)
        TRY(load(folders[i], &comparison->boards[i], err));
    return STATUS_OK;
}

void comparison_free(struct comparison *comparison)
{
    for (int i = 0; i < comparison->count; i++)
        board_free(&comparison->boards[i]);
    free(comparison->boards);
    differences_free(&comparison->differences);
    *comparison = (struct comparison){0};
}

struct summary comparison_range(const struct comparison *comparison, enum track track)
{
    struct summary range = {0};
    for (const struct board *board = comparison->boards;
         board < comparison->boards + comparison->count; board++)
        summary_join(&range, board_range(board, track, 0, board->step));
    return range;
}

int64_t comparison_steps(const struct comparison *comparison)
{
    int64_t steps = 1;
    for (int i = 0; i < comparison->count; i++)
        steps = MAX(steps, comparison->boards[i].step);
    return steps;
}
