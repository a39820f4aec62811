/* Validation, the choice of the best model, and the final test. */
#include <inttypes.h>

#include "base/clock.h"
#include "engine/run.h"
#include "folder/checkpoint_folder.h"
#include "metrics/ledger.h"
#include "train/selection.h"

/* Scores of one or both sets of weights, and the accumulator of the better. */
struct scored {
    struct event event;
    bool is_taken;
    struct accumulator accumulator;
    struct ledger *ledger; /* that accumulator's */
    struct eval_result result;
    struct review review;
};

static struct scored scored_of(const struct run *run, enum split_kind split, bool by_hand)
{
    return (struct scored){
        {EVENT_EVAL, .eval = {split, run->live.eval.metric, .weights_step = run_step(run),
                              .by_hand = by_hand, .samples_hash = run->samples_hashes[split]}}};
}

static void scored_free(struct scored *scored)
{
    accumulator_close(&scored->accumulator);
    ledger_free(scored->ledger);
    scored->ledger = NULL;
    review_free(&scored->review);
}

/* Training does not depend on an interval, so it goes on if there is no memory for one. */
static struct ledger *new_ledger(const struct run *run, const struct eval_event *eval)
{
    return ledger_new(eval->metric, 1,
                      (struct accumulator_options){run->workload.dataset->splits[eval->split].count,
                                                   run->workload.models[eval->learner]->classes,
                                                   run->trainer->parts.scorer->statistics});
}

static void add_interval(const struct scored *scored, struct eval_result *result)
{
    result->has_interval =
        scored->ledger &&
        ledger_interval(&scored->accumulator, &result->interval, &(struct error){0}) == STATUS_OK &&
        isfinite(result->interval.low) && isfinite(result->interval.high);
}

static enum status score(struct run *run, enum variant variant, struct scored *scored,
                         struct error *err)
{
    struct eval_event *eval = &scored->event.eval;
    struct progress progress = {eval->by_hand ? run_report_unless_cancelled : run_report_progress,
                                run};
    struct accumulator accumulator = {0};
    double start = clock_seconds();
    struct review review = {.is_bounded = true};
    struct resolution resolution;
    TRY(selection_resolve(run->workload.dataset, eval->split, eval->metric, &resolution, err));
    struct ledger *ledger = new_ledger(run, eval);
    if (trainer_evaluate(run->trainer,
                         (struct trainer_evaluation){eval->learner, eval->split, variant, &progress,
                                                     &review, .ledger = ledger},
                         &accumulator, err) != STATUS_OK) {
        accumulator_close(&accumulator);
        ledger_free(ledger);
        review_free(&review);
        return err->status;
    }
    run_report_corrupt(run);
    eval->scores[variant] = scores_of(&accumulator);
    run->eta.scoring_seconds =
        (clock_seconds() - start) / run->workload.dataset->splits[eval->split].count;

    struct eval_result result = {
        eval->weights_step, trainer_epoch(run->trainer, eval->weights_step), variant,
        .scores = eval->scores[variant], .samples_hash = eval->samples_hash};
    selection_rate(&result, eval->metric, resolution);
    if (scored->is_taken && !selection_prefers(eval->metric, &result, &scored->result)) {
        accumulator_close(&accumulator);
        ledger_free(ledger);
        review_free(&review);
        return STATUS_OK;
    }
    scored_free(scored);
    scored->is_taken = true;
    scored->accumulator = accumulator;
    scored->ledger = ledger;
    scored->result = result;
    scored->review = review;
    eval->variant = variant;
    return STATUS_OK;
}

/* Also writes the whole of it into `json`. */
static struct eval_result conclude(const struct run *run, const struct scored *scored,
                                   struct text *json)
{
    const struct dataset *dataset = run->workload.dataset;
    struct json_writer writer = {json, .pretty = true};
    text_clear(json);
    json_begin_object(&writer, NULL);
    eval_result_write(&scored->result, &writer);
    scores_write_tables(&scored->accumulator, dataset->classes, dataset->class_count, &writer);
    json_end_object(&writer);
    if (json->failed)
        text_free(json);
    return scored->result;
}

void run_check_best(struct run *run)
{
    struct eval_result *best = &run->trainer->state.best;
    if (best->step == 0 || best->step == run_step(run) ||
        best->step == run->unsaved_best.state.step ||
        path_exists(checkpoint_folder_path(run_path(run), best->step).text))
        return;
    run_notice(run, NOTICE_WARNING,
               "the best model so far, step %" PRId64
               ", is no longer kept; the choice starts afresh",
               best->step);
    *best = (struct eval_result){0};
}

static void consider_for_best(struct run *run, struct scored *scored)
{
    struct train_state *state = &run->trainer->state;
    state->latest = conclude(run, scored, &run->validation);
    state->compressed.last_value = state->latest.value;
    state->compressed.scored_at = state->step;
    run_check_best(run);
    scored->event.eval.is_best = !compression_state_is_pending(&state->compressed) &&
                                 selection_take_latest(run->live.eval.metric, state);
    if (scored->event.eval.is_best)
        add_interval(scored, &state->best);
}

