#include "inference/eval_job.h"

#include <stdlib.h>

#include "base/file.h"
#include "comm/comm.h"
#include "data/walk.h"
#include "folder/checkpoint.h"
#include "folder/checkpoint_folder.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"
#include "tasks/tasks.h"
#include "workload/device.h"
#include "workload/provenance.h"
#include "workload/ranks.h"

/* The one in whose section it is, or NULL. */
static const struct task *task_of_setting(struct setting setting)
{
    const struct task *const *task = tasks;
    while (*task && !((*task)->section && string_after(setting.key, (*task)->section)))
        task++;
    return *task;
}

static bool is_of_plan(struct setting setting)
{
    const char *of_data = string_after(setting.key, "data.");
    return of_data ? string_index(card_data_keys, of_data) < 0
                   : task_of_setting(setting) || string_equal(setting.key, "eval.topk");
}

static enum status open_model(struct eval_job *job, struct saved_model_request request,
                              struct error *err)
{
    struct setting *settings = calloc((size_t)request.setting_count + 1, sizeof *settings);
    if (!settings)
        return error_memory(err);
    int count = 0;
    for (int i = 0; i < request.setting_count; i++)
        if (!is_of_plan(request.settings[i]))
            settings[count++] = request.settings[i];
    request.settings = settings;
    request.setting_count = count;
    enum status status = saved_model_open(&job->saved, request, err);
    free(settings);
    return status;
}

/* A checkpoint's own experiment says where its data is. Other weights know of none. */
static enum status read_plan(struct eval_job *job, struct error *err)
{
    const struct tensor_file *file = &job->saved.pretrained.file;
    struct train_state state;
    struct text json = {0};
    job->step = checkpoint_peek_state(file, &state) ? state.step : UNSET;
    if (job->step != UNSET)
        text_add(&json, json_string(file->metadata, "experiment", ""));
    else
        experiment_write(job->saved.experiment, false, &json);
    enum status status = text_check(&json, err);
    if (status == STATUS_OK)
        status = experiment_parse_stored(text_string(&json), json.length, file->name, NULL, NULL, 0,
                                         &job->plan, err);
    text_free(&json);
    return status;
}

/* Where it all is, or else its training split; or NULL. */
static const char *place_of(const struct data_spec *data)
{
    return data->path ? data->path : data->root ? data->root : data->splits[SPLIT_TRAIN];
}

static bool take_path(struct pool *pool, const char **path, const char *from)
{
    *path = from ? pool_string(pool, from) : NULL;
    return *path || !from;
}

/* Its run may have been told since that the data has moved. */
static enum status follow_data(struct eval_job *job, struct error *err)
{
    struct data_spec *data = &job->plan->data;
    struct path run = checkpoint_folder_find_run(job->saved.pretrained.file.name);
    struct experiment *now = NULL;
    if (!*run.text || !place_of(data) || path_exists(place_of(data)) ||
        folder_read_experiment(run.text, &now, &(struct error){0}) != STATUS_OK)
        return STATUS_OK;
    bool is_taken = take_path(job->plan->pool, &data->path, now->data.path) &&
                    take_path(job->plan->pool, &data->root, now->data.root);
    for (int split = 0; is_taken && split < SPLIT_COUNT; split++)
        is_taken = take_path(job->plan->pool, &data->splits[split], now->data.splits[split]);
    experiment_free(now);
    return is_taken ? STATUS_OK : error_memory(err);
}

/* Other images may well have the same names. The data that is given is taken for the model's own if
 * a split of it is asked for, if it lies within the old, or if that is gone. */
static bool suits_fixes(const struct data_spec *old, const struct eval_job_request *request)
{
    if (!request->data || request->split != UNSET)
        return true;
    const char *place = place_of(old);
    struct path home = experiment_data_folder(old), given = path_resolve(NULL, request->data);
    return place && (!path_exists(place) || file_is_same(given.text, home.text) ||
                     string_after(given.text, path_join(home.text, "").text));
}

