/* Events are the only way out of the engine. Each is a plain value, with no pointers, and the UI,
 * the plain log and metrics.jsonl all learn what they know from the same ones. */
#pragma once

#include <stddef.h>

#include "base/gpu_usage.h"
#include "base/path.h"
#include "state/search_result.h"
#include "state/state.h"

enum run_state {
    STATE_STARTING,
    STATE_TRAINING,
    STATE_PAUSED,
    STATE_EVALUATING,
    STATE_SEARCHING,
    STATE_DIVERGED,
    STATE_STOPPED,
    STATE_DONE,
    STATE_FAILED,
};
extern const char *const state_names[];

enum event_type {
    /* Recorded in metrics.jsonl: */
    EVENT_STEP,
    EVENT_EVAL,
    EVENT_SWEEP_END,
    EVENT_CHECKPOINT,
    EVENT_COMPRESSION,
    EVENT_COMMAND,
    /* Only for those who are watching: */
    EVENT_STARTED,
    EVENT_PLAN,
    EVENT_STATE,
    EVENT_PROGRESS,
    EVENT_PASS,       /* how far a probe has got with its features */
    EVENT_EARLY_EVAL, /* of the images that have theirs; the others count as unreadable */
    EVENT_SWEEP_POINT,
    EVENT_NOTICE,
    EVENT_USAGE,
    EVENT_REWOUND,  /* what came after this step no longer counts */
    EVENT_SETTLED,  /* the answer to COMMAND_WAIT */
    EVENT_SERVED,   /* the command with this ticket has been carried out, or not; as a command_event
                     */
    EVENT_FINISHED, /* the last event */
    EVENT_TYPE_COUNT
};

struct update_event {
    float loss, accuracy, gradient_norm, ema_distance;
    float epoch_loss, epoch_accuracy; /* means over the epoch so far */
    double lr, momentum;
    float seconds, data_seconds;
    double seconds_left; /* an estimate; not recorded */
    int peers;
    /* The main model's, then each peer's; NaN where there is none in this phase. */
    float losses[SPEC_MOST_MODELS], mutual_losses[SPEC_MOST_MODELS];
};

struct eval_event {
    enum split_kind split;
    int metric;
    enum variant variant;                /* the better one */
    struct scores scores[VARIANT_COUNT]; /* no samples for one that was not evaluated */
    int64_t weights_step;                /* for a test, it may be earlier than the event's */
    bool is_best, by_hand;
    int learner;
    bool is_interim;               /* a test that eval.show_test asked for */
    struct hash_text samples_hash; /* as in struct eval_result */
};

struct checkpoint_event {
    char file[64];
    bool is_best, by_hand;
    struct eval_result best;
    int metric;
};

enum { COMMAND_LONGEST = 1024 };

struct command_event {
    char text[COMMAND_LONGEST], answer[400];
    bool accepted;
};

struct started_event {
    char name[104], model[32], device[32], precision[8];
    char gpu[128]; /* its name, or empty */
    struct path folder;
    enum medium_kind medium;
    int threads, classes, batch_size, samples[SPLIT_COUNT];
    int row_samples; /* in each row of a batch */
    int64_t parameters;
    int ranks;
    bool is_read_only; /* it is being followed through its folder */
    bool has_moved;    /* it is told again, since its folder has */
};

enum { PLAN_POINTS = 512 };

/* What lies ahead. Sent at the start, after each change, with each epoch, and when a sweep begins.
 */
struct plan_event {
    int epochs;
    int64_t steps_per_epoch, total_steps;
    double base_lr, lr_factor; /* the second is the schedule's, for the next update */
    double ema_decay;
    bool has_ema;
    struct eval_result best; /* what there is to beat */
    int metric;
    char methods[200];     /* in a few words each: how it trains now, beyond the ordinary */
    float lr[PLAN_POINTS]; /* from step 1 to the last, evenly spaced; NaN if it is not known */
};

struct progress_event {
    char activity[32];
    int done, total;
};

struct pass_event {
    int done, total;
    double rate, seconds_left; /* of images a second, and of the whole run; NaN until known */
};

struct notice_event {
    enum notice_level { NOTICE_INFO, NOTICE_WARNING, NOTICE_ERROR } level;
    char text[1024];
};

struct usage_event {
    double cores; /* in use, on average since the last */
    size_t resident_bytes;
    bool has_gpu;
    struct gpu_usage gpu;
};

struct event {
    enum event_type type;
    bool is_past; /* read back from metrics.jsonl */
    int epoch;
    int64_t step;
    int ticket;          /* of the command that caused it */
    int64_t records_end; /* the length of metrics.jsonl just after it */
    double time;         /* Unix */
    union {
        struct update_event update;
        struct eval_event eval;
        struct search_result search;
        struct checkpoint_event checkpoint;
        struct compression_state compressed;
        struct command_event command;
        struct started_event started;
        struct plan_event plan;
        enum run_state state;
        struct progress_event progress;
        struct pass_event pass;
        struct notice_event notice;
        struct usage_event usage;
        bool wait_came_true;
    };
};

/* As metrics.jsonl and scripts spell it. */
const char *event_name(enum event_type type);

/* How many of the struct's first bytes an event of this type uses. */
size_t event_bytes(enum event_type type);

bool event_is_recorded(enum event_type type);

/* Appends a recorded event as one line of JSON. */
void event_write(const struct event *event, struct text *line);

/* Any event, for a watcher in another process. */
void event_write_live(const struct event *event, struct text *line);

/* What a record gives as a count is cut to this, so that a damaged one cannot overflow a product.
 */
enum { EVENT_LARGEST_COUNT = 100000000 };

/* False if the record is of a type that this release does not know. */
bool event_read(const struct json *record, struct event *event);

/* One line that says what happened, with no end of line; nothing for steps, and for events that
 * are not news. It may hold control characters from names that users chose. */
void event_describe(const struct event *event, struct text *line);
