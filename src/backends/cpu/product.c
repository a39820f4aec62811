/* Convolutions on oneDNN.
 *
 * Activations are used where they lie. Weights are not: each primitive wants its own blocked
 * layout, and bf16 where the activations are, so a reorder copies the f32 masters into the
 * workspace before the primitive runs, or their gradient out of it afterwards. Weights that are
 * constant are copied once. */
#include <assert.h>
#include <stdlib.h>

#include "backends/cpu/internal.h"
#include "backends/cpu/onednn.h"
#include "base/memory.h"

enum { MOST_ARGUMENTS = 5 };

/* A primitive, and where each of its arguments is found in a call. */
struct stage {
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    int count;
    dnnl_exec_arg_t arguments[MOST_ARGUMENTS];
    struct origin {
        enum { FROM_INPUT, FROM_OUTPUT, FROM_WORKSPACE, FROM_BLOCKED } where;
        size_t at; /* the operand's index, or the offset in the workspace */
    } origins[MOST_ARGUMENTS];
};

struct cpu_product {
    struct stage main, reorder;
    bool reorders_last;
    size_t blocked_bytes;
};

/* The arguments of each pass. The weights, or their gradient, go by way of the reorder. */
static const struct pass_arguments {
    struct {
        int id;
        struct origin origin;
    } first, second, weights, bias;
} passes[] = {
    [PASS_FORWARD] = {{DNNL_ARG_SRC, {FROM_INPUT, 0}},
                      {DNNL_ARG_DST, {FROM_OUTPUT, 0}},
                      {DNNL_ARG_WEIGHTS, {FROM_INPUT, 1}},
                      {DNNL_ARG_BIAS, {FROM_INPUT, 2}}},
    [PASS_BACKWARD_DATA] = {{DNNL_ARG_DIFF_DST, {FROM_INPUT, 0}},
                            {DNNL_ARG_DIFF_SRC, {FROM_OUTPUT, 0}},
                            {DNNL_ARG_WEIGHTS, {FROM_INPUT, 1}}},
    [PASS_BACKWARD_WEIGHTS] = {{DNNL_ARG_DIFF_DST, {FROM_INPUT, 0}},
                               {DNNL_ARG_SRC, {FROM_INPUT, 1}},
                               {DNNL_ARG_DIFF_WEIGHTS, {FROM_OUTPUT, 0}},
                               {DNNL_ARG_DIFF_BIAS, {FROM_OUTPUT, 1}}},
};

/* What lives only while a product is being prepared. */
struct draft {
    const struct cpu_backend *cpu;
    struct window window;
    struct op_product view;
    struct onednn_layout x, y, bias, masters, any_weights, any_gradient;
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t hint;
};

/* On bf16 images narrower than the stride, oneDNN's blocked kernel for the weights' gradient reads
 * memory that is not its own. Asking for our layout makes it choose another. */
static bool may_block_gradient(const struct draft *draft)
{
    const struct op_product *view = &draft->view;
    return view->x.dtype != DTYPE_BF16 || view->x.shape.dims[2] >= draft->window.stride;
}

static enum status draft_begin(struct draft *draft, struct error *err)
{
    const struct op_product *view = &draft->view;
    const struct shape *weights = &view->weights.shape;
    TRY(onednn_layout_init(&draft->x, &view->x.shape, view->x.dtype, 1, false, err));
    TRY(onednn_layout_init(&draft->y, &view->y.shape, view->y.dtype, 1, false, err));
    TRY(onednn_layout_init(&draft->masters, weights, DTYPE_F32, view->groups, false, err));
    TRY(onednn_layout_init(&draft->any_weights, weights, view->x.dtype, view->groups, true, err));
    TRY(onednn_layout_init(&draft->any_gradient, weights, DTYPE_F32, view->groups,
                           may_block_gradient(draft), err));
    if (op_has(&view->bias))
        TRY(onednn_layout_init(&draft->bias, &view->bias.shape, DTYPE_F32, 1, false, err));
    return onednn_attributes_new(&draft->attributes, err);
}

static void draft_free(struct draft *draft)
{
    struct onednn_layout *layouts[] = {&draft->x,       &draft->y,           &draft->bias,
                                       &draft->masters, &draft->any_weights, &draft->any_gradient};
    for (int i = 0; i < COUNT_OF(layouts); i++)
        onednn_layout_free(layouts[i]);
    dnnl_primitive_attr_destroy(draft->attributes);
    dnnl_primitive_desc_destroy(draft->hint);
}

static enum status describe(const struct draft *draft, enum op_pass pass,
                            dnnl_primitive_desc_t *out, struct error *err)
{
    struct onednn_product tensors = {
        onednn_layout_desc(&draft->x),
        onednn_layout_desc(pass == PASS_BACKWARD_WEIGHTS ? &draft->any_gradient
                                                         : &draft->any_weights),
        onednn_layout_desc(&draft->bias),
        onednn_layout_desc(&draft->y),
        &draft->window,
    };
    return onednn_describe_product(&tensors, pass, draft->hint, draft->attributes,
                                   draft->cpu->engine, out, err);
}

static onednn_desc argument_desc(const struct stage *stage, int id)
{
    return dnnl_primitive_desc_query_md(stage->description, dnnl_query_exec_arg_md, id);
}

static enum status add_argument(const struct draft *draft, struct stage *stage, int id,
                                struct origin origin, struct error *err)
{
    dnnl_exec_arg_t *argument = &stage->arguments[stage->count];
    argument->arg = id;
    stage->origins[stage->count] = origin;
    TRY(onednn_check(dnnl_memory_create(&argument->memory, argument_desc(stage, id),
                                        draft->cpu->engine, DNNL_MEMORY_NONE),
                     err));
    stage->count++;
    return STATUS_OK;
}