/* A checkpoint that has left its run has only the user's table to go by. */
static enum status plan_fixes(struct eval_job *job, const struct eval_job_request *request,
                              struct error *err)
{
    struct data_spec *data = &job->plan->data;
    struct path run = checkpoint_folder_find_run(job->saved.pretrained.file.name);
    for (int i = 0; i < request->model.setting_count; i++)
        if (string_equal(request->model.settings[i].key, "data.fixes"))
            return STATUS_OK;
    if (!data->fixes)
        return STATUS_OK;
    if (!suits_fixes(data, request)) {
        progress_note(
            request->model.progress,
            "the run's fixes are not applied to other data; if it is a copy, add --split");
        data->fixes = NULL;
    } else if (*run.text) {
        TRY(fixes_copy_read(run.text, job->plan, err));
    } else if (!path_exists(data->fixes)) {
        return error_set(err, ERR_INPUT,
                         "%s: its table of fixes, %s, is gone; give its run's " FOLDER_FIXES
                         " with --set data.fixes=FILE, or do without by --set data.fixes=null",
                         job->saved.pretrained.file.name, data->fixes);
    }
    return STATUS_OK;
}

/* The run's data.exclude goes with its fixes. Its names start from the run's data, of which the
 * data that is given may be a part; and this gives that folder then, or else nothing. */
static struct path plan_exclusions(struct eval_job *job, const struct eval_job_request *request)
{
    struct data_spec *data = &job->plan->data;
    struct path home = experiment_data_folder(data);
    bool is_the_runs = request->data && data->exclude.count > 0;
    for (int i = 0; i < request->model.setting_count; i++)
        is_the_runs &= !string_equal(request->model.settings[i].key, "data.exclude");
    if (is_the_runs && !suits_fixes(data, request)) {
        progress_note(
            request->model.progress,
            "the run's data.exclude is not applied to other data; if it is a copy, add --split");
        data->exclude.count = 0;
    }
    return is_the_runs && string_after(path_resolve(NULL, request->data).text,
                                       path_join(home.text, "").text)
               ? home
               : (struct path){""};
}

static enum status make_plan(struct eval_job *job, const struct eval_job_request *request,
                             struct error *err)
{
    TRY(read_plan(job, err));
    if (!request->data)
        TRY(follow_data(job, err));
    TRY(plan_fixes(job, request, err));
    struct data_spec *data = &job->plan->data;
    struct path exclude_home = plan_exclusions(job, request);
    if (request->data) {
        bool is_named = data->dataset != UNSET && data->dataset != DATASET_SHAPES;
        data->limit = UNSET;
        struct path of_files = path_format("data.%s", media[data->medium].file_key);
        if (request->split == UNSET) /* it is other data, and all of it counts */
            TRY(experiment_set(job->plan, (struct setting){of_files.text, "null"}, err));
        struct path key = path_format("data.%s", is_named ? "root" : media[data->medium].whole_key);
        TRY(experiment_set(job->plan, (struct setting){key.text, request->data}, err));
    }
    for (int i = 0; i < request->model.setting_count; i++)
        if (is_of_plan(request->model.settings[i]))
            TRY(experiment_set(job->plan, request->model.settings[i], err));
    const char *path = data->path ? data->path : data->splits[SPLIT_TRAIN];
    if (job->step == UNSET && path && string_equal(path, "/"))
        return error_set(err, ERR_INPUT,
                         "%s: only a checkpoint says where its data is; give --data PATH",
                         job->saved.pretrained.file.name);
    if (*exclude_home.text &&
        !(data->exclude_home = pool_string(job->plan->pool, exclude_home.text)))
        return error_memory(err);
    const struct data_spec *prepared = &job->saved.experiment->data;
    data->size = prepared->size;
    data->channels = prepared->channels;
    data->mean = prepared->mean;
    data->std = prepared->std;
    data->resize = prepared->resize;
    data->crop_fraction = prepared->crop_fraction;
    data->crop_rounding = prepared->crop_rounding;
    data->interpolation = prepared->interpolation;
    data->orientation = prepared->orientation;
    data->levels = prepared->levels;
    data->background = prepared->background;
    data->sequence_length = prepared->sequence_length;
    return STATUS_OK;
}

/* Checkpoints of one run differ only in their steering, and in what they have seen. */
static enum status find_key(const struct eval_job *job, struct hash_text *key, struct error *err)
{
    struct experiment plan = *job->plan;
    struct text json = {0};
    struct hash hash;
    plan.steering.count = 0;
    experiment_write(&plan, false, &json);
    hash_begin(&hash);
    hash_add_string(&hash, text_string(&json));
    hash_add_string(&hash, plan.data.fixes_text ? plan.data.fixes_text : "");
    for (int i = 0; i < job->saved.model->classes; i++)
        hash_add_string(&hash, job->saved.classes[i]);
    hash_add_string(&hash, json_string(job->saved.pretrained.file.metadata, EXPOSURE_KEY, ""));
    *key = hash_end(&hash);
    enum status status = text_check(&json, err);
    text_free(&json);
    return status;
}

