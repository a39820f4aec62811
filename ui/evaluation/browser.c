#include "ui/evaluation/browser.h"

#include <string.h>

#include "ui/panels/cases.h"
#include "ui/panels/confusion.h"
#include "ui/panels/figures.h"
#include "ui/panels/sample.h"
#include "ui/widgets/list.h"

enum { BOTH_FROM_HEIGHT = 35 };

static int count_pictures(const struct browser *browser)
{
    return browser->mistakes.list.count;
}

static void draw_pictures(struct browser *browser, int place, struct area area)
{
    browser->page = cases_draw(&browser->mistakes, place, browser->is_large, area);
}

static int count_lines(const struct browser *browser)
{
    return browser->book ? sample_count_lines(browser->book->head) : 0;
}

static void draw_sample(struct browser *browser, int place, struct area area)
{
    sample_draw(browser->book->head, place, area);
}

static const struct showing {
    int (*count)(const struct browser *browser);
    void (*draw)(struct browser *browser, int place, struct area area);
} showings[MEDIUM_COUNT] = {
    [MEDIUM_IMAGES] = {count_pictures, draw_pictures},
    [MEDIUM_TEXT] = {count_lines, draw_sample},
};

static int count_classes(const struct browser *browser)
{
    return browser->book ? figures_count_classes(browser->book) : 0;
}

bool browser_has_classes(const struct browser *browser)
{
    return count_classes(browser) > 0;
}

/* Where there is room for both, the cases under the matrix are those of the cursor's cell. */
static void follow_cursor(struct browser *browser)
{
    mistakes_filter(&browser->mistakes, browser->is_open        ? browser->filter
                                        : browser->is_in_matrix ? browser_cursor(browser)
                                                                : CASEBOOK_ALL_MISTAKES);
    int count = showings[browser->medium].count(browser);
    browser->place = CLAMP(browser->place, 0, count - 1);
}

void browser_turn_to(struct browser *browser, const struct casebook *book, enum medium_kind medium)
{
    browser->book = book;
    browser->medium = medium;
    crosstab_free(&browser->cells);
    if (book)
        crosstab_fill(&browser->cells, book);
    mistakes_turn_to(&browser->mistakes, book);
    int classes = count_classes(browser);
    browser->row = CLAMP(browser->row, 0, classes - 1);
    browser->is_in_matrix &= browser->column < MIN(classes, browser->cells.classes);
    follow_cursor(browser);
}

void browser_clear(struct browser *browser)
{
    crosstab_free(&browser->cells);
    mistakes_clear(&browser->mistakes);
    memset(browser, 0, sizeof *browser);
}

/* `by` is 1 for the right, -1 for the left, and 0 for any other key. */
static int move_among_cases(const struct browser *browser, uint32_t key, int by)
{
    if (browser->page > 0 && (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN))
        by = key == PRESS_PAGE_UP ? -browser->page : browser->page;
    return by != 0 ? browser->place + by
                   : list_move(browser->place, showings[browser->medium].count(browser), key);
}

/* The list of classes lies to the left of the first column. */
static void move_across(struct browser *browser, int by)
{
    int column = crosstab_next_column(&browser->cells, browser->row,
                                      browser->is_in_matrix ? browser->column : -1, by);
    if (column != UNSET)
        browser->column = column;
    if (column != UNSET || by < 0)
        browser->is_in_matrix = column != UNSET;
}

void browser_move(struct browser *browser, uint32_t key)
{
    int by = (key == PRESS_RIGHT || key == 'l') - (key == PRESS_LEFT || key == 'h');
    if (browser_is_in_cases(browser))
        browser->place = move_among_cases(browser, key, by);
    else if (by != 0)
        move_across(browser, by);
    else
        browser->row = list_move(browser->row, count_classes(browser), key);
    follow_cursor(browser);
}

bool browser_go_to_pair(struct browser *browser, int by)
{
    const struct crosstab *cells = &browser->cells;
    struct casebook_filter cursor = browser_cursor(browser);
    if (cells->pair_count == 0)
        return false;
    int at = crosstab_find_pair(cells, cursor.truth, cursor.predicted);
    const struct crosstab_cell *pair =
        &cells->pairs[at == UNSET ? 0 : CLAMP(at + by, 0, cells->pair_count - 1)];
    browser->row = pair->truth;
    browser->column = pair->predicted;
    browser->is_in_matrix = true;
    browser->filter = browser_cursor(browser);
    browser->place = 0;
    follow_cursor(browser);
    return true;
}

void browser_open(struct browser *browser, struct casebook_filter filter)
{
    browser->is_open = true;
    browser->filter = filter;
    browser->place = 0;
    follow_cursor(browser);
}

void browser_close(struct browser *browser)
{
    browser->is_open = browser->is_large = false;
    browser->place = 0;
    follow_cursor(browser);
}

static void draw_classes(const struct browser *browser, struct area area)
{
    int width = area.rect.width, height = area.rect.height;
    int left =
        browser->cells.classes > 0 ? CLAMP(width * 2 / 5, MIN(46, width * 2 / 3), 60) : width;
    struct casebook_filter cursor = browser->is_open ? browser->filter : browser_cursor(browser);
    if (MAX(cursor.truth, cursor.predicted) >= count_classes(browser))
        cursor = CASEBOOK_ALL_MISTAKES;
    figures_draw_classes(browser->book, cursor.truth,
                         area_within(area, (struct rect){0, 0, left, height}));
    if (left < width)
        confusion_draw(browser->book, &browser->cells, cursor,
                       area_within(area, (struct rect){left, 0, width - left, height}));
}

void browser_draw(struct browser *browser, bool is_deciding, struct area area)
{
    int width = area.rect.width, height = area.rect.height;
    bool is_in_cases = browser_is_in_cases(browser);
    int upper = height >= BOTH_FROM_HEIGHT && browser_has_classes(browser)
                    ? MIN(MAX(count_classes(browser) + 3, 12), height / 2)
                : is_in_cases ? 0
                              : height;
    if (upper > 0)
        draw_classes(browser, area_within(area, (struct rect){0, 0, width, upper}));
    if (upper == height)
        return;
    area = area_within(area, (struct rect){0, upper, width, height - upper});
    showings[browser->medium].draw(browser, is_in_cases ? browser->place : UNSET, area);
    if (is_deciding)
        mistakes_draw_advice(&browser->mistakes, area);
}
