#include "ui/panels/guess.h"

#include "ui/panels/finding.h"
#include "ui/review/decisions.h"
#include "ui/widgets/label.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { GAP = 2 };

void guess_draw_header(const struct context *context, struct area area)
{
    const struct guesswork *work = context->guesses;
    struct sorted_tally tally = sorted_count(work->sorted);
    struct pen pen =
        finding_begin_header(area, work->count - tally.unsure - tally.unchecked, work->count);
    pen_write_fitted(&pen, STYLE_STRONG,
                     label_ellipsize(work->sorted->path.text, pen_room(&pen)).text);
}

void guess_draw_unsure(const struct context *context, struct area area)
{
    int unsure = sorted_count(context->guesses->sorted).unsure;
    if (unsure > 0)
        pen_printf(&(struct pen){area}, STYLE_WARNING, "%s unsure", format_count(unsure).text);
    else
        pen_write(&(struct pen){area}, STYLE_FAINT, "none is unsure");
}

static void write_decision(struct pen *pen, const struct sorted_image *image)
{
    struct fix fix = {image->name, image->action, image->label};
    pen_write_fitted(pen, decision_style(fix),
                     fix.action == FIX_KEEP ? "accepted" : decision_describe(fix, NULL).text);
}

static void draw_picture(struct guesswork *work, struct area area)
{
    const struct album_page *page = album_page(&work->album, work->order[work->place]);
    struct rect rect = album_fit(page, area.rect.width, area.rect.height);
    rect.x = (area.rect.width - rect.width) / 2;
    rect.y = (area.rect.height - rect.height) / 2;
    album_draw(&work->album, page, area_within(area, rect));
}

/* Each stands behind the key that chooses it. */
static void write_guess(struct pen pen, const struct sorted_image *image, int rank)
{
    enum { KEY_WIDTH = 3, SHARE_WIDTH = 7, WIDEST_NAME = 32 };
    struct guess guess = image->guesses[rank];
    int room = pen_room(&pen) - KEY_WIDTH - SHARE_WIDTH, name = MIN(room * 3 / 5, WIDEST_NAME);
    bool is_chosen = guess.label == sorted_label(image) && image->action != FIX_NONE;
    pen_printf(&pen, STYLE_KEY, "%c  ", rank == 0 ? 'a' : '1' + rank);
    list_cell(&pen,
              is_chosen   ? STYLE_GOOD
              : rank == 0 ? STYLE_STRONG
                          : STYLE_PLAIN,
              name, guess.label);
    pen_printf(&pen, STYLE_PLAIN, "%*s ", SHARE_WIDTH - 1, label_share(guess.probability).text);
    meter_bar(&pen, STYLE_ACCURACY, MIN(pen_room(&pen), WIDEST_NAME), guess.probability);
}

static void draw_guesses(const struct sorted_image *image, struct area area)
{
    enum { LOWER_ROWS = 3 };
    int row = MAX((area.rect.height - image->guess_count - LOWER_ROWS) / 2, 0);
    for (int rank = 0; rank < image->guess_count; rank++)
        write_guess((struct pen){area, 0, row++}, image, rank);
    struct pen state = {area, 0, row + 1}, place = {area, 0, row + 2};
    write_decision(&state, image);
    if (image->folder) {
        pen_write(&place, STYLE_FAINT, "in ");
        pen_write_fitted(&place, STYLE_PLAIN, path_join(image->folder, "").text);
    }
}

void guess_draw(struct guesswork *work, struct area area)
{
    enum { MARGINS = 6 };
    const struct sorted_image *image = guesswork_image(work, work->place);
    struct panel panel = panel_begin(
        area,
        label_ellipsize(path_from_here(image->original).text, area.rect.width - MARGINS).text);
    int half = (panel.inside.rect.width - GAP) / 2, height = panel.inside.rect.height;
    draw_picture(work, area_within(panel.inside, (struct rect){0, 0, half, height}));
    draw_guesses(image, area_within(panel.inside, (struct rect){half + GAP, 0, half, height}));
    panel_end(&panel, list_position(work->place, work->count).text);
}

void guess_draw_list(const struct guesswork *work, struct area area)
{
    struct panel panel = panel_begin(area, "Least sure first");
    int height = panel.inside.rect.height, width = panel.inside.rect.width;
    int first = list_first(work->place, work->count, height);
    for (int place = first; place < MIN(first + height, work->count); place++) {
        const struct sorted_image *image = guesswork_image(work, place);
        struct pen pen = list_pen(panel.inside, place - first, place == work->place);
        enum style style = place == work->place        ? STYLE_STRONG
                           : image->action == FIX_NONE ? STYLE_PLAIN
                                                       : STYLE_FAINT;
        pen_printf(&pen, STYLE_FAINT, "%6s  ", label_share(image->guesses[0].probability).text);
        list_cell(&pen, style, width / 3, label_ellipsize(image->name, width / 3 - 1).text);
        list_cell(&pen, style, width / 4, image->guesses[0].label);
        if (image->action != FIX_NONE)
            write_decision(&pen, image);
        else if (sorted_is_unsure(image))
            pen_write(&pen, STYLE_WARNING, SORTED_UNSURE);
    }
    panel_end(&panel, NULL);
}
