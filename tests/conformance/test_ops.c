/* The conformance suite, on every backend and instruction set. */
#include "backends/cpu/cpu.h"
#include "proof/suite/suite.h"
#include "tests/support/support.h"
#include "workload/gpu.h"

struct candidate {
    const char *kernels; /* NULL for the GPU */
    int threads;
    enum { ALL_BUT_THESE, BF16_PRODUCTS, F16, TF32 } cases;
    bool in_pairs; /* though the processor has no instruction for them */
};

/* NULL if this machine has no such thing. */
static struct backend *open_candidate(const struct candidate *candidate,
                                      struct cpu_kernels *kernels)
{
    struct backend *backend = NULL;
    struct error err;
    if (!candidate->kernels && gpu_is_present())
        assert_ok(gpu_open(0, 1, &backend, &err));
    for (int rank = 0; candidate->kernels && cpu_usable_kernels(rank); rank++) {
        if (!string_equal(cpu_usable_kernels(rank)->name, candidate->kernels))
            continue;
        *kernels = *cpu_usable_kernels(rank);
        if (candidate->in_pairs)
            kernels->multiplier = MULTIPLIER_PAIRS;
        assert_ok(cpu_open(candidate->threads, kernels, &backend, &err));
    }
    return backend;
}

static bool is_case(const struct candidate *candidate, const struct suite_group *group,
                    enum dtype dtype)
{
    bool is_bf16_products = dtype == DTYPE_BF16 && string_equal(group->name, "products");
    if (dtype != DTYPE_F32 && !group->has_halves)
        return false;
    if (candidate->cases == TF32)
        return dtype == DTYPE_F32 && group->multiplies;
    return candidate->cases == (dtype == DTYPE_F16 ? F16
                                : is_bf16_products ? BF16_PRODUCTS
                                                   : ALL_BUT_THESE);
}

static void conforms(void **state)
{
    static const enum dtype dtypes[] = {DTYPE_F32, DTYPE_BF16, DTYPE_F16};
    const struct candidate *candidate = *state;
    struct cpu_kernels kernels;
    struct backend *backend = open_candidate(candidate, &kernels);
    bool seen[OP_KIND_COUNT] = {[OP_RESHAPE] = true}; /* which no backend is given */
    struct error err;
    if (!backend || (backend->is_gpu && !backend->has_bf16 &&
                     (candidate->cases == BF16_PRODUCTS || candidate->cases == TF32))) {
        backend_close(backend);
        skip();
        return;
    }
    print_message("on %s\n", backend->processor);
    backend->uses_tf32 = candidate->cases == TF32;
    for (int group = 0; suite_group(group); group++)
        for (int i = 0; i < COUNT_OF(dtypes); i++)
            if (is_case(candidate, suite_group(group), dtypes[i]))
                assert_ok(suite_run(backend, group, dtypes[i], seen, &err));
    backend_close(backend);
    for (enum op_kind kind = 0; candidate->cases == ALL_BUT_THESE && kind < OP_KIND_COUNT; kind++)
        if (!seen[kind])
            fail_with("no case runs %s", op_type(kind)->name);
}

#define CANDIDATE(name, ...) \
    { \
        name, conforms, .initial_state = &(struct candidate) \
        { \
            __VA_ARGS__ \
        } \
    }

int main(int count, char **words)
{
    choose_tests(count, words);
    const struct CMUnitTest tests[] = {
        CANDIDATE("cpu, portable, 3 threads", "portable", 3),
        CANDIDATE("cpu, avx2, 1 thread", "avx2", 1),
        CANDIDATE("cpu, avx2, 2 threads", "avx2", 2),
        CANDIDATE("cpu, avx512, 1 thread", "avx512", 1),
        CANDIDATE("cpu, avx512, 2 threads", "avx512", 2),
        CANDIDATE("cpu, bf16 products, avx2 in pairs", "avx2", 3, BF16_PRODUCTS, .in_pairs = true),
        CANDIDATE("cpu, bf16 products, avx512", "avx512", 2, BF16_PRODUCTS),
        CANDIDATE("cpu, bf16 products, avx512_bf16", "avx512_bf16", 2, BF16_PRODUCTS),
        CANDIDATE("cpu, bf16 products, amx, 1 thread", "amx", 1, BF16_PRODUCTS),
        CANDIDATE("cpu, bf16 products, amx, 3 threads", "amx", 3, BF16_PRODUCTS),
        CANDIDATE("cuda", NULL),
        CANDIDATE("cuda, bf16 products", NULL, .cases = BF16_PRODUCTS),
        CANDIDATE("cuda, f16", NULL, .cases = F16),
        CANDIDATE("cuda, tf32", NULL, .cases = TF32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
