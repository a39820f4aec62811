#include "ui/evaluation/crosstab.h"

#include <stdlib.h>

enum { MOST_CLASSES_TO_WALK = 20 };

static int compare_places(const void *a, const void *b)
{
    const struct crosstab_cell *one = a, *other = b;
    return one->truth != other->truth ? one->truth - other->truth
                                      : one->predicted - other->predicted;
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct crosstab_cell *one = a, *other = b;
    return one->count != other->count ? other->count - one->count : compare_places(a, b);
}

static bool count_cases(struct crosstab *cells, const struct casebook *book)
{
    struct crosstab_cell *items = cells->items = calloc((size_t)book->count + 1, sizeof *items);
    size_t count = 0;
    if (!items)
        return false;
    for (const struct review_case *found = book->cases; found < book->cases + book->count; found++)
        if (found->predicted != UNSET)
            items[count++] = (struct crosstab_cell){found->truth, found->predicted, 1};
    qsort(items, count, sizeof *items, compare_places);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_places(&items[cells->count - 1], &items[i]) == 0)
            items[cells->count - 1].count++;
        else
            items[cells->count++] = items[i];
    }
    return true;
}

static bool read_table(struct crosstab *cells, const struct json *table, int classes)
{
    size_t capacity = 0;
    int truth = 0;
    for (const struct json *row = table->child; row && truth < classes; row = row->next, truth++) {
        if (!memory_reserve(&cells->items, &capacity, (size_t)cells->count + (size_t)classes,
                            sizeof *cells->items))
            return false;
        int predicted = 0;
        for (const struct json *cell = row->child; cell && predicted < classes;
             cell = cell->next, predicted++)
            if (json_as_int(cell) > 0)
                cells->items[cells->count++] =
                    (struct crosstab_cell){truth, predicted, json_as_int(cell)};
    }
    return cells->items != NULL;
}

void crosstab_fill(struct crosstab *cells, const struct casebook *book)
{
    const struct json *table = json_member(book->head, "confusion");
    bool is_filled = book->kind == REVIEW_CLASSES ? count_cases(cells, book)
                                                  : json_is(table, JSON_ARRAY) &&
                                                        read_table(cells, table, book->label_count);
    cells->pairs = calloc((size_t)cells->count + 1, sizeof *cells->pairs);
    cells->totals = calloc((size_t)book->label_count + 1, sizeof *cells->totals);
    if (!is_filled || !cells->pairs || !cells->totals) {
        crosstab_free(cells);
        return;
    }
    cells->classes = book->label_count;
    for (const struct crosstab_cell *cell = cells->items; cell < cells->items + cells->count;
         cell++) {
        cells->totals[cell->truth] += MIN(cell->count, INT_MAX - cells->totals[cell->truth]);
        if (cell->truth != cell->predicted)
            cells->pairs[cells->pair_count++] = *cell;
    }
    qsort(cells->pairs, (size_t)cells->pair_count, sizeof *cells->pairs, compare_largest_first);
}

void crosstab_free(struct crosstab *cells)
{
    free(cells->items);
    free(cells->pairs);
    free(cells->totals);
    *cells = (struct crosstab){0};
}

int crosstab_count(const struct crosstab *cells, int truth, int predicted)
{
    const struct crosstab_cell *cell =
        cells->count > 0 ? bsearch(&(struct crosstab_cell){truth, predicted}, cells->items,
                                   (size_t)cells->count, sizeof *cell, compare_places)
                         : NULL;
    return cell ? cell->count : 0;
}

int crosstab_find_pair(const struct crosstab *cells, int truth, int predicted)
{
    for (int i = 0; i < cells->pair_count; i++)
        if (cells->pairs[i].truth == truth && cells->pairs[i].predicted == predicted)
            return i;
    return UNSET;
}

int crosstab_next_column(const struct crosstab *cells, int truth, int predicted, int by)
{
    for (int column = predicted + by; column >= 0 && column < cells->classes; column += by)
        if (cells->classes <= MOST_CLASSES_TO_WALK || column == truth ||
            crosstab_count(cells, truth, column) > 0)
            return column;
    return UNSET;
}
