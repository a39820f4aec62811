#include "ui/panels/finding.h"

#include "base/strings.h"
#include "ui/review/decisions.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { GAP = 2, CAPTION_ROWS = 2 };

struct pen finding_begin_header(struct area area, int decided, int count)
{
    struct path tally = decided == count
                            ? path_format(" all %s decided", format_count(count).text)
                            : path_format(" %s of %s decided", format_count(decided).text,
                                          format_count(count).text);
    int bar = area.rect.width / 8, width = area.rect.width;
    if (count > 0) {
        width -= bar + paint_width(area.theme, tally.text);
        struct pen pen = {area, width};
        meter_bar(&pen, STYLE_ACCURACY, bar, (double)decided / count);
        pen_write(&pen, decided == count ? STYLE_GOOD : STYLE_PLAIN, tally.text);
    }
    struct pen pen = {area_within(area, (struct rect){0, 0, width - GAP, 1})};
    pen_write(&pen, STYLE_LOSS, "stoker  ");
    return pen;
}

void finding_draw_header(const struct context *context, struct area area)
{
    const struct docket *docket = context->audit;
    int count = (int)docket->findings->count;
    struct pen pen = finding_begin_header(area, count - docket_count_undecided(docket), count);
    pen_write_fitted(&pen, STYLE_STRONG, label_ellipsize(docket->name, pen_room(&pen) / 2).text);
    pen_write(&pen, STYLE_FAINT, " → ");
    pen_write_fitted(
        &pen, STYLE_FAINT,
        label_ellipsize(path_from_here(docket->desk.table.text).text, pen_room(&pen)).text);
}

/* Some words, each in its style, in the middle of a row. The last is the first to be cut. */
struct phrase {
    enum style style;
    const char *text; /* NULL ends them */
};

static void write_centred(struct area area, int row, const struct phrase *phrases)
{
    int width = -GAP;
    for (const struct phrase *phrase = phrases; phrase->text; phrase++)
        width += *phrase->text ? paint_width(area.theme, phrase->text) + GAP : 0;
    struct pen pen = {area, MAX((area.rect.width - width) / 2, 0), row};
    for (const struct phrase *phrase = phrases; phrase->text; phrase++) {
        pen_write_fitted(&pen, phrase->style, phrase->text);
        pen.column += *phrase->text ? GAP : 0;
    }
}

/* It stands on its caption, so that captions stay where they are from one finding to the next. */
static void draw_picture(struct docket *docket, int image, int caption_rows, struct area area)
{
    const struct album_page *page = album_page(&docket->album, image);
    int height = MAX(area.rect.height - caption_rows, 0);
    struct rect rect = album_fit(page, area.rect.width, height);
    rect.x = (area.rect.width - rect.width) / 2;
    rect.y = height - rect.height;
    album_draw(&docket->album, page, area_within(area, rect));
}

/* `proposal` is shown until there is a decision. */
static void draw_portrait(struct docket *docket, int image, const char *proposal, struct area area)
{
    const char *label = findings_label(docket->findings, image);
    struct path name = docket_row_name(docket, image), size = {""};
    struct fix fix = desk_find(&docket->desk, name.text);
    struct image_shape shape = album_page(&docket->album, image)->stored;
    struct path verdict = path_format("● %s", decision_describe(fix, label).text);
    bool is_open = fix.action == FIX_NONE;
    int width = area.rect.width, row = area.rect.height - CAPTION_ROWS;
    if (shape.width > 0)
        size = path_format("%d×%d", shape.width, shape.height);
    draw_picture(docket, image, CAPTION_ROWS, area);
    write_centred(
        area, row,
        (struct phrase[]){
            {STYLE_STRONG, label ? label_shorten(label, width / 2 - GAP).text : ""},
            {is_open ? STYLE_WARNING : decision_style(fix), is_open ? proposal : verdict.text},
            {0}});
    width -= paint_width(area.theme, size.text) + GAP;
    write_centred(area, row + 1,
                  (struct phrase[]){{STYLE_PLAIN, label_ellipsize(name.text, width).text},
                                    {STYLE_FAINT, size.text},
                                    {0}});
}

/* One that bears out the suggestion has its colour. */
static void draw_neighbour(struct docket *docket, const struct finding *finding, int image,
                           struct area area)
{
    const struct findings *findings = docket->findings;
    struct path name = docket_row_name(docket, image);
    struct fix fix = desk_find(&docket->desk, name.text);
    const char *label = fix.label ? fix.label : findings_label(findings, image);
    bool agrees = label && finding->suggested != UNSET &&
                  string_equal(label, findings->dataset->classes[finding->suggested]);
    draw_picture(docket, image, 1, area);
    write_centred(area, area.rect.height - 1,
                  (struct phrase[]){
                      {agrees ? STYLE_WARNING : STYLE_PLAIN, label ? label : path_name(name.text)},
                      {STYLE_BAD, fix.action == FIX_DROP ? "dropped" : ""},
                      {0}});
}

