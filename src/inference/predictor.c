#include "inference/predictor.h"

#include <string.h>

#include "base/format.h"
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

static enum status allocate(struct predictor *predictor, int batch_size, struct error *err)
{
    size_t bytes = predictor->weights.bytes + predictor->scratch.bytes +
                   evaluator_own_bytes(predictor->evaluator);
    if (bytes > predictor->backend->available_bytes)
        return error_set(err, ERR_MEMORY,
                         "a batch of %d needs %s, and there is %s; lower --batch-size", batch_size,
                         format_bytes((double)bytes).text,
                         format_bytes((double)predictor->backend->available_bytes).text);
    TRY(buffer_allocate(predictor->backend, &predictor->weights, err));
    return buffer_allocate(predictor->backend, &predictor->scratch, err);
}

enum status predictor_open(struct predictor *predictor, const struct saved_model *saved,
                           int batch_size, struct evaluator_taps taps, struct error *err)
{
    struct runtime_spec *runtime = &saved->experiment->runtime;
    *predictor = (struct predictor){.weights = {saved->model->arena_floats * sizeof(float)}};
    TRY(device_open(runtime, saved->experiment->pool, &predictor->backend, err));
    TRY(evaluator_new(predictor->backend, saved->model, device_dtype(runtime), batch_size, taps,
                      &predictor->evaluator, err));
    predictor->scratch.bytes = evaluator_scratch_bytes(predictor->evaluator);
    TRY(allocate(predictor, batch_size, err));

    struct text report = {0};
    struct start_options options = {saved->model, &saved->pretrained, .backend = predictor->backend,
                                    &predictor->weights};
    enum status status = start_weights(options, &report, err);
    text_free(&report);
    return status;
}

void predictor_close(struct predictor *predictor)
{
    evaluator_free(predictor->evaluator);
    buffer_release(predictor->backend, &predictor->weights);
    buffer_release(predictor->backend, &predictor->scratch);
    backend_close(predictor->backend);
    *predictor = (struct predictor){0};
}
