#include "backends/cuda/convolution.h"

/* cuDNN always lists the channels second; only the strides say that they lie last. */
static struct plan_tensor tensor_of(const struct product_problem *problem, enum role role)
{
    const int *dims = problem->shapes[role].dims;
    int64_t height = dims[1], width = dims[2], channels = dims[3];
    return (struct plan_tensor){plan_type(problem->arithmetic.type),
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
    {CUDNN_HEUR_MODE_A, 5, .needs_tensor_cores = true},
    {CUDNN_HEUR_MODE_A, 2},
    {CUDNN_HEUR_MODE_FALLBACK, 2, .is_last_resort = true},
    {CUDNN_HEUR_MODE_A, 1, .is_last_resort = true, .may_compile = true},
};

enum status convolution_plan(struct plan *plan, const struct product_problem *problem,
                             bool as_last_resort, const char *variant, struct choice *choice,
                             struct error *err)
{
    TRY(describe(plan, problem, err));
    for (int i = 0; i < COUNT_OF(searches) && !plan->execution; i++) {
        struct plan_search search = searches[i];
        search.arithmetic = problem->arithmetic;
        search.variant = variant;
        for (enum role role = 0; role < ROLE_COUNT; role++)
            search.operand_bytes +=
                shape_count(&problem->shapes[role]) * gpu_type_bytes(problem->arithmetic.type);
        if (search.is_last_resort == as_last_resort &&
            !(search.may_compile && choice_count(choice) > 0))
            plan_choose(plan, search, choice);
    }
    return STATUS_OK;
}
