#include "backends/cuda/convolution.h"

/* cuDNN always lists the channels second; only the strides say that they lie last. */
static struct plan_tensor tensor_of(const struct product_problem *problem, enum role role)
{
    const int *dims = problem->shapes[role].dims;
    int64_t height = dims[1], width = dims[2], channels = dims[3];
    return (struct plan_tensor){problem->bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT,
                                ON_DEVICE,
                                {dims[0], channels, height, width},
                                {height * width * channels, 1, width * channels, channels},
                                CUDA_TENSOR_ALIGNMENT};
}

static enum status describe_geometry(struct plan *plan, struct window window, descriptor *out,
                                     struct error *err)
{
    const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    int stride = window.stride, padding = window.padding;
    return plan_add_settings(
        plan, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &sums},
                   {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
                   {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, INTEGERS(1, 2)},
                   {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, INTEGERS(2, padding, padding)},
                   {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, INTEGERS(2, padding, padding)},
                   {CUDNN_ATTR_CONVOLUTION_DILATIONS, INTEGERS(2, 1, 1)},
                   {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, INTEGERS(2, stride, stride)}),
        out, err);
}

#define OPERATION(kind, prefix, x, weights, y) \
    { \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##kind##_DESCRIPTOR, prefix##_##x, prefix##_##weights, \
            prefix##_##y, prefix##_CONV_DESC, prefix##_ALPHA, prefix##_BETA \
    }

static const struct operation {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t x, weights, y, geometry, alpha, beta;
} operations[] = {
    [PASS_FORWARD] = OPERATION(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD, X, W, Y),
    [PASS_BACKWARD_DATA] =
        OPERATION(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY),
    [PASS_BACKWARD_WEIGHTS] =
        OPERATION(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY),
};

static enum status describe(struct plan *plan, const struct product_problem *problem,
                            struct error *err)
{
    const struct operation *names = &operations[problem->pass];
    const float one = 1, zero = 0;
    descriptor geometry;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        TRY(plan_add_tensor(plan, (int)role, tensor_of(problem, role), err));
    TRY(describe_geometry(plan, problem->window, &geometry, err));
    return plan_add_operation(plan, names->type,
                              ATTRIBUTES({names->x, PART(plan->tensors[ROLE_X])},
                                         {names->weights, PART(plan->tensors[ROLE_WEIGHTS])},
                                         {names->y, PART(plan->tensors[ROLE_Y])},
                                         {names->geometry, PART(geometry)},
                                         {names->alpha, CUDNN_TYPE_FLOAT, 1, &one},
                                         {names->beta, CUDNN_TYPE_FLOAT, 1, &zero}),
                              err);
}

/* In order. For some strided 1x1 convolutions the heuristics put an engine without tensor cores
 * first. */
static const struct plan_search searches[] = {
    {CUDNN_HEUR_MODE_A, .needs_tensor_cores = true},
    {CUDNN_HEUR_MODE_A},
    {CUDNN_HEUR_MODE_FALLBACK},
    {CUDNN_HEUR_MODE_A, .may_compile = true},
};

enum status convolution_plan(struct plan *plan, const struct product_problem *problem,
                             struct error *err)
{
    const struct shape *shapes = problem->shapes;
    struct error failure = {STATUS_OK};
    size_t bytes = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        bytes += shape_count(&shapes[role]) * (problem->bf16 ? 2 : 4);
    TRY(describe(plan, problem, err));
    for (int i = 0; i < COUNT_OF(searches) && !plan->execution; i++)
        plan_choose(plan, searches[i], problem->bf16, bytes, &failure); /* the next may succeed */
    if (plan->execution)
        return STATUS_OK;
    return error_set(
        err, ERR_INPUT,
        "cuDNN has no deterministic engine for %s under a %s filter in %s%s%.400s; use "
        "another runtime.precision, or --device cpu",
        shape_format(&shapes[ROLE_X]).text, shape_format(&shapes[ROLE_WEIGHTS]).text,
        problem->bf16 ? "bf16" : "f32", failure.status ? ": " : "", failure.message);
}
