/* cuDNN knows attention by the form of its graph, so these have the forms that NVIDIA's
 * cudnn-frontend builds, down to a multiplication by one.
 *
 * The form also decides whether the backward pass is deterministic, and no engine's notes say.
 * Given an f32 tensor to gather dq in, cuDNN adds into it atomically. Given none, as here, it
 * writes the scores' gradients to its workspace, and makes dq from those. */
#include "backends/cuda/fused_attention.h"

#include <math.h>
#include <stdalign.h>

/* clang-format off */
enum tensor {
    NONE,
    Q, K_TURNED, V, V_TURNED, Y, DY, DQ, DK, DV, SUMS, LEVELS, SCALE, ONE,
    DOTS, SCORES, MOST, LOWERED, POWERS, TOTAL, LOG_TOTAL, SHARES, POWERS_TURNED,
    Y_BY_DY, Y_DOT_DY, DSHARES, LEVELLED, DSCORES, DDOTS, DDOTS_TURNED, K,
    QUERY_NUMBER, KEY_NUMBER, MEETS, LOWEST, MASKED,
    TENSOR_COUNT
};
/* clang-format on */

/* What each head of each sample has of a tensor. */
enum layout {
    BY_KEY,     /* queries by keys */
    BY_QUERY,   /* one column */
    BY_CHANNEL, /* tokens by channels */
    IN_Y,       /* the same, among the other heads' */
    IN_QKV,     /* and among the other parts' */
    NUMBER      /* which all share */
};

enum { STORED = 1, HALF = 2, TURNED = 4, INTEGER = 8, BOOLEAN = 16 };

/* A tensor without a row here is f32, queries by keys, and never stored. */
static const struct form {
    enum layout layout;
    unsigned traits;
} forms[TENSOR_COUNT] = {
    [Q] = {IN_QKV, STORED | HALF},
    [K_TURNED] = {IN_QKV, STORED | HALF | TURNED},
    [V] = {IN_QKV, STORED | HALF},
    [V_TURNED] = {IN_QKV, STORED | HALF | TURNED},
    [Y] = {IN_Y, STORED | HALF},
    [DY] = {IN_Y, STORED | HALF},
    [DQ] = {IN_QKV, STORED | HALF},
    [DK] = {IN_QKV, STORED | HALF},
    [DV] = {IN_QKV, STORED | HALF},
    [SUMS] = {BY_QUERY, STORED},
    [LEVELS] = {BY_QUERY, STORED},
    [SCALE] = {NUMBER},
    [ONE] = {NUMBER},
    [MOST] = {BY_QUERY},
    [TOTAL] = {BY_QUERY},
    [LOG_TOTAL] = {BY_QUERY},
    [SHARES] = {BY_KEY, HALF},
    [POWERS_TURNED] = {BY_KEY, HALF | TURNED},
    [Y_BY_DY] = {BY_CHANNEL},
    [Y_DOT_DY] = {BY_QUERY},
    [DDOTS_TURNED] = {BY_KEY, HALF | TURNED},
    [K] = {IN_QKV},
    [QUERY_NUMBER] = {BY_KEY, INTEGER},
    [KEY_NUMBER] = {BY_KEY, INTEGER},
    [MEETS] = {BY_KEY, BOOLEAN},
    [LOWEST] = {NUMBER},
};

struct step {
    enum tensor result;
    enum { MASK, PRODUCT, TURN, EACH, ACROSS } kind;
    int mode; /* cuDNN's, for the last two */
    enum tensor a, b, c;
};

#define EACH(mode) EACH, CUDNN_POINTWISE_##mode
#define ACROSS(mode) ACROSS, CUDNN_REDUCE_TENSOR_##mode

static const struct step forward[] = {
    {DOTS, PRODUCT, 0, Q, K_TURNED},    {SCORES, EACH(MUL), DOTS, SCALE},
    {MASKED, MASK, 0, SCORES},          {MOST, ACROSS(MAX), MASKED},
    {LOWERED, EACH(SUB), MASKED, MOST}, {POWERS, EACH(EXP), LOWERED},
    {TOTAL, ACROSS(ADD), POWERS},       {LOG_TOTAL, EACH(LOG), TOTAL},
    {SUMS, EACH(ADD), MOST, LOG_TOTAL}, {SHARES, EACH(DIV), POWERS, TOTAL},
    {Y, PRODUCT, 0, SHARES, V},         {NONE},
};

