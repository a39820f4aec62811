/* Where each tensor lies in an arena. Those that training treats alike lie together, so that one op
 * updates them all, and what is frozen can be left out as a whole. */
#include <stdlib.h>

#include "model/net.h"

static struct model_span span_of(const struct model *model, const struct model_tensor *tensor)
{
    const struct optimizer_spec *optimizer = &model->optimizer;
    const struct tensor_traits *traits = model_traits(tensor);
    struct model_span span = {.is_buffer = traits->is_buffer,
                              tensor->is_base,
                              traits->always_decays,
                              traits->is_orthogonalised,
                              UNSET};
    if (span.is_buffer)
        return span;
    for (int i = optimizer->groups.count - 1; i >= 0; i--)
        if (model_name_matches(optimizer->groups.items[i].match, tensor->name))
            span.group = i;
    return span;
}

/* Spans lie in this order: parameters before buffers, and within each the base last. */
static int rank_of(struct model_span span)
{
    return ((span.is_buffer * 2 + span.is_base) * (SPEC_MOST_GROUPS + 1) + span.group + 1) * 4 +
           !span.always_decays * 2 + !span.is_orthogonalised;
}

enum status model_lay_out(struct model *model, struct error *err)
{
    int *ranks = calloc(model->tensor_count + 1, sizeof *ranks), last = 0;
    if (!ranks)
        return error_memory(err);
    for (size_t i = 0; i < model->tensor_count; i++) {
        ranks[i] = rank_of(span_of(model, &model->tensors[i]));
        last = MAX(last, ranks[i]);
    }
    for (int rank = 0; rank <= last; rank++) {
        struct model_span span = {0};
        size_t first = model->arena_floats;
        for (size_t i = 0; i < model->tensor_count; i++) {
            struct model_tensor *tensor = &model->tensors[i];
            if (ranks[i] != rank)
                continue;
            size_t count = shape_count(&tensor->shape);
            span = span_of(model, tensor);
            tensor->offset = model->arena_floats;
            model->arena_floats += memory_align(count * sizeof(float)) / sizeof(float);
            model->parameter_count += span.is_buffer ? 0 : count;
        }
        span.floats = (struct model_range){first, model->arena_floats};
        if (first < model->arena_floats)
            model->spans[model->span_count++] = span;
        if (first < model->arena_floats && !span.is_buffer)
            model->parameter_floats = model->arena_floats;
    }
    free(ranks);
    return STATUS_OK;
}

struct model_range model_learning(const struct model *model, bool buffers, bool base_is_frozen)
{
    size_t first = buffers ? model->parameter_floats : 0;
    struct model_range range = {first, first};
    for (const struct model_span *span = model->spans; span < model->spans + model->span_count;
         span++)
        if (span->is_buffer == buffers && !(span->is_base && base_is_frozen))
            range.end = span->floats.end;
    return range;
}
