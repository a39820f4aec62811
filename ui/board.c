#include "ui/board.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/strings.h"

enum { RECENT_STEPS = 50, SECONDS_IN_A_DAY = 86400 };

/* How long a warning holds the message line against routine news. */
static const double warning_seconds = 15;

/* If memory runs out, the charts miss something; the run and its records do not. */
static void add_marker(struct board *board, struct marker marker)
{
    if (memory_reserve(&board->markers, &board->marker_capacity, board->marker_count + 1,
                       sizeof marker))
        board->markers[board->marker_count++] = marker;
}

static void take_step(struct board *board, const struct event *event)
{
    const struct update_event *update = &event->update;
    const float values[TRACK_PEER_LOSS] = {
        [TRACK_LOSS] = update->loss,
        [TRACK_ACCURACY] = 100 * update->accuracy,
        [TRACK_LR] = (float)update->lr,
        [TRACK_GRADIENT_NORM] = update->gradient_norm,
        [TRACK_EMA_DISTANCE] = update->ema_distance,
        [TRACK_STEP_SECONDS] = update->seconds,
        [TRACK_DATA_SECONDS] = update->data_seconds,
    };
    for (int track = 0; track < TRACK_PEER_LOSS; track++)
        series_put(&board->tracks[track], event->step, values[track]);
    for (int peer = 0; peer < update->peers; peer++)
        series_put(&board->tracks[TRACK_PEER_LOSS + peer], event->step, update->losses[1 + peer]);
    board->update = *update;
    board->step = event->step;
}

/* UNSET if there is no room for another. */
static int place_of_score(struct board *board, const struct score *score)
{
    for (int i = 0; i < board->score_kind_count; i++)
        if (board->score_kinds[i].metric == score->metric && board->score_kinds[i].k == score->k)
            return i;
    if (board->score_kind_count == SCORES_MOST)
        return UNSET;
    board->score_kinds[board->score_kind_count] = (struct score_kind){score->metric, score->k};
    return board->score_kind_count++;
}

static void add_score_mark(struct board *board, int64_t step, const struct eval_event *eval)
{
    const struct scores *scores = &eval->scores[eval->variant];
    struct score_mark mark = {step,
                              eval->split,
                              scores->samples,
                              scores->gallery,
                              eval->samples_hash,
                              scores_metric(scores, eval->metric)};
    for (int i = 0; i < SCORES_MOST; i++)
        mark.values[i] = NAN;
    for (const struct score *score = scores->items; score < scores->items + scores->count;
         score++) {
        int place = fabs(score->value) <= (double)FLT_MAX ? place_of_score(board, score) : UNSET;
        if (place != UNSET)
            mark.values[place] = (float)score->value;
    }
    if (memory_reserve(&board->score_marks, &board->score_mark_capacity,
                       board->score_mark_count + 1, sizeof mark))
        board->score_marks[board->score_mark_count++] = mark;
}

static void take_eval(struct board *board, const struct event *event)
{
    const struct eval_event *eval = &event->eval;
    const struct scores *scores = &eval->scores[eval->variant];
    if (eval->learner > 0)
        return;
    bool is_test = eval->split == SPLIT_TEST;
    *(is_test ? &board->test : &board->validation) = *eval;
    if (is_test && !eval->is_interim)
        return;
    add_score_mark(board, event->step, eval);
    if (eval->is_best)
        board->best = (struct eval_result){event->step, event->epoch, eval->variant,
                                           scores_metric(scores, eval->metric), *scores};
}

static void take_sweep(struct board *board, const struct event *event)
{
    board->search = event->search;
}

static void take_checkpoint(struct board *board, const struct event *event)
{
    add_marker(board, (struct marker){event->step, MARKER_CHECKPOINT, .label = "c"});
}

static void take_compression(struct board *board, const struct event *event)
{
    board->compressed = event->compressed;
}

