/* One pass of one linear op, through cuBLASLt. The algorithms on offer follow from the problem,
 * the GPU and the library's version. */
#pragma once

#include "backends/cuda/choice.h"

/* It begins zeroed. */
struct matmul {
    enum op_pass pass;
    cublasLtMatmulDesc_t description;
    cublasLtMatrixLayout_t layouts[ROLE_COUNT];
    cublasLtMatmulAlgo_t algorithm;
    bool adds_bias; /* or else that is left to the caller */
};

/* The caller releases it whatever the result. */
enum status matmul_plan(const struct cuda_backend *cuda, struct matmul *matmul,
                        const struct product_problem *problem, struct choice *choice,
                        struct error *err);

/* The bias is of the result's type. `residual` may be NULL, or lie where the result does. */
enum status matmul_run(const struct cuda_backend *cuda, const struct matmul *matmul,
                       void *const operands[ROLE_COUNT], const void *bias, const void *residual,
                       struct error *err);
void matmul_release(struct matmul *matmul);
