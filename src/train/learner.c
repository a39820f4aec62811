#include "train/learner.h"

/* Compression is of the whole model, and may come while its base is frozen. It calibrates every
 * range by way of the gradients. */
struct model_range learner_window(const struct learner *learner, enum learner_buffer arena,
                                  enum tier depth)
{
    const struct model *model = learner->model;
    if (!learner->uses[arena])
        return (struct model_range){0};
    if (arena == LEARNER_WEIGHTS)
        return (struct model_range){0, model->arena_floats};
    if (arena >= LEARNER_SLOTS && arena <= LEARNER_MASK)
        return model->parameters[arena == LEARNER_MASK ? TIER_BASE : depth];
    bool calibrates = arena == LEARNER_GRADIENTS && model->is_quantized;
    return (struct model_range){model->buffers[calibrates ? TIER_BASE : depth].first,
                                model->parameters[depth].end};
}

int learner_value(struct graph *graph, const struct learner *learner, enum learner_buffer arena,
                  struct model_range range)
{
    struct value value = {{DTYPE_F32, SHAPE((int)(range.end - range.first))},
                          {&learner->buffers[arena], range.first * sizeof(float)}};
    return learner->uses[arena] ? graph_value(graph, value) : NO_VALUE;
}

int record_value(struct graph *graph, struct home home, size_t bytes)
{
    return graph_value(graph, (struct value){{DTYPE_U8, SHAPE((int)bytes)}, home});
}