static void draw_neighbours(struct docket *docket, const struct finding *finding, struct area area)
{
    enum { ACROSS = 2, DOWN = FINDING_NEIGHBOURS / ACROSS };
    int width = (area.rect.width + 1) / ACROSS, height = area.rect.height / DOWN;
    for (int i = 0; i < FINDING_NEIGHBOURS && finding->neighbours[i] != UNSET; i++)
        draw_neighbour(docket, finding, finding->neighbours[i],
                       area_within(area, (struct rect){i % ACROSS * width, i / ACROSS * height,
                                                       width - 1, height}));
}

static void draw_pictures(struct docket *docket, const struct finding *finding, struct area area)
{
    const char *const *classes = docket->findings->dataset->classes;
    bool is_alone = finding->of == UNSET && finding->neighbours[0] == UNSET;
    int half = (area.rect.width - GAP) / 2, height = area.rect.height;
    struct area right = area_within(area, (struct rect){half + GAP, 0, half, height});
    draw_portrait(docket, finding->image,
                  finding->suggested == UNSET
                      ? "drop it?"
                      : path_format("→ %s?", classes[finding->suggested]).text,
                  is_alone ? area : area_within(area, (struct rect){0, 0, half, height}));
    if (finding->of != UNSET)
        draw_portrait(docket, finding->of, "", right);
    else
        draw_neighbours(docket, finding, right);
}

/* Its decision settles these too, so the user should know of them. */
static void write_others(const struct findings *findings, const struct finding *finding,
                         struct pen pen)
{
    struct text others = {0};
    for (const struct finding *other = findings->items; other < findings->items + findings->count;
         other++)
        if (other != finding && other->image == finding->image)
            text_add_item(&others, "; ",
                          path_format("%s%s", other->kind == FINDING_LEAK ? "a leak, " : "",
                                      findings_describe(findings, other).text)
                              .text);
    if (others.length > 0)
        pen_write_fitted(&pen, STYLE_WARNING, path_format(" also: %s ", others.data).text);
    text_free(&others);
}

/* Over the right half, if the title leaves room. */
static void write_side_title(const struct panel *panel, const char *words)
{
    struct area whole = panel->whole;
    int width = paint_width(whole.theme, words);
    int column = MAX(whole.rect.width * 3 / 4 - width / 2, panel->title.column + 2 * GAP);
    if (column + width < whole.rect.width - 1)
        pen_write(&(struct pen){whole, column}, STYLE_FAINT, words);
}

void finding_draw(struct docket *docket, int place, struct area area)
{
    enum { SCORE_WIDTH = 12, MARGINS = 7 };
    const struct finding *finding = &docket->findings->items[place];
    const struct shelf *shelf = &docket->shelves[finding->kind];
    struct path words = findings_describe(docket->findings, finding);
    struct formatted position = list_position(place - shelf->first, shelf->count);
    struct panel panel =
        panel_begin(area, label_shorten(words.text, area.rect.width - MARGINS - SCORE_WIDTH).text);
    pen_field(&panel.title, "  score ", STYLE_PLAIN, "%.2f", finding->score);
    draw_pictures(docket, finding, panel.inside);
    panel_end(&panel, position.text);
    if (finding->of == UNSET && finding->neighbours[0] != UNSET)
        write_side_title(&panel, " its nearest ");
    int room = area.rect.width - MARGINS - paint_width(area.theme, position.text);
    write_others(docket->findings, finding,
                 (struct pen){area_within(area, (struct rect){1, area.rect.height - 1, room, 1})});
}

void finding_draw_list(const struct docket *docket, const struct shelf *shelf, struct area area)
{
    const struct findings *findings = docket->findings;
    struct panel panel = panel_begin(area, "Surest first");
    int height = panel.inside.rect.height, width = panel.inside.rect.width;
    int first = list_first(shelf->row, shelf->count, height);
    for (int row = first; row < MIN(first + height, shelf->count); row++) {
        const struct finding *finding = &findings->items[shelf->first + row];
        struct fix fix = docket_decision(docket, shelf->first + row);
        struct pen pen = list_pen(panel.inside, row - first, row == shelf->row);
        enum style style = row == shelf->row        ? STYLE_STRONG
                           : fix.action == FIX_NONE ? STYLE_PLAIN
                                                    : STYLE_FAINT;
        pen_printf(&pen, STYLE_FAINT, "%.2f  ", finding->score);
        list_cell(&pen, style, width * 3 / 10, label_ellipsize(fix.file, width * 3 / 10 - 1).text);
        list_cell(&pen, style, width * 2 / 5, findings_describe(findings, finding).text);
        if (fix.action != FIX_NONE)
            pen_write_fitted(&pen, decision_style(fix),
                             decision_describe(fix, findings_label(findings, finding->image)).text);
    }
    panel_end(&panel, path_format("%s decided", format_count(shelf->decided).text).text);
}
