/* Where each tensor lies in an arena. Those that training treats alike lie together, so that one op
 * updates them all, and what is frozen can be left out as a whole. */
#include <stdlib.h>

#include "model/net.h"

struct entry {
    struct model_tensor *tensor;
    struct model_span span; /* without its floats */
    int64_t rank;           /* the same for all of one span */
};

static struct entry entry_of(const struct model *model, struct model_tensor *tensor)
{
    const struct optimizer_spec *optimizer = &model->optimizer;
    const struct tensor_traits *traits = model_traits(tensor);
    int height = isnan(optimizer->layer_decay) ? 0 : model->head_depth - tensor->depth;
    struct model_span span = {.tier = tensor->tier,
                              UNSET,
                              height ? pow(optimizer->layer_decay, height) : 1,
                              traits->always_decays,
                              traits->is_orthogonalised};
    if (traits->is_buffer)
        return (struct entry){tensor, span, -(int)span.tier};
    for (int i = optimizer->groups.count - 1; i >= 0; i--)
        if (model_name_matches(optimizer->groups.items[i].match, tensor->name))
            span.group = i;
    int64_t rank = (int64_t)span.tier * (SPEC_MOST_GROUPS + 1) + span.group + 1;
    rank = rank * (model->head_depth + 1) + height;
    return (struct entry){tensor, span,
                          4 * rank + 2 * !span.always_decays + !span.is_orthogonalised};
}

static int by_rank(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;
    return first->rank != second->rank ? (first->rank > second->rank ? 1 : -1)
                                       : (int)(first->tensor - second->tensor);
}

/* Puts it at the arena's end, and so moves every boundary that is to lie beyond it. */
static void place(struct model *model, struct model_tensor *tensor)
{
    bool is_buffer = model_traits(tensor)->is_buffer;
    tensor->offset = model->arena_floats;
    size_t end = model->arena_floats += model_tensor_floats(tensor);
    model->largest_floats = MAX(model->largest_floats, model_tensor_floats(tensor));
    for (enum tier depth = TIER_NONE; depth < TIER_COUNT; depth++) {
        if (is_buffer && depth < tensor->tier)
            model->buffers[depth].first = end;
        if (is_buffer)
            model->buffers[depth].end = model->parameters[depth].first = end;
        if (is_buffer || depth >= tensor->tier)
            model->parameters[depth].end = end;
    }
    model->parameter_count += is_buffer ? 0 : shape_count(&tensor->shape);
}

enum status model_lay_out(struct model *model, struct error *err)
{
    size_t count = model->tensor_count;
    model->spans = pool_alloc(&model->pool, count + 1, sizeof *model->spans);
    struct entry *entries = model->spans ? calloc(count + 1, sizeof *entries) : NULL;
    if (!entries)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        entries[i] = entry_of(model, &model->tensors[i]);
    qsort(entries, count, sizeof *entries, by_rank);
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        struct model_tensor *tensor = entry->tensor;
        place(model, tensor);
        if (model_traits(tensor)->is_buffer || tensor->tier == TIER_FROZEN)
            continue;
        entry->span.floats.first = tensor->offset;
        if (entry == entries || entry[-1].rank != entry->rank)
            model->spans[model->span_count++] = entry->span;
        model->spans[model->span_count - 1].floats.end = model->arena_floats;
        model->tuned_count += shape_count(&tensor->shape);
    }
    free(entries);
    return STATUS_OK;
}
