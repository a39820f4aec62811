#include "protocol/tensorboard.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/protobuf.h"
#include "base/strings.h"
#include "experiment/schema.h"

/* The fields' numbers in TensorBoard's event.proto and summary.proto. */
enum {
    RECORD_WALL_TIME = 1,
    RECORD_STEP = 2,
    RECORD_FILE_VERSION = 3,
    RECORD_SUMMARY = 5,
    RECORD_SESSION_LOG = 7,
    SESSION_STATUS = 1,
    SUMMARY_VALUE = 1,
    VALUE_TAG = 1,
    VALUE_FLOAT = 2,
};

enum {
    SESSION_START = 1,
    HEADING_BYTES = sizeof(uint64_t) + sizeof(uint32_t), /* a record's length, and its checksum */
    NAME_BYTES = 24,                                     /* for either half of a tag */
};

static uint32_t crc_table[256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0); /* Castagnoli's */
        crc_table[byte] = crc;
    }
}

static uint32_t checksum(const void *bytes, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    uint32_t crc = UINT32_MAX;
    for (const uint8_t *byte = bytes; byte < (const uint8_t *)bytes + count; byte++)
        crc = crc >> 8 ^ crc_table[(crc ^ *byte) & 0xff];
    return (~crc >> 15 | ~crc << 17) + 0xa282ead8;
}

/* Leaves room for the heading, and returns where that is. */
static size_t begin_record(struct text *out, double time, int64_t step)
{
    size_t start = out->length;
    text_append(out, (const char[HEADING_BYTES]){0}, HEADING_BYTES);
    protobuf_put_double(out, RECORD_WALL_TIME, time);
    protobuf_put_integer(out, RECORD_STEP, step);
    return start;
}

static void end_record(struct text *out, size_t start)
{
    if (out->failed)
        return;
    char *heading = out->data + start;
    uint64_t length = out->length - start - HEADING_BYTES;
    uint32_t of_length = checksum(&length, sizeof length);
    uint32_t of_contents = checksum(heading + HEADING_BYTES, length);
    memcpy(heading, &length, sizeof length);
    memcpy(heading + sizeof length, &of_length, sizeof of_length);
    text_append(out, &of_contents, sizeof of_contents);
}

void tensorboard_begin(double time, struct text *bytes)
{
    size_t record = begin_record(bytes, time, 0);
    protobuf_put_string(bytes, RECORD_FILE_VERSION, "brain.Event:2");
    end_record(bytes, record);

    record = begin_record(bytes, time, 0);
    size_t session = protobuf_begin(bytes, RECORD_SESSION_LOG);
    protobuf_put_integer(bytes, SESSION_STATUS, SESSION_START);
    protobuf_end(bytes, session);
    end_record(bytes, record);
}

static void put_scalar(struct text *summary, const char *group, const char *name, double value)
{
    if (isnan(value))
        return;
    size_t scalar = protobuf_begin(summary, SUMMARY_VALUE);
    size_t tag = protobuf_begin(summary, VALUE_TAG);
    text_add(summary, group);
    text_add(summary, "/");
    text_add(summary, name);
    protobuf_end(summary, tag);
    protobuf_put_float(summary, VALUE_FLOAT, (float)value);
    protobuf_end(summary, scalar);
}

static void put_update(struct text *summary, const struct event *event)
{
    const struct update_event *update = &event->update;
    put_scalar(summary, "train", "accuracy", (double)update->accuracy);
    put_scalar(summary, "train", "lr", update->lr);
    put_scalar(summary, "train", "gradient_norm", (double)update->gradient_norm);
    put_scalar(summary, "train", "step_seconds", round((double)update->seconds * 1e6) / 1e6);
    put_scalar(summary, "train", "data_seconds", round((double)update->data_seconds * 1e6) / 1e6);
    for (int i = 0; i <= update->peers; i++) {
        char group[NAME_BYTES] = "train";
        if (i > 0)
            string_format(group, sizeof group, "train_aux%d", i);
        put_scalar(summary, group, "loss", (double)update->losses[i]);
        put_scalar(summary, group, "mutual_loss",
                   update->peers ? (double)update->mutual_losses[i] : (double)NAN);
    }
}

static void put_scores(struct text *summary, const char *group, const struct scores *scores)
{
    for (const struct score *score = scores->items; score < scores->items + scores->count; score++)
        put_scalar(summary, group, metric_name(score->metric, score->k).text, score->value);
}

/* As in metrics.jsonl: the better weights' scores, and then each one's. */
static void put_eval(struct text *summary, const struct event *event)
{
    const struct eval_event *eval = &event->eval;
    char group[NAME_BYTES];
    string_format(group, sizeof group, eval->learner ? "%s_aux%d" : "%s", split_names[eval->split],
                  eval->learner);
    put_scores(summary, group, &eval->scores[eval->variant]);
    bool has_both = eval->scores[VARIANT_RAW].samples > 0 && eval->scores[VARIANT_EMA].samples > 0;
    for (int variant = 0; has_both && variant < VARIANT_COUNT; variant++) {
        string_format(group, sizeof group, "%s_%s", split_names[eval->split],
                      variant_names[variant]);
        put_scores(summary, group, &eval->scores[variant]);
    }
}

static void put_compression(struct text *summary, const struct event *event)
{
    const struct compression_state *compressed = &event->compressed;
    static const char group[] = "compression";
    put_scalar(summary, group, "stage", compression_state_stage(compressed));
    for (enum compression_type type = 0; type < COMPRESSION_COUNT; type++) {
        const struct algorithm_state *own = &compressed->algorithms[type];
        if (!own->is_used)
            continue;
        put_scalar(summary, group, path_format("%s_level", schema_compression_name(type)).text,
                   own->level);
        put_scalar(summary, group, path_format("%s_target", schema_compression_name(type)).text,
                   own->target);
    }
    put_scalar(summary, group, "zero_weights", compressed->zero_weights);
    put_scalar(summary, group, "filters_removed", compressed->removed.filters);
    put_scalar(summary, group, "parameters_removed", compressed->removed.parameters);
    put_scalar(summary, group, "flops_removed", compressed->removed.flops);
    put_scalar(summary, group, "quantizers", compressed->quantizers);
    if (compressed->scored_at == event->step)
        put_scalar(summary, group, "accuracy_lost", compression_state_lost(compressed));
}

static void (*const summaries[EVENT_TYPE_COUNT])(struct text *summary,
                                                 const struct event *event) = {
    [EVENT_STEP] = put_update,
    [EVENT_EVAL] = put_eval,
    [EVENT_COMPRESSION] = put_compression,
};

void tensorboard_add(const struct event *event, struct text *bytes)
{
    if (!summaries[event->type])
        return;
    size_t record = begin_record(bytes, event->time, event->step);
    size_t summary = protobuf_begin(bytes, RECORD_SUMMARY);
    summaries[event->type](bytes, event);
    protobuf_end(bytes, summary);
    end_record(bytes, record);
}
