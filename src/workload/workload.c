#include "workload/workload.h"

#include <gnu/libc-version.h>

#include "base/system.h"
#include "comm/comm.h"
#include "folder/folder.h"
#include "folder/start_file.h"
#include "proof/referee.h"
#include "tasks/tasks.h"
#include "train/compression.h"
#include "train/fit.h"
#include "train/workers.h"
#include "workload/device.h"
#include "workload/inherit.h"
#include "workload/newcomers.h"
#include "workload/provenance.h"
#include "workload/ranks.h"
#include "workload/validate.h"

/* Says which experiment a complaint about its contents belongs to. */
static enum status blame(const struct experiment *experiment, const char *key, struct error *err)
{
    return error_prefix(err, "%s%s%s", experiment->origin, *key ? ": " : "", key);
}

static enum status open_pretrained(struct workload *workload, struct error *err)
{
    struct experiment *experiment = workload->experiment;
    struct text hashes = {0};
    enum status status = STATUS_OK;
    for (int i = 0; i <= experiment->aux_models.count && status == STATUS_OK; i++) {
        const char *location = experiment_learner(experiment, i).model.weights;
        struct pretrained *pretrained = &workload->pretrained[i];
        if (location && !pretrained_is_open(pretrained) &&
            pretrained_open(pretrained, location, NULL, &workload->progress, err) != STATUS_OK) {
            pretrained_close(pretrained);
            status =
                blame(experiment,
                      path_format("%smodel.weights", experiment_learner_key(i).text).text, err);
        } else if (location) {
            text_add_item(&hashes, " ", pretrained->hash.text);
            status = experiment_pin_weights(experiment, i, pretrained->pinned, err);
        }
    }
    environment_set(&workload->environment, ENVIRONMENT_STARTING_WEIGHTS, "%s",
                    text_string(&hashes));
    if (status == STATUS_OK)
        status = text_check(&hashes, err);
    text_free(&hashes);
    return status;
}

static enum status inherit_models(struct workload *workload, struct error *err)
{
    struct experiment *experiment = workload->experiment;
    for (int i = 0; i <= experiment->aux_models.count; i++)
        if (pretrained_is_open(&workload->pretrained[i]) &&
            inherit_model(experiment, i, &workload->pretrained[i], &workload->progress, err) !=
                STATUS_OK)
            return blame(experiment,
                         path_format("%smodel.weights", experiment_learner_key(i).text).text, err);
    return STATUS_OK;
}

static void close_pretrained(struct workload *workload)
{
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        pretrained_close(&workload->pretrained[i]);
}

static enum status open_models(struct workload *workload, struct error *err)
{
    struct experiment *experiment = workload->experiment;
    struct model_design design = {NULL,
                                  workload->dataset->batch_source->describe(workload->dataset)};
    TRY(validate_data(experiment, workload->dataset, err));
    for (int i = 0; i <= experiment->aux_models.count; i++)
        if (model_new_as(design, experiment, i, &workload->models[i], err) != STATUS_OK)
            return error_prefix(err, "%smodel", experiment_learner_key(i).text);
    return validate_models(experiment, workload->models, err);
}

static void note_environment(struct workload *workload)
{
    struct environment *environment = &workload->environment;
    const struct runtime_spec *runtime = &workload->experiment->runtime;
    system_build_name(environment->items[ENVIRONMENT_BUILD], sizeof *environment->items);
    environment_set(environment, ENVIRONMENT_PROCESSOR, "%s", workload->backend->processor);
    environment_set(environment, ENVIRONMENT_LIBRARIES, "%s, %s, glibc %s%s%s%s",
                    workload->backend->libraries, image_decoders(), gnu_get_libc_version(),
                    *comm_library() ? ", " : "", comm_library(),
                    workload->trainer->probe ? ", cached features" : "");
    referee_name_choices(workload->backend, environment->items[ENVIRONMENT_ENGINES],
                         sizeof *environment->items);
    environment_set(environment, ENVIRONMENT_DEVICE, "%s", runtime->device);
    environment_set(environment, ENVIRONMENT_PRECISION, "%s", precision_names[runtime->precision]);
    environment_set(environment, ENVIRONMENT_THREADS, "%d", runtime->threads);
    environment_set(environment, ENVIRONMENT_RANKS, "%d", comm_ranks().count);
    environment_set(environment, ENVIRONMENT_DATA, "%s", workload->dataset->fingerprint.text);
}

/* Of the options, only what they say of the past is given. */
static enum status open_data(struct workload *workload, struct dataset_options past,
                             struct error *err)
{
    struct experiment *experiment = workload->experiment;
    struct text taken = {0};
    enum status status = STATUS_OK;
    for (int i = 0; i <= experiment->aux_models.count && status == STATUS_OK; i++)
        status = inherit_preparation(experiment, &workload->pretrained[i], &taken, err);
    if (taken.length > 0)
        progress_note(&workload->progress, "%s are prepared as the weights say: %s",
                      media[experiment->data.medium].samples, taken.data);
    text_free(&taken);
    TRY(status);

    bool is_measured = experiment->data.mean.count == 0;
    past.spec = &experiment->data;
    past.pool = experiment->pool;
    past.progress = &workload->progress;
    past.reid = &experiment->reid;
    TRY(tasks_open_data(past, &workload->dataset, err));
    is_measured &= experiment->data.mean.count > 0;
    for (int i = 0; i <= experiment->aux_models.count; i++)
        inherit_compare(&experiment->data, is_measured, &workload->pretrained[i],
                        workload->dataset);
    inherit_compare_masks(experiment, workload->pretrained, &workload->dataset->warnings);
    return text_check(&workload->dataset->warnings, err);
}

