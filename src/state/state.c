#include "state/state.h"

#include "base/strings.h"

void train_state_forget_scores(struct train_state *state)
{
    state->best = (struct eval_result){0};
    state->latest.step = 0;
    state->record.is_set = false;
    state->stale = 0;
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        state->plateaus[i].record.is_set = false;
}

void eval_result_write(const struct eval_result *result, struct json_writer *writer)
{
    json_put_integer(writer, "step", result->step);
    json_put_integer(writer, "epoch", result->epoch);
    json_put_string(writer, "variant", variant_names[result->variant]);
    json_put_number(writer, "value", result->value);
    if (result->has_interval)
        json_put_numbers(writer, "interval",
                         (const double[]){result->interval.low, result->interval.high}, 2);
    if (*result->samples_hash.text)
        json_put_string(writer, "samples_hash", result->samples_hash.text);
    scores_write(&result->scores, writer);
}

static void write_record(struct record record, struct json_writer *writer)
{
    if (!record.is_set)
        return;
    json_put_number(writer, "best", record.value);
    json_put_number(writer, "best_loss", record.loss);
}

void train_state_write(const struct train_state *state, struct json_writer *writer)
{
    json_begin_object(writer, NULL);
    json_put_integer(writer, "step", state->step);
    json_put_integer(writer, "steps_per_epoch", state->steps_per_epoch);
    json_put_integer(writer, "phases", state->phases);
    json_put_flag(writer, "validation_due", state->validation_due);
    json_put_number(writer, "epoch_loss", state->epoch_sums.loss);
    json_put_number(writer, "epoch_correct", state->epoch_sums.correct);
    json_put_number(writer, "epoch_samples", state->epoch_sums.samples);
    json_begin_object(writer, "latest");
    eval_result_write(&state->latest, writer);
    json_end_object(writer);
    json_begin_object(writer, "best");
    eval_result_write(&state->best, writer);
    json_end_object(writer);
    json_put_number(writer, "highest", state->peak);
    json_begin_object(writer, "patience");
    write_record(state->record, writer);
    json_end_object(writer);
    json_put_integer(writer, "stale", state->stale);
    if (state->loss_scale.since > 0) {
        json_put_integer(writer, "loss_scale_halvings", state->loss_scale.halvings);
        json_put_integer(writer, "loss_scale_since", state->loss_scale.since);
    }
    if (state->compressed.is_used) {
        json_begin_object(writer, "compression");
        compression_state_write(&state->compressed, writer);
        json_end_object(writer);
    }
    json_begin_array(writer, "plateaus");
    for (const struct plateau *plateau = state->plateaus;
         plateau < state->plateaus + SPEC_MOST_MODELS; plateau++) {
        json_begin_object(writer, NULL);
        write_record(plateau->record, writer);
        json_put_integer(writer, "stale", plateau->stale);
        json_put_integer(writer, "cuts", plateau->cuts);
        json_put_integer(writer, "since", plateau->since);
        json_end_object(writer);
    }
    json_end_array(writer);
    json_end_object(writer);
}

struct eval_result eval_result_read(const struct json *object)
{
    struct eval_result result = {json_integer(object, "step", 0),
                                 (int)json_integer(object, "epoch", 0),
                                 (enum variant)json_choice(object, "variant", variant_names),
                                 json_number(object, "value", 0), scores_read(object)};
    const struct json *ends = json_member(object, "interval"), *low = json_item(ends, 0),
                      *high = json_item(ends, 1);
    result.has_interval = json_is(low, JSON_NUMBER) && json_is(high, JSON_NUMBER);
    if (result.has_interval)
        result.interval = (struct interval){low->number, high->number};
    string_copy(result.samples_hash.text, sizeof result.samples_hash.text,
                json_string(object, "samples_hash", ""));
    return result;
}

/* What 1.0.0 did not save, here and below, is the best model's. */
static struct record read_record(const struct json *object, const struct eval_result *best)
{
    return (struct record){object ? json_member(object, "best") != NULL : best->step > 0,
                           json_number(object, "best", best->value),
                           json_number(object, "best_loss", scores_tie_breaker(&best->scores))};
}

struct train_state train_state_read(const struct json *object)
{
    struct train_state state = {
        .step = json_integer(object, "step", 0),
        .steps_per_epoch = json_integer(object, "steps_per_epoch", 0),
        .phases = (unsigned)json_integer(object, "phases", 0),
        .validation_due = json_flag(object, "validation_due"),
        .epoch_sums = {json_number(object, "epoch_loss", 0),
                       json_number(object, "epoch_correct", 0),
                       json_number(object, "epoch_samples", 0)},
        .latest = eval_result_read(json_member(object, "latest")),
        .best = eval_result_read(json_member(object, "best")),
        .stale = (int)json_integer(object, "stale", 0),
        .compressed = compression_state_read(json_member(object, "compression")),
        .loss_scale = {(int)json_integer(object, "loss_scale_halvings", 0),
                       json_integer(object, "loss_scale_since", 0)},
    };
    state.peak = json_number(object, "highest", state.best.value);
    state.record = read_record(json_member(object, "patience"), &state.best);
    for (int i = 0; i < SPEC_MOST_MODELS; i++) {
        const struct json *plateau = json_item(json_member(object, "plateaus"), i);
        state.plateaus[i] = (struct plateau){
            read_record(plateau, &state.best), (int)json_integer(plateau, "stale", 0),
            (int)json_integer(plateau, "cuts", 0), json_integer(plateau, "since", 0)};
    }
    return state;
}
