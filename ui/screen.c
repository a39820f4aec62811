/* What surrounds every view: the header, the tabs, the message line and the footer. */
#include <curses.h>
#include <string.h>

#include "ui/dialogs.h"
#include "ui/tabs.h"

static void draw_too_small(const struct app *app, struct area screen)
{
    char size[64];
    int row = MAX(screen.rect.height / 2 - 1, 0);
    string_format(size, sizeof size, "%dx%d; needs %dx%d", screen.rect.width, screen.rect.height,
                  LAYOUT_LEAST_WIDTH, LAYOUT_LEAST_HEIGHT);
    paint_centred(screen, row, STYLE_STRONG, "Terminal too small");
    paint_centred(screen, row + 1, STYLE_PLAIN, size);
    paint_centred(screen, row + 2, STYLE_FAINT,
                  app->dialog == DIALOG_QUIT ? "Stop? y or n"
                                             : tab_sets[app->tabs].state(&app->context));
}

static void write_tabs(const struct app *app, bool are_whole, struct pen *pen)
{
    for (const struct view_row *row = app->views; row->view; row++) {
        if (!row->short_title || row->tabs != app->tabs)
            continue;
        const struct view *view = row->view;
        bool selected = row->key == app->shown->key;
        pen_printf(pen, selected ? STYLE_SELECTED : STYLE_KEY, " %c", (char)row->key);
        pen_printf(pen, selected ? STYLE_SELECTED : STYLE_PLAIN, " %s ",
                   selected || are_whole ? view->title : row->short_title);
        if (view->count)
            pen_printf(pen, selected ? STYLE_SELECTED : STYLE_FAINT, "%s ",
                       format_count(view->count(&app->context, view)).text);
    }
}

static void draw_tabs(const struct app *app, struct area area)
{
    const struct tab_set *tabs = &tab_sets[app->tabs];
    struct pen trial = {{area.theme}}, pen = {area};
    write_tabs(app, true, &trial);
    write_tabs(app, trial.column < area.rect.width, &pen);
    if (tabs->draw_beside)
        tabs->draw_beside(&app->context, area_within(area, (struct rect){pen.column + 1, 0,
                                                                         pen_room(&pen) - 2, 1}));
}

/* A message too long for its line takes rows from the view above, since its end is often advice. */
static void draw_message(const struct board *board, struct area screen, struct rect line)
{
    static const enum style styles[] = {STYLE_PLAIN, STYLE_WARNING, STYLE_BAD};
    enum { TIME_WIDTH = 10, MOST_ROWS = 4 };
    const struct notice_event *notice = &board->message.notice;
    if (!*notice->text || (board_is_stuck(board) && notice->level == NOTICE_ERROR))
        return; /* a divergence has its own box */
    struct rect words = {line.x + TIME_WIDTH, line.y, line.width - TIME_WIDTH, 0};
    if (notice->level == NOTICE_INFO) {
        words.height = 1;
        pen_write_fitted(&(struct pen){area_within(screen, words)}, STYLE_PLAIN, notice->text);
    } else {
        int rows = paint_wrapped(area_within(screen, words), STYLE_PLAIN, notice->text);
        words.height = MIN(rows, MOST_ROWS);
        words.y -= words.height - 1;
        area_clear(area_within(screen, (struct rect){0, words.y, screen.rect.width, words.height}));
        paint_wrapped(area_within(screen, words), styles[notice->level], notice->text);
    }
    pen_write(&(struct pen){screen, line.x, words.y}, STYLE_FAINT,
              board_timing(board).message_time.text);
}

static int footer_width(const struct app *app, const struct action *action)
{
    const char *words = keymap_footer(&app->context, action);
    return words ? paint_width(&app->theme, action->label) + (int)strlen(words) + 3 : 0;
}

/* Where not all fit, the last two are kept: they are help and quit. */
static void draw_footer(const struct app *app, struct area area)
{
    struct keymap keymap = dialog_keymap(app);
    int last_widths[2] = {0}, left = 0;
    for (int i = 0; i < keymap.count; i++)
        if (keymap_footer(&app->context, keymap.actions[i]))
            last_widths[left++ % 2] = footer_width(app, keymap.actions[i]);

    struct pen pen = {area};
    for (int i = 0; i < keymap.count; i++) {
        const struct action *action = keymap.actions[i];
        const char *words = keymap_footer(&app->context, action);
        if (!words || (left-- > 2 && footer_width(app, action) + last_widths[0] + last_widths[1] >
                                         pen_room(&pen) + 2))
            continue;
        pen_write(&pen, STYLE_KEY, action->label);
        pen_printf(&pen, STYLE_PLAIN, " %s  ", words);
    }
}

static void draw_all(const struct app *app, struct area screen, const struct screen_layout *layout)
{
    struct area body = area_within(screen, layout->body);
    struct area footer = area_within(screen, layout->footer);
    tab_sets[app->tabs].draw_header(&app->context, area_within(screen, layout->header));
    draw_tabs(app, area_within(screen, layout->tabs));
    if (*app->watch.news) {
        data_watch_draw(&app->watch,
                        area_within(body, (struct rect){1, 0, body.rect.width - 2, 1}));
        body = area_within(body, (struct rect){0, 1, body.rect.width, body.rect.height - 1});
    }
    app->shown->view->draw(&app->context, body);
    if (app->dialog == DIALOG_JOB)
        dialog_draw_job(app, body);
    if (app->dialog == DIALOG_PROMPT) {
        prompt_draw_hint(&app->prompt, area_within(screen, layout->message));
        wmove(stdscr, footer.rect.y, footer.rect.x + prompt_draw(&app->prompt, footer));
        return;
    }
    draw_message(app->context.board, screen, layout->message);
    if (app->dialog == DIALOG_HELP)
        dialog_draw_help(
            app, area_within(screen, (struct rect){0, 1, screen.rect.width, footer.rect.y - 1}));
    if (app->dialog == DIALOG_QUIT)
        dialog_draw_quit(&app->context, body);
    draw_footer(app, footer);
}

void app_draw(const struct app *app)
{
    struct area screen = {&app->theme, {0, 0, getmaxx(stdscr), getmaxy(stdscr)}};
    struct screen_layout layout = layout_screen(screen.rect.width, screen.rect.height);
    bool has_cursor = app->dialog == DIALOG_PROMPT && !layout.too_small;
    werase(stdscr);
    if (layout.too_small)
        draw_too_small(app, screen);
    else
        draw_all(app, screen, &layout);
    curs_set(has_cursor);
    leaveok(stdscr, !has_cursor);
    wrefresh(stdscr);
}
