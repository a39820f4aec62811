#include "ui/review/mistakes.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"
#include "ui/ui.h"
#include "ui/widgets/list.h"

static void list_cases(struct mistakes *mistakes, struct casebook_filter filter)
{
    mistakes->filter = filter;
    mistakes->list.count = 0;
    if (mistakes->book)
        casebook_select(mistakes->book, filter, &mistakes->list, &(struct error){0});
}

void mistakes_turn_to(struct mistakes *mistakes, const struct casebook *book)
{
    mistakes->book = book;
    if (book && book->count > 0)
        prints_turn_to(&mistakes->prints, book);
    list_cases(mistakes, CASEBOOK_ALL_MISTAKES);
}

void mistakes_filter(struct mistakes *mistakes, struct casebook_filter filter)
{
    if (filter.truth != mistakes->filter.truth || filter.predicted != mistakes->filter.predicted)
        list_cases(mistakes, filter);
}

void mistakes_clear(struct mistakes *mistakes)
{
    free(mistakes->list.items);
    prints_free(&mistakes->prints);
    desk_close(&mistakes->desk);
    memset(mistakes, 0, sizeof *mistakes);
}

/* What is wrong with a table is said when a decision cannot be saved in it. */
static void open_desk(struct mistakes *mistakes, const struct context *context)
{
    const struct ui_evaluation *given = context->evaluation;
    const char *run = context->board->run.folder.text;
    struct path table = given ? given->table : fixes_copy_find_original(run);
    struct path applied = given ? given->applied : path_join(run, FOLDER_FIXES);
    mistakes->is_named = path_exists(applied.text) && !file_is_same(applied.text, table.text);
    desk_open(&mistakes->desk, table.text, applied.text, &(struct error){0});
}

void mistakes_refresh(struct mistakes *mistakes, const struct context *context)
{
    if (*mistakes->desk.table.text)
        desk_read(&mistakes->desk, &(struct error){0});
    else if (mistakes->book && mistakes->book->count > 0)
        open_desk(mistakes, context);
}

static const char *name_at(const struct mistakes *mistakes, int place)
{
    return mistakes->book->images[mistakes_at(mistakes, place)->image];
}

const char *mistakes_matter(struct mistakes *mistakes, int place, struct matter *matter)
{
    const struct casebook *book = mistakes->book;
    *matter = (struct matter){&mistakes->desk};
    if (place >= mistakes->list.count)
        return "there is no image to decide on";
    const struct review_case *found = mistakes_at(mistakes, place);
    matter->place = mistakes->list.items[place].number;
    matter->file = name_at(mistakes, place);
    if (book->kind == REVIEW_CLASSES) {
        matter->label = casebook_label(book, found->truth);
        matter->suggested =
            found->predicted == found->truth ? NULL : casebook_label(book, found->predicted);
        matter->classes = (struct choices){book->labels, book->label_count};
    }
    return NULL;
}

int mistakes_find_case(const struct mistakes *mistakes, int number, int place)
{
    for (int i = 0; i < mistakes->list.count; i++)
        if (mistakes->list.items[i].number == number)
            return i;
    return place;
}

int mistakes_find_undecided(const struct mistakes *mistakes, int place)
{
    int count = mistakes->list.count;
    for (int i = 1; i < count; i++)
        if (desk_find(&mistakes->desk, name_at(mistakes, (place + i) % count)).action == FIX_NONE)
            return (place + i) % count;
    return place;
}

void mistakes_draw_advice(const struct mistakes *mistakes, struct area area)
{
    int count = mistakes->list.count;
    int legend = (int)strlen(list_position(count, count).text) + 6;
    struct path table = path_from_here(mistakes->desk.table.text);
    struct rect edge = {1, area.rect.height - 1, area.rect.width - 1 - legend, 1};
    pen_write_fitted(
        &(struct pen){area_within(area, edge)}, STYLE_WARNING,
        mistakes->is_named
            ? path_format(" fixes apply from the next run, and are in %s ", table.text).text
            : path_format(" fixes apply from the next run: --set data.fixes=%s ", table.text).text);
}
