#include "backends/cuda/convolution.h"

#include <stdlib.h>

#include "base/memory.h"

/* cuDNN 9 marks these two as deprecated, but before 9.8 it has nothing in their place. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static const cudnnBackendAttributeName_t graph_handle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE,
                                         plan_handle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop

enum { TENSOR_ALIGNMENT = 16, MOST_NOTES = 64, MOST_CANDIDATES = 256 };

/* An engine may ask for this much workspace, or for twice its operands' size if that is more. */
static const size_t usual_workspace_limit = 256 << 20;

typedef cudnnBackendDescriptor_t descriptor;

struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
};

#define ATTRIBUTES(...) ((const struct attribute[]){__VA_ARGS__, {.values = NULL}})
#define INTEGERS(count, ...) \
    CUDNN_TYPE_INT64, count, (const int64_t[]) \
    { \
        __VA_ARGS__ \
    }
#define PART(made) CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &(made)

/* What a plan is made of lives as long as the plan does. */
struct convolution {
    descriptor tensors[ROLE_COUNT], geometry, operation, graph, configuration, plan;
};

static const int64_t role_ids[ROLE_COUNT] = {'x', 'w', 'y'};

static void destroy(descriptor *made)
{
    if (*made)
        cudnnBackendDestroyDescriptor(*made);
    *made = NULL;
}

/* The caller destroys *out whatever the result. */
static enum status describe(cudnnBackendDescriptorType_t type, const struct attribute *attributes,
                            descriptor *out, struct error *err)
{
    TRY(cudnn_check(cudnnBackendCreateDescriptor(type, out), err));
    for (const struct attribute *it = attributes; it->values; it++)
        TRY(cudnn_check(cudnnBackendSetAttribute(*out, it->name, it->type, it->count, it->values),
                        err));
    return cudnn_check(cudnnBackendFinalize(*out), err);
}

/* cuDNN always lists the channels second; only the strides say that they lie last. */
static enum status describe_tensor(const struct product_problem *problem, enum role role,
                                   descriptor *out, struct error *err)
{
    const int *dims = problem->shapes[role].dims;
    int64_t height = dims[1], width = dims[2], channels = dims[3];
    cudnnDataType_t type = problem->bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    return describe(
        CUDNN_BACKEND_TENSOR_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
                   {CUDNN_ATTR_TENSOR_DIMENSIONS, INTEGERS(4, dims[0], channels, height, width)},
                   {CUDNN_ATTR_TENSOR_STRIDES,
                    INTEGERS(4, height * width * channels, 1, width * channels, channels)},
                   {CUDNN_ATTR_TENSOR_UNIQUE_ID, INTEGERS(1, role_ids[role])},
                   {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, INTEGERS(1, TENSOR_ALIGNMENT)}),
        out, err);
}

static enum status describe_geometry(struct window window, descriptor *out, struct error *err)
{
    const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    int stride = window.stride, padding = window.padding;
    return describe(
        CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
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

static enum status describe_graph(cudnnHandle_t cudnn, const struct product_problem *problem,
                                  struct convolution *made, struct error *err)
{
    const struct operation *names = &operations[problem->pass];
    const float one = 1, zero = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        TRY(describe_tensor(problem, role, &made->tensors[role], err));
    TRY(describe_geometry(problem->window, &made->geometry, err));
    TRY(describe(names->type,
                 ATTRIBUTES({names->x, PART(made->tensors[ROLE_X])},
                            {names->weights, PART(made->tensors[ROLE_WEIGHTS])},
                            {names->y, PART(made->tensors[ROLE_Y])},
                            {names->geometry, PART(made->geometry)},
                            {names->alpha, CUDNN_TYPE_FLOAT, 1, &one},
                            {names->beta, CUDNN_TYPE_FLOAT, 1, &zero}),
                 &made->operation, err));
    return describe(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                    ATTRIBUTES({CUDNN_ATTR_OPERATIONGRAPH_OPS, PART(made->operation)},
                               {graph_handle, CUDNN_TYPE_HANDLE, 1, &cudnn}),
                    &made->graph, err);
}

/* Where to look for an engine, in order. For some strided 1x1 convolutions the heuristics put one
 * without tensor cores first; and compiling one at run time costs seconds at every start. */
static const struct search {
    cudnnBackendHeurMode_t mode;
    bool needs_tensor_cores; /* in bf16 */
    bool may_compile;
} searches[] = {
    {CUDNN_HEUR_MODE_A, .needs_tensor_cores = true},
    {CUDNN_HEUR_MODE_A},
    {CUDNN_HEUR_MODE_FALLBACK},
    {CUDNN_HEUR_MODE_A, .may_compile = true},
};

struct choice {
    cudnnHandle_t cudnn;
    const struct product_problem *problem;
    const struct search *search;
    struct convolution *made;
    size_t workspace_bytes;
};

#define NOTE(name) (1ULL << CUDNN_NUMERICAL_NOTE_##name)

static unsigned long long unwanted_notes(bool bf16)
{
    unsigned long long always = NOTE(NONDETERMINISTIC) | NOTE(REDUCED_PRECISION_REDUCTION);
    return bf16 ? always
                : always | NOTE(TENSOR_CORE) | NOTE(DOWN_CONVERT_INPUTS) | NOTE(FFT) |
                      NOTE(WINOGRAD);
}

static bool read_attribute(descriptor from, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type, int64_t capacity, int64_t *count,
                           void *to)
{
    return cudnnBackendGetAttribute(from, name, type, capacity, count, to) == CUDNN_STATUS_SUCCESS;
}

static bool engine_suits(const struct choice *choice, descriptor configuration)
{
    descriptor engine = NULL;
    cudnnBackendNumericalNote_t numerics[MOST_NOTES];
    cudnnBackendBehaviorNote_t habits[MOST_NOTES];
    int64_t count = 0, numeric_count = 0, habit_count = 0;
    bool suits = cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine) ==
                     CUDNN_STATUS_SUCCESS &&
                 read_attribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine) &&
                 read_attribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                MOST_NOTES, &numeric_count, numerics) &&
                 read_attribute(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                MOST_NOTES, &habit_count, habits);
    destroy(&engine);
    bool bf16 = choice->problem->bf16;
    unsigned long long notes = 0;
    for (int64_t i = 0; suits && i < numeric_count; i++)
        notes |= 1ULL << numerics[i];
    suits = suits && !(notes & unwanted_notes(bf16)) &&
            (notes & NOTE(TENSOR_CORE) || !bf16 || !choice->search->needs_tensor_cores);
    for (int64_t i = 0; suits && i < habit_count; i++)
        suits = choice->search->may_compile || habits[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    return suits;
}

