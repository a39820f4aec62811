#include "folder/overview.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "folder/environment.h"
#include "folder/lineage.h"
#include "folder/note.h"
#include "protocol/command.h"
#include "protocol/records.h"

static bool is_ending(enum run_state state)
{
    return state == STATE_DONE || state == STATE_STOPPED || state == STATE_FAILED ||
           state == STATE_DIVERGED;
}

/* A run that was killed still says that it is training, which only its lock can deny. One that is
 * being resumed still says how it ended. */
enum run_state overview_find_state(const char *folder, const struct json *summary, bool *is_live)
{
    enum run_state state = (enum run_state)json_choice(summary, "state", state_names);
    enum folder_use use = folder_find_use(folder);
    *is_live = use == FOLDER_IN_USE || (use == FOLDER_ELSEWHERE && !is_ending(state));
    if (*is_live)
        return is_ending(state) && state != STATE_DIVERGED ? STATE_STARTING : state;
    return is_ending(state) ? state : STATE_STOPPED;
}

static void read_summary(const struct json *summary, struct overview *overview)
{
    struct started_event *run = &overview->run;
    struct plan_event *plan = &overview->plan;
    string_copy(overview->weights_hash, sizeof overview->weights_hash,
                json_string(summary, "weights_hash", ""));
    string_copy(overview->error, sizeof overview->error, json_string(summary, "error", ""));
    overview->step = json_integer(summary, "step", 0);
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

/* Where the data changed on the way, an old score may be of either; then it matches only itself. */
static struct fingerprint find_fingerprint(const struct json *summary, const char *folder)
{
    struct environment environment;
    struct fingerprint found;
    environment_read(summary, &environment);
    if (*environment.items[ENVIRONMENT_DATA] && !strstr(environment.changes, "data_fingerprint"))
        string_copy(found.text, sizeof found.text, environment.items[ENVIRONMENT_DATA]);
    else
        string_format(found.text, sizeof found.text, "%016" PRIx64,
                      hash_of_string(path_resolve(NULL, folder).text));
    return found;
}

/* A share of independent images has an interval in closed form. That serves a run that stored none,
 * and one with no mistake, for which every resample is the same. */
static struct overview_score read_score(const struct json *summary, enum split_kind split,
                                        const struct experiment *experiment,
                                        const struct overview *overview)
{
    bool is_independent =
        experiment && !experiment->data.group && media[experiment->data.medium].has_pixels;
    const struct json *stored = json_member(summary, split == SPLIT_VAL ? "best" : "test");
    struct eval_result result = eval_result_read(stored);
    struct overview_score score = {result.step,
                                   json_number(stored, "value", (double)NAN),
                                   {(double)NAN, (double)NAN},
                                   {overview->plan.metric, overview->run.medium, split,
                                    result.scores.samples, result.scores.gallery,
                                    result.samples_hash,
                                    find_fingerprint(summary, overview->run.folder.text)}};
    const struct score *own = scores_find(&result.scores, overview->plan.metric);
    score.unrounded = own && isfinite(own->value) ? own->value : score.value;
    if (experiment && experiment->reid.enabled)
        score.footing.protocol = experiment->reid.protocol;
    if (result.has_interval && result.interval.low < result.interval.high)
        score.interval = result.interval;
    else if (is_independent && metric_table[overview->plan.metric].stem &&
             result.scores.samples > 0 && score.value >= 0 && score.value <= 1)
        score.interval = interval_of_share(score.value, result.scores.samples);
    return score;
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
    struct json *summary = NULL;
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
        json_free(summary);
        folder_read_summary(folder, &summary, &(struct error){0});
        overview->state = overview_find_state(folder, summary, &overview->is_live);
    }
    int64_t step = MAX(records_last_step(metrics.text), json_integer(summary, "step", 0));
    if (folder_read_experiment(folder, &experiment, &(struct error){0}) == STATUS_OK)
        read_experiment(experiment, step, overview);
    read_summary(summary, overview);
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        overview->scores[split] = read_score(summary, split, experiment, overview);
    overview->step = step;
    overview->modified = file_modified(metrics.text);
    experiment_free(experiment);
    json_free(summary);
}

