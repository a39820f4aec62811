#include "ui/panels/gauges.h"

#include <math.h>

#include "ui/widgets/meter.h"
#include "ui/widgets/panel.h"

enum { LABEL_WIDTH = 9, FIGURE_WIDTH = 7 };

static struct pen labelled_row(const struct panel *panel, int row, const char *label)
{
    struct pen pen = {panel->inside, 0, row};
    pen_printf(&pen, STYLE_FAINT, "%-*s", LABEL_WIDTH, label);
    return pen;
}

/* The star is on the weights that won the last validation. */
static void draw_variant(const struct board *board, const struct panel *panel, enum variant variant)
{
    const struct eval_event *eval = &board->validation;
    const struct scores *scores = &eval->scores[variant];
    struct pen pen =
        labelled_row(panel, (int)variant, variant == VARIANT_EMA ? "val EMA" : "val raw");
    bool won = board->plan.has_ema && eval->variant == variant;
    if (scores->samples == 0) {
        pen_write(&pen, STYLE_FAINT, "-");
        return;
    }
    pen_printf(&pen, won ? STYLE_STRONG : STYLE_PLAIN, "%s",
               metric_format(eval->metric, scores_metric(scores, eval->metric), 2).text);
    pen_write(&pen, STYLE_VALIDATION, won ? " ★" : "  ");
    const struct score *loss = scores_loss(scores);
    if (loss && loss->metric != eval->metric)
        pen_field(&pen, "  loss ", STYLE_PLAIN, "%s", format_loss(loss->value).text);
    else if (loss)
        pen_field(&pen, "  perplexity ", STYLE_PLAIN, "%s", format_loss(exp(loss->value)).text);
}

static void draw_early(const struct board *board, const struct panel *panel)
{
    int metric = board->plan.metric;
    struct pen pen = labelled_row(panel, 0, "early");
    pen_write(&pen, STYLE_PLAIN,
              metric_format(metric, scores_metric(&board->early, metric), 2).text);
    pen = labelled_row(panel, 1, "");
    pen_printf(&pen, STYLE_FAINT, "on %s of %s val", format_count(board->early.samples).text,
               format_count(board->run.samples[SPLIT_VAL]).text);
}

static void draw_distance(const struct board *board, const struct panel *panel, int row)
{
    const struct series *distance = &board->tracks[TRACK_EMA_DISTANCE];
    struct pen pen = labelled_row(panel, row, "distance");
    if (distance->steps == 0)
        return;
    pen_printf(&pen, STYLE_PLAIN, "%-*s", FIGURE_WIDTH - 1,
               format_percent(series_recent_mean(distance, 1)).text);
    meter_sparkline(&pen, STYLE_EMA, pen_room(&pen), distance, 0,
                    series_summary(distance, 0, distance->steps).high);
}

void gauge_draw_ema(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct eval_result *best = &board->best;
    struct panel panel = panel_begin(area, "EMA");
    if (board->plan.has_ema)
        pen_field(&panel.title, "  decay ", STYLE_EMA, "%g", board->plan.ema_decay);
    else if (board->started)
        pen_field(&panel.title, "  ", STYLE_FAINT, "off");

    if (board->started && board->run.samples[SPLIT_VAL] == 0) {
        pen_write_fitted(&(struct pen){panel.inside}, STYLE_FAINT, "no validation data");
    } else if (board_early_scores(board)) {
        draw_early(board, &panel);
    } else {
        draw_variant(board, &panel, VARIANT_RAW);
        draw_variant(board, &panel, VARIANT_EMA);
    }
    if (best->step > 0) {
        struct pen pen = labelled_row(&panel, 2, "best");
        pen_printf(&pen, STYLE_PLAIN, "%s", metric_format(board->plan.metric, best->value, 2).text);
        pen_field(&pen, " ", STYLE_PLAIN, "%s", best->variant == VARIANT_EMA ? "EMA" : "raw");
        pen_field(&pen, " at step ", STYLE_PLAIN, "%s", format_count(best->step).text);
    }
    if (board->plan.has_ema)
        draw_distance(board, &panel, 4);
    panel_end(&panel,
              board->validation.weights_step ? metric_table[board->validation.metric].name : NULL);
}

/* `count_width` lines up the bars of several rows. */
static void draw_progress(const struct panel *panel, int row, const char *label, int64_t done,
                          int64_t total, int count_width, double share)
{
    struct pen pen = {panel->inside, 0, row};
    pen_printf(&pen, STYLE_FAINT, "%s ", label);
    int start = pen.column;
    pen_printf(&pen, STYLE_PLAIN, "%lld/%lld", (long long)done, (long long)total);
    pen.column = start + count_width + 1;
    meter_bar(&pen, STYLE_ACCURACY, pen_room(&pen) - 5, share);
    pen_field(&pen, " ", STYLE_PLAIN, "%3.0f%%", floor(100 * share));
}

