/* How far a model has been compressed, and when that changes. A zeroed one is of a run without
 * compression. */
#pragma once

#include "base/json_writer.h"
#include "experiment/spec.h"
#include "metrics/metric.h"

enum stage { STAGE_UNCOMPRESSED, STAGE_PARTIAL, STAGE_FULL };
extern const char *const stage_names[];

/* Shares of the model as it began. */
struct removed {
    double filters, parameters, flops;
};

struct compression_state {
    bool is_used;
    int64_t changed_at, scored_at; /* steps */
    struct algorithm_state {
        bool is_used;
        enum stage stage;
        double level, target; /* quantisation's are 0 or 1, and 1 */
    } algorithms[COMPRESSION_COUNT];
    double zero_weights; /* a share of all convolutions' and linear layers' */
    struct removed removed;
    int quantizers; /* of activations and of weights */
    int metric;
    double start_value, last_value; /* that of the starting weights and the latest; or NaN */
};

/* Before anything has been compressed. */
struct compression_state compression_state_begin(const struct experiment *experiment);

enum stage compression_state_stage(const struct compression_state *compressed);

/* Of eval.metric, since the starting weights; or NaN. */
double compression_state_lost(const struct compression_state *compressed);

/* Whether a best model, and stopping early, must still wait. */
static inline bool compression_state_is_pending(const struct compression_state *compressed)
{
    return compressed->is_used && compression_state_stage(compressed) != STAGE_FULL;
}

/* An algorithm's schedule, in steps. */
struct span_of_steps {
    int64_t begin, end;
};

/* `experiment` is as the run began, here and below, so that steering moves no schedule. */
struct span_of_steps compression_state_span(const struct experiment *experiment,
                                            enum compression_type type, int64_t steps_per_epoch);

/* Moves the algorithms on to where they are after update `step`. Returns a bit for each that has
 * moved. */
unsigned compression_state_advance(struct compression_state *compressed,
                                   const struct experiment *experiment, int64_t steps_per_epoch,
                                   int64_t step);

/* As members of the object that is being written. */
void compression_state_write(const struct compression_state *compressed,
                             struct json_writer *writer);

/* `object` may be NULL. */
struct compression_state compression_state_read(const struct json *object);

/* In a few words. */
void compression_state_describe(const struct compression_state *compressed, struct text *line);
