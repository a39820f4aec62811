/* summary.json. Its step and its weights_hash always belong together, so that even a run that was
 * killed can be replayed to them. */
#include "base/durable.h"
#include "engine/run.h"

static void put_object(struct json_writer *writer, const char *key, const struct text *json)
{
    json_put_raw(writer, key, json->length > 0 ? json->data : "null");
}

static void write_summary(const struct run *run, struct text *text)
{
    const struct outcome *outcome = &run->outcome;
    bool has_error = run->state == STATE_DIVERGED || run->state == STATE_FAILED;
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "name", run->recorded.name);
    json_put_string(&writer, "state", state_names[run->state]);
    json_put_string(&writer, "error", has_error ? outcome->error.message : NULL);
    json_put_integer(&writer, "step", outcome->step);
    json_put_integer(&writer, "epoch", trainer_epoch(run->trainer, outcome->step));
    json_put_integer(&writer, "total_steps", outcome->total_steps);
    json_put_number(&writer, "seconds", round((clock_seconds() - run->working_since) * 1e3) / 1e3);
    json_put_integer(&writer, "steps_per_epoch", run->trainer->steps_per_epoch);
    json_put_integer(&writer, "batch_size", run->trainer->batch_size);
    json_put_integer(&writer, "parameters", (int64_t)run->workload.models[0]->parameter_count);
    json_begin_object(&writer, "samples");
    for (int split = 0; split < SPLIT_COUNT; split++)
        json_put_integer(&writer, split_names[split], run->workload.dataset->splits[split].count);
    json_end_object(&writer);
    json_put_flag(&writer, "stopped_early", outcome->stopped_early);
    json_put_string(&writer, "weights_hash", outcome->weights_hash.text);
    environment_write(&outcome->environment, &writer);
    if (outcome->best.step > 0) {
        json_begin_object(&writer, "best");
        json_put_string(&writer, "metric", metric_table[outcome->metric].name);
        eval_result_write(&outcome->best, &writer);
        json_end_object(&writer);
    } else {
        json_put_null(&writer, "best");
    }
    if (run->trainer->state.compressed.is_used) {
        json_begin_object(&writer, "compression");
        compression_state_write(&run_own_state(run)->compressed, &writer);
        json_end_object(&writer);
    }
    put_object(&writer, "val", &run->validation);
    put_object(&writer, "test", &run->test);
    put_object(&writer, "aux", &run->peers);
    json_end_object(&writer);
    text_add(text, "\n");
}

static void update_outcome(struct run *run, const struct snapshot *snapshot)
{
    struct outcome *outcome = &run->outcome;
    outcome->step = snapshot->state.step;
    outcome->total_steps = run_total_steps(run);
    outcome->saved_step = run->saved_step;
    outcome->weights_hash = snapshot_weights_hash(snapshot);
    outcome->environment = run->workload.environment;
    outcome->best = snapshot->state.best;
    outcome->metric = run->live.eval.metric;
    outcome->stopped_early = stopping_is_due(&snapshot->state, &run->live);
}

static enum status save_summary(const struct run *run, struct error *err)
{
    struct text text = {0};
    write_summary(run, &text);
    enum status status = durable_save(folder_file(run->folder, FOLDER_SUMMARY).text, &text, err);
    text_free(&text);
    return status;
}

/* A device that has failed may be at any step, or gone, so the last step and hash stand. */
void run_summarise(struct run *run, const struct snapshot *snapshot)
{
    struct snapshot taken = {0};
    struct error err;
    if (!snapshot && run->search)
        snapshot = &run->search->start;
    if (snapshot || (run->outcome.error.status != ERR_BACKEND &&
                     trainer_capture(run->trainer, &taken, &err) == STATUS_OK))
        update_outcome(run, snapshot ? snapshot : &taken);
    if (*run->outcome.weights_hash.text && save_summary(run, &err) != STATUS_OK)
        run_notice(run, NOTICE_WARNING, "the summary is out of date: %s", err.message);
    snapshot_free(&taken);
}
