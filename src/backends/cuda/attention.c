/* Who computes attention: cuDNN, where it has a plan and the plan passes a trial, or kernels/cuda.
 *
 * A plan is for a piece of the batch, and is run on one piece after another. That bounds cuDNN's
 * workspace, and lets the trial be of the very plan that will run. Every layer of one shape shares
 * it. */
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/fused_attention.h"
#include "backends/cuda/ops.h"
#include "backends/cuda/trial.h"
#include "base/strings.h"

struct attention {
    struct attention_problem piece;
    struct plan plan;
    bool is_trusted;
    struct attention *next;
};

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
                                      (int)howmany(samples, pieces),
                                      dims[1],
                                      heads,
                                      dims[2] / 3 / heads};
}

static bool are_alike(const struct attention_problem *a, const struct attention_problem *b)
{
    return a->backward == b->backward && a->is_causal == b->is_causal && a->samples == b->samples &&
           a->tokens == b->tokens && a->heads == b->heads && a->channels == b->channels;
}

static void remark(struct cuda_backend *cuda, const struct op *op, const char *choice)
{
    const struct attention_problem piece = piece_of(cuda, op);
    struct backend *backend = &cuda->base;
    char line[200];
    string_format(line, sizeof line, "%s of %d tokens and %d x %d channels%s: %s\n",
                  op_type(op->kind)->name, piece.tokens, piece.heads, piece.channels,
                  piece.is_causal ? ", causal" : "", choice);
    size_t used = strlen(backend->remarks);
    if (!strstr(backend->remarks, line) && used + strlen(line) < sizeof backend->remarks)
        string_copy(backend->remarks + used, sizeof backend->remarks - used, line);
}

/* The two kernels round differently, so a run must record which it had. */
static void note_fused(struct backend *backend, const struct op *op)
{
    char note[48];
    size_t used = strlen(backend->libraries);
    string_format(note, sizeof note, ", %s fused", op_type(op->kind)->name);
    if (!strstr(backend->libraries, note))
        string_copy(backend->libraries + used, sizeof backend->libraries - used, note);
}

/* A trial that cannot be held is an error, lest the choice depend on the memory that is free. */
static enum status decide(struct cuda_backend *cuda, const struct op *op,
                          struct attention *attention, struct error *err)
{
    fused_attention_plan(cuda, &attention->plan, &attention->piece);
    if (!attention->plan.execution) {
        remark(cuda, op, "Stoker's kernel, since cuDNN has none to use");
        return STATUS_OK;
    }
    TRY(trial_of_attention(cuda, &attention->plan, &attention->piece, &attention->is_trusted, err));
    if (attention->is_trusted)
        note_fused(&cuda->base, op);
    remark(cuda, op,
           attention->is_trusted ? "cuDNN's fused kernel"
                                 : "Stoker's kernel, since cuDNN's failed its trial");
    return STATUS_OK;
}

static void free_attention(struct attention *attention)
{
    plan_release(&attention->plan);
    free(attention);
}

/* Gives no plan if kernels/cuda is to do the work. */
static enum status find_plan(struct cuda_backend *cuda, const struct op *op, void **out,
                             size_t *workspace_bytes, struct error *err)
{
    const struct attention_problem piece = piece_of(cuda, op);
    struct attention *attention = cuda->attentions;
    if (op->inputs[ATTENTION_QKV].dtype != DTYPE_BF16) {
        remark(cuda, op, "Stoker's kernel, as always in f32");
        return STATUS_OK;
    }
    while (attention && !are_alike(&attention->piece, &piece))
        attention = attention->next;
    if (!attention) {
        attention = calloc(1, sizeof *attention);
        if (!attention)
            return error_memory(err);
        *attention = (struct attention){piece, .next = cuda->attentions};
        if (decide(cuda, op, attention, err) != STATUS_OK) {
            free_attention(attention);
            return err->status;
        }
        cuda->attentions = attention;
    }
    if (attention->is_trusted) {
        *out = attention;
        *workspace_bytes = fused_attention_workspace_bytes(&attention->plan, &piece);
    }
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
        free_attention(first);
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
                                   qkv->dtype == DTYPE_BF16,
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
