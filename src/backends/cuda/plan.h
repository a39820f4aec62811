/* A graph of cuDNN's operations, and an engine to run it. Describe its tensors and operations, and
 * then choose the engine. The choice follows from the graph, the GPU and cuDNN's version: never
 * from a timing, or from the memory that happens to be free. */
#pragma once

#include "backends/cuda/internal.h"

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

/* What it is made of lives as long as it does. It begins zeroed, but for the handle. */
struct plan {
    cudnnHandle_t cudnn;
    descriptor tensors[PLAN_MOST_TENSORS]; /* by the caller's numbers */
    bool has_address[PLAN_MOST_TENSORS];
    descriptor settings[PLAN_MOST_OPERATIONS], operations[PLAN_MOST_OPERATIONS];
    int operation_count;
    descriptor graph, configuration;
    descriptor execution; /* NULL until an engine has been chosen */
    size_t workspace_bytes;
};

/* Where to look for an engine. */
struct plan_search {
    cudnnBackendHeurMode_t mode;
    bool needs_tensor_cores; /* in bf16 */
    bool may_compile;        /* at run time, which costs a second or so at every start */
};

enum status plan_add_tensor(struct plan *plan, int number, struct plan_tensor tensor,
                            struct error *err);

/* Gives the settings that the next operation is to name. The plan owns them. */
enum status plan_add_settings(struct plan *plan, cudnnBackendDescriptorType_t type,
                              const struct attribute *attributes, descriptor *out,
                              struct error *err);
enum status plan_add_operation(struct plan *plan, cudnnBackendDescriptorType_t type,
                               const struct attribute *attributes, struct error *err);

/* Takes the first engine that sums in f32, is not noted as nondeterministic, and needs no more
 * workspace than 256 MB or twice the operands. To find none is no error. */
enum status plan_choose(struct plan *plan, struct plan_search search, bool bf16,
                        size_t operand_bytes, struct error *err);

/* The addresses are by the tensors' numbers. */
enum status plan_run(const struct plan *plan, void *const *addresses, void *workspace,
                     struct error *err);
void plan_release(struct plan *plan);
