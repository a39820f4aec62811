/* Random networks on `cpu` against `ref`. Single ops never defer, tap or merge; these do. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "tests/conformance/networks.h"

enum { NETWORKS = 18 };

/* Across a kink, the least difference between two backends makes a large one in the gradients. A
 * network that comes nearer than this to one is passed over. */
static const float least_clearance = 2e-5f;

/* How many calls streamed in each way. */
struct usage {
    int deferred, tapped, merged, narrowed;
    int packed;
    int chained, unstored; /* taps on taps, and what only a tap reads */
    int deferring[OP_KIND_COUNT], tapping[OP_KIND_COUNT], being_tapped[OP_KIND_COUNT];
};

static float clearance_of(const struct buffer *kinks)
{
    const float *inputs = (const void *)kinks->data;
    float nearest = INFINITY;
    for (size_t i = 0; i < kinks->bytes / sizeof *inputs; i++)
        nearest = fminf(nearest, fminf(fabsf(inputs[i]), fabsf(inputs[i] - 6)));
    return nearest;
}

/* The caller frees the results. Scratch starts as NaN, so that nothing stale goes unnoticed. */
static float *run_network(struct backend *backend, struct network *network, struct usage *usage)
{
    struct program *program;
    struct error err;
    network->values = must_allocate(ARENA_BYTES);
    network_build(network);
    usage->narrowed += network->is_narrowed;
    network->given.bytes = network->results.bytes = network->ends[network->count] * sizeof(float);
    assert_ok(program_new(backend, &network->graph, &program, &err));
    for (size_t i = 0; i < program_graph(program)->node_count; i++) {
        const struct call *call = &program_calls(program)[i];
        struct op_product product;
        usage->deferred += call->defers;
        usage->tapped += call->tapped != NULL;
        usage->chained += call->tapped && call->tap;
        usage->unstored += call->is_only_tapped;
        usage->deferring[call->op->kind] += call->defers;
        usage->tapping[call->op->kind] += call->tapped != NULL;
        usage->being_tapped[call->op->kind] += call->tap != NULL;
        usage->merged += op_product(call->op, &product) && product.is_merged;
    }

    struct buffer scratch = {program_scratch_bytes(program) + program_packed_bytes(program)};
    struct buffer *buffers[] = {&scratch, &network->given, &network->results, &network->kinks,
                                &network->step};
    for (int i = 0; i < COUNT_OF(buffers); i++)
        assert_ok(buffer_allocate(backend, buffers[i], &err));
    memset(scratch.data, 0xff, scratch.bytes);
    assert_ok(buffer_upload(backend, &network->given, network->values, &err));
    float *passes[2];
    for (int i = 0; i < COUNT_OF(passes); i++) {
        /* Only the second has room to pack any constants. */
        const struct buffer lent = {i ? scratch.bytes : program_scratch_bytes(program),
                                    scratch.data};
        assert_ok(program_start(
            program, &lent, (struct routine_ports){{&network->given}, 1, &network->results}, &err));
        for (size_t node = 0; node < program_graph(program)->node_count; node++)
            usage->packed += (i ? 1 : -1) * (program_calls(program)[node].packed != NULL);
        passes[i] = must_allocate(network->results.bytes);
        assert_ok(program_submit(program, (const void *[]){network->values}, &err));
        assert_ok(program_collect(program, passes[i], &err));
    }
    assert_memory_equal(passes[0], passes[1], network->results.bytes);
    network->clearance = clearance_of(&network->kinks);
    program_free(program);
    for (int i = 0; i < COUNT_OF(buffers); i++)
        buffer_release(backend, buffers[i]);
    free(network->values);
    free(passes[1]);
    return passes[0];
}

static double root_mean_square(const float *a, const float *b, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += pow((double)a[i] - (b ? (double)b[i] : 0), 2);
    return sqrt(sum / (double)(end - first));
}

/* A gradient that a later norm cancels is only noise, so the largest sets a floor. */
static void compare(const struct network *network, const float *got, const float *want,
                    const char *what)
{
    const size_t *ends = network->ends;
    double largest = 0, tolerance = network->dtype == DTYPE_BF16 ? 0.05 : 5e-5;
    for (int i = 0; i < network->count; i++)
        largest = fmax(largest, root_mean_square(want, NULL, ends[i], ends[i + 1]));
    for (int i = 0; i < network->count; i++)
        assert_near(what, root_mean_square(got, want, ends[i], ends[i + 1]), 0,
                    tolerance *
                        (root_mean_square(want, NULL, ends[i], ends[i + 1]) + largest / 10));
}

/* False if it was passed over. */
static bool judge_network(int seed, enum dtype dtype, struct traits traits, struct usage *usage)
{
    static const int thread_counts[] = {1, 2, 5, 19};
    const struct network start = {test_random((uint64_t)seed), dtype, traits};
    struct network network = start;
    struct usage unstreamed = {0};
    struct backend *backend;
    struct error err;
    assert_ok(ref_open(&backend, &err));
    network.watches_kinks = traits.has_kinks && !traits.infers;
    network.is_reference = true;
    float *want = run_network(backend, &network, &unstreamed);
    assert_int_equal(unstreamed.deferred + unstreamed.tapped + unstreamed.merged, 0);
    backend_close(backend);

    const bool is_clear = network.clearance >= least_clearance;
    for (int rank = 0; is_clear && cpu_usable_kernels(rank); rank++) {
        int threads = thread_counts[(seed + rank) % COUNT_OF(thread_counts)];
        struct cpu_kernels kernels = *cpu_usable_kernels(rank);
        if (traits.in_pairs ? cpu_usable_kernels(rank + 1) != NULL
                            : dtype == DTYPE_F32 && kernels.multiplier != MULTIPLIER_FLOATS)
            continue;
        if (traits.in_pairs)
            kernels.multiplier = MULTIPLIER_PAIRS;
        char what[96];
        string_format(what, sizeof what, "the error in network %d, %s, %d threads", seed,
                      kernels.name, threads);
        assert_ok(cpu_open(threads, &kernels, &backend, &err));
        network = start;
        float *got = run_network(backend, &network, usage);
        compare(&network, got, want, what);
        free(got);
        backend_close(backend);
    }
    free(want);
    return is_clear;
}

