#include "ui/study/roster.h"

#include <math.h>
#include <stdlib.h>

static double key_of(const struct roster *roster, int setting)
{
    const struct scoreboard *board = &roster->board;
    const struct study_trial *trials = study_trials_of(&board->study, setting);
    double steps = 0;
    switch (roster->sort) {
    case SORT_STANDING:
        return board->settings[setting].place;
    case SORT_TRIAL:
        return setting;
    case SORT_STATE:
        return scoreboard_standing(board, setting)->state;
    case SORT_STEP:
        for (int i = 0; i < board->study.design.seeds; i++)
            steps += (double)trials[i].report.step;
        return -steps;
    default:
        return fmin(board->keys[roster->sort - SORT_FIRST_KEY].places[setting], (double)INFINITY);
    }
}

/* Of those that are level, the best comes first. */
static int by_key(const void *a, const void *b)
{
    const struct roster_row *first = a, *second = b;
    return first->key == second->key  ? first->place - second->place
           : first->key < second->key ? -1
                                      : 1;
}

void roster_arrange(struct roster *roster)
{
    int pinned = roster->is_pinned ? roster_setting(roster) : UNSET;
    int count = roster->board.study.setting_count;
    roster->count = roster->row = 0;
    if (!memory_reserve(&roster->rows, &roster->capacity, (size_t)count + 1, sizeof *roster->rows))
        return;
    for (int i = 0; i < count; i++)
        roster->rows[i] = (struct roster_row){key_of(roster, i) * (roster->is_reversed ? -1 : 1),
                                              roster->board.settings[i].place, i};
    qsort(roster->rows, (size_t)count, sizeof *roster->rows, by_key);
    roster->count = count;
    for (int i = 0; i < count; i++)
        if (roster->rows[i].setting == pinned)
            roster->row = i;
}

void roster_free(struct roster *roster)
{
    scoreboard_free(&roster->board);
    free(roster->rows);
    *roster = (struct roster){0};
}

int roster_setting(const struct roster *roster)
{
    return roster->count > 0 ? roster->rows[roster->row].setting : UNSET;
}

int roster_trial(const struct roster *roster)
{
    return roster->count > 0
               ? roster_setting(roster) * roster->board.study.design.seeds + roster->seed
               : UNSET;
}
