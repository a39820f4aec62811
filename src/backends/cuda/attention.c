/* Who computes attention: cuDNN, or as a last resort kernels/cuda.
 *
 * A plan is for a piece of the batch, and is run on one piece after another. That bounds cuDNN's
 * workspace. Every layer of one shape shares it, since it takes a second to compile. */
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/fused_attention.h"
#include "backends/cuda/ops.h"
#include "base/strings.h"

struct attention {
    struct attention_problem piece;
    struct plan plan;
    struct engine_name wanted; /* as it was asked for; empty for the first */
    struct attention *next;
};

static const struct engine_name own_kernel = {"Stoker's kernel"};

/* The pieces are as few as may be, and of one size; so the last may overlap the one before. Each
 * multiprocessor gets up to 128 tiles of scores, which on an H100 makes a workspace of 138 MB. */
static struct attention_problem piece_of(const struct cuda_backend *cuda, const struct op *op)
{
    const size_t tile = 64, most_scores = 128 * tile * tile * (size_t)cuda->multiprocessors;
    const size_t most_inputs = most_scores / 2;
    const int *dims = op->inputs[ATTENTION_QKV].shape.dims, heads = op->params.attention.heads;
    size_t samples = (size_t)dims[0], side = roundup((size_t)dims[1], tile);
    size_t most = MIN(most_scores / ((size_t)heads * side * side),
                      most_inputs / ((size_t)dims[1] * (size_t)dims[2]));
    size_t pieces = howmany(samples, MAX(most, 1));
    return (struct attention_problem){op->kind == OP_ATTENTION_BACKWARD,
                                      op->params.attention.is_causal,
                                      cuda_type(op->inputs[ATTENTION_QKV].dtype),
                                      (int)howmany(samples, pieces),
                                      dims[1],
                                      heads,
                                      dims[2] / 3 / heads};
}

static bool are_alike(const struct attention_problem *a, const struct attention_problem *b)
{
    return a->backward == b->backward && a->is_causal == b->is_causal && a->type == b->type &&
           a->samples == b->samples && a->tokens == b->tokens && a->heads == b->heads &&
           a->channels == b->channels;
}

static void remark(struct cuda_backend *cuda, const struct op *op, const char *kernel,
                   const char *reason)
{
    const struct attention_problem piece = piece_of(cuda, op);
    struct backend *backend = &cuda->base;
    char line[400];
    string_format(line, sizeof line, "%s of %d tokens and %d x %d channels%s: %s%s%.250s\n",
                  op_type(op->kind)->name, piece.tokens, piece.heads, piece.channels,
                  piece.is_causal ? ", causal" : "", kernel, *reason ? ", since " : "", reason);
    if (!strstr(backend->remarks, line) &&
        strlen(backend->remarks) + strlen(line) < sizeof backend->remarks)
        string_append(backend->remarks, sizeof backend->remarks, "%s", line);
}

/* The two kernels round differently, so a run must record which it had. */
static void note_fused(struct backend *backend, const struct op *op)
{
    char note[48];
    string_format(note, sizeof note, ", %s fused", op_type(op->kind)->name);
    if (!strstr(backend->libraries, note))
        string_append(backend->libraries, sizeof backend->libraries, "%s", note);
}

static void list_kernels(const struct cuda_backend *cuda, const struct attention_problem *piece,
                         struct choice *choice)
{
    struct plan plan = {0};
    fused_attention_plan(cuda, &plan, piece, choice);
    if (choice_count(choice) == 0)
        string_copy(choice->list->remark, sizeof choice->list->remark, plan.refusal.message);
    plan_release(&plan);
    choice_takes(choice, &own_kernel, true);
}

