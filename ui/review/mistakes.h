/* The cases of an evaluation that are on show, as images to look at and to decide on. Decisions go
 * to the user's own table, and never to the copy by which a run replays. A zeroed one is ready. */
#pragma once

#include "ui/evaluation/prints.h"
#include "ui/review/decisions.h"

struct mistakes {
    const struct casebook *book; /* or NULL */
    struct casebook_filter filter;
    struct case_list list;
    struct prints prints;
    struct desk desk;
    bool is_named; /* the table is, by the run's experiment */
};

/* Borrows the casebook, which may be NULL, until the next call. */
void mistakes_turn_to(struct mistakes *mistakes, const struct casebook *book);
void mistakes_filter(struct mistakes *mistakes, struct casebook_filter filter);
void mistakes_clear(struct mistakes *mistakes);

/* Reads the decisions so far. */
void mistakes_refresh(struct mistakes *mistakes, const struct context *context);

/* `place` is in the list. */
static inline const struct review_case *mistakes_at(const struct mistakes *mistakes, int place)
{
    return &mistakes->book->cases[mistakes->list.items[place].number];
}

/* As a reviewer's matter() does. The matter's own place is the case's number, which holds in any
 * list. */
const char *mistakes_matter(struct mistakes *mistakes, int place, struct matter *matter);

/* The place of the case that has this number, if it is listed; or else `place`. */
int mistakes_find_case(const struct mistakes *mistakes, int number, int place);

/* The first after `place` that is undecided, going round; or else `place`. */
int mistakes_find_undecided(const struct mistakes *mistakes, int place);

/* How the decisions come to apply, in the bottom edge of the panel that fills the area. */
void mistakes_draw_advice(const struct mistakes *mistakes, struct area area);