static enum status score_both(struct run *run, struct scored *scored, struct error *err)
{
    TRY(score(run, VARIANT_RAW, scored, err));
    return run->live.ema.enabled ? score(run, VARIANT_EMA, scored, err) : STATUS_OK;
}

/* All is scored before anything is published or judged, so that a stop leaves all of it to do. */
enum status run_validate(struct run *run, bool by_hand, struct error *err)
{
    struct scored scored = scored_of(run, SPLIT_VAL, by_hand),
                  test = scored_of(run, SPLIT_TEST, by_hand);
    enum run_state before = run->state;
    run_set_state(run, STATE_EVALUATING);
    enum status status = run_has_split(run, SPLIT_VAL) ? score_both(run, &scored, err) : STATUS_OK;
    if (status == STATUS_OK && run->live.eval.show_test)
        status = score_both(run, &test, err);
    test.event.eval.is_interim = true;
    struct scored *shown = scored.is_taken ? &scored : &test;
    if (status == STATUS_OK && scored.is_taken && !by_hand)
        consider_for_best(run, &scored);
    if (status == STATUS_OK)
        run_offer_eval_view(run, &shown->event.eval, &shown->accumulator, &shown->review);
    if (status == STATUS_OK && test.is_taken)
        run_emit(run, &test.event);
    scored_free(&test);
    if (status == STATUS_OK && scored.is_taken)
        run_emit(run, &scored.event);
    scored_free(&scored);
    run_set_state(run, before);
    return status;
}

/* Scores weights that the trainer has left behind, and then gives it its own back. */
static enum status score_earlier(struct run *run, const struct snapshot *earlier,
                                 struct scored *scored, struct error *err)
{
    struct snapshot now = {0};
    enum status status = trainer_capture(run->trainer, &now, err);
    if (status != STATUS_OK) {
        snapshot_free(&now);
        return status;
    }
    status = trainer_restore(run->trainer, earlier, err);
    run->trainer->state = now.state;
    scored->event.eval.weights_step = earlier->state.step;
    if (status == STATUS_OK)
        status = score(run, now.state.best.variant, scored, err);

    struct error failure;
    if (trainer_restore(run->trainer, &now, &failure) != STATUS_OK)
        status = error_set(err, ERR_BACKEND, "%s", failure.message);
    snapshot_free(&now);
    return status;
}

/* The chosen weights are the best ones, or with no validation the last. */
static enum status score_chosen(struct run *run, struct scored *scored, struct error *err)
{
    const struct train_state *state = &run->trainer->state;
    if (state->best.step == 0 || state->best.step == state->step)
        return score(run, state->best.variant, scored, err);
    if (run->unsaved_best.state.step == state->best.step)
        return score_earlier(run, &run->unsaved_best, scored, err);

    struct checkpoint best;
    enum status status = checkpoint_folder_read(run_path(run), state->best.step, &best, err);
    if (status == STATUS_OK) {
        status = score_earlier(run, &best.snapshot, scored, err);
    } else if (status == ERR_INPUT) {
        run_notice(run, NOTICE_WARNING, "testing the last weights in place of the best: %s",
                   err->message);
        status = score(run, state->latest.variant, scored, err);
    }
    checkpoint_free(&best);
    return status;
}

enum status run_test(struct run *run, struct error *err)
{
    struct scored scored = scored_of(run, SPLIT_TEST, false);
    run_set_state(run, STATE_EVALUATING);
    enum status status = score_chosen(run, &scored, err);
    if (status == STATUS_OK) {
        add_interval(&scored, &scored.result);
        run->outcome.test = conclude(run, &scored, &run->test);
        run_offer_eval_view(run, &scored.event.eval, &scored.accumulator, &scored.review);
        run_emit(run, &scored.event);
    }
    scored_free(&scored);
    return status;
}

static enum status score_peer(struct run *run, int learner, enum split_kind split,
                              struct json_writer *writer, struct error *err)
{
    struct scored scored = scored_of(run, split, false);
    scored.event.eval.learner = learner;
    TRY(score(run, VARIANT_RAW, &scored, err));
    scored_free(&scored);
    run_emit(run, &scored.event);
    json_begin_object(writer, split_names[split]);
    scores_write(&scored.event.eval.scores[VARIANT_RAW], writer);
    json_end_object(writer);
    return STATUS_OK;
}

enum status run_score_peers(struct run *run, struct error *err)
{
    struct json_writer writer = {&run->peers, .pretty = true};
    enum status status = STATUS_OK;
    text_clear(&run->peers);
    json_begin_array(&writer, NULL);
    for (int learner = 1; learner <= run->live.aux_models.count; learner++) {
        run_set_state(run, STATE_EVALUATING);
        json_begin_object(&writer, NULL);
        for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT && status == STATUS_OK; split++)
            if (run_has_split(run, split))
                status = score_peer(run, learner, split, &writer, err);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    if (status != STATUS_OK || run->peers.failed)
        text_free(&run->peers);
    return status;
}
