#include "backends/cuda/matmul.h"

#include "base/strings.h"

enum { MOST_ALGORITHMS = 6 };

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
    static const cudaDataType types[] = {
        [GPU_F32] = CUDA_R_32F, [GPU_BF16] = CUDA_R_16BF, [GPU_F16] = CUDA_R_16F};
    /* Only the pedantic type rules out tensor cores, whatever the environment tells cuBLAS. */
    cublasComputeType_t sums = problem->arithmetic.is_tf32           ? CUBLAS_COMPUTE_32F_FAST_TF32
                               : problem->arithmetic.type == GPU_F32 ? CUBLAS_COMPUTE_32F_PEDANTIC
                                                                     : CUBLAS_COMPUTE_32F;
    TRY(cublas_check(cublasLtMatmulDescCreate(&matmul->description, sums, CUDA_R_32F), err));
    SET(matmul, TRANSA, factors_of[problem->pass].a_form);
    SET(matmul, TRANSB, factors_of[problem->pass].b_form);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const int *dims = problem->shapes[role].dims;
        cudaDataType type = types[problem_type(problem, role)];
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

/* As "cuBLAS algorithm 21 k1=15 k2=1", by the numbers of its attributes that are not zero. */
static struct engine_name name_of(const cublasLtMatmulAlgo_t *algorithm, bool adds_bias)
{
    struct engine_name name = {"cuBLAS algorithm"};
    for (cublasLtMatmulAlgoConfigAttributes_t knob = CUBLASLT_ALGO_CONFIG_ID;
         knob <= CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID; knob++) {
        uint32_t value = 0; /* the last two have only its lower half */
        size_t bytes = knob < CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID ? 4 : 2;
        cublasLtMatmulAlgoConfigGetAttribute(algorithm, knob, &value, bytes, &bytes);
        if (knob == CUBLASLT_ALGO_CONFIG_ID)
            string_append(name.text, sizeof name.text, " %u", value);
        else if (value != 0)
            string_append(name.text, sizeof name.text, " k%d=%u", (int)knob, value);
    }
    string_append(name.text, sizeof name.text, "%s", adds_bias ? " with the bias" : "");
    return name;
}

/* The bias has no address yet, from which the heuristics take it to be fully aligned. */
static enum status offer(const struct cuda_backend *cuda, struct matmul *matmul,
                         cublasLtMatmulPreference_t preference, struct choice *choice,
                         bool *is_taken, struct error *err)
{
    const uint32_t epilogue =
        matmul->adds_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    const struct factors *factors = &factors_of[matmul->pass];
    const bool is_last_resort = choice_count(choice) > 0;
    cublasLtMatrixLayout_t result = matmul->layouts[roles_of(matmul->pass).output];
    cublasLtMatmulHeuristicResult_t found[MOST_ALGORITHMS];
    int count = 0;
    SET(matmul, EPILOGUE, epilogue);
    TRY(cublas_check(cublasLtMatmulAlgoGetHeuristic(cuda->cublas, matmul->description,
                                                    matmul->layouts[factors->a],
                                                    matmul->layouts[factors->b], result, result,
                                                    preference, MOST_ALGORITHMS, found, &count),
                     err));
    for (int i = 0; i < count && !*is_taken; i++) {
        struct engine_name name = name_of(&found[i].algo, matmul->adds_bias);
        matmul->algorithm = found[i].algo;
        *is_taken = found[i].state == CUBLAS_STATUS_SUCCESS && choice_considers(choice, &name) &&
                    choice_takes(choice, &name, is_last_resort);
    }
    return STATUS_OK;
}

/* Those that add the bias come first, if there are any. */
static enum status choose(const struct cuda_backend *cuda, struct matmul *matmul,
                          cublasLtMatmulPreference_t preference, struct choice *choice,
                          struct error *err)
{
    bool is_taken = false;
    struct error refusal = {STATUS_OK};
    TRY(state_preferences(preference, err));
    if (matmul->adds_bias)
        offer(cuda, matmul, preference, choice, &is_taken, &refusal);
    if (!is_taken) {
        matmul->adds_bias = false;
        offer(cuda, matmul, preference, choice, &is_taken, &refusal);
    }
    if (is_taken || choice_count(choice) > 0)
        return STATUS_OK;
    return error_set(err, ERR_BACKEND, "there is no %s for this product%s%.500s",
                     choice->wanted ? choice->wanted : "cuBLAS algorithm",
                     refusal.status ? ": " : "", refusal.message);
}

enum status matmul_plan(const struct cuda_backend *cuda, struct matmul *matmul,
                        const struct product_problem *problem, struct choice *choice,
                        struct error *err)
{
    cublasLtMatmulPreference_t preference;
    matmul->pass = problem->pass;
    matmul->adds_bias = problem->has_bias && problem->pass == PASS_FORWARD;
    TRY(describe(matmul, problem, err));
    TRY(cublas_check(cublasLtMatmulPreferenceCreate(&preference), err));
    enum status status = choose(cuda, matmul, preference, choice, err);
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
