#include "ui/panels/cases.h"

#include <math.h>

#include "base/strings.h"
#include "ui/review/decisions.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/thumbnail.h"

enum { TALLEST = 16, LEAST_HEIGHT = 6, LEAST_CAPTION = 12, GAP = 2 };

/* The pictures' size in cells, for rows that fill the height. */
static struct rect tile_for(const cJSON *first, int room, int captions, int tallest)
{
    int rows = MAX(MIN(howmany(room, tallest + captions), room / (LEAST_HEIGHT + captions)), 1),
        height = CLAMP(room / rows - captions, 1, tallest);
    return (struct rect){
        0, 0,
        CLAMP((int)lround(2 * height * thumbnail_aspect(json_member(first, "picture"))), 1,
              4 * height),
        height};
}

static void draw_picture(const cJSON *found, const struct desk *desk, struct rect tile,
                         struct area area)
{
    struct fix fix = desk_find(desk, json_string(found, "image", ""));
    const char *truth = json_string(found, "truth", "");
    thumbnail_draw(area_within(area, tile), json_member(found, "picture"));
    if (fix.action == FIX_NONE)
        return;
    struct path mark = fix.label && !string_equal(fix.label, truth)
                           ? path_format("→ %s ", fix.label)
                           : path_format("● %s ", fix.action == FIX_DROP ? "dropped" : "kept");
    pen_write_fitted(&(struct pen){area}, decision_style(fix), mark.text);
}

/* Of multi-label data, a mistake is one label that was missed, or one that is not there. */
static void draw_mistake(const cJSON *mistake, const struct desk *desk, bool is_selected,
                         struct rect tile, struct area area)
{
    const char *truth = json_string(mistake, "truth", NULL),
               *predicted = json_string(mistake, "predicted", NULL);
    struct pen pen = {area, 0, tile.height};
    draw_picture(mistake, desk, tile, area);
    pen_write_fitted(&pen, is_selected ? STYLE_SELECTED : STYLE_GOOD,
                     path_format("%s%s", is_selected ? ">" : "", truth ? truth : "not there").text);
    pen = (struct pen){area, 0, tile.height + 1};
    pen_printf(&pen, STYLE_FAINT, "%.0f%% ", 100 * json_number(mistake, "chance", 0));
    pen_write_fitted(&pen, STYLE_BAD, predicted ? predicted : "missed");
}

static void draw_mistakes(const cJSON *cases, const struct desk *desk, int selected,
                          struct area area)
{
    struct rect tile = tile_for(cases->child, area.rect.height, 2,
                                CLAMP(area.rect.width / 6 - 1, LEAST_HEIGHT, TALLEST));
    int width = MAX(tile.width, LEAST_CAPTION),
        across = MAX((area.rect.width + GAP) / (width + GAP), 1);
    int page = across * MAX(area.rect.height / (tile.height + 2), 1),
        first = MAX(selected, 0) / page * page;
    const cJSON *mistake = cJSON_GetArrayItem(cases, first);
    for (int i = 0; mistake && i < page; i++, mistake = mistake->next)
        draw_mistake(mistake, desk, first + i == selected, tile,
                     area_within(area, (struct rect){i % across * (width + GAP),
                                                     i / across * (tile.height + 2), width,
                                                     tile.height + 2}));
}

static void draw_query(const cJSON *query, const struct desk *desk, bool is_selected,
                       struct rect tile, struct area area)
{
    const cJSON *near;
    draw_picture(query, desk, tile, area);
    pen_printf(&(struct pen){area, 0, tile.height}, is_selected ? STYLE_SELECTED : STYLE_STRONG,
               "%sid %s", is_selected ? ">" : "", json_string(query, "truth", ""));
    tile.x = MAX(tile.width, 8) + 2 * GAP;
    cJSON_ArrayForEach(near, json_member(query, "nearest"))
    {
        if (tile.x + tile.width > area.rect.width)
            break;
        thumbnail_draw(area_within(area, tile), json_member(near, "picture"));
        pen_write(&(struct pen){area, tile.x, tile.height},
                  json_flag(near, "match") ? STYLE_GOOD : STYLE_BAD,
                  json_flag(near, "match") ? "match" : "miss");
        tile.x += MAX(tile.width, 5) + 1;
    }
}

static void draw_queries(const cJSON *cases, const struct desk *desk, int selected,
                         struct area area)
{
    struct rect tile = tile_for(cases->child, area.rect.height, 1, TALLEST * 2 / 3);
    int page = MAX(area.rect.height / (tile.height + 1), 1), first = selected / page * page;
    const cJSON *query = cJSON_GetArrayItem(cases, first);
    for (int i = 0; query && i < page; i++, query = query->next)
        draw_query(query, desk, first + i == selected, tile,
                   area_within(area, (struct rect){0, i * (tile.height + 1), area.rect.width,
                                                   tile.height + 1}));
}

void cases_draw(const cJSON *evaluation, const struct desk *desk, int selected, struct area area)
{
    const cJSON *cases = json_member(evaluation, "cases");
    bool has_queries = json_member(evaluation, "gallery");
    int count = cJSON_GetArraySize(cases);
    struct panel panel =
        panel_begin(area, has_queries ? "Worst queries, and their nearest" : "Worst mistakes");
    selected = MIN(selected, count - 1);
    if (count == 0)
        paint_centred(panel.inside, panel.inside.rect.height / 2, STYLE_FAINT,
                      cases ? "There are none." : "They are kept from the next evaluation on.");
    else
        (has_queries ? draw_queries : draw_mistakes)(cases, desk, selected, panel.inside);
    int64_t rank = json_integer(cJSON_GetArrayItem(cases, MAX(selected, 0)), "first_match", 0);
    if (rank > 0)
        pen_field(&panel.title, "  ", STYLE_WARNING, "first match at %s", format_count(rank).text);
    if (selected >= 0)
        pen_field(&panel.title, "  ", STYLE_PLAIN, "%s",
                  label_ellipsize(json_string(cJSON_GetArrayItem(cases, selected), "file", ""),
                                  pen_room(&panel.title) - 3)
                      .text);
    panel_end(&panel, selected >= 0 ? list_position(selected, count).text
                      : has_queries ? NULL
                                    : "the truth, over what was predicted");
}