struct step_times {
    int64_t after;
    double seconds;
};

static bool add_step_time(void *context, const struct event *event)
{
    struct step_times *times = context;
    if (event->type == EVENT_STEP && event->step > times->after)
        times->seconds += (double)event->update.seconds;
    return true;
}

double overview_find_seconds(const char *folder)
{
    struct json *summary = NULL;
    folder_read_summary(folder, &summary, &(struct error){0});
    double seconds = json_number(summary, "seconds", -1);
    json_free(summary);
    if (seconds >= 0)
        return seconds;
    struct lineage lineage;
    struct step_times times = {lineage_read(folder, &lineage) && !lineage.is_sequel ? lineage.step
                                                                                    : 0};
    records_read(&(struct records){path_join(folder, FOLDER_METRICS)}, INT64_MAX, add_step_time,
                 &times, &(struct error){0});
    return round(times.seconds * 1e3) / 1e3;
}

static void write_unless_empty(struct json_writer *writer, const char *key, const char *bytes)
{
    if (*bytes)
        json_put_printable(writer, key, bytes);
    else
        json_put_null(writer, key);
}

static void write_score(const struct overview_score *score, const char *name,
                        struct json_writer *writer)
{
    const struct footing *footing = &score->footing;
    json_put_number(writer, name, score->value);
    interval_write(score->interval, path_format("%s_interval", name).text, writer);
    json_put_number(writer, path_format("%s_samples", name).text,
                    footing->samples > 0 ? footing->samples : (double)NAN);
    write_unless_empty(writer, path_format("%s_samples_hash", name).text, footing->hash.text);
}

static void write_overview(const struct overview *overview, struct json_writer *writer)
{
    const char *folder = overview->run.folder.text;
    struct lineage lineage;
    json_put_printable(writer, "run", folder);
    json_put_string(writer, "state", state_names[overview->state]);
    json_put_flag(writer, "live", overview->is_live);
    json_put_integer(writer, "step", overview->step);
    json_put_integer(writer, "total_steps", overview->plan.total_steps);
    json_put_string(writer, "model", overview->run.model);
    json_put_string(writer, "metric", metric_table[overview->plan.metric].name);
    write_score(&overview->scores[SPLIT_VAL], "best", writer);
    json_put_number(writer, "best_step",
                    overview->plan.best.step > 0 ? (double)overview->plan.best.step : (double)NAN);
    write_score(&overview->scores[SPLIT_TEST], "test", writer);
    json_put_string(writer, "weights_hash", overview->weights_hash);
    json_put_number(writer, "time", round(overview->modified));
    json_put_number(writer, "seconds", overview_find_seconds(folder));
    bool is_fork = lineage_read(folder, &lineage);
    write_unless_empty(writer, "parent", lineage.parent.text);
    json_put_number(writer, "parent_step", is_fork ? (double)lineage.step : (double)NAN);
    write_unless_empty(writer, "note", note_read(folder).text);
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
        bool is_new = listing.entries[i].is_folder && folder_has_begun(path.text);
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

void overviews_write(const struct overviews *overviews, struct json_writer *writer)
{
    json_begin_array(writer, "runs");
    for (size_t i = 0; i < overviews->count; i++) {
        json_begin_object(writer, NULL);
        write_overview(&overviews->items[i], writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void overviews_list_footings(const struct overviews *overviews, struct footings *footings)
{
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        for (size_t i = 0; i < overviews->count; i++)
            footings_add(footings, &overviews->items[i].scores[split].footing);
}

void overviews_free(struct overviews *overviews)
{
    free(overviews->items);
    *overviews = (struct overviews){0};
}