static struct usage judge_networks(enum dtype dtype, struct traits traits, int count)
{
    struct usage usage = {0};
    for (int seed = 0, judged = 0; judged < count; seed++) {
        assert_true(seed < 10 * count);
        judged += judge_network(seed, dtype, traits, &usage);
    }
    assert_true(usage.deferred > count);
    assert_true(usage.tapped > count && (traits.infers ? usage.packed : usage.merged) > count);
    return usage;
}

TEST(streaming_changes_no_gradient)
{
    judge_networks(DTYPE_F32, (struct traits){0}, NETWORKS);
}

TEST(nor_through_relu)
{
    judge_networks(DTYPE_F32, (struct traits){.has_kinks = true}, NETWORKS / 2);
}

TEST(nor_of_shared_weights)
{
    judge_networks(DTYPE_F32, (struct traits){.shares_weights = true}, NETWORKS / 3);
}

TEST(nor_across_reshapes)
{
    judge_networks(DTYPE_F32, (struct traits){.has_linears = true}, NETWORKS / 2);
}

/* Every way in which their ops can stream must have come up. */
TEST(nor_in_transformers_and_convnexts)
{
    static const enum op_kind deferring[] = {
        OP_LAYER_NORM, OP_GROUP_NORM, OP_GROUP_NORM_BACKWARD, OP_RESPONSE_NORM, OP_ACTIVATION,
        OP_SCALE,      OP_DROPOUT};
    static const enum op_kind tapping[] = {OP_ADD, OP_SCALE, OP_DROPOUT, OP_ACTIVATION_BACKWARD};
    static const enum op_kind being_tapped[] = {
        OP_LINEAR,  OP_LINEAR_BACKWARD_DATA, OP_CONV_BACKWARD_DATA,    OP_SCALE,
        OP_DROPOUT, OP_LAYER_NORM_BACKWARD,  OP_RESPONSE_NORM_BACKWARD};
    struct usage usage = judge_networks(DTYPE_F32, (struct traits){.has_mixers = true}, NETWORKS);
    assert_true(usage.chained > 0 && usage.unstored > 0 && usage.narrowed > 0);
    for (int i = 0; i < COUNT_OF(deferring); i++)
        assert_true(usage.deferring[deferring[i]] > 0);
    for (int i = 0; i < COUNT_OF(tapping); i++)
        assert_true(usage.tapping[tapping[i]] > 0);
    for (int i = 0; i < COUNT_OF(being_tapped); i++)
        assert_true(usage.being_tapped[being_tapped[i]] > 0);
}

TEST(nor_where_some_of_those_is_frozen)
{
    judge_networks(DTYPE_F32, (struct traits){.has_mixers = true, .freezes = true}, NETWORKS / 2);
}

/* Without bf16 in the processor, they need nothing of oneDNN. */
TEST(nor_in_those_in_bf16)
{
    judge_networks(DTYPE_BF16, (struct traits){.has_mixers = true}, NETWORKS / 3);
}

/* With a small vocabulary, the first product is of the table. */
TEST(nor_on_text)
{
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_BF16; dtype++) {
        struct traits traits = {.has_mixers = true, .reads_text = true};
        assert_true(judge_networks(dtype, traits, NETWORKS / 3).narrowed > 0);
    }
}

TEST(nor_any_output_in_inference)
{
    judge_networks(DTYPE_F32, (struct traits){.has_mixers = true, .infers = true}, NETWORKS / 3);
    judge_networks(DTYPE_F32, (struct traits){.infers = true}, NETWORKS / 3);
    struct usage usage =
        judge_networks(DTYPE_F32, (struct traits){.has_kinks = true, .infers = true}, NETWORKS / 2);
    assert_true(usage.tapping[OP_BATCH_NORM] > 0 && usage.deferring[OP_BATCH_NORM] > 0);
}

TEST(nor_does_it_in_bf16)
{
    if (!cpu_has_bf16())
        skip();
    judge_networks(DTYPE_BF16, (struct traits){0}, NETWORKS / 3);
    judge_networks(DTYPE_BF16, (struct traits){.has_kinks = true, .infers = true}, NETWORKS / 3);
}

TEST(nor_with_products_in_pairs)
{
    judge_networks(DTYPE_BF16, (struct traits){.in_pairs = true}, NETWORKS / 3);
    judge_networks(DTYPE_BF16, (struct traits){.has_mixers = true, .in_pairs = true}, NETWORKS / 6);
    judge_networks(DTYPE_BF16, (struct traits){.has_kinks = true, .infers = true, .in_pairs = true},
                   NETWORKS / 3);
}

int main(int count, char **words)
{
    choose_tests(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streaming_changes_no_gradient),
        cmocka_unit_test(nor_through_relu),
        cmocka_unit_test(nor_of_shared_weights),
        cmocka_unit_test(nor_across_reshapes),
        cmocka_unit_test(nor_in_transformers_and_convnexts),
        cmocka_unit_test(nor_where_some_of_those_is_frozen),
        cmocka_unit_test(nor_in_those_in_bf16),
        cmocka_unit_test(nor_on_text),
        cmocka_unit_test(nor_any_output_in_inference),
        cmocka_unit_test(nor_does_it_in_bf16),
        cmocka_unit_test(nor_with_products_in_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