static void take_command(struct board *board, const struct event *event)
{
    const char *setting = string_after(event->command.text, "set ");
    if (setting && event->command.accepted)
        add_marker(board,
                   (struct marker){event->step, MARKER_STEERING,
                                   .label = string_after(setting, "optimizer.lr ") ? "lr" : "set"});
}

static void take_started(struct board *board, const struct event *event)
{
    board->started = true;
    board->run = event->started;
    board->step = event->step;
    board->update.seconds_left = (double)NAN;
}

static void take_plan(struct board *board, const struct event *event)
{
    board->plan = event->plan;
    board->best = event->plan.best;
}

static void take_state(struct board *board, const struct event *event)
{
    board->state = event->state;
    board->progress.total = 0;
    if (event->state != STATE_EVALUATING && event->state != STATE_SEARCHING)
        board->paused = event->state != STATE_TRAINING;
}

static void take_progress(struct board *board, const struct event *event)
{
    board->progress = event->progress;
}

static void take_pass(struct board *board, const struct event *event)
{
    board->pass = event->pass;
    board->update.seconds_left = event->pass.seconds_left;
}

static void take_early_eval(struct board *board, const struct event *event)
{
    board->early = event->eval.scores[VARIANT_RAW];
}

static void take_notice(struct board *board, const struct event *event)
{
    if (event->notice.level == NOTICE_ERROR)
        board->error = (struct message){event->notice, event->time};
}

static void take_usage(struct board *board, const struct event *event)
{
    board->usage = event->usage;
    series_put(&board->cores, board->cores.steps + 1, (float)event->usage.cores);
}

static void take_rewind(struct board *board, const struct event *event)
{
    board->step = event->step;
    board->early.samples = 0;
    for (int track = 0; track < TRACK_COUNT; track++)
        series_truncate(&board->tracks[track], event->step);
    while (board->marker_count > 0 && board->markers[board->marker_count - 1].step > event->step)
        board->marker_count--;
    while (board->score_mark_count > 0 &&
           board->score_marks[board->score_mark_count - 1].step > event->step)
        board->score_mark_count--;
    if (board->validation.weights_step > event->step)
        board->validation = (struct eval_event){0};
    if (board->test.weights_step > event->step)
        board->test = (struct eval_event){0};
    if (event->step == 0)
        board->marker_count = board->score_mark_count = 0;
}

static void take_finish(struct board *board, const struct event *event)
{
    (void)event;
    board->finished = true;
}

static bool was_asked_for(const struct event *event)
{
    return event->type == EVENT_COMMAND || event->type == EVENT_SWEEP_END ||
           (event->type == EVENT_EVAL && event->eval.by_hand) ||
           (event->type == EVENT_CHECKPOINT && event->checkpoint.by_hand);
}

static void take_news(struct board *board, const struct event *event)
{
    struct message *message = &board->message;
    enum notice_level level = event->type == EVENT_NOTICE ? event->notice.level : NOTICE_INFO;
    if (event->type == EVENT_COMMAND && !event->command.accepted)
        level = NOTICE_WARNING;
    if (level < message->notice.level && !was_asked_for(event) &&
        event->time < message->time + warning_seconds)
        return;

    struct text words = {0};
    event_describe(event, &words);
    if (words.length > 0) {
        *message = (struct message){{level}, event->time};
        string_copy(message->notice.text, sizeof message->notice.text, words.data);
    }
    text_free(&words);
}

