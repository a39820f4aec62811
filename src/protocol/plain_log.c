#include "protocol/plain_log.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/format.h"

static const double seconds_between_lines = 3, seconds_between_percentages = 10;

static void add_step(struct plain_log *log, const struct event *event)
{
    const struct update_event *update = &event->update;
    double count = ++log->sums.count;
    log->sums.loss += (double)update->loss;
    log->sums.accuracy += (double)update->accuracy;
    log->sums.seconds += (double)update->seconds;
    log->sums.data_seconds += (double)update->data_seconds;
    for (int i = 0; i <= update->peers; i++) {
        log->sums.losses[i] += (double)update->losses[i];
        log->sums.mutual_losses[i] += (double)update->mutual_losses[i];
    }

    int64_t batch = event->step - (event->epoch - 1) * log->steps_per_epoch;
    if (batch < log->steps_per_epoch && event->time - log->last_line_time < seconds_between_lines)
        return;
    text_printf(&log->words,
                "epoch %d/%d  batch %" PRId64 "/%" PRId64
                "  loss %s  accuracy %.1f%%  lr %.2e  step %s  data %s  ETA %s",
                event->epoch, log->epochs, batch, log->steps_per_epoch,
                format_loss(log->sums.loss / count).text, 100 * log->sums.accuracy / count,
                update->lr, format_interval(log->sums.seconds / count).text,
                format_interval(log->sums.data_seconds / count).text,
                format_duration(update->seconds_left).text);
    for (int i = 0; update->peers > 0 && i <= update->peers; i++) {
        if (i > 0 && isfinite(log->sums.losses[i]))
            text_printf(&log->words, "  aux %d loss %s", i,
                        format_loss(log->sums.losses[i] / count).text);
        if (isfinite(log->sums.mutual_losses[i]))
            text_printf(&log->words, "  KL %s",
                        format_loss(log->sums.mutual_losses[i] / count).text);
    }
    memset(&log->sums, 0, sizeof log->sums);
    log->last_line_time = event->time;
}

static void add_progress(struct plain_log *log, const struct event *event)
{
    bool is_due =
        log->quiet_since > 0 && event->time - log->quiet_since >= seconds_between_percentages;
    if (is_due)
        text_printf(&log->words, "%s, %.0f%%", event->progress.activity,
                    100.0 * event->progress.done / event->progress.total);
    if (is_due || log->quiet_since == 0)
        log->quiet_since = event->time;
}

static void add_pass(struct plain_log *log, const struct event *event)
{
    const struct pass_event *pass = &event->pass;
    if (!isfinite(pass->rate) || (pass->done < pass->total &&
                                  event->time - log->last_pass_time < seconds_between_percentages))
        return;
    text_printf(&log->words, "features %s/%s  %.1f images/s  ETA %s", format_count(pass->done).text,
                format_count(pass->total).text, pass->rate,
                format_duration(pass->seconds_left).text);
    log->last_pass_time = event->time;
}

void plain_log_add(struct plain_log *log, const struct event *event, struct text *lines)
{
    text_clear(&log->words);
    if (event->is_past)
        return;
    if (event->type != EVENT_PROGRESS)
        log->quiet_since = 0;
    if (event->type == EVENT_PROGRESS) {
        add_progress(log, event);
    } else if (event->type == EVENT_PASS) {
        add_pass(log, event);
    } else if (event->type == EVENT_PLAN) {
        log->epochs = event->plan.epochs;
        log->steps_per_epoch = event->plan.steps_per_epoch;
    } else if (event->type == EVENT_STEP) {
        add_step(log, event);
    } else {
        event_describe(event, &log->words);
    }
    if (log->words.length == 0)
        return;
    text_printf(lines, "%s  ", format_time_of_day(event->time, "%Y-%m-%d %H:%M:%S").text);
    text_add_printable(lines, log->words.data);
    text_add(lines, "\n");
}

void plain_log_free(struct plain_log *log)
{
    text_free(&log->words);
}