static enum status open_data(struct eval_job *job, const struct eval_job_request *request,
                             int split, struct eval_job_data *data, struct error *err)
{
    struct hash_text key;
    TRY(find_key(job, &key, err));
    if (data->dataset && string_equal(key.text, data->key.text))
        return STATUS_OK;
    dataset_free(data->dataset);
    *data = (struct eval_job_data){NULL, key};
    job->has_new_data = true;

    struct text rows = {0};
    struct path run = checkpoint_folder_find_run(job->saved.pretrained.file.name);
    enum status status =
        request->data || !*run.text ? STATUS_OK : folder_read_split(run.text, &rows, err);
    struct data_spec spec = job->plan->data;
    struct dataset_purpose purpose = {job->saved.classes, job->saved.model->classes, split,
                                      request->data && split == UNSET};
    struct exposure exposure = {0};
    struct dataset_options options = {&spec,
                                      job->plan->pool,
                                      request->model.progress,
                                      rows.data,
                                      &job->plan->reid,
                                      &purpose,
                                      &exposure,
                                      .has_begun = job->step != UNSET && !request->data};
    if (status == STATUS_OK)
        status = provenance_find(&job->saved.pretrained,
                                 (struct provenance_hint){request->data, split == SPLIT_VAL},
                                 options.progress, &exposure, err);
    if (status == STATUS_OK)
        status = tasks_open_data(options, &data->dataset, err);
    if (status == STATUS_OK && spec.fixes && request->data)
        progress_note(options.progress, "fixes: %s", dataset_describe_mending(data->dataset).text);
    exposure_free(&exposure);
    text_free(&rows);
    return status;
}

static enum status check_suitable(struct eval_job *job, const struct eval_job_request *request,
                                  struct error *err)
{
    const struct dataset *dataset = job->data.dataset;
    const struct task *task = job->task = task_of(dataset);
    for (int i = 0; i < request->model.setting_count; i++) {
        const struct task *owner = task_of_setting(request->model.settings[i]);
        if (owner && owner != task)
            return error_set(err, ERR_INPUT, "%s is for %s, and this data is for %s",
                             request->model.settings[i].key, owner->name, task->name);
    }
    const unsigned tuning = STATISTIC_THRESHOLDS | STATISTIC_CLASS_AP;
    if (request->tuning_split != UNSET &&
        (accumulator_can_keep(task->scorer.statistics, dataset->class_count) & tuning) != tuning)
        return error_set(err, ERR_INPUT,
                         "thresholds are tuned only for multi-label data, of at most %d classes",
                         ACCUMULATOR_MOST_DETAILED_CLASSES);
    if (request->tuning_split == (int)dataset->scored)
        return error_set(err, ERR_INPUT,
                         "thresholds that are tuned on the %s split would inflate that split's "
                         "score; tune them on another, or give --split",
                         split_names[dataset->scored]);
    if (task->scorer.needs_embedding && job->saved.model->feature_count == 0)
        return error_set(err, ERR_INPUT,
                         "%s takes the input of the last layer, which must therefore be linear",
                         task->name);
    return task_turn_on(task, job->plan, err);
}

/* A probe's are known by the census, which not every evaluation takes. */
static bool can_use_features(const struct eval_job *job)
{
    const struct dataset *dataset = job->data.dataset;
    for (const struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT;
         split++)
        if (split->count > 0 && !dataset->censuses[split->source - dataset->sources].digests)
            return false;
    return job->plan->model.tune == TUNE_HEAD && job->saved.model->feature_count > 0 &&
           job->saved.experiment->runtime.cache_features && !job->tuning.dataset;
}

static void close_model(struct eval_job *job)
{
    predictor_close(&job->predictor);
    experiment_free(job->plan);
    saved_model_close(&job->saved);
    free(job->thresholds);
    *job = (struct eval_job){.data = job->data, job->tuning};
}

enum status eval_job_open_data(struct eval_job *job, const struct eval_job_request *request,
                               struct error *err)
{
    close_model(job);
    TRY(open_model(job, request->model, err));
    /* A misspelt layer is refused before the data is read, which may take long. */
    TRY(predictor_find_taps(job->saved.model, request->features, &(struct evaluator_taps){0}, err));
    TRY(make_plan(job, request, err));
    TRY(open_data(job, request, request->split, &job->data, err));
    TRY(check_suitable(job, request, err));
    return request->tuning_split == UNSET
               ? STATUS_OK
               : open_data(job, request, request->tuning_split, &job->tuning, err);
}