/* Lowered by the sums, the scores' powers are the shares. */
static const struct step backward[] = {
    {Y_BY_DY, EACH(MUL), DY, Y},
    {Y_DOT_DY, ACROSS(ADD), Y_BY_DY},
    {LEVELS, EACH(MUL), Y_DOT_DY, ONE},
    {DOTS, PRODUCT, 0, Q, K_TURNED},
    {SCORES, EACH(MUL), DOTS, SCALE},
    {LOWERED, EACH(SUB), SCORES, SUMS},
    {MASKED, MASK, 0, LOWERED},
    {POWERS, EACH(EXP), MASKED},
    {POWERS_TURNED, TURN, 0, POWERS},
    {DV, PRODUCT, 0, POWERS_TURNED, DY},
    {DSHARES, PRODUCT, 0, DY, V_TURNED},
    {LEVELLED, EACH(SUB), DSHARES, LEVELS},
    {DSCORES, EACH(MUL), LEVELLED, POWERS},
    {DDOTS, EACH(MUL), DSCORES, SCALE},
    {DDOTS_TURNED, TURN, 0, DDOTS},
    {DK, PRODUCT, 0, DDOTS_TURNED, Q},
    {K, TURN, 0, K_TURNED},
    {DQ, PRODUCT, 0, DDOTS, K},
    {NONE},
};

static cudnnDataType_t type_of(const struct attention_problem *problem, struct form form)
{
    return form.traits & HALF      ? plan_type(problem->type)
           : form.traits & INTEGER ? CUDNN_DATA_INT32
           : form.traits & BOOLEAN ? CUDNN_DATA_BOOLEAN
                                   : CUDNN_DATA_FLOAT;
}

/* The dimensions are samples, heads, rows and columns. */
static struct plan_tensor tensor_of(const struct attention_problem *problem, struct form form)
{
    if (form.layout == NUMBER)
        return (struct plan_tensor){CUDNN_DATA_FLOAT, ON_HOST, {1, 1, 1, 1}, {1, 1, 1, 1}, 16};
    int64_t heads = problem->heads, tokens = problem->tokens;
    int64_t columns = form.layout == BY_KEY     ? tokens
                      : form.layout == BY_QUERY ? 1
                                                : problem->channels;
    int64_t parts = form.layout == IN_QKV ? 3 : 1;
    bool is_among = form.layout == IN_Y || form.layout == IN_QKV;
    struct plan_tensor tensor = {
        type_of(problem, form),
        form.traits & STORED ? ON_DEVICE : NEVER_STORED,
        {problem->samples, heads},
        {parts * heads * tokens * columns, is_among ? columns : tokens * columns},
        /* The sums of a later sample begin where they may. */
        form.layout == BY_QUERY ? (int64_t)sizeof(float) : CUDA_TENSOR_ALIGNMENT};
    int down = form.traits & TURNED ? 3 : 2, across = form.traits & TURNED ? 2 : 3;
    tensor.dims[down] = tokens;
    tensor.dims[across] = columns;
    tensor.strides[down] = is_among ? parts * heads * columns : columns;
    tensor.strides[across] = 1;
    return tensor;
}

/* A list of attributes ends before the first that has no value. */
static enum status add_pointwise(struct plan *plan, const struct step *step, struct error *err)
{
    const cudnnDataType_t type = step->result == MEETS ? CUDNN_DATA_BOOLEAN : CUDNN_DATA_FLOAT;
    const int64_t axis = step->result == QUERY_NUMBER ? 2 : 3;
    descriptor settings, *tensors = plan->tensors;
    TRY(plan_add_settings(
        plan, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &step->mode},
                   {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &type},
                   {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, 1,
                    step->mode == CUDNN_POINTWISE_GEN_INDEX ? &axis : NULL}),
        &settings, err));
    return plan_add_operation(
        plan, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, PART(settings)},
                   {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, PART(tensors[step->a])},
                   {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, PART(tensors[step->result])},
                   {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                    step->b ? &tensors[step->b] : NULL},
                   {CUDNN_ATTR_OPERATION_POINTWISE_TDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                    step->c ? &tensors[step->c] : NULL}),
        err);
}

