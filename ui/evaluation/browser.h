/* One evaluation on screen, and the user's place in it: among the classes, on a cell of the
 * confusion matrix, or among the cases. It does not know where the evaluation came from. A zeroed
 * one has none. */
#pragma once

#include "ui/evaluation/crosstab.h"
#include "ui/review/mistakes.h"

struct browser {
    const struct casebook *book; /* or NULL */
    enum medium_kind medium;
    struct crosstab cells;
    struct mistakes mistakes;

    int row, column;
    bool is_in_matrix; /* or else in the list of classes, where `column` means nothing */

    bool is_open; /* the cases that `filter` picks have the keys */
    struct casebook_filter filter;
    int place;     /* among those, or among the lines of a sample of text */
    int page;      /* how many of them were drawn at once */
    bool is_large; /* their pictures take the whole height */
};

/* Borrows the casebook, which may be NULL, until the next call. The cursor stays if it can. */
void browser_turn_to(struct browser *browser, const struct casebook *book, enum medium_kind medium);
void browser_clear(struct browser *browser);

bool browser_has_classes(const struct browser *browser);

static inline bool browser_is_in_cases(const struct browser *browser)
{
    return browser->is_open || !browser_has_classes(browser);
}

/* The class or the cell that the cursor is on. */
static inline struct casebook_filter browser_cursor(const struct browser *browser)
{
    return (struct casebook_filter){browser->row, browser->is_in_matrix ? browser->column : UNSET};
}

/* By one of SCROLL_KEYS, or the arrows to the left and right. */
void browser_move(struct browser *browser, uint32_t key);

/* To the next of the most confused pairs, or with -1 the one before. False if there are none. */
bool browser_go_to_pair(struct browser *browser, int by);

void browser_open(struct browser *browser, struct casebook_filter filter);
void browser_close(struct browser *browser);

/* There must be a casebook. Once the user `is_deciding`, it says how decisions come to apply. */
void browser_draw(struct browser *browser, bool is_deciding, struct area area);