/* NULL if memory runs out. */
static struct attention *find_attention(struct cuda_backend *cuda,
                                        const struct attention_problem *piece,
                                        struct choice *choice)
{
    const char *wanted = choice->wanted ? choice->wanted : "";
    struct attention *attention = cuda->attentions;
    while (attention &&
           !(are_alike(&attention->piece, piece) && string_equal(attention->wanted.text, wanted)))
        attention = attention->next;
    if (attention || !(attention = malloc(sizeof *attention)))
        return attention;
    *attention = (struct attention){*piece, .next = cuda->attentions};
    string_copy(attention->wanted.text, sizeof attention->wanted.text, wanted);
    fused_attention_plan(cuda, &attention->plan, piece, choice);
    return cuda->attentions = attention;
}

/* Gives no plan if kernels/cuda is to do the work. */
static enum status find_plan(struct cuda_backend *cuda, const struct op *op, struct choice *choice,
                             void **out, size_t *workspace_bytes, struct error *err)
{
    const struct attention_problem piece = piece_of(cuda, op);
    if (choice->list) {
        list_kernels(cuda, &piece, choice);
        return STATUS_OK;
    }
    if (choice->wanted && string_equal(choice->wanted, own_kernel.text))
        return STATUS_OK; /* and whoever wants that knows why */
    struct attention *attention = find_attention(cuda, &piece, choice);
    if (!attention)
        return error_memory(err);
    if (!attention->plan.execution && choice->wanted)
        return error_set(err, ERR_BACKEND, "there is no %s: %.500s", choice->wanted,
                         attention->plan.refusal.message);
    if (!attention->plan.execution) {
        remark(cuda, op, own_kernel.text, attention->plan.refusal.message);
        return STATUS_OK;
    }
    remark(cuda, op, "cuDNN's fused kernel", "");
    note_fused(&cuda->base, op);
    *out = attention;
    *workspace_bytes = fused_attention_workspace_bytes(&attention->plan, &piece);
    return STATUS_OK;
}

static enum status run_fused(const struct cuda_backend *cuda, const struct call *call,
                             struct error *err)
{
    (void)cuda;
    const struct attention *attention = call->prepared;
    const int samples = call->op->inputs[ATTENTION_QKV].shape.dims[0];
    const int each = attention->piece.samples;
    for (int first = 0; first < samples; first += each)
        TRY(fused_attention_run(&attention->plan, &attention->piece, call,
                                MIN(first, samples - each), err));
    return STATUS_OK;
}

void cuda_attention_free_all(struct cuda_backend *cuda)
{
    while (cuda->attentions) {
        struct attention *first = cuda->attentions;
        cuda->attentions = first->next;
        plan_release(&first->plan);
        free(first);
    }
}

static struct attention_args attention_args_of(const struct call *call)
{
    const struct tensor_desc *qkv = &call->op->inputs[ATTENTION_QKV];
    const int *dims = qkv->shape.dims, heads = call->op->params.attention.heads;
    return (struct attention_args){dims[0],
                                   dims[1],
                                   heads,
                                   dims[2] / 3 / heads,
                                   cuda_type(qkv->dtype),
                                   call->op->params.attention.is_causal,
                                   call->in[ATTENTION_QKV]};
}

static void launch(cudaStream_t stream, const struct call *call)
{
    gpu_attention(stream, attention_args_of(call), call->out[0], call->out[1]);
}

static size_t backward_workspace(const struct op *op)
{
    return tensor_bytes(&op->inputs[ATTENTION_SUMS]);
}

static void launch_backward(cudaStream_t stream, const struct call *call)
{
    gpu_attention_backward(
        stream, attention_args_of(call),
        (struct attention_gradients){call->in[ATTENTION_Y], call->in[ATTENTION_DY],
                                     call->in[ATTENTION_SUMS], call->out[0], call->workspace});
}

const struct cuda_op cuda_attention_ops[OP_KIND_COUNT] = {
    [OP_ATTENTION] = {launch, NULL, find_plan, run_fused},
    [OP_ATTENTION_BACKWARD] = {launch_backward, backward_workspace, find_plan, run_fused},
};
