/* What each kind of record does to a study. */
#pragma once

#include "study/study.h"

enum { HISTORY_FORMAT = 1 };

/* Each has its `type` and its `time` too. */
enum record_type {
    RECORD_STUDY,   /* the first: `format`, `metric`, `trial_bytes` */
    RECORD_BUDGET,  /* `settings` */
    RECORD_DATA,    /* has moved */
    RECORD_WORKER,  /* `host`, `process` */
    RECORD_SETTING, /* `values`, `by_hand`; it brings a waiting trial for each seed */
    RECORD_START,   /* `trial`, `worker` */
    RECORD_END,     /* `trial`, `state`, `deaths`, `error`, and its report */
    RECORD_PROMOTE, /* `setting`, `level`, `by_hand` */
    RECORD_STOP,    /* `trial` */
    RECORD_WAKE,    /* `trial`, which had failed or been stopped */
    RECORD_PAUSE,
    RECORD_RESUME,
    RECORD_HALT,
    RECORD_TYPE_COUNT
};

const char *history_type_name(enum record_type type);

/* One of a type that this release does not know is passed over. */
enum status history_add(struct study *study, const struct json *json, struct error *err);

/* The setting with these values, or UNSET. */
int history_find_setting(const struct study *study, const char *const *values);

/* What a trial's end does to it, whether a record says so or its folder. */
void history_end_trial(const struct study *study, struct study_trial *trial,
                       enum study_state state);
