#include "state/compression_state.h"

#include <math.h>

#include "experiment/schema.h"

const char *const stage_names[] = {"uncompressed", "partial", "full", NULL};

struct compression_state compression_state_begin(const struct experiment *experiment)
{
    struct compression_state compressed = {experiment->compression.count > 0,
                                           .metric = experiment->eval.metric,
                                           .start_value = (double)NAN, .last_value = (double)NAN};
    for (int i = 0; i < experiment->compression.count; i++) {
        const struct compression_spec *spec = &experiment->compression.items[i];
        compressed.algorithms[spec->type] = (struct algorithm_state){
            true, .target = spec->type == COMPRESSION_QUANTIZATION ? 1 : spec->target};
    }
    return compressed;
}

enum stage compression_state_stage(const struct compression_state *compressed)
{
    enum stage least = STAGE_FULL, most = STAGE_UNCOMPRESSED;
    for (const struct algorithm_state *own = compressed->algorithms;
         own < compressed->algorithms + COMPRESSION_COUNT; own++) {
        least = own->is_used ? MIN(least, own->stage) : least;
        most = MAX(most, own->stage);
    }
    return least == most ? least : STAGE_PARTIAL;
}

double compression_state_lost(const struct compression_state *compressed)
{
    return round(1e4 *
                 metric_lead(compressed->metric, compressed->start_value, compressed->last_value)) /
           1e4;
}

struct span_of_steps compression_state_span(const struct experiment *experiment,
                                            enum compression_type type, int64_t steps_per_epoch)
{
    const struct compression_spec *spec = experiment_compression(experiment, type);
    double end = type == COMPRESSION_QUANTIZATION ? spec->begin
                 : isnan(spec->end)               ? (spec->begin + experiment->train.epochs) / 2
                                                  : spec->end;
    return (struct span_of_steps){llround(spec->begin * (double)steps_per_epoch),
                                  llround(end * (double)steps_per_epoch)};
}

/* The curve is that of Zhu and Gupta, 2017. */
static bool advance(struct algorithm_state *own, const struct compression_spec *spec,
                    struct span_of_steps span, int64_t step, bool ends_epoch)
{
    if (own->stage == STAGE_FULL || step < span.begin)
        return false;
    if (step >= span.end) {
        own->stage = STAGE_FULL;
        own->level = own->target;
        return true;
    }
    if (!ends_epoch && (step - span.begin) % spec->every != 0)
        return false;
    double left = (double)(span.end - step) / (double)(span.end - span.begin);
    own->level =
        fmax(spec->target - (spec->target - spec->initial) * pow(left, spec->power), own->level);
    own->stage = own->level > 0 ? STAGE_PARTIAL : STAGE_UNCOMPRESSED;
    return own->level > 0;
}

unsigned compression_state_advance(struct compression_state *compressed,
                                   const struct experiment *experiment, int64_t steps_per_epoch,
                                   int64_t step)
{
    unsigned moved = 0;
    for (int i = 0; i < experiment->compression.count; i++) {
        const struct compression_spec *spec = &experiment->compression.items[i];
        if (advance(&compressed->algorithms[spec->type], spec,
                    compression_state_span(experiment, spec->type, steps_per_epoch), step,
                    step % steps_per_epoch == 0))
            moved |= 1U << spec->type;
    }
    compressed->changed_at = moved ? step : compressed->changed_at;
    return moved;
}

void compression_state_write(const struct compression_state *compressed, struct json_writer *writer)
{
    json_put_string(writer, "stage", stage_names[compression_state_stage(compressed)]);
    json_put_integer(writer, "changed_at", compressed->changed_at);
    json_put_integer(writer, "scored_at", compressed->scored_at);
    for (enum compression_type type = 0; type < COMPRESSION_COUNT; type++) {
        const struct algorithm_state *own = &compressed->algorithms[type];
        if (!own->is_used)
            continue;
        json_begin_object(writer, schema_compression_name(type));
        json_put_string(writer, "stage", stage_names[own->stage]);
        json_put_number(writer, "level", own->level);
        json_put_number(writer, "target", own->target);
        json_end_object(writer);
    }
    json_put_number(writer, "zero_weights", compressed->zero_weights);
    json_put_number(writer, "filters_removed", compressed->removed.filters);
    json_put_number(writer, "parameters_removed", compressed->removed.parameters);
    json_put_number(writer, "flops_removed", compressed->removed.flops);
    json_put_integer(writer, "quantizers", compressed->quantizers);
    if (metric_table[compressed->metric].format != METRIC_SHARE) /* which all read alike */
        json_put_string(writer, "metric", metric_table[compressed->metric].name);
    json_put_number(writer, "start_value", compressed->start_value);
    json_put_number(writer, "value", compressed->last_value);
    json_put_number(writer, "accuracy_lost", compression_state_lost(compressed));
}

struct compression_state compression_state_read(const struct json *object)
{
    struct compression_state compressed = {
        .is_used = json_member(object, "stage") != NULL,
        .changed_at = json_integer(object, "changed_at", 0),
        .scored_at = json_integer(object, "scored_at", 0),
        .zero_weights = json_number(object, "zero_weights", 0),
        .removed = {json_number(object, "filters_removed", 0),
                    json_number(object, "parameters_removed", 0),
                    json_number(object, "flops_removed", 0)},
        .quantizers = (int)json_integer(object, "quantizers", 0),
        .metric = metric_read(object),
        .start_value = json_number(object, "start_value", (double)NAN),
        .last_value = json_number(object, "value", (double)NAN),
    };
    for (enum compression_type type = 0; type < COMPRESSION_COUNT; type++) {
        const struct json *own = json_member(object, schema_compression_name(type));
        compressed.algorithms[type] = (struct algorithm_state){
            own != NULL, (enum stage)json_choice(own, "stage", stage_names),
            json_number(own, "level", 0), json_number(own, "target", 0)};
    }
    return compressed;
}

void compression_state_describe(const struct compression_state *compressed, struct text *line)
{
    double lost = compression_state_lost(compressed);
    text_printf(line, "compression: %s", stage_names[compression_state_stage(compressed)]);
    if (compressed->algorithms[COMPRESSION_SPARSITY].is_used)
        text_printf(line, "; %.1f%% of the weights are zero", 100 * compressed->zero_weights);
    if (compressed->algorithms[COMPRESSION_PRUNING].is_used)
        text_printf(line, "; %.1f%% of the filters and %.1f%% of the FLOPs removed",
                    100 * compressed->removed.filters, 100 * compressed->removed.flops);
    if (compressed->quantizers > 0)
        text_printf(line, "; %d quantisers", compressed->quantizers);
    if (lost == 0)
        text_add(line, "; level with the starting weights");
    else if (!isnan(lost))
        text_printf(line, "; %s %s the starting weights",
                    metric_format_difference(compressed->metric, fabs(lost)).text,
                    compressed->last_value < compressed->start_value ? "below" : "above");
}
