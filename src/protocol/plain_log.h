/* The plain log: events as dated lines with no escape codes. Steps are gathered into a line every
 * few seconds and at each epoch's end. It serves both log.txt and runs with no terminal. */
#pragma once

#include "protocol/event.h"

/* A zeroed one is ready. */
struct plain_log {
    int epochs;
    int64_t steps_per_epoch;
    double last_line_time, last_pass_time;
    double quiet_since; /* in long work other than steps */
    struct {
        double count, loss, accuracy, seconds, data_seconds;
        double losses[SPEC_MOST_MODELS], mutual_losses[SPEC_MOST_MODELS];
    } sums; /* of the steps since the last line */
    struct text words;
};

/* Appends the line for this event, if it gets one. */
void plain_log_add(struct plain_log *log, const struct event *event, struct text *lines);
void plain_log_free(struct plain_log *log);
