#include "audit/embedding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "audit/components.h"
#include "base/clock.h"
#include "base/duration.h"
#include "probe/probe.h"
#include "train/start.h"
#include "workload/device.h"

enum { BLOCK_ROWS = 1024, SECONDS_TO_JUDGE_BY = 4, SECONDS_WORTH_TELLING = 30 };

struct embedder {
    struct embedding_request request;
    struct model *model;
    struct buffer weights;
    struct probe *probe;
    struct components components;
    struct matrix features, projected; /* room for some */
};

static int view_of(int image)
{
    return 2 * image;
}

static enum status open_probe(struct embedder *embedder, struct error *err)
{
    struct embedding_request request = embedder->request;
    const struct runtime_spec *runtime = &request.experiment->runtime;
    TRY(model_new(request.experiment, 0, &embedder->model, err));
    TRY(probe_new((struct probe_parts){request.dataset, &embedder->model, 1, request.backend,
                                       device_dtype(runtime)},
                  &embedder->probe, err));
    embedder->weights.bytes = embedder->model->arena_floats * sizeof(float);
    TRY(buffer_allocate(request.backend, &embedder->weights, err));
    struct text report = {0};
    enum status status =
        start_weights((struct start_options){embedder->model, request.pretrained,
                                             .backend = request.backend, &embedder->weights},
                      &report, err);
    text_free(&report);
    TRY(status);
    embedder->probe->memory_bytes = device_cache_bytes(runtime, 0);
    return probe_take_weights(embedder->probe, (const struct buffer *[]){&embedder->weights}, err);
}

static void tell_time(const struct embedder *embedder, double seconds)
{
    struct image_shape shape = embedder->request.dataset->framing.shape;
    if (seconds > SECONDS_WORTH_TELLING)
        progress_note(embedder->request.progress,
                      "embedding %s images at %dx%d will take about %s; what is done is kept if "
                      "you stop it, and a smaller --set data.size is quicker",
                      format_count(embedder->probe->pass.count).text, shape.width, shape.height,
                      duration_in_words(seconds).text);
}

static enum status fill_cache(const struct embedder *embedder, struct error *err)
{
    struct probe *probe = embedder->probe;
    probe_begin_list(probe, 1, 1);
    for (int i = 0; i < embedder->request.count; i++)
        probe_list(probe, view_of(embedder->request.images[i]), 1);
    probe_end_list(probe);
    double start = clock_seconds();
    for (bool has_told = false; probe_is_due(probe, 1);) {
        TRY(progress_report(embedder->request.progress, "embedding the images", probe->pass.done,
                            probe->pass.count, err));
        TRY(probe_advance(probe, err));
        double seconds = clock_seconds() - start;
        if (!has_told && (has_told = seconds > SECONDS_TO_JUDGE_BY))
            tell_time(embedder, seconds * probe->pass.count / MAX(probe->pass.done, 1));
    }
    return STATUS_OK;
}

/* Of the readable images, those from `first` on; or with `is_sample`, in a random order. */
static enum status fetch(const struct embedder *embedder, int first, bool is_sample,
                         struct matrix out, struct error *err)
{
    struct embedding_request request = embedder->request;
    int views[BLOCK_ROWS] = {0};
    for (int i = 0; i < out.rows; i++)
        views[i] = view_of(request.images[is_sample ? random_permute(random_key(0, RANDOM_AUDIT, 2),
                                                                     0, request.count, first + i)
                                                    : first + i]);
    TRY(probe_fetch(embedder->probe, 0, views, out.rows, out.values, err));
    for (int i = 0; i < out.rows; i++) {
        struct dataset_image image = dataset_image_at(request.dataset, views[i] / 2);
        if (!isfinite(vector_dot(matrix_row(out, i), matrix_row(out, i), out.columns)))
            return error_set(err, ERR_INPUT,
                             "%s: its features of %s are not finite, so the weights are damaged or "
                             "have diverged",
                             request.pretrained->file.name,
                             source_locate(image.split->source, image.sample).text);
    }
    return STATUS_OK;
}

static enum status find_components(struct embedder *embedder, struct error *err)
{
    struct matrix sample = embedder->features = matrix_new(
        MIN(embedder->request.count, COMPONENTS_ENOUGH_SAMPLES), embedder->model->feature_count);
    if (!sample.values)
        return error_memory(err);
    for (int done = 0; done < sample.rows; done += BLOCK_ROWS)
        TRY(fetch(embedder, done, true,
                  matrix_rows(sample, done, MIN(BLOCK_ROWS, sample.rows - done)), err));
    return components_find(&embedder->components, sample, err);
}

static enum status project(struct embedder *embedder, struct embedding *embedding,
                           struct error *err)
{
    struct embedding_request request = embedder->request;
    int width = embedder->components.basis.rows;
    embedding->vectors = matrix_new(dataset_image_count(request.dataset), width);
    embedding->radii = matrix_new(1, embedding->vectors.rows).values;
    embedder->projected = matrix_new(BLOCK_ROWS, width);
    if (!embedding->vectors.values || !embedding->radii || !embedder->projected.values)
        return error_memory(err);
    for (int done = 0; done < request.count; done += BLOCK_ROWS) {
        struct matrix block =
            matrix_rows(embedder->features, 0, MIN(BLOCK_ROWS, request.count - done));
        TRY(progress_report(request.progress, "reading the features", done, request.count, err));
        TRY(fetch(embedder, done, false, block, err));
        TRY(components_project(&embedder->components, block, embedder->projected.values, err));
        for (int i = 0; i < block.rows; i++) {
            int image = request.images[done + i];
            const float *centred = matrix_row(block, i);
            memcpy(matrix_row(embedding->vectors, image), matrix_row(embedder->projected, i),
                   (size_t)width * sizeof(float));
            embedding->radii[image] = sqrtf(vector_dot(centred, centred, block.columns));
        }
    }
    return STATUS_OK;
}

static enum status embed(struct embedder *embedder, struct embedding *embedding,
                         struct text *warnings, struct error *err)
{
    TRY(open_probe(embedder, err));
    TRY(fill_cache(embedder, err));
    TRY(find_components(embedder, err));
    TRY(project(embedder, embedding, err));
    embedding->computed = embedder->probe->computed;
    const struct error *failure = probe_disk_failure(embedder->probe);
    if (failure)
        text_add_line(warnings, "not all features could be kept for next time: %s",
                      failure->message);
    return STATUS_OK;
}

enum status embedding_make(struct embedding_request request, struct embedding *embedding,
                           struct text *warnings, struct error *err)
{
    struct embedder embedder = {request};
    enum status status = embed(&embedder, embedding, warnings, err);
    free(embedder.features.values);
    free(embedder.projected.values);
    components_free(&embedder.components);
    probe_free(embedder.probe);
    buffer_release(request.backend, &embedder.weights);
    model_free(embedder.model);
    return status;
}
