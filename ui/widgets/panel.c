#include "ui/widgets/panel.h"

static void draw_edge(struct area area, int row, const char *left, const char *right)
{
    struct pen pen = {area, 0, row};
    pen_write(&pen, STYLE_FRAME, left);
    pen_repeat(&pen, STYLE_FRAME, "─", area.rect.width - 2);
    pen_write(&pen, STYLE_FRAME, right);
}

struct panel panel_begin(struct area area, const char *title)
{
    int width = area.rect.width, height = area.rect.height;
    draw_edge(area, 0, "╭", "╮");
    draw_edge(area, height - 1, "╰", "╯");
    for (int row = 1; row < height - 1; row++) {
        pen_write(&(struct pen){area, 0, row}, STYLE_FRAME, "│");
        pen_write(&(struct pen){area, width - 1, row}, STYLE_FRAME, "│");
    }
    struct panel panel = {area,
                          area_within(area, (struct rect){2, 1, width - 4, height - 2}),
                          {area_within(area, (struct rect){1, 0, width - 3, 1})}};
    pen_printf(&panel.title, STYLE_STRONG, " %s", title);
    return panel;
}

void panel_end(struct panel *panel, const char *legend)
{
    struct area whole = panel->whole;
    pen_write(&(struct pen){whole, MIN(1 + panel->title.column, whole.rect.width - 2)}, STYLE_PLAIN,
              " ");
    int column = legend ? whole.rect.width - 4 - paint_width(whole.theme, legend) : 0;
    if (column > 0)
        pen_printf(&(struct pen){whole, column, whole.rect.height - 1}, STYLE_FAINT, " %s ",
                   legend);
}

struct panel panel_dialog(struct area area, const char *title, int width, int height)
{
    area =
        area_within(area, layout_centred(area.rect.width, area.rect.height, width + 4, height + 2));
    area_clear(area);
    struct panel panel = panel_begin(area, title);
    panel_end(&panel, NULL);
    return panel;
}

void panel_draw_empty(struct area area, const char *title, const char *words)
{
    struct panel panel = panel_begin(area, title);
    paint_centred(panel.inside, panel.inside.rect.height / 2 - 1, STYLE_FAINT, words);
    panel_end(&panel, NULL);
}
