#include "ui/panels/heading.h"

#include <string.h>

#include "base/format.h"
#include "ui/panels/gauges.h"
#include "ui/widgets/label.h"

/* Returns the column at which the state begins. */
static int draw_state(const struct board *board, struct area area)
{
    if (board->finished && !board->started)
        return area.rect.width;
    int column = label_draw_state(area, board->state, state_names[board->state]);
    if (!board->run.is_read_only || board->finished)
        return column;
    column -= (int)strlen("read-only ");
    pen_write(&(struct pen){area, column}, STYLE_WARNING, "read-only");
    return column;
}

/* What long work is going on, or else how a GPU is doing. Returns the column where it begins. */
static int draw_activity(const struct board *board, struct area area)
{
    enum { GPU_WIDTH = 34, NARROW_GPU_WIDTH = 22, LEAST_TITLE_WIDTH = 28 };
    const struct progress_event pass = {"computing features", board->pass.done, board->pass.total};
    const struct progress_event *progress =
        board->progress.total == 0 && board_is_in_pass(board) ? &pass : &board->progress;
    int width = area.rect.width;
    if (progress->total > 0) {
        width -= paint_width(area.theme, progress->activity) + 5;
        pen_printf(&(struct pen){area, width}, STYLE_FAINT, "%s %3.0f%%", progress->activity,
                   100.0 * progress->done / progress->total);
    } else if (board->usage.has_gpu && !board->paused) {
        width -= width >= LEAST_TITLE_WIDTH + GPU_WIDTH ? GPU_WIDTH : NARROW_GPU_WIDTH;
        gauge_write_gpu(&(struct pen){area, width}, "GPU ", &board->usage.gpu);
    }
    return width;
}

void heading_draw(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct started_event *run = &board->run;
    area = area_within(area, (struct rect){0, 0, draw_state(board, area) - 2, 1});
    int activity = draw_activity(board, area);
    struct pen pen = {
        area_within(area, (struct rect){0, 0, activity - (activity < area.rect.width), 1})};
    pen_write(&pen, STYLE_LOSS, "stoker  ");
    if (!board->started)
        return;
    pen_write_fitted(&pen, STYLE_STRONG, run->name);
    pen_field(&pen, "  ", STYLE_FAINT, "%s · %s %s", run->model, run->device, run->precision);
    if (*run->gpu)
        pen_field(&pen, " · ", STYLE_FAINT, "%s", run->gpu);
    else
        pen_field(&pen, " · ", STYLE_FAINT, "%s", format_plural(run->threads, "thread").text);
    if (run->ranks > 1)
        pen_field(&pen, " · ", STYLE_FAINT, "%d ranks", run->ranks);
}