enum status eval_job_open_predictor(struct eval_job *job, const struct eval_job_request *request,
                                    struct error *err)
{
    struct evaluator_taps taps = {0};
    TRY(predictor_find_taps(job->saved.model, request->features, &taps, err));
    const struct dataset *dataset = job->data.dataset;
    taps.embedding = job->task->scorer.needs_embedding;
    const struct walk walk = {dataset->splits[dataset->scored].count, request->batch_size,
                              dataset->sequence_length};
    int size = walk_count_rows(walk, 0);
    if (taps.count == 0 && can_use_features(job))
        return predictor_open_probe(&job->predictor, &job->saved, dataset, size, taps.embedding,
                                    err);
    return predictor_open(&job->predictor, &job->saved, size, walk_count_turns(walk, 0), taps, err);
}

enum status eval_job_open(struct eval_job *job, const struct eval_job_request *request,
                          struct error *err)
{
    TRY(eval_job_open_data(job, request, err));
    return eval_job_open_predictor(job, request, err);
}

enum status eval_job_open_image(struct eval_job *job, const struct eval_job_request *request,
                                const char *name, struct error *err)
{
    TRY(open_model(job, request->model, err));
    TRY(saved_model_require(&job->saved, MEDIUM_IMAGES, err));
    if (!checkpoint_peek_state(&job->saved.pretrained.file, &(struct train_state){0}))
        return error_set(err, ERR_INPUT, "%s: only a checkpoint says where its data is",
                         job->saved.pretrained.file.name);
    TRY(make_plan(job, request, err));
    TRY(open_data(job, request, request->split, &job->data, err));
    struct split *split = &job->data.dataset->splits[job->data.dataset->scored];
    for (int i = 0; i < split->count; i++) {
        if (string_equal(dataset_sample_name(split, i).text, name)) {
            *split = (struct split){split->source, split->samples, 1};
            split->samples[0] = split->samples[i];
            return STATUS_OK;
        }
    }
    return error_set(err, ERR_INPUT, "the %s split has no image \"%s\"; its first is \"%s\"",
                     split_names[request->split], name, dataset_sample_name(split, 0).text);
}

void eval_job_close(struct eval_job *job)
{
    close_model(job);
    dataset_free(job->data.dataset);
    dataset_free(job->tuning.dataset);
    *job = (struct eval_job){0};
}

void eval_job_keep_decoded(struct eval_job *job)
{
    dataset_keep_decoded(job->data.dataset, device_cache_bytes(&job->saved.experiment->runtime, 0));
}

static enum status score(struct eval_job *job, const struct dataset *dataset,
                         struct scoring_options options, const struct progress *progress,
                         struct accumulator *accumulator, struct error *err)
{
    options.scorer = &job->task->scorer;
    options.experiment = job->plan;
    options.evaluation = (struct evaluation){
        dataset,  dataset->scored, &job->predictor.weights, &job->predictor.scratch,
        progress, "evaluating"};
    TRY(ranks_check_data(dataset, err));
    TRY(comm_agree(
        comm_leads()
            ? scoring_check_memory(job->predictor.evaluator, &options,
                                   "give fewer images, or --metrics without map and per_class", err)
            : STATUS_OK,
        err));
    return scoring_run(job->predictor.evaluator, &options, accumulator, err);
}

enum status eval_job_tune(struct eval_job *job, const struct progress *progress, struct error *err)
{
    struct accumulator accumulator = {0};
    if (!job->tuning.dataset)
        return STATUS_OK;
    job->thresholds = calloc((size_t)job->saved.model->classes, sizeof(float));
    TRY(comm_agree(job->thresholds ? STATUS_OK : error_memory(err), err));
    enum status status = score(job, job->tuning.dataset,
                               (struct scoring_options){.best_thresholds = job->thresholds},
                               progress, &accumulator, err);
    accumulator_close(&accumulator);
    return comm_agree(status, err);
}

enum status eval_job_run(struct eval_job *job, struct scoring_options asked,
                         const struct progress *progress, struct accumulator *accumulator,
                         struct error *err)
{
    asked.thresholds = job->thresholds;
    return score(job, job->data.dataset, asked, progress, accumulator, err);
}