static size_t workspace_limit(const struct product_problem *problem)
{
    size_t elements = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        elements += shape_count(&problem->shapes[role]);
    return MAX(usual_workspace_limit, 2 * elements * (problem->bf16 ? 2 : 4));
}

/* A configuration that the heuristics offer may still fail to become a plan. */
static bool try_plan(struct choice *choice, descriptor configuration)
{
    descriptor *plan = &choice->made->plan;
    int64_t count = 0, bytes = 0;
    bool planned =
        describe(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                 ATTRIBUTES({CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, PART(configuration)},
                            {plan_handle, CUDNN_TYPE_HANDLE, 1, &choice->cudnn}),
                 plan, &(struct error){0}) == STATUS_OK &&
        read_attribute(*plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &count,
                       &bytes) &&
        (size_t)bytes <= workspace_limit(choice->problem);
    if (!planned)
        destroy(plan);
    choice->workspace_bytes = (size_t)bytes;
    return planned;
}

/* No engine at all is not an error to cuDNN: it gives an empty list. */
static enum status list_candidates(const struct choice *choice, descriptor *heuristics,
                                   descriptor candidates[MOST_CANDIDATES], int64_t *count,
                                   struct error *err)
{
    TRY(describe(
        CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
        ATTRIBUTES({CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, PART(choice->made->graph)},
                   {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &choice->search->mode}),
        heuristics, err));
    TRY(cudnn_check(cudnnBackendGetAttribute(*heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                             CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, count, NULL),
                    err));
    int64_t capacity = MIN(*count, MOST_CANDIDATES);
    for (int64_t i = 0; i < capacity; i++)
        TRY(cudnn_check(
            cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &candidates[i]), err));
    if (capacity > 0)
        TRY(cudnn_check(cudnnBackendGetAttribute(*heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity, count,
                                                 candidates),
                        err));
    *count = MIN(*count, capacity);
    return STATUS_OK;
}

/* Leaves the plan NULL if this search has no engine that will do. */
static enum status choose(struct choice *choice, struct error *err)
{
    descriptor heuristics = NULL, candidates[MOST_CANDIDATES] = {NULL};
    int64_t count = 0;
    enum status status = list_candidates(choice, &heuristics, candidates, &count, err);
    for (int i = 0; i < MOST_CANDIDATES; i++) {
        if (status == STATUS_OK && i < count && !choice->made->plan &&
            engine_suits(choice, candidates[i]) && try_plan(choice, candidates[i]))
            choice->made->configuration = candidates[i];
        else
            destroy(&candidates[i]);
    }
    destroy(&heuristics);
    return status;
}

static enum status plan(struct choice *choice, struct error *err)
{
    const struct shape *shapes = choice->problem->shapes;
    struct error failure = {STATUS_OK};
    TRY(describe_graph(choice->cudnn, choice->problem, choice->made, err));
    for (int i = 0; i < COUNT_OF(searches) && !choice->made->plan; i++) {
        choice->search = &searches[i];
        choose(choice, &failure); /* a later search may still succeed */
    }
    if (choice->made->plan)
        return STATUS_OK;
    return error_set(
        err, ERR_INPUT,
        "cuDNN has no deterministic engine for %s under a %s filter in %s%s%.400s; use "
        "another runtime.precision, or --device cpu",
        shape_format(&shapes[ROLE_X]).text, shape_format(&shapes[ROLE_WEIGHTS]).text,
        choice->problem->bf16 ? "bf16" : "f32", failure.status ? ": " : "", failure.message);
}

enum status convolution_new(cudnnHandle_t cudnn, const struct product_problem *problem,
                            struct convolution **out, size_t *workspace_bytes, struct error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return error_memory(err);
    struct choice choice = {cudnn, problem, .made = *out};
    enum status status = plan(&choice, err);
    *workspace_bytes = choice.workspace_bytes;
    if (status != STATUS_OK) {
        convolution_free(*out);
        *out = NULL;
    }
    return status;
}

enum status convolution_run(cudnnHandle_t cudnn, const struct convolution *convolution,
                            void *const operands[ROLE_COUNT], void *workspace, struct error *err)
{
    descriptor addresses = NULL;
    enum status status = describe(
        CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        ATTRIBUTES(
            {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, ROLE_COUNT, operands},
            {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ROLE_COUNT, role_ids},
            {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace}),
        &addresses, err);
    if (status == STATUS_OK)
        status = cudnn_check(cudnnBackendExecute(cudnn, convolution->plan, addresses), err);
    destroy(&addresses);
    return status;
}

void convolution_free(struct convolution *convolution)
{
    if (!convolution)
        return;
    destroy(&convolution->plan);
    destroy(&convolution->configuration);
    destroy(&convolution->graph);
    destroy(&convolution->operation);
    destroy(&convolution->geometry);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        destroy(&convolution->tensors[role]);
    free(convolution);
}