static enum status add_operation(struct plan *plan, const struct step *step, struct error *err)
{
    const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
    descriptor settings, a = plan->tensors[step->a], b = plan->tensors[step->b];
    descriptor result = plan->tensors[step->result];
    switch (step->kind) {
    case PRODUCT:
        TRY(plan_add_settings(
            plan, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
            ATTRIBUTES({CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &sums}), &settings,
            err));
        return plan_add_operation(plan, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                                  ATTRIBUTES({CUDNN_ATTR_OPERATION_MATMUL_DESC, PART(settings)},
                                             {CUDNN_ATTR_OPERATION_MATMUL_ADESC, PART(a)},
                                             {CUDNN_ATTR_OPERATION_MATMUL_BDESC, PART(b)},
                                             {CUDNN_ATTR_OPERATION_MATMUL_CDESC, PART(result)}),
                                  err);
    case TURN:
        return plan_add_operation(plan, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
                                  ATTRIBUTES({CUDNN_ATTR_OPERATION_RESHAPE_XDESC, PART(a)},
                                             {CUDNN_ATTR_OPERATION_RESHAPE_YDESC, PART(result)}),
                                  err);
    case EACH:
        return add_pointwise(plan, step, err);
    default:
        TRY(plan_add_settings(
            plan, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
            ATTRIBUTES(
                {CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &step->mode},
                {CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &sums}),
            &settings, err));
        return plan_add_operation(plan, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                                  ATTRIBUTES({CUDNN_ATTR_OPERATION_REDUCTION_DESC, PART(settings)},
                                             {CUDNN_ATTR_OPERATION_REDUCTION_XDESC, PART(a)},
                                             {CUDNN_ATTR_OPERATION_REDUCTION_YDESC, PART(result)}),
                                  err);
    }
}

static enum status add_step(struct plan *plan, const struct attention_problem *problem,
                            struct step step, struct error *err)
{
    const enum tensor named[] = {step.a, step.b, step.c, step.result};
    for (const enum tensor *it = named; it < named + COUNT_OF(named); it++)
        if (*it != NONE && !plan->tensors[*it])
            TRY(plan_add_tensor(plan, (int)*it, tensor_of(problem, forms[*it]), err));
    return add_operation(plan, &step, err);
}

static enum status add_mask(struct plan *plan, const struct attention_problem *problem,
                            enum tensor unmasked, struct error *err)
{
    const struct step steps[] = {
        {QUERY_NUMBER, EACH(GEN_INDEX), unmasked},
        {KEY_NUMBER, EACH(GEN_INDEX), unmasked},
        {MEETS, EACH(CMP_GE), QUERY_NUMBER, KEY_NUMBER},
        {MASKED, EACH(BINARY_SELECT), unmasked, LOWEST, MEETS},
    };
    for (int i = 0; i < COUNT_OF(steps); i++)
        TRY(add_step(plan, problem, steps[i], err));
    return STATUS_OK;
}

/* Unless it is causal, MASKED stands for what would have been masked. */
static enum status describe(struct plan *plan, const struct attention_problem *problem,
                            struct error *err)
{
    enum tensor masked = MASKED;
    for (const struct step *it = problem->backward ? backward : forward; it->result; it++) {
        struct step step = *it;
        if (step.a == MASKED)
            step.a = masked;
        if (step.kind != MASK)
            TRY(add_step(plan, problem, step, err));
        else if (problem->is_causal)
            TRY(add_mask(plan, problem, step.a, err));
        else
            masked = step.a;
    }
    return STATUS_OK;
}

/* cuDNN plans some graphs that cudnn-frontend refuses to give it, or mends first. Up to 9.15 the
 * backward pass needs a mask unless the tokens come in 128s; and from capability 10 it is
 * deterministic only in an engine that the heuristics do not offer. */
