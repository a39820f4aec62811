#include "probe/backbone.h"

#include <gnu/libc-version.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "experiment/schema_rows.h"

/* Enough to repay reading the weights, and few enough that a command soon gets its turn. */
int backbone_batch_size(const struct backend *backend, struct image_shape shape)
{
    enum { MOST_IMAGES = 32, MOST_PIXELS = 1 << 19, GPU_FACTOR = 8 };
    int size = MOST_IMAGES;
    while (size > 1 && (double)size * shape.height * shape.width > MOST_PIXELS)
        size /= 2;
    return backend->is_gpu ? GPU_FACTOR * size : size;
}

enum status backbone_plan(struct backbone *backbone, struct backend *backend,
                          const struct model *model, enum dtype dtype, int batch_size,
                          struct error *err)
{
    *backbone = (struct backbone){backend,
                                  model,
                                  dtype,
                                  batch_size,
                                  .pixels = {model_input_bytes(model, batch_size)},
                                  {model_vector_bytes(model, batch_size)}};
    struct graph graph = {.constants = &backbone->weights};
    struct model_pass pass = {{&backbone->pixels, 0, batch_size, batch_size},
                              dtype,
                              &backbone->weights,
                              .part = PART_BACKBONE};
    int vectors = model_forward(model, &pass, &graph);
    graph_apply(&graph, "features", OP_CONVERT, (union op_params){.convert_to = DTYPE_F32},
                INPUTS(vectors));
    graph_place_output(&graph, 0, (struct home){&backbone->outputs});
    graph_fuse(&graph);
    TRY(program_new(backend, &graph, &backbone->program, err));
    backbone->scratch.bytes =
        program_scratch_bytes(backbone->program) + program_packed_bytes(backbone->program);
    return STATUS_OK;
}

void backbone_close(struct backbone *backbone)
{
    program_free(backbone->program);
    buffer_release(backbone->backend, &backbone->pixels);
    buffer_release(backbone->backend, &backbone->outputs);
    buffer_release(backbone->backend, &backbone->scratch);
    free(backbone->vectors);
    *backbone = (struct backbone){0};
}

size_t backbone_bytes(const struct backbone *backbone)
{
    return backbone->pixels.bytes + backbone->outputs.bytes + backbone->scratch.bytes +
           backend_routine_bytes(backbone->backend, backbone->pixels.bytes);
}

/* Stoker's own kernels sum in one order on any number of threads. A library's need not. */
static bool depends_on_threads(const struct backbone *backbone)
{
    for (size_t i = 0; i < program_graph(backbone->program)->node_count; i++)
        if (program_calls(backbone->program)[i].prepared)
            return !backbone->backend->is_gpu;
    return false;
}

static void hash_machine(const struct backbone *backbone, struct hash *hash)
{
    const struct backend *backend = backbone->backend;
    const struct graph *graph = program_graph(backbone->program);
    char build[128];
    system_build_name(build, sizeof build);
    const char *const names[] = {build, backend->processor, backend->libraries, image_decoders(),
                                 gnu_get_libc_version()};
    for (int i = 0; i < COUNT_OF(names); i++)
        hash_add_string(hash, names[i]);
    for (size_t i = 0; backend->referee && i < graph->node_count; i++) {
        const char *engine = backend->referee->engine_of(backend->referee, &graph->nodes[i].op);
        hash_add_string(hash, engine ? engine : "");
    }
    hash_add_integer(hash, backend->uses_tf32 ? DTYPE_NONE : backbone->dtype);
    hash_add_integer(hash, backbone->batch_size);
    hash_add_integer(hash, depends_on_threads(backbone) ? backend->threads : 0);
}

/* Every key of the model counts, but for those that are known to leave the backbone alone. */
static enum status hash_architecture(const struct model *model, struct hash *hash,
                                     struct error *err)
{
    struct model_spec spec = model->spec;
    struct text json = {0};
    spec.weights = NULL;
    spec.tune = spec.classes = UNSET;
    spec.dropout = spec.stochastic_depth = spec.drop_path = (double)NAN;
    spec.neck = false;
    if (spec.arch != UNSET) { /* however it was spelled */
        spec.library = (int)model_spec_library(&model->spec);
        spec.config = model->config;
        spec.config.enabled = true;
    }
    spec.layers.count -= spec.layers.count > 0;
    schema_write_section(&model_section, &spec, &(struct json_writer){&json});
    hash_add_string(hash, text_string(&json));
    enum status status = text_check(&json, err);
    text_free(&json);
    return status;
}

static enum status hash_weights(const struct backbone *backbone, struct hash *hash,
                                struct error *err)
{
    const struct model *model = backbone->model;
    float *values = malloc(model->largest_floats * sizeof *values);
    enum status status = values ? STATUS_OK : error_memory(err);
    for (size_t i = 0; i < model->backbone_tensors && status == STATUS_OK; i++) {
        const struct model_tensor *tensor = &model->tensors[i];
        struct buffer part = buffer_part(&backbone->weights, tensor->offset * sizeof *values,
                                         shape_count(&tensor->shape) * sizeof *values);
        if ((status = buffer_download(backbone->backend, &part, values, err)) == STATUS_OK)
            hash_add(hash, values, part.bytes);
    }
    free(values);
    return status;
}

enum status backbone_find_key(const struct backbone *backbone, const struct framing *framing,
                              uint64_t *key, struct error *err)
{
    const struct data_spec *data = &backbone->model->input;
    struct hash hash;
    hash_begin(&hash);
    hash_machine(backbone, &hash);
    framing_hash(framing, &hash);
    hash_add(&hash, data->mean.items, (size_t)data->channels * sizeof *data->mean.items);
    hash_add(&hash, data->std.items, (size_t)data->channels * sizeof *data->std.items);
    TRY(hash_architecture(backbone->model, &hash, err));
    TRY(hash_weights(backbone, &hash, err));
    *key = hash_of_string(hash_end(&hash).text);
    return STATUS_OK;
}

void backbone_take_weights(struct backbone *backbone, const struct buffer *weights)
{
    program_stop(backbone->program);
    backbone->weights = *weights;
    backbone->is_started = false;
}

static enum status start(struct backbone *backbone, struct error *err)
{
    struct buffer *const buffers[] = {&backbone->pixels, &backbone->outputs, &backbone->scratch};
    for (int i = 0; i < COUNT_OF(buffers); i++)
        if (!buffers[i]->data)
            TRY(buffer_allocate(backbone->backend, buffers[i], err));
    if (!backbone->vectors && !(backbone->vectors = malloc(backbone->outputs.bytes)))
        return error_memory(err);
    return program_start(backbone->program, &backbone->scratch,
                         (struct routine_ports){{&backbone->pixels}, 1, &backbone->outputs}, err);
}

enum status backbone_run(struct backbone *backbone, const void *pixels, struct error *err)
{
    if (!backbone->is_started)
        TRY(start(backbone, err));
    backbone->is_started = true;
    TRY(program_submit(backbone->program, &pixels, err));
    return program_collect(backbone->program, backbone->vectors, err);
}
