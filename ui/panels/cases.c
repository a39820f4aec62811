#include "ui/panels/cases.h"

#include <math.h>

#include "base/strings.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/thumbnail.h"

enum { TALLEST = 16, LEAST_HEIGHT = 6, LEAST_CAPTION = 12, GAP = 2, NAME_WIDTH = 24 };

/* The pictures' size in cells, for rows that fill the height. */
static struct rect tile_for(const struct mistakes *mistakes, int room, int captions, int tallest)
{
    int rows = MAX(MIN(howmany(room, tallest + captions), room / (LEAST_HEIGHT + captions)), 1),
        height = CLAMP(room / rows - captions, 1, tallest);
    int width = (int)lround(2 * height * prints_aspect(&mistakes->prints));
    return (struct rect){0, 0, CLAMP(width, 1, 4 * height), height};
}

static void draw_image(struct mistakes *mistakes, int image, struct rect tile, struct area area)
{
    const struct print *picture = prints_get(&mistakes->prints, image);
    struct rect words = {tile.x, tile.height / 3, tile.width, tile.height - tile.height / 3};
    if (picture->why_not)
        paint_wrapped(area_within(area, words), STYLE_WARNING, picture->why_not);
    else
        thumbnail_draw_image(area_within(area, tile), &picture->small);
}

static void draw_picture(struct mistakes *mistakes, const struct review_case *found,
                         struct rect tile, struct area area)
{
    struct fix fix = desk_find(&mistakes->desk, mistakes->book->images[found->image]);
    const char *truth = casebook_label(mistakes->book, found->truth);
    draw_image(mistakes, found->image, tile, area);
    if (fix.action == FIX_NONE)
        return;
    struct path mark = fix.label && !string_equal(fix.label, truth ? truth : "")
                           ? path_format("→ %s ", fix.label)
                           : path_format("● %s ", fix.action == FIX_DROP ? "dropped" : "kept");
    pen_write_fitted(&(struct pen){area}, decision_style(fix), mark.text);
}

/* Of multi-label data, a mistake is one label that was missed, or one that is not there. */
static void draw_answer(struct mistakes *mistakes, int place, bool is_selected, struct rect tile,
                        struct area area)
{
    const struct review_case *found = mistakes_at(mistakes, place);
    const char *truth = casebook_label(mistakes->book, found->truth),
               *predicted = casebook_label(mistakes->book, found->predicted);
    struct pen pen = {area, 0, tile.height};
    draw_picture(mistakes, found, tile, area);
    pen_write_fitted(&pen, is_selected ? STYLE_SELECTED : STYLE_GOOD,
                     path_format("%s%s", is_selected ? ">" : "", truth ? truth : "not there").text);
    pen = (struct pen){area, 0, tile.height + 1};
    if (isnan(found->probability)) {
        pen_write_fitted(&pen, STYLE_BAD, "no answer");
        return;
    }
    pen_printf(&pen, STYLE_FAINT, "%.0f%% ", 100 * (double)found->probability);
    pen_write_fitted(&pen, found->predicted == found->truth ? STYLE_GOOD : STYLE_BAD,
                     predicted ? predicted : "missed");
}

/* A few pictures are as large as one row of them allows. */
static struct rect tile_of_answers(const struct mistakes *mistakes, bool is_large, struct rect room)
{
    struct rect usual =
        tile_for(mistakes, room.height, 2, CLAMP(room.width / 6 - 1, LEAST_HEIGHT, TALLEST));
    int across = is_large ? 1 : mistakes->list.count;
    for (int height = MIN(room.height - 2, 2 * TALLEST); height > usual.height; height--) {
        struct rect tile = tile_for(mistakes, height + 2, 2, height);
        if ((room.width + GAP) / (MAX(tile.width, LEAST_CAPTION) + GAP) >= across)
            return tile;
    }
    return usual;
}

static int draw_answers(struct mistakes *mistakes, int selected, bool is_large, struct area area)
{
    struct rect tile = tile_of_answers(mistakes, is_large, area.rect);
    int width = MAX(tile.width, LEAST_CAPTION),
        across = MAX((area.rect.width + GAP) / (width + GAP), 1);
    int page = across * MAX(area.rect.height / (tile.height + 2), 1),
        first = MAX(selected, 0) / page * page;
    for (int i = 0; i < MIN(page, mistakes->list.count - first); i++)
        draw_answer(mistakes, first + i, first + i == selected, tile,
                    area_within(area, (struct rect){i % across * (width + GAP),
                                                    i / across * (tile.height + 2), width,
                                                    tile.height + 2}));
    return page;
}

