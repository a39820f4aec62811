/* cuBLASLt's matrix product, by its definition in column-major order. Which problems it takes is
 * from its manual: the real library cannot be asked without a device. */
#include <cublasLt.h>

#include <cstring>
#include <map>

#include "tests/gpu/sim/sim.h"

struct cublasLtContext {
};

namespace
{

/* The library's opaque types are handles of these. */
struct settings {
    std::map<int, uint64_t> values;
    cublasComputeType_t sums;

    cublasStatus_t set(int name, const void *value, size_t bytes, size_t wanted_bytes)
    {
        if (bytes != wanted_bytes)
            return CUBLAS_STATUS_INVALID_VALUE;
        memcpy(&(values[name] = 0), value, bytes);
        return CUBLAS_STATUS_SUCCESS;
    }
};

struct layout {
    sim::type of;
    int64_t rows, columns, lead;
};

settings &settings_of(void *handle)
{
    return *static_cast<settings *>(handle);
}

struct matrix : layout {
    const void *array;
    bool transposed;

    matrix(cublasLtMatrixLayout_t described, const void *address, uint64_t form = CUBLAS_OP_N)
        : layout(*reinterpret_cast<layout *>(described)), array(address),
          transposed(form == CUBLAS_OP_T)
    {
    }

    /* These three are as the product sees it. */
    int64_t height() const
    {
        return transposed ? columns : rows;
    }

    int64_t width() const
    {
        return transposed ? rows : columns;
    }

    double at(int64_t row, int64_t column) const
    {
        return sim::load(array, of, transposed ? row * lead + column : column * lead + row);
    }

