/* All that the workbench knows of a run, gathered from its events. It knows nothing of drawing, so
 * views can be tested from canned events. A zeroed board is an empty one. */
#pragma once

#include "base/format.h"
#include "protocol/event.h"
#include "ui/series.h"

enum track {
    TRACK_LOSS,
    TRACK_ACCURACY, /* in percent */
    TRACK_LR,
    TRACK_GRADIENT_NORM,
    TRACK_EMA_DISTANCE,
    TRACK_STEP_SECONDS,
    TRACK_DATA_SECONDS,
    TRACK_PEER_LOSS, /* and one more for each further peer */
    TRACK_COUNT = TRACK_PEER_LOSS + SPEC_MOST_MODELS - 1
};

/* Something that happened at one step, for the charts. */
struct marker {
    int64_t step;
    enum marker_kind { MARKER_CHECKPOINT, MARKER_STEERING } kind;
    const char *label;
};

struct score_kind {
    int metric, k;
};

/* A validation, or a test that came with one. */
struct score_mark {
    int64_t step;
    enum split_kind split;
    int samples, gallery; /* as in struct scores */
    struct hash_text samples_hash;
    double metric;             /* the one that chooses the best */
    float values[SCORES_MOST]; /* by the board's kinds; NaN for one that it lacks */
};

struct message {
    struct notice_event notice;
    double time;
};

struct board {
    bool started, finished;
    bool fixed_clock; /* times and rates are made up from the step, so that screens repeat */
    bool is_held;     /* by the script that drives this workbench */
    enum run_state state;
    bool paused; /* or will be, when an evaluation or a sweep is over */
    int64_t step;
    struct started_event run;
    struct plan_event plan;
    struct update_event update;     /* the latest, as are those that follow */
    struct progress_event progress; /* within the state; no total if there is none */
    struct pass_event pass;
    struct usage_event usage;
    struct eval_event validation, test;
    struct scores early; /* a probe's, on a part of the validation images */
    struct search_result search;
    struct compression_state compressed;
    struct eval_result best;
    struct message message, error;

    struct series tracks[TRACK_COUNT];
    struct series cores; /* in use, a value for each usage event */
    struct marker *markers;
    size_t marker_count, marker_capacity;
    struct score_mark *score_marks;
    size_t score_mark_count, score_mark_capacity;
    struct score_kind score_kinds[SCORES_MOST]; /* of which any of those has had a value */
    int score_kind_count;
};

void board_take(struct board *board, const struct event *event);
void board_free(struct board *board);

/* Replaces the message, as the answer to something that the user did. */
void board_notify(struct board *board, enum notice_level level, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Why the run would take no command; or NULL. */
const char *board_why_idle(const struct board *board);

static inline bool board_is_in_pass(const struct board *board)
{
    return board->pass.done < board->pass.total;
}

/* NULL if there are none, or once there has been a validation. */
static inline const struct scores *board_early_scores(const struct board *board)
{
    return board->early.samples > 0 && board->validation.weights_step == 0 ? &board->early : NULL;
}

/* It has diverged, and waits for the user. */
static inline bool board_is_stuck(const struct board *board)
{
    return board->state == STATE_DIVERGED && !board_why_idle(board);
}

/* That which its charts of scores are of: validation, unless it has only tests. A step's test comes
 * just before its validation. */
enum split_kind board_charted_split(const struct board *board);

/* Whether the two are of one split, and nothing says that it changed in between. */
bool score_marks_are_alike(const struct score_mark *a, const struct score_mark *b);

/* A moment in Unix time, to the minute. */
struct formatted board_date(const struct board *board, double time);

/* Everything else on screen that depends on a clock. What is not known yet is NaN. */
struct timing {
    double step_seconds, data_share, seconds_trained, seconds_left;
    struct formatted message_time, end_time;
    struct usage_event usage;
    double pass_rate;
};

struct timing board_timing(const struct board *board);

/* The epoch of the latest step, or of the first. */
int board_epoch(const struct board *board);
