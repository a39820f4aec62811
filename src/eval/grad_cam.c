#include "eval/grad_cam.h"

#include <math.h>
#include <stdlib.h>

#include "base/strings.h"
#include "graph/program.h"

enum status grad_cam_find_layer(const struct model *model, struct grad_cam_layer *layer,
                                struct error *err)
{
    bool has_convolved = false, has_attended = false;
    *layer = (struct grad_cam_layer){0};
    for (size_t i = 0; i < model->layer_count; i++) {
        const struct shape *output = &model->layers[i].output;
        has_convolved |= string_equal(model->layers[i].type, "conv");
        if (has_convolved && output->rank == 3 && output->dims[1] * output->dims[2] > 1) {
            *layer = (struct grad_cam_layer){i, output->dims[1], output->dims[2]};
        } else if (string_equal(model->layers[i].type, "patch_embed") && layer->number != i - 1) {
            break; /* the whole image is one patch, so its tokens are no places */
        } else if (string_equal(model->layers[i].type, "attention")) {
            layer->number = i - 2; /* its own linear layer lies between */
            has_attended = true;
        } else if (output->rank == 2 && !has_attended) {
            layer->number = i;
        }
    }
    if (layer->height > 0)
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "the model has no convolution or patch_embed that gives more than one place, "
                     "so there is no map to draw");
}

/* One pass forwards, and back as far as the layer. */
struct pass {
    struct grad_cam_request request;
    struct buffer pixels, seed; /* the second is the logits' gradient */
    struct buffer results;      /* the layer's output, and from `gradient_offset` its gradient */
    struct buffer zeros, states, scratch;
    size_t gradient_offset;
    int channels, places; /* the second with any that come before the image's */
    struct program *program;
};

/* Nothing is fused or narrowed, since it runs only once. */
static enum status plan(struct pass *pass, struct error *err)
{
    const struct model *model = pass->request.model;
    int *outputs = calloc(model->layer_count, sizeof *outputs);
    if (!outputs)
        return error_memory(err);
    struct graph graph = {0};
    struct model_pass forward = {{&pass->pixels, 0, 1, 1}, DTYPE_F32,
                                 pass->request.weights,    .passes_gradient = true,
                                 .zeros = &pass->zeros,    .layer_outputs = outputs,
                                 .states = {&pass->states}};
    int logits = model_forward(model, &forward, &graph);
    int target = outputs[pass->request.layer.number];
    free(outputs);
    if (!graph_failed(&graph)) {
        struct value *value = &graph.values[target];
        pass->channels = tensor_channels(&value->desc);
        pass->places = (int)tensor_rows(&value->desc);
        pass->gradient_offset = memory_align(tensor_bytes(&value->desc));
        value->home = (struct home){&pass->results};
        value->gradient_home = (struct home){&pass->results, pass->gradient_offset};
    }
    int seed = graph_value(&graph, (struct value){graph_desc(&graph, logits), {&pass->seed}});
    graph_differentiate(&graph, &(struct seed){logits, seed}, 1);
    TRY(program_new(pass->request.backend, &graph, &pass->program, err));

    pass->pixels.bytes = model_input_bytes(model, 1);
    pass->seed.bytes = (size_t)model->classes * sizeof(float);
    pass->results.bytes = 2 * pass->gradient_offset;
    pass->zeros.bytes = model_most_channels(model) * sizeof(float);
    pass->states.bytes = model_state_bytes(model, 1);
    pass->scratch.bytes = program_scratch_bytes(pass->program);
    return STATUS_OK;
}

/* Both are [places, channels]. False if the map is not finite. */
static bool weigh_channels(const float *outputs, const float *gradients, int channels,
                           struct heat_map *map)
{
    size_t places = (size_t)map->height * (size_t)map->width, stride = (size_t)channels;
    for (size_t c = 0; c < stride; c++) {
        double weight = 0;
        for (size_t place = 0; place < places; place++)
            weight += (double)gradients[place * stride + c] / (double)places;
        for (size_t place = 0; place < places; place++)
            map->values[place] += (float)weight * outputs[place * stride + c];
    }
    float largest = 0;
    for (size_t place = 0; place < places; place++) {
        if (!isfinite(map->values[place]))
            return false;
        largest = MAX(largest, map->values[place]);
    }
    for (size_t place = 0; place < places; place++)
        map->values[place] = map->values[place] > 0 ? map->values[place] / largest : 0;
    return true;
}

static enum status run(struct pass *pass, struct pool *pool, struct heat_map *map,
                       struct error *err)
{
    float *seed = pool_alloc(pool, pass->seed.bytes, 1),
          *results = pool_alloc(pool, pass->results.bytes, 1);
    map->values = calloc((size_t)map->height * (size_t)map->width, sizeof(float));
    if (!seed || !results || !map->values)
        return error_memory(err);
    seed[pass->request.class] = 1;
    TRY(program_start(pass->program, &pass->scratch,
                      (struct routine_ports){{&pass->pixels, &pass->seed}, 2, &pass->results},
                      err));
    TRY(program_submit(pass->program, (const void *[]){pass->request.pixels, seed}, err));
    TRY(program_collect(pass->program, results, err));
    const float *outputs =
        results + (size_t)(pass->places - map->height * map->width) * (size_t)pass->channels;
    if (!weigh_channels(outputs, outputs + pass->gradient_offset / sizeof(float), pass->channels,
                        map))
        return error_set(err, ERR_INPUT,
                         "the model gives values that are not finite, so there is no map to draw");
    return STATUS_OK;
}

enum status grad_cam_map(struct grad_cam_request request, struct heat_map *map, struct error *err)
{
    struct pass pass = {request};
    struct pool pool = {0};
    struct buffer *const buffers[] = {&pass.pixels, &pass.seed,   &pass.results,
                                      &pass.zeros,  &pass.states, &pass.scratch};
    *map = (struct heat_map){request.layer.height, request.layer.width};
    enum status status = plan(&pass, err);
    for (int i = 0; i < COUNT_OF(buffers) && status == STATUS_OK; i++)
        if (buffers[i]->bytes > 0)
            status = buffer_allocate(request.backend, buffers[i], err);
    if (status == STATUS_OK)
        status = run(&pass, &pool, map, err);
    program_free(pass.program);
    for (int i = 0; i < COUNT_OF(buffers); i++)
        buffer_release(request.backend, buffers[i]);
    pool_free(&pool);
    return status;
}
