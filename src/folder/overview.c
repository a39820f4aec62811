#include "folder/overview.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/command.h"
#include "protocol/records.h"

static bool is_ending(enum run_state state)
{
    return state == STATE_DONE || state == STATE_STOPPED || state == STATE_FAILED ||
           state == STATE_DIVERGED;
}

/* A run that was killed still says that it is training, which only its lock can deny. One that is
 * being resumed still says how it ended. */
enum run_state overview_find_state(const char *folder, const cJSON *summary, bool *is_live)
{
    enum run_state state = (enum run_state)json_choice(summary, "state", state_names);
    enum folder_use use = folder_find_use(folder);
    *is_live = use == FOLDER_IN_USE || (use == FOLDER_ELSEWHERE && !is_ending(state));
    if (*is_live)
        return is_ending(state) && state != STATE_DIVERGED ? STATE_STARTING : state;
    return is_ending(state) ? state : STATE_STOPPED;
}

static void read_summary(const cJSON *summary, struct overview *overview)
{
    struct started_event *run = &overview->run;
    struct plan_event *plan = &overview->plan;
    string_copy(overview->weights_hash, sizeof overview->weights_hash,
                json_string(summary, "weights_hash", ""));
    string_copy(overview->error, sizeof overview->error, json_string(summary, "error", ""));
    overview->step = json_integer(summary, "step", 0);
    overview->test = json_number(json_member(summary, "test"), "value", (double)NAN);
    string_copy(run->device, sizeof run->device, json_string(summary, "device", ""));
    string_copy(run->precision, sizeof run->precision, json_string(summary, "precision", ""));
    run->threads = (int)json_integer(summary, "threads", 0);
    run->ranks = (int)json_integer(summary, "ranks", 1);
    run->parameters = json_integer(summary, "parameters", 0);
    run->batch_size = (int)json_integer(summary, "batch_size", run->batch_size);
    for (int split = 0; split < SPLIT_COUNT; split++)
        run->samples[split] =
            (int)json_integer(json_member(summary, "samples"), split_names[split],
                              json_integer(json_member(summary, split_names[split]), "samples", 0));
    plan->total_steps = MAX(json_integer(summary, "total_steps", 0), 0);
    plan->steps_per_epoch = MAX(json_integer(summary, "steps_per_epoch", 1), 1);
    plan->epochs = (int)(plan->total_steps / plan->steps_per_epoch);
    plan->best = eval_result_read(json_member(summary, "best"));
}

static void read_experiment(struct experiment *experiment, int64_t step, struct overview *overview)
{
    for (int i = 0; i < experiment->steering.count && experiment->steering.items[i].step <= step;
         i++) {
        struct command command;
        if (command_parse(experiment->steering.items[i].command, &command, &(struct error){0}) ==
                STATUS_OK &&
            command.type == COMMAND_SET)
            experiment_steer(experiment, command_setting(&command), &(struct error){0});
    }
    string_copy(overview->run.model, sizeof overview->run.model,
                model_spec_name(&experiment->model));
    overview->run.classes = experiment->model.classes;
    overview->run.batch_size = experiment->train.batch_size;
    overview->run.row_samples = MAX(experiment->data.sequence_length, 1);
    overview->run.medium = experiment->data.medium;
    overview->plan.base_lr = experiment->optimizer.lr;
    overview->plan.has_ema = experiment->ema.enabled;
    overview->plan.ema_decay = experiment->ema.decay;
    overview->plan.metric =
        experiment->eval.metric == UNSET ? metric_named("top1") : experiment->eval.metric;
}

void overview_read(const char *folder, struct overview *overview)
{
    struct path metrics = path_join(folder, FOLDER_METRICS);
    struct experiment *experiment;
    cJSON *summary = NULL;
    *overview = (struct overview){.run.folder = path_format("%s", folder),
                                  .plan.metric = metric_named("top1")};
    string_copy(overview->run.name, sizeof overview->run.name,
                path_name(path_resolve(NULL, folder).text));
    for (int i = 0; i < PLAN_POINTS; i++)
        overview->plan.lr[i] = NAN;

    /* A run writes its last summary and then lets go, so a summary is final if the lock was free
     * before it. */
    bool was_in_use = folder_find_use(folder) == FOLDER_IN_USE;
    folder_read_summary(folder, &summary, &(struct error){0});
    overview->state = overview_find_state(folder, summary, &overview->is_live);
    if (was_in_use && !overview->is_live) {
        cJSON_Delete(summary);
        folder_read_summary(folder, &summary, &(struct error){0});
        overview->state = overview_find_state(folder, summary, &overview->is_live);
    }
    int64_t step = MAX(records_last_step(metrics.text), json_integer(summary, "step", 0));
    if (folder_read_experiment(folder, &experiment, &(struct error){0}) == STATUS_OK)
        read_experiment(experiment, step, overview);
    read_summary(summary, overview);
    overview->step = step;
    overview->modified = file_modified(metrics.text);
    experiment_free(experiment);
    cJSON_Delete(summary);
}

void overview_write(const struct overview *overview, struct json_writer *writer)
{
    json_put_printable(writer, "run", overview->run.folder.text);
    json_put_string(writer, "state", state_names[overview->state]);
    json_put_flag(writer, "live", overview->is_live);
    json_put_integer(writer, "step", overview->step);
    json_put_integer(writer, "total_steps", overview->plan.total_steps);
    json_put_string(writer, "model", overview->run.model);
    json_put_string(writer, "metric", metric_table[overview->plan.metric].name);
    json_put_number(writer, "best",
                    overview->plan.best.step > 0 ? overview->plan.best.value : (double)NAN);
    json_put_number(writer, "best_step",
                    overview->plan.best.step > 0 ? (double)overview->plan.best.step : (double)NAN);
    json_put_number(writer, "test", overview->test);
    json_put_string(writer, "weights_hash", overview->weights_hash);
    json_put_number(writer, "time", round(overview->modified));
}

/* By name, so that rows keep their places while runs go on. */
static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct overview *)a)->run.folder.text,
                      ((const struct overview *)b)->run.folder.text);
}

enum status overviews_gather(struct overviews *overviews, const char *parent, struct error *err)
{
    struct listing listing;
    size_t before = overviews->count;
    enum status status = listing_read(parent, &listing, err);
    for (size_t i = 0; status == STATUS_OK && i < listing.count; i++) {
        struct path path =
            path_join(string_equal(parent, ".") ? "" : parent, listing.entries[i].name);
        bool is_new = listing.entries[i].is_folder && folder_is_run(path.text) &&
                      path_exists(path_join(path.text, FOLDER_CHECKPOINTS).text);
        for (size_t known = 0; is_new && known < before; known++)
            is_new = !file_is_same(overviews->items[known].run.folder.text, path.text);
        if (is_new && !memory_reserve(&overviews->items, &overviews->capacity, overviews->count + 1,
                                      sizeof *overviews->items))
            status = error_memory(err);
        else if (is_new)
            overview_read(path.text, &overviews->items[overviews->count++]);
    }
    listing_free(&listing);
    if (overviews->count > 0)
        qsort(overviews->items, overviews->count, sizeof *overviews->items, by_name);
    return status;
}

void overviews_free(struct overviews *overviews)
{
    free(overviews->items);
    *overviews = (struct overviews){0};
}