static const char *objection_to(const struct cuda_backend *cuda,
                                const struct attention_problem *problem)
{
    enum {
        FIRST_VERSION = 91600,
        CHANNEL_MULTIPLE = 8,
        MOST_CHANNELS = 128,
        AMPERE = 80,
        BLACKWELL = 100
    };
    if (problem->type == GPU_F32)
        return "cuDNN's is only for bf16 and f16";
    if (cuda->capability < AMPERE)
        return "cuDNN's needs compute capability 8.0";
    if (cudnnGetVersion() < FIRST_VERSION)
        return "cuDNN's needs its version 9.16";
    if (problem->tokens == 1 || problem->channels % CHANNEL_MULTIPLE != 0 ||
        problem->channels > MOST_CHANNELS)
        return "cuDNN's does not take this shape";
    return problem->backward && cuda->capability >= BLACKWELL
               ? "cuDNN's is not deterministic on this GPU"
               : NULL;
}

/* Each engine is compiled as it is planned, so only the first is listed. */
void fused_attention_plan(const struct cuda_backend *cuda, struct plan *plan,
                          const struct attention_problem *problem, struct choice *choice)
{
    const struct plan_search search = {CUDNN_HEUR_MODE_A, 1, .may_compile = true,
                                       .arithmetic = {problem->type}};
    const char *objection = objection_to(cuda, problem);
    plan->cuda = cuda;
    if (objection)
        error_format(&plan->refusal, ERR_BACKEND, "%s", objection);
    else if (describe(plan, problem, &plan->refusal) == STATUS_OK)
        plan_choose(plan, search, choice);
    if (plan->refusal.status == STATUS_OK && !plan->execution && choice_count(choice) == 0)
        error_format(&plan->refusal, ERR_BACKEND, "cuDNN offers none");
}

static size_t sums_of_a_sample(const struct attention_problem *problem)
{
    return (size_t)problem->heads * (size_t)problem->tokens;
}

static size_t levels_bytes(const struct attention_problem *problem)
{
    size_t count = problem->backward ? (size_t)problem->samples * sums_of_a_sample(problem) : 0;
    return roundup(count * sizeof(float), (size_t)CUDA_WORKSPACE_ALIGNMENT);
}

size_t fused_attention_workspace_bytes(const struct plan *plan,
                                       const struct attention_problem *problem)
{
    return CUDA_WORKSPACE_ALIGNMENT + levels_bytes(problem) + plan->workspace_bytes;
}

enum status fused_attention_run(const struct plan *plan, const struct attention_problem *problem,
                                const struct call *call, int first, struct error *err)
{
    alignas(16) float scale = 1 / sqrtf((float)problem->channels), one = 1, lowest = -INFINITY;
    const size_t part = (size_t)problem->heads * (size_t)problem->channels * sizeof(uint16_t);
    const size_t in_y = (size_t)first * (size_t)problem->tokens * part, in_qkv = 3 * in_y;
    const size_t in_sums = (size_t)first * sums_of_a_sample(problem) * sizeof(float);
    char *qkv = cuda_address(call->in[ATTENTION_QKV]) + in_qkv, *result = call->out[0];
    char *workspace = cuda_align_workspace(call->workspace);
    void *at[TENSOR_COUNT] = {[Q] = qkv,
                              [K_TURNED] = qkv + part,
                              [V] = qkv + 2 * part,
                              [V_TURNED] = qkv + 2 * part,
                              [LEVELS] = workspace,
                              [SCALE] = &scale,
                              [ONE] = &one,
                              [LOWEST] = &lowest};
    if (problem->backward) {
        at[Y] = cuda_address(call->in[ATTENTION_Y]) + in_y;
        at[DY] = cuda_address(call->in[ATTENTION_DY]) + in_y;
        at[SUMS] = cuda_address(call->in[ATTENTION_SUMS]) + in_sums;
        at[DQ] = result + in_qkv;
        at[DK] = result + in_qkv + part;
        at[DV] = result + in_qkv + 2 * part;
    } else {
        at[Y] = result + in_y;
        at[SUMS] = (char *)call->out[1] + in_sums;
    }
    return plan_run(plan, at, workspace + levels_bytes(problem), err);
}