    void check(const char *name, uint64_t alignment) const
    {
        sim::need_device_memory(
            name, array, (size_t)((columns - 1) * lead + rows) * sim::bytes_of(of), alignment);
    }
};

/* d = scale a b + kept c + bias. It is written through `result`. */
void multiply(double scale, const matrix &a, const matrix &b, double kept, const matrix &c,
              const void *bias, const matrix &d, void *result, bool is_tf32)
{
    auto factor = [=](double value) {
        return is_tf32 ? sim::rounded(sim::type::TF32, value) : value;
    };
    for (int64_t column = 0; column < d.columns; column++) {
        for (int64_t row = 0; row < d.rows; row++) {
            double sum = 0;
            for (int64_t i = 0; i < a.width(); i++)
                sum += factor(a.at(row, i)) * factor(b.at(i, column));
            sim::store(result, d.of, column * d.lead + row,
                       scale * sum + (kept != 0 ? kept * c.at(row, column) : 0) +
                           (bias != nullptr ? sim::load(bias, d.of, row) : 0));
        }
    }
}

/* What an algorithm was chosen under. */
struct terms {
    uint64_t alignments[4], workspace_bytes, epilogue, number;
};

static_assert(sizeof(terms) <= sizeof(cublasLtMatmulAlgo_t));

} // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    sim::need_no_capture("cublasLtCreate");
    *lightHandle = new cublasLtContext;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle)
{
    delete lightHandle;
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion()
{
    return 0;
}

const char *cublasLtGetStatusString(cublasStatus_t /* status */)
{
    return "a simulated failure";
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld)
{
    if (ld < (int64_t)rows || (type != CUDA_R_16BF && type != CUDA_R_16F && type != CUDA_R_32F))
        sim::violation(
            "a matrix of another type, or whose leading dimension is less than its rows");
    *matLayout =
        reinterpret_cast<cublasLtMatrixLayout_t>(new layout{type == CUDA_R_32F   ? sim::type::F32
                                                            : type == CUDA_R_16F ? sim::type::F16
                                                                                 : sim::type::BF16,
                                                            (int64_t)rows, (int64_t)cols, ld});
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout)
{
    delete reinterpret_cast<layout *>(matLayout);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType)
{
    if (scaleType != CUDA_R_32F)
        sim::violation("alpha and beta are not f32");
    *matmulDesc = reinterpret_cast<cublasLtMatmulDesc_t>(new settings{{}, computeType});
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes)
{
    return settings_of(matmulDesc)
        .set(attr, buf, sizeInBytes, attr == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? 8 : 4);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc)
{
    delete &settings_of(matmulDesc);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref)
{
    *pref = reinterpret_cast<cublasLtMatmulPreference_t>(new settings{});
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes)
{
    return settings_of(pref).set(attr, buf, sizeInBytes,
                                 attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? 8 : 4);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref)
{
    delete &settings_of(pref);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr,
                                                    void *buf, size_t sizeInBytes,
                                                    size_t *sizeWritten)
{
    terms chosen;
    memcpy(&chosen, algo, sizeof chosen);
    uint64_t value = attr == CUBLASLT_ALGO_CONFIG_ID        ? chosen.number
                     : attr == CUBLASLT_ALGO_CONFIG_TILE_ID ? 15
                                                            : 0;
    if (sizeInBytes != (attr >= CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID ? 2U : 4U))
        sim::violation("an algorithm's attribute was read in another size");
    memcpy(buf, &value, *sizeWritten = sizeInBytes);
    return CUBLAS_STATUS_SUCCESS;
}

/* It has two algorithms, with numbers that cuDNN's engines do not. Each needs all that the
 * preference allows. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /* lightHandle */, cublasLtMatmulDesc_t operationDesc,
    cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc,
    cublasLtMatrixLayout_t Ddesc, cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    settings &operation = settings_of(operationDesc);
    std::map<int, uint64_t> &wishes = settings_of(preference).values;
    matrix a(Adesc, nullptr), b(Bdesc, nullptr), c(Cdesc, nullptr), d(Ddesc, nullptr);
    bool names_its_way = operation.sums == CUBLAS_COMPUTE_32F_PEDANTIC ||
                         operation.sums == CUBLAS_COMPUTE_32F_FAST_TF32;
    if (a.of != b.of || c.of != d.of || (d.of != sim::type::F32 && d.of != a.of) ||
        !(a.of == sim::type::F32 ? names_its_way : operation.sums == CUBLAS_COMPUTE_32F) ||
        wishes[CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK] !=
            CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)
        sim::violation("a matrix product that cuBLAS refuses, or may work in less than f32");
    terms chosen = {{},
                    wishes[CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES],
                    operation.values[CUBLASLT_MATMUL_DESC_EPILOGUE]};
    for (int i = 0; i < 4; i++)
        chosen.alignments[i] =
            wishes.emplace(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i, 256).first->second;
    *returnAlgoCount = 0;
    if (chosen.epilogue == CUBLASLT_EPILOGUE_BIAS && sim::setting("SIM_EPILOGUES", 1) == 0)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    for (chosen.number = 101; chosen.number <= 102 && *returnAlgoCount < requestedAlgoCount;
         chosen.number++) {
        heuristicResultsArray[*returnAlgoCount] = {{}, chosen.workspace_bytes};
        memcpy(&heuristicResultsArray[(*returnAlgoCount)++].algo, &chosen, sizeof chosen);
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /* lightHandle */, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    std::map<int, uint64_t> &values = settings_of(computeDesc).values;
    matrix a(Adesc, A, values[CUBLASLT_MATMUL_DESC_TRANSA]), c(Cdesc, C);
    matrix b(Bdesc, B, values[CUBLASLT_MATMUL_DESC_TRANSB]), d(Ddesc, D);
    terms chosen;
    memcpy(&chosen, algo, sizeof chosen);
    if (a.height() != d.rows || a.width() != b.height() || b.width() != d.columns ||
        c.rows != d.rows || c.columns != d.columns)
        sim::violation("cuBLAS's matrices do not fit together");
    if (chosen.epilogue != values[CUBLASLT_MATMUL_DESC_EPILOGUE] ||
        chosen.workspace_bytes > workspaceSizeInBytes)
        sim::violation("cuBLAS's algorithm was chosen for another epilogue, or more workspace");
    a.check("cuBLAS's A", chosen.alignments[0]);
    b.check("cuBLAS's B", chosen.alignments[1]);
    c.check("cuBLAS's C", chosen.alignments[2]);
    d.check("cuBLAS's D", chosen.alignments[3]);
    sim::need_device_memory("cuBLAS's workspace", workspace, workspaceSizeInBytes, 256);
    bool has_bias = chosen.epilogue == CUBLASLT_EPILOGUE_BIAS;
    const auto *bias = reinterpret_cast<const void *>(values[CUBLASLT_MATMUL_DESC_BIAS_POINTER]);
    if (has_bias)
        sim::need_device_memory("cuBLAS's bias", bias, (size_t)d.rows * sim::bytes_of(d.of), 256);

    auto scale = (double)*static_cast<const float *>(alpha);
    auto kept = (double)*static_cast<const float *>(beta);
    sim::trace("product%s%s", has_bias ? " bias" : "", kept != 0 ? " residual" : "");
    bool is_tf32 = settings_of(computeDesc).sums == CUBLAS_COMPUTE_32F_FAST_TF32;
    sim::enqueue(stream, sim::by_engine((int64_t)chosen.number, D, d.of,
                                        (size_t)(d.rows * d.columns), [=](double factor) {
                                            multiply(scale * factor, a, b, kept, c,
                                                     has_bias ? bias : nullptr, d, D, is_tf32);
                                        }));
    return CUBLAS_STATUS_SUCCESS;
}
