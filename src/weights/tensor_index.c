/* What the formats share in making a file's index of tensors. */
#include <inttypes.h>

#include "weights/tensor_file.h"

enum status tensor_file_add(struct tensor_file *file, struct stored_tensor tensor,
                            struct error *err)
{
    if (file->count == TENSOR_FILE_MOST_TENSORS)
        return error_set(err, ERR_INPUT, "%s: more than the limit of %d tensors", file->name,
                         TENSOR_FILE_MOST_TENSORS);
    if (!(tensor.name = pool_string(&file->pool, tensor.name)) ||
        !memory_reserve(&file->tensors, &file->capacity, file->count + 1, sizeof tensor))
        return error_memory(err);
    file->tensors[file->count++] = tensor;
    return STATUS_OK;
}

enum status tensor_file_refuse_truncated(const struct tensor_file *file, uint64_t needed,
                                         struct error *err)
{
    return error_set(err, ERR_INPUT,
                     "%s: truncated: it has %" PRIu64 " bytes, and needs at least %" PRIu64,
                     file->name, file->bytes, needed);
}

double stored_tensor_span(const struct stored_tensor *tensor)
{
    const struct shape *shape = &tensor->desc.shape;
    double elements = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0)
            return 0;
        elements += (shape->dims[axis] - 1) * (double)tensor->strides[axis];
    }
    return elements * (double)dtype_bytes(tensor->desc.dtype);
}
