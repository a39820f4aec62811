#include "inference/predictor.h"

#include <string.h>

#include "base/format.h"
#include "comm/comm.h"
#include "workload/device.h"

enum status predictor_find_taps(const struct model *model, const char *list,
                                struct evaluator_taps *taps, struct error *err)
{
    struct path names = path_format("%s", list ? list : "");
    for (char *rest = list ? names.text : NULL; rest; taps->count++) {
        if (taps->count == EVALUATOR_MOST_TAPS)
            return error_set(err, ERR_INPUT, "--features: at most %d layers", EVALUATOR_MOST_TAPS);
        if (model_find_layer(model, string_trim(strsep(&rest, ",")), &taps->layers[taps->count],
                             err) != STATUS_OK)
            return error_prefix(err, "--features");
    }
    return STATUS_OK;
}

static enum status allocate(struct predictor *predictor, int batches, struct error *err)
{
    enum { FEWEST_TO_PACK_FOR = 4 }; /* batches, which repay the memory's first touch */
    const size_t packed_bytes = evaluator_packed_bytes(predictor->evaluator);
    predictor->scratch.bytes = evaluator_scratch_bytes(predictor->evaluator);
    size_t bytes = predictor->weights.bytes + predictor->scratch.bytes +
                   evaluator_own_bytes(predictor->evaluator) +
                   (predictor->probe ? probe_bytes(predictor->probe) : 0);
    if (bytes > predictor->backend->available_bytes)
        return error_set(
            err, ERR_MEMORY, "a batch of %d needs %s, and there is %s; lower --batch-size",
            evaluator_batch_size(predictor->evaluator), format_bytes((double)bytes).text,
            format_bytes((double)predictor->backend->available_bytes).text);
    if (batches >= FEWEST_TO_PACK_FOR &&
        bytes + packed_bytes <= predictor->backend->available_bytes)
        predictor->scratch.bytes += packed_bytes;
    TRY(buffer_allocate(predictor->backend, &predictor->weights, err));
    return buffer_allocate(predictor->backend, &predictor->scratch, err);
}

static enum status open_device(struct predictor *predictor, const struct saved_model *saved,
                               struct error *err)
{
    *predictor = (struct predictor){.weights = {saved->model->arena_floats * sizeof(float)}};
    return device_open(&saved->experiment->runtime, saved->experiment->pool, &saved->progress,
                       &predictor->backend, err);
}

static enum status load(struct predictor *predictor, const struct saved_model *saved, int batches,
                        struct error *err)
{
    TRY(allocate(predictor, batches, err));

    struct text report = {0};
    struct start_options options = {saved->model, &saved->pretrained, .backend = predictor->backend,
                                    &predictor->weights};
    enum status status = start_weights(options, &report, err);
    text_free(&report);
    return status;
}

enum status predictor_open(struct predictor *predictor, const struct saved_model *saved,
                           int batch_size, int batches, struct evaluator_taps taps,
                           struct error *err)
{
    TRY(open_device(predictor, saved, err));
    TRY(evaluator_new(predictor->backend, saved->model, device_dtype(&saved->experiment->runtime),
                      batch_size, taps, &predictor->evaluator, err));
    return load(predictor, saved, batches, err);
}

enum status predictor_open_probe(struct predictor *predictor, const struct saved_model *saved,
                                 const struct dataset *dataset, int batch_size, bool embedding,
                                 struct error *err)
{
    const struct runtime_spec *runtime = &saved->experiment->runtime;
    TRY(open_device(predictor, saved, err));
    TRY(probe_new(
        (struct probe_parts){dataset, &saved->model, 1, predictor->backend, device_dtype(runtime)},
        &predictor->probe, err));
    struct probe *probe = predictor->probe;
    TRY(evaluator_new_of_probe(probe, 0, batch_size, embedding, &predictor->evaluator, err));
    TRY(load(predictor, saved, 1, err));
    probe->memory_bytes = device_cache_bytes(runtime, 0);
    TRY(probe_take_weights(probe, (const struct buffer *[]){&predictor->weights}, err));
    probe_begin_list(probe, 1, 1);
    for (int i = 0; i < dataset->splits[dataset->scored].count; i++)
        if (evaluator_rank_of(predictor->evaluator, i) == comm_ranks().rank)
            probe_list(probe, view_at(dataset, dataset->scored, i, false), 1);
    probe_end_list(probe);
    return STATUS_OK;
}

void predictor_close(struct predictor *predictor)
{
    evaluator_free(predictor->evaluator);
    probe_free(predictor->probe);
    buffer_release(predictor->backend, &predictor->weights);
    buffer_release(predictor->backend, &predictor->scratch);
    backend_close(predictor->backend);
    *predictor = (struct predictor){0};
}
