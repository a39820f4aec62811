#include "backends/cuda/matmul.h"

/* cuBLAS is column-major, so it sees each matrix transposed: x as [I, N], the weights as [I, O] and
 * y as [O, N]. */
static const struct factors {
    enum role a, b;
    int32_t a_form, b_form;
} factors_of[] = {
    [PASS_FORWARD] = {ROLE_WEIGHTS, ROLE_X, CUBLAS_OP_T, CUBLAS_OP_N},
    [PASS_BACKWARD_DATA] = {ROLE_WEIGHTS, ROLE_Y, CUBLAS_OP_N, CUBLAS_OP_N},
    [PASS_BACKWARD_WEIGHTS] = {ROLE_X, ROLE_Y, CUBLAS_OP_N, CUBLAS_OP_T},
};

#define SET(matmul, name, value) \
    TRY(cublas_check(cublasLtMatmulDescSetAttribute((matmul)->description, \
                                                    CUBLASLT_MATMUL_DESC_##name, &(value), \
                                                    sizeof(value)), \
                     err))
#define PREFER(preference, name, value) \
    TRY(cublas_check(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_##name, \
                                                          &(value), sizeof(value)), \
                     err))

static enum status describe(struct matmul *matmul, const struct product_problem *problem,
                            struct error *err)
{
    /* Only the pedantic type rules out tensor cores, whatever the environment tells cuBLAS. */
    cublasComputeType_t sums = problem->bf16 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_PEDANTIC;
    TRY(cublas_check(cublasLtMatmulDescCreate(&matmul->description, sums, CUDA_R_32F), err));
    SET(matmul, TRANSA, factors_of[problem->pass].a_form);
    SET(matmul, TRANSB, factors_of[problem->pass].b_form);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const int *dims = problem->shapes[role].dims;
        cudaDataType type = problem_is_bf16(problem, role) ? CUDA_R_16BF : CUDA_R_32F;
        TRY(cublas_check(cublasLtMatrixLayoutCreate(&matmul->layouts[role], type, (uint64_t)dims[1],
                                                    (uint64_t)dims[0], dims[1]),
                         err));
    }
    return STATUS_OK;
}

/* Where an algorithm splits its sums, it must join the parts in f32 and in a step of its own. */
static enum status state_preferences(cublasLtMatmulPreference_t preference, struct error *err)
{
    const uint64_t workspace_bytes = CUBLAS_WORKSPACE_BYTES;
    const uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    const uint32_t alignment = CUDA_TENSOR_ALIGNMENT;
    PREFER(preference, MAX_WORKSPACE_BYTES, workspace_bytes);
    PREFER(preference, REDUCTION_SCHEME_MASK, schemes);
    PREFER(preference, MIN_ALIGNMENT_A_BYTES, alignment);
    PREFER(preference, MIN_ALIGNMENT_B_BYTES, alignment);
    PREFER(preference, MIN_ALIGNMENT_C_BYTES, alignment);
    PREFER(preference, MIN_ALIGNMENT_D_BYTES, alignment);
    return STATUS_OK;
}

/* The bias has no address yet, from which the heuristics take it to be fully aligned. */
static enum status choose(const struct cuda_backend *cuda, struct matmul *matmul,
                          cublasLtMatmulPreference_t preference, struct error *err)
{
    const uint32_t epilogue =
        matmul->adds_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    const struct factors *factors = &factors_of[matmul->pass];
    cublasLtMatrixLayout_t result = matmul->layouts[roles_of(matmul->pass).output];
    cublasLtMatmulHeuristicResult_t best;
    int count = 0;
    SET(matmul, EPILOGUE, epilogue);
    TRY(cublas_check(cublasLtMatmulAlgoGetHeuristic(
                         cuda->cublas, matmul->description, matmul->layouts[factors->a],
                         matmul->layouts[factors->b], result, result, preference, 1, &best, &count),
                     err));
    TRY(cublas_check(count > 0 ? best.state : CUBLAS_STATUS_NOT_SUPPORTED, err));
    matmul->algorithm = best.algo;
    return STATUS_OK;
}

enum status matmul_plan(const struct cuda_backend *cuda, struct matmul *matmul,
                        const struct product_problem *problem, struct error *err)
{
    cublasLtMatmulPreference_t preference;
    matmul->pass = problem->pass;
    matmul->adds_bias = problem->has_bias && problem->pass == PASS_FORWARD;
    TRY(describe(matmul, problem, err));
    TRY(cublas_check(cublasLtMatmulPreferenceCreate(&preference), err));
    enum status status = state_preferences(preference, err);
    if (status == STATUS_OK && matmul->adds_bias)
        matmul->adds_bias = choose(cuda, matmul, preference, err) == STATUS_OK;
    if (status == STATUS_OK && !matmul->adds_bias)
        status = choose(cuda, matmul, preference, err);
    cublasLtMatmulPreferenceDestroy(preference);
    return status;
}

enum status matmul_run(const struct cuda_backend *cuda, const struct matmul *matmul,
                       void *const operands[ROLE_COUNT], const void *bias, const void *residual,
                       struct error *err)
{
    const struct factors *factors = &factors_of[matmul->pass];
    const cublasLtMatrixLayout_t *layouts = matmul->layouts;
    const enum role a = factors->a, b = factors->b, result = roles_of(matmul->pass).output;
    const float one = 1, kept = residual ? 1 : 0;
    if (matmul->adds_bias)
        SET(matmul, BIAS_POINTER, bias);
    return cublas_check(
        cublasLtMatmul(cuda->cublas, matmul->description, &one, operands[a], layouts[a],
                       operands[b], layouts[b], &kept, residual ? residual : operands[result],
                       layouts[result], operands[result], layouts[result], &matmul->algorithm,
                       cuda->cublas_workspace, CUBLAS_WORKSPACE_BYTES, cuda->stream),
        err);
}

void matmul_release(struct matmul *matmul)
{
    if (matmul->description)
        cublasLtMatmulDescDestroy(matmul->description);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (matmul->layouts[role])
            cublasLtMatrixLayoutDestroy(matmul->layouts[role]);
}
