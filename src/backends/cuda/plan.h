/* A graph of cuDNN's operations, and an engine to run it. Describe its tensors and operations, and
 * then choose the engine. Those on offer, and their order, follow from the graph, the GPU and
 * cuDNN's version: never from the memory that happens to be free. */
#pragma once

#include "backends/cuda/choice.h"

enum { PLAN_RANK = 4, PLAN_MOST_TENSORS = 40, PLAN_MOST_OPERATIONS = 24 };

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

struct plan_tensor {
    cudnnDataType_t type;
    enum { ON_DEVICE, ON_HOST, NEVER_STORED } home; /* only a single number can be the host's */
    int64_t dims[PLAN_RANK], strides[PLAN_RANK];
    int64_t alignment; /* of its address */
};

/* What it is made of lives as long as it does. It begins zeroed, but for the backend. */
struct plan {
    const struct cuda_backend *cuda;
    descriptor tensors[PLAN_MOST_TENSORS]; /* by the caller's numbers */
    bool has_address[PLAN_MOST_TENSORS];
    descriptor settings[PLAN_MOST_OPERATIONS], operations[PLAN_MOST_OPERATIONS];
    int operation_count;
    descriptor graph, configuration;
    descriptor execution; /* NULL until an engine has been chosen */
    size_t workspace_bytes;
    struct error refusal; /* the first thing that cuDNN has said against the graph or an engine */
};

static inline cudnnDataType_t plan_type(enum gpu_type type)
{
    return type == GPU_BF16  ? CUDNN_DATA_BFLOAT16
           : type == GPU_F16 ? CUDNN_DATA_HALF
                             : CUDNN_DATA_FLOAT;
}

/* Where to look for an engine. */
struct plan_search {
    cudnnBackendHeurMode_t mode;
    int most;                /* a listing ends once it has found so many, */
    bool is_last_resort;     /* and they are as in choice_takes() */
    bool needs_tensor_cores; /* if the arithmetic suits them */
    bool may_compile;        /* at run time, which costs a second or so at every start */

    struct arithmetic arithmetic;
    size_t operand_bytes;
    const char *variant; /* ends the engines' names, where an op can be made into several graphs */
};

enum status plan_add_tensor(struct plan *plan, int number, struct plan_tensor tensor,
                            struct error *err);

/* Gives the settings that the next operation is to name. The plan owns them. */
enum status plan_add_settings(struct plan *plan, cudnnBackendDescriptorType_t type,
                              const struct attribute *attributes, descriptor *out,
                              struct error *err);
enum status plan_add_operation(struct plan *plan, cudnnBackendDescriptorType_t type,
                               const struct attribute *attributes, struct error *err);

/* Offers the choice each engine that sums in f32, is not known to be nondeterministic, and needs no
 * more workspace than 256 MB or twice the operands. It may be left without one. */
void plan_choose(struct plan *plan, struct plan_search search, struct choice *choice);

/* The addresses are by the tensors' numbers. */
enum status plan_run(const struct plan *plan, void *const *addresses, void *workspace,
                     struct error *err);

/* Another graph may then be described, with the same tensors. It keeps its refusal. */
void plan_release(struct plan *plan);