static void draw_pace(const struct board *board, const struct panel *panel, struct timing timing)
{
    struct pen pen = {panel->inside, 0, 2};
    double rate = board_is_in_pass(board) ? timing.pass_rate
                                          : (double)board->run.batch_size * board->run.row_samples /
                                                timing.step_seconds;
    const char *unit = media[board->run.medium].brief;
    if (!isfinite(rate))
        return;
    if (rate < 100)
        pen_field(&pen, "speed ", STYLE_STRONG, "%.1f %s/s", rate, unit);
    else
        pen_field(&pen, "speed ", STYLE_STRONG, "%s %s/s", format_count(llround(rate)).text, unit);
    if (!isfinite(timing.step_seconds))
        return;
    pen = (struct pen){panel->inside, 0, 3};
    pen_field(&pen, "step  ", STYLE_PLAIN, "%s", format_interval(timing.step_seconds).text);
    pen_field(&pen, "  data wait ", timing.data_share > 0.2 ? STYLE_WARNING : STYLE_PLAIN, "%.0f%%",
              100 * timing.data_share);
    pen = (struct pen){panel->inside, 0, 4};
    pen_field(&pen, "spent ", STYLE_PLAIN, "%s", format_duration(timing.seconds_trained).text);
    pen_field(&pen, " on step ", STYLE_PLAIN, "%s", format_count(board->step).text);
    pen_field(&pen, " of ", STYLE_PLAIN, "%s", format_count(board->plan.total_steps).text);
}

void gauge_draw_eta(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct plan_event *plan = &board->plan;
    struct timing timing = board_timing(board);
    struct panel panel = panel_begin(area, "ETA");
    pen_field(&panel.title, "  ", STYLE_STRONG, "%s",
              board->state == STATE_DONE ? "done" : format_duration(timing.seconds_left).text);
    if (!board->paused && *timing.end_time.text)
        pen_field(&panel.title, "  ends ", STYLE_PLAIN, "%s", timing.end_time.text);
    if (plan->total_steps > 0) {
        int epoch = board_epoch(board);
        int64_t batch = board->step - (epoch - 1) * plan->steps_per_epoch;
        const struct pass_event *pass = &board->pass;
        int64_t second_total = board_is_in_pass(board) ? pass->total : plan->steps_per_epoch;
        int64_t second = board_is_in_pass(board) ? pass->done : batch;
        int width = 3 + 2 * (int)log10((double)MAX(second_total, plan->epochs));
        draw_progress(&panel, 0, "epoch", epoch, plan->epochs, width,
                      (double)board->step / (double)plan->total_steps);
        draw_progress(&panel, 1, board_is_in_pass(board) ? "image" : "batch", second, second_total,
                      width, (double)second / (double)second_total);
        draw_pace(board, &panel, timing);
    }
    panel_end(&panel, NULL);
}

void gauge_write_gpu(struct pen *pen, const char *label, const struct gpu_usage *gpu)
{
    if (isfinite(gpu->load))
        pen_field(pen, label, STYLE_PLAIN, "%.0f%%", 100 * gpu->load);
    else
        pen_field(pen, label, STYLE_FAINT, "-");
    if (isfinite(gpu->used_bytes))
        pen_field(pen, "  ", STYLE_PLAIN, "%.1f/%.0f GB", gpu->used_bytes / 1e9,
                  gpu->total_bytes / 1e9);
    if (isfinite(gpu->celsius))
        pen_field(pen, "  ", STYLE_PLAIN, "%.0f%sC", gpu->celsius,
                  pen->area.theme->unicode ? "°" : " ");
    if (isfinite(gpu->watts))
        pen_field(pen, "  ", STYLE_PLAIN, "%.0f W", gpu->watts);
}

void gauge_draw_machine(const struct context *context, struct area area)
{
    const struct board *board = context->board;
    const struct started_event *run = &board->run;
    struct usage_event usage = board_timing(board).usage;
    struct panel panel = panel_begin(area, "Machine");
    panel_end(&panel, NULL);
    if (!board->started)
        return;

    struct pen pen = labelled_row(&panel, 0, "CPU");
    if (usage.resident_bytes > 0)
        pen_printf(&pen, STYLE_PLAIN, "%-*s", FIGURE_WIDTH + 2, format_percent(usage.cores).text);
    if (!board->fixed_clock)
        meter_sparkline(&pen, STYLE_GRADIENT, pen_room(&pen), &board->cores,
                        MAX(board->cores.steps - pen_room(&pen), 0), run->threads);
    pen = labelled_row(&panel, 1, "memory");
    if (usage.resident_bytes > 0)
        pen_write(&pen, STYLE_PLAIN, format_bytes((double)usage.resident_bytes).text);
    if (usage.has_gpu) {
        pen = labelled_row(&panel, 2, "GPU");
        gauge_write_gpu(&pen, "", &usage.gpu);
    }
    pen = labelled_row(&panel, 3, "model");
    pen_printf(&pen, STYLE_PLAIN, "%s parameters, %d classes", format_count(run->parameters).text,
               run->classes);
    pen = labelled_row(&panel, 4, media[run->medium].samples);
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (run->samples[split] > 0)
            pen_field(&pen, split ? ", " : "", STYLE_PLAIN, "%s %s",
                      format_count(run->samples[split]).text, split_names[split]);
}