static const struct review_query *query_at(const struct mistakes *mistakes, int place)
{
    return &mistakes->book->queries[mistakes->list.items[place].number];
}

static void draw_query(struct mistakes *mistakes, int place, bool is_selected, struct rect tile,
                       struct area area)
{
    const struct review_case *found = mistakes_at(mistakes, place);
    const struct review_query *query = query_at(mistakes, place);
    draw_picture(mistakes, found, tile, area);
    pen_printf(&(struct pen){area, 0, tile.height}, is_selected ? STYLE_SELECTED : STYLE_STRONG,
               "%sid %s", is_selected ? ">" : "", casebook_label(mistakes->book, found->truth));
    tile.x = MAX(tile.width, 8) + 2 * GAP;
    for (int i = 0; i < query->nearest_count && tile.x + tile.width <= area.rect.width; i++) {
        bool is_match = query->matches >> i & 1;
        draw_image(mistakes, query->nearest[i], tile, area);
        pen_write(&(struct pen){area, tile.x, tile.height}, is_match ? STYLE_GOOD : STYLE_BAD,
                  is_match ? "match" : "miss");
        tile.x += MAX(tile.width, 5) + 1;
    }
}

static int draw_queries(struct mistakes *mistakes, int selected, bool is_large, struct area area)
{
    struct rect tile =
        tile_for(mistakes, area.rect.height, 1, is_large ? area.rect.height : TALLEST * 2 / 3);
    int page = MAX(area.rect.height / (tile.height + 1), 1), first = MAX(selected, 0) / page * page;
    for (int i = 0; i < MIN(page, mistakes->list.count - first); i++)
        draw_query(mistakes, first + i, first + i == selected, tile,
                   area_within(area, (struct rect){0, i * (tile.height + 1), area.rect.width,
                                                   tile.height + 1}));
    return page;
}

static struct path title_of(const struct mistakes *mistakes)
{
    const struct casebook *book = mistakes->book;
    const char *truth = casebook_label(book, mistakes->filter.truth),
               *predicted = casebook_label(book, mistakes->filter.predicted);
    if (!truth)
        return path_format("%s", json_member(book->head, "gallery")
                                     ? "Worst queries, and their nearest"
                                     : "Worst mistakes");
    struct path name = label_shorten(truth, NAME_WIDTH);
    if (!predicted)
        return path_format("Mistakes of %s", name.text);
    return mistakes->filter.truth == mistakes->filter.predicted
               ? path_format("%s, right but least sure first", name.text)
               : path_format("%s taken for %s", name.text,
                             label_shorten(predicted, NAME_WIDTH).text);
}

static const char *why_empty(const struct casebook *book)
{
    return book->has_only_scores           ? "They were not saved. Enter evaluates the model again."
           : book->kind == REVIEW_NO_CASES ? "This task keeps none."
                                           : "There are none.";
}

static void write_selected(const struct mistakes *mistakes, int selected, struct pen *pen)
{
    struct path file = casebook_file(mistakes->book, mistakes_at(mistakes, selected)->image);
    file = prints_are_files(&mistakes->prints) ? path_from_here(file.text)
                                               : path_format("image %s", file.text);
    if (mistakes->book->queries)
        pen_field(pen, "  ", STYLE_WARNING, "first match at %s",
                  format_count(query_at(mistakes, selected)->first_match).text);
    pen_field(pen, "  ", STYLE_PLAIN, "%s", label_ellipsize(file.text, pen_room(pen) - 3).text);
}

int cases_draw(struct mistakes *mistakes, int selected, bool is_large, struct area area)
{
    const struct casebook *book = mistakes->book;
    int64_t left_out = json_integer(book->head, "left_out", 0);
    int count = mistakes->list.count, page = 1;
    struct panel panel = panel_begin(area, title_of(mistakes).text);
    if (count == 0)
        paint_centred(panel.inside, panel.inside.rect.height / 2, STYLE_FAINT, why_empty(book));
    else
        page = (book->queries ? draw_queries : draw_answers)(mistakes, selected, is_large,
                                                             panel.inside);
    if (count > 0 && selected != UNSET)
        write_selected(mistakes, selected, &panel.title);
    if (left_out > 0)
        pen_printf(&(struct pen){area, 1, area.rect.height - 1}, STYLE_WARNING,
                   " `stoker eval --mistakes` has %s lesser ones too ",
                   format_count(left_out).text);
    panel_end(&panel, count == 0          ? NULL
                      : selected != UNSET ? list_position(selected, count).text
                      : book->queries     ? NULL
                                          : "the truth, over what was predicted");
    return page;
}