void board_take(struct board *board, const struct event *event)
{
    static void (*const takers[EVENT_TYPE_COUNT])(struct board *, const struct event *) = {
        [EVENT_STEP] = take_step,
        [EVENT_EVAL] = take_eval,
        [EVENT_SWEEP_END] = take_sweep,
        [EVENT_CHECKPOINT] = take_checkpoint,
        [EVENT_COMMAND] = take_command,
        [EVENT_STARTED] = take_started,
        [EVENT_PLAN] = take_plan,
        [EVENT_STATE] = take_state,
        [EVENT_PROGRESS] = take_progress,
        [EVENT_PASS] = take_pass,
        [EVENT_EARLY_EVAL] = take_early_eval,
        [EVENT_SWEEP_POINT] = take_sweep,
        [EVENT_NOTICE] = take_notice,
        [EVENT_USAGE] = take_usage,
        [EVENT_REWOUND] = take_rewind,
        [EVENT_FINISHED] = take_finish,
        [EVENT_COMPRESSION] = take_compression,
    };
    if (takers[event->type])
        takers[event->type](board, event);
    if (!event->is_past && event->type != EVENT_STARTED) /* which the header tells */
        take_news(board, event);
}

void board_free(struct board *board)
{
    for (int track = 0; track < TRACK_COUNT; track++)
        series_free(&board->tracks[track]);
    series_free(&board->cores);
    free(board->markers);
    free(board->score_marks);
}

void board_notify(struct board *board, enum notice_level level, const char *format, ...)
{
    board->message = (struct message){{level}, clock_unix()};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(board->message.notice.text, sizeof board->message.notice.text, format, arguments);
    va_end(arguments);
}

const char *board_why_idle(const struct board *board)
{
    if (board->finished)
        return board->started ? "the run is over; 6 lists the runs, and q quits" : "no run is open";
    return board->run.is_read_only ? "read-only: only its owner can control it, on its own machine"
                                   : NULL;
}

enum split_kind board_charted_split(const struct board *board)
{
    size_t count = board->score_mark_count;
    bool has_only_tests = count > 0 && board->score_marks[count - 1].split == SPLIT_TEST &&
                          (count == 1 || board->score_marks[count - 2].split == SPLIT_TEST);
    return has_only_tests ? SPLIT_TEST : SPLIT_VAL;
}

bool score_marks_are_alike(const struct score_mark *a, const struct score_mark *b)
{
    return a->split == b->split && a->samples == b->samples && a->gallery == b->gallery &&
           (!*a->samples_hash.text || !*b->samples_hash.text ||
            string_equal(a->samples_hash.text, b->samples_hash.text));
}

struct formatted board_date(const struct board *board, double time)
{
    return board->fixed_clock ? (struct formatted){"Jan 01 12:00"}
                              : format_time_of_day(time, "%b %d %H:%M");
}

int board_epoch(const struct board *board)
{
    return (int)(1 + MAX(board->step - 1, 0) / MAX(board->plan.steps_per_epoch, 1));
}

static struct timing fixed_timing(const struct board *board)
{
    const double step_seconds = 0.05;
    return (struct timing){step_seconds,
                           0.01,
                           (double)board->step * step_seconds,
                           (double)(board->plan.total_steps - board->step) * step_seconds,
                           {"12:00:00"},
                           {"12:30"},
                           {1, 100000000},
                           100};
}

struct timing board_timing(const struct board *board)
{
    if (board->fixed_clock)
        return fixed_timing(board);
    const struct series *seconds = &board->tracks[TRACK_STEP_SECONDS];
    struct timing timing = {
        .step_seconds = series_recent_mean(seconds, RECENT_STEPS),
        .pass_rate = board->pass.rate,
        .seconds_trained = series_summary(seconds, 0, board->step).sum,
        .seconds_left = board->started ? board->update.seconds_left : (double)NAN,
        .message_time = format_time_of_day(board->message.time, "%H:%M:%S"),
        .usage = board->usage,
    };
    timing.data_share =
        series_recent_mean(&board->tracks[TRACK_DATA_SECONDS], RECENT_STEPS) / timing.step_seconds;
    if (isfinite(timing.seconds_left))
        timing.end_time =
            format_time_of_day(clock_unix() + timing.seconds_left,
                               timing.seconds_left < SECONDS_IN_A_DAY ? "%H:%M" : "%b %d %H:%M");
    return timing;
}
