/* The Train view: its panels, where the layout puts them. */
#include "ui/actions.h"
#include "ui/panels/compression.h"
#include "ui/panels/curves.h"
#include "ui/panels/gauges.h"
#include "ui/views/views.h"
#include "ui/widgets/panel.h"

enum { DIALOG_WIDTH = 54 };

struct train {
    struct quantity score; /* if it is one, it takes the accuracy's place */
};

static void draw_accuracy(const struct context *context, struct area area)
{
    const struct train *train = context->state;
    if (quantity_is_score(train->score))
        curve_draw_score(context, area, train->score);
    else
        curve_draw_accuracy(context, area);
}

static void draw_diverged(const struct board *board, struct area area)
{
    struct panel panel = panel_dialog(area, "Diverged", DIALOG_WIDTH, 5);
    struct area advice = area_within(panel.inside, (struct rect){0, 3, DIALOG_WIDTH, 2});
    paint_wrapped(area_within(panel.inside, (struct rect){0, 0, DIALOG_WIDTH, 2}), STYLE_BAD,
                  board->error.notice.text);
    paint_wrapped(advice, STYLE_PLAIN,
                  "Set a lower learning rate with `:set optimizer.lr RATE`; then p rewinds to the "
                  "last good checkpoint and resumes.");
}

static void draw(const struct context *context, struct area area)
{
    static void (*const painters[PANEL_COUNT])(const struct context *context, struct area area) = {
        [PANEL_LOSS] = curve_draw_loss,       [PANEL_ACCURACY] = draw_accuracy,
        [PANEL_LR] = curve_draw_lr,           [PANEL_EMA] = gauge_draw_ema,
        [PANEL_ETA] = gauge_draw_eta,         [PANEL_GRADIENT] = curve_draw_gradient,
        [PANEL_MACHINE] = gauge_draw_machine, [PANEL_COMPRESSION] = compression_draw,
    };
    struct train_layout layout =
        layout_train(area.rect.width, area.rect.height, context->board->compressed.is_used);
    for (int panel = 0; panel < PANEL_COUNT; panel++)
        if (layout.panels[panel].width > 0)
            painters[panel](context, area_within(area, layout.panels[panel]));
    if (board_is_stuck(context->board))
        draw_diverged(context->board, area);
}

static void zoom(struct context *context, uint32_t key)
{
    (void)key;
    context_show(context, &zoom_view);
}

static void next_score(struct context *context, uint32_t key)
{
    struct train *train = context->state;
    struct quantities all = quantities_of(TRACK_ACCURACY, TRACK_ACCURACY, context->board, 1);
    train->score = quantities_step(&all, train->score, key == PRESS_RIGHT);
    if (all.count == 1)
        board_notify(context->board, NOTICE_INFO, "other scores come with the first validation");
}

static void end_run(void *state)
{
    *(struct train *)state = (struct train){0};
}

/* clang-format off */
static const struct action actions[] = {
    {{'f'}, "f", "find LR", "Sweep for a learning rate", action_send, true, footer_unless_diverged, .after = 'c'},
    {{'g', 't'}, "g t", NULL, "Search for an LR: grid or TPE", action_send, true, .after = 'c'},
    {{'z', PRESS_ENTER}, "z", "zoom", "Zoom in on one chart", zoom, .after = 'd'},
    {{'l', 's'}, "l s", NULL, "Log scale; smoothing", action_restyle_charts, .after = 'd'},
    {{PRESS_LEFT, PRESS_RIGHT}, "← →", NULL, "Chart another metric", next_score, .after = 'd'},
    {{PRESS_NONE}},
};
/* clang-format on */

const struct view train_view = {
    .title = "Train",
    .state_size = sizeof(struct train),
    .actions = actions,
    .draw = draw,
    .end_run = end_run,
};