/* Creates the primitive. Its scratchpad lies in the workspace from `offset`. */
static enum status finish_stage(const struct draft *draft, struct stage *stage, size_t offset,
                                size_t *workspace_bytes, struct error *err)
{
    size_t bytes = dnnl_memory_desc_get_size(argument_desc(stage, DNNL_ARG_SCRATCHPAD));
    if (bytes > 0)
        TRY(add_argument(draft, stage, DNNL_ARG_SCRATCHPAD, (struct origin){FROM_WORKSPACE, offset},
                         err));
    *workspace_bytes = MAX(*workspace_bytes, offset + bytes);
    return onednn_check(dnnl_primitive_create(&stage->primitive, stage->description), err);
}

static enum status build(struct draft *draft, struct cpu_product *product, size_t *workspace_bytes,
                         struct error *err)
{
    const struct pass_arguments *pass = &passes[draft->view.pass];
    const struct origin blocked = {FROM_BLOCKED};
    struct stage *main = &product->main, *reorder = &product->reorder;

    TRY(draft_begin(draft, err));
    if (draft->view.pass != PASS_FORWARD)
        TRY(describe(draft, PASS_FORWARD, &draft->hint, err));
    TRY(describe(draft, draft->view.pass, &main->description, err));
    TRY(add_argument(draft, main, pass->first.id, pass->first.origin, err));
    TRY(add_argument(draft, main, pass->second.id, pass->second.origin, err));
    TRY(add_argument(draft, main, pass->weights.id, blocked, err));
    if (op_has(&draft->view.bias))
        TRY(add_argument(draft, main, pass->bias.id, pass->bias.origin, err));

    bool outwards = product->reorders_last = draft->view.pass == PASS_BACKWARD_WEIGHTS;
    onednn_desc theirs = argument_desc(main, pass->weights.id);
    onednn_desc ours = onednn_layout_desc(&draft->masters);
    dnnl_engine_t engine = draft->cpu->engine;
    TRY(onednn_check(
        dnnl_reorder_primitive_desc_create(&reorder->description, outwards ? theirs : ours, engine,
                                           outwards ? ours : theirs, engine, draft->attributes),
        err));
    TRY(add_argument(draft, reorder, outwards ? DNNL_ARG_TO : DNNL_ARG_FROM, pass->weights.origin,
                     err));
    TRY(add_argument(draft, reorder, outwards ? DNNL_ARG_FROM : DNNL_ARG_TO, blocked, err));

    size_t weight_bytes = memory_align(dnnl_memory_desc_get_size(theirs));
    product->blocked_bytes = weight_bytes;
    *workspace_bytes = 0;
    TRY(finish_stage(draft, main, weight_bytes, workspace_bytes, err));
    return finish_stage(draft, reorder, weight_bytes, workspace_bytes, err);
}

enum status cpu_product_new(const struct cpu_backend *cpu, const struct op *op,
                            struct cpu_product **out, size_t *workspace_bytes, struct error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return error_memory(err);
    struct draft draft = {cpu, op->params.window};
    op_product(op, &draft.view);
    assert(draft.view.is_conv && !draft.view.is_merged);
    enum status status = build(&draft, *out, workspace_bytes, err);
    draft_free(&draft);
    if (status != STATUS_OK) {
        cpu_product_free(*out);
        *out = NULL;
    }
    return status;
}

/* oneDNN has one kind of handle for what it reads and what it writes. */
static void *address_of(const struct call *call, struct origin origin)
{
    switch (origin.where) {
    case FROM_INPUT:
        return (void *)(uintptr_t)call->in[origin.at];
    case FROM_OUTPUT:
        return call->out[origin.at];
    case FROM_BLOCKED:
        return call->packed ? call->packed : call->workspace;
    default:
        return (char *)call->workspace + origin.at;
    }
}

static enum status run_stage(const struct cpu_backend *cpu, const struct stage *stage,
                             const struct call *call, struct error *err)
{
    for (int i = 0; i < stage->count; i++) {
        void *address = address_of(call, stage->origins[i]);
        TRY(onednn_check(dnnl_memory_set_data_handle(stage->arguments[i].memory, address), err));
    }
    TRY(onednn_check(
        dnnl_primitive_execute(stage->primitive, cpu->stream, stage->count, stage->arguments),
        err));
    return onednn_check(dnnl_stream_wait(cpu->stream), err);
}

size_t cpu_product_packed_bytes(const struct cpu_product *product)
{
    return product->blocked_bytes;
}

enum status cpu_product_pack(const struct cpu_backend *cpu, const struct call *call,
                             struct error *err)
{
    const struct cpu_product *product = call->prepared;
    return run_stage(cpu, &product->reorder, call, err);
}

enum status cpu_product_run(const struct cpu_backend *cpu, const struct call *call,
                            struct error *err)
{
    const struct cpu_product *product = call->prepared;
    if (!call->packed)
        TRY(run_stage(cpu, product->reorders_last ? &product->main : &product->reorder, call, err));
    return run_stage(cpu, product->reorders_last ? &product->reorder : &product->main, call, err);
}

static void free_stage(struct stage *stage)
{
    for (int i = 0; i < stage->count; i++)
        dnnl_memory_destroy(stage->arguments[i].memory);
    dnnl_primitive_destroy(stage->primitive);
    dnnl_primitive_desc_destroy(stage->description);
}

void cpu_product_free(struct cpu_product *product)
{
    if (!product)
        return;
    free_stage(&product->main);
    free_stage(&product->reorder);
    free(product);
}
