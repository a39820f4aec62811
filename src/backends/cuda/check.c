#include "backends/cuda/internal.h"

enum status cuda_check(cudaError_t result, const char *doing, struct error *err)
{
    if (result == cudaSuccess)
        return STATUS_OK;
    cudaGetLastError(); /* or the next launch would seem to have failed so */
    return error_set(err, result == cudaErrorMemoryAllocation ? ERR_MEMORY : ERR_BACKEND,
                     "CUDA failed while %s: %s (error %d)", doing, cudaGetErrorString(result),
                     (int)result);
}

enum status cuda_check_size(const struct shape *shape, struct error *err)
{
    if (shape_count(shape) <= GPU_MOST_ELEMENTS)
        return STATUS_OK;
    return error_set(err, ERR_MEMORY,
                     "a tensor of shape %s is past the GPU's limit of 2^31 elements",
                     shape_format(shape).text);
}

enum status cudnn_check(cudnnStatus_t result, struct error *err)
{
    if (result == CUDNN_STATUS_SUCCESS)
        return STATUS_OK;
    char detail[400] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    bool is_short = result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                    result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    bool is_mixed = result == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH ||
                    result == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED;
    return error_set(err, is_short ? ERR_MEMORY : ERR_BACKEND, "cuDNN answered %s%s%s%s",
                     cudnnGetErrorString(result), *detail ? ": " : "", detail,
                     is_mixed ? "; it lacks a part, or is a mix of versions, so install it again"
                              : "");
}

enum status cublas_check(cublasStatus_t result, struct error *err)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return STATUS_OK;
    return error_set(err, result == CUBLAS_STATUS_ALLOC_FAILED ? ERR_MEMORY : ERR_BACKEND,
                     "cuBLAS answered \"%s\"", cublasLtGetStatusString(result));
}