/* A probe that has an image's features needs its pixels no more. */
static void lend_memory(const struct workload *workload)
{
    struct trainer *trainer = workload->trainer;
    size_t bytes = device_cache_bytes(&workload->experiment->runtime,
                                      workload->backend->is_gpu ? 0 : trainer_bytes(trainer));
    if (trainer->probe)
        trainer->probe->memory_bytes = bytes;
    else
        dataset_keep_decoded(workload->dataset, bytes);
}

static enum status assemble(struct workload *workload, struct dataset_options past,
                            struct error *err)
{
    struct experiment *experiment = workload->experiment;
    TRY(device_open(&experiment->runtime, experiment->pool, &workload->progress, &workload->backend,
                    err));
    TRY(open_data(workload, past, err));
    TRY(open_models(workload, err));
    struct trainer_parts parts = {experiment,
                                  workload->dataset,
                                  workload->models,
                                  workload->backend,
                                  device_dtype(&experiment->runtime),
                                  &task_of(workload->dataset)->scorer};
    enum status status = trainer_new(parts, &workload->trainer, err);
    if (status == STATUS_OK)
        lend_memory(workload);
    return status == ERR_MEMORY ? fit_advise(parts, err) : status;
}

/* What a teacher has seen counts too, since it passes that on. */
static enum status recall(struct workload *workload, const char *resumed, struct text *rows,
                          struct exposure *exposure, struct inventory *inventory, struct error *err)
{
    if (resumed) {
        TRY(folder_read_split(resumed, rows, err));
        TRY(folder_read_inventory(resumed, inventory, err));
        return folder_read_exposure(resumed, exposure, err);
    }
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        if (pretrained_is_open(&workload->pretrained[i]))
            TRY(provenance_find(&workload->pretrained[i],
                                (struct provenance_hint){workload->experiment->data.path},
                                &workload->progress, exposure, err));
    return start_file_read_inventory(&workload->pretrained[0].file, inventory, err);
}

static enum status open_workload(struct workload *workload, struct experiment *experiment,
                                 bool has_begun, const char *resumed,
                                 const struct progress *progress, struct error *err)
{
    *workload = (struct workload){experiment, progress ? *progress : (struct progress){0}};
    if (!resumed)
        TRY(open_pretrained(workload, err));
    if (!has_begun)
        TRY(inherit_models(workload, err));
    struct text rows = {0};
    struct exposure exposure = {0};
    struct inventory earlier = {0};
    enum status status = recall(workload, resumed, &rows, &exposure, &earlier, err);
    if (status == STATUS_OK)
        status = assemble(workload,
                          (struct dataset_options){.saved_split = rows.data,
                                                   .exposure = &exposure,
                                                   .has_begun = has_begun,
                                                   .earlier = &earlier},
                          err);
    exposure_free(&exposure);
    inventory_free(&earlier);
    if (status == STATUS_OK && comm_ranks().count > 1)
        status = ranks_enlist(workload, err);
    if (status == STATUS_OK) /* not before, since joining the others may load a library */
        note_environment(workload);
    text_free(&rows);
    return status == STATUS_OK ? STATUS_OK : blame(experiment, "", err);
}

enum status workload_open(struct workload *workload, struct experiment *experiment,
                          const struct progress *progress, struct error *err)
{
    return open_workload(workload, experiment, false, NULL, progress, err);
}

enum status workload_reopen(struct workload *workload, struct experiment *experiment,
                            const char *folder, const struct progress *progress, struct error *err)
{
    return open_workload(workload, experiment, true, folder, progress, err);
}

enum status workload_follow(struct workload *workload, struct experiment *experiment,
                            const char *saved_split, const struct exposure *exposure,
                            struct error *err)
{
    *workload = (struct workload){experiment};
    return assemble(
        workload, (struct dataset_options){.saved_split = saved_split, .exposure = exposure}, err);
}

enum status workload_check_memory(const struct workload *workload, struct error *err)
{
    return fit_check(workload->trainer, err) == STATUS_OK ? STATUS_OK
                                                          : blame(workload->experiment, "", err);
}

enum status workload_initialise(struct workload *workload, struct text *report, struct error *err)
{
    TRY(workload_check_memory(workload, err));
    TRY(open_pretrained(workload, err));
    enum status status = trainer_initialise(workload->trainer, workload->pretrained, report, err);
    if (status == STATUS_OK)
        status =
            newcomers_imprint(workload->trainer, workload->pretrained, &workload->progress, err);
    close_pretrained(workload);
    return status == STATUS_OK ? compression_start(workload->trainer, &workload->progress, err)
                               : status;
}

void workload_explain(struct workload *workload, struct text *lines)
{
    referee_explain(workload->backend, lines);
    if (workload->trainer->omitted)
        text_add(lines, "evaluations leave out mAP, which would take over half of the memory\n");
    if (workload->trainer->pruner.spec)
        pruner_explain(&workload->trainer->pruner, lines);
}

void workload_close(struct workload *workload)
{
    if (comm_leads())
        workers_broadcast(&(struct work){WORK_LEAVE});
    close_pretrained(workload);
    trainer_free(workload->trainer);
    for (int i = 0; i < SPEC_MOST_MODELS; i++)
        model_free(workload->models[i]);
    dataset_free(workload->dataset);
    backend_close(workload->backend);
    *workload = (struct workload){0};
}
