/* Random networks on `cpu` against `ref`. Single ops never defer, tap or merge; these do. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "tests/support/support.h"

enum { NETWORKS = 18, BLOCKS = 4, MOST_PARAMETERS = 160, ARENA_BYTES = 16 << 20 };

/* Across a kink, the least difference between two backends makes a large one in the gradients. A
 * network that comes nearer than this to one is passed over. */
static const float least_clearance = 2e-5f;

/* With none of these, a network is trained, and all its activations are smooth. */
struct traits {
    bool has_kinks;      /* ReLU and ReLU6 */
    bool shares_weights; /* some layers are applied twice */
    bool has_linears;    /* on pixels or tokens, with reshapes between */
    bool has_mixers;     /* the blocks of transformers and ConvNeXts, in place of the others */
    bool reads_text;     /* before such blocks, an embedding and a recurrence */
    bool freezes;        /* about half of the parameters have no gradient */
    bool infers;         /* forwards only, by running statistics */
    bool in_pairs;       /* bf16 is multiplied so, on kernels that have no instruction for it */
};

/* Each parameter's gradient lies in `results` where it does in `given`. */
struct network {
    struct random random;
    enum dtype dtype;
    struct traits traits;
    bool is_reference; /* whose mixers are left as they are built */
    bool is_narrowed;
    bool watches_kinks;  /* by keeping the inputs of its activations, which stops their fusing */
    struct buffer kinks; /* those inputs */
    float clearance;     /* the nearest that any came to a kink */
    struct graph graph;
    struct buffer given, results;
    struct buffer step; /* the scalars of step 0, for dropout */
    int scalars;
    float *values; /* of `given` */
    size_t ends[MOST_PARAMETERS + 1];
    int count;
};

static int pick(struct network *network, int choices)
{
    return random_below(&network->random, choices);
}

static int parameter(struct network *network, struct shape shape, double mean, double deviation)
{
    size_t first = network->ends[network->count], end = first + shape_count(&shape);
    assert_true(network->count < MOST_PARAMETERS && end * sizeof(float) <= ARENA_BYTES);
    network->ends[++network->count] = end;
    for (size_t i = first; i < end; i++)
        network->values[i] = (float)(mean + deviation * random_normal(&network->random));
    const bool learns = !network->traits.freezes || pick(network, 2);
    return graph_value(&network->graph,
                       (struct value){{DTYPE_F32, shape},
                                      {&network->given, first * sizeof(float)},
                                      {learns ? &network->results : NULL, first * sizeof(float)}});
}

static int apply(struct network *network, enum op_kind kind, union op_params params,
                 const int inputs[OP_MAX_INPUTS])
{
    return graph_apply(&network->graph, "layer", kind, params, inputs);
}

static struct shape shape_of(const struct network *network, int x)
{
    return graph_desc(&network->graph, x).shape;
}

static int channels_of(const struct network *network, int x)
{
    const struct tensor_desc desc = graph_desc(&network->graph, x);
    return tensor_channels(&desc);
}

static int draw_channels(struct network *network)
{
    static const int counts[] = {6, 16, 24, 34, 80, 146};
    return counts[pick(network, COUNT_OF(counts))];
}

static int conv(struct network *network, int x, int out, int kernel, int stride, int groups)
{
    int in = channels_of(network, x) / groups;
    int weights =
        parameter(network, SHAPE(out, kernel, kernel, in), 0, 1 / sqrt(kernel * kernel * in));
    int bias = pick(network, 3) == 0 ? parameter(network, SHAPE(out), 0, 1) : NO_VALUE;
    return apply(network, OP_CONV,
                 (union op_params){.window = {kernel, kernel, stride, kernel / 2}},
                 INPUTS(x, weights, bias));
}

static int norm(struct network *network, int x)
{
    struct shape vector = SHAPE(channels_of(network, x));
    int gamma = parameter(network, vector, 1, 0.2), beta = parameter(network, vector, 0, 0.5);
    const union op_params params = {.norm = {1e-3f}};
    if (!network->traits.infers && pick(network, 8) > 0)
        return apply(network, OP_BATCH_NORM, params, INPUTS(x, gamma, beta));
    int mean = parameter(network, vector, 0, 0.5), variance = parameter(network, vector, 1, 0.1);
    if (network->traits.infers)
        return apply(network, OP_BATCH_NORM, params,
                     INPUTS(x, gamma, beta, NO_VALUE, mean, variance));
    int zeros = parameter(network, vector, 0, 0);
    return apply(network, OP_FROZEN_NORM, params,
                 INPUTS(x, gamma, beta, NO_VALUE, mean, variance, zeros));
}

static int maybe_activate(struct network *network, int x)
{
    union op_params params = {.activation = ACTIVATION_SILU};
    if (pick(network, 4) == 0)
        return x;
    if (network->traits.has_kinks)
        params.activation = pick(network, 3) ? ACTIVATION_RELU : ACTIVATION_RELU6;
    if (network->watches_kinks) {
        struct value *input = &network->graph.values[x];
        input->home = (struct home){&network->kinks, network->kinks.bytes};
        network->kinks.bytes += tensor_bytes(&input->desc);
    }
    return apply(network, OP_ACTIVATION, params, INPUTS(x));
}

/* A convolution and a norm, and then both again with the same parameters. */
static int twice(struct network *network, int x)
{
    int channels = channels_of(network, x), kernel = pick(network, 2) ? 3 : 1;
    int in = pick(network, 3) ? channels : 1;
    int weights =
        parameter(network, SHAPE(channels, kernel, kernel, in), 0, 1 / sqrt(kernel * kernel * in));
    int gamma = parameter(network, SHAPE(channels), 1, 0.2);
    int beta = parameter(network, SHAPE(channels), 0, 0.5);
    for (int i = 0; i < 2; i++) {
        x = apply(network, OP_CONV, (union op_params){.window = {kernel, kernel, 1, kernel / 2}},
                  INPUTS(x, weights));
        x = apply(network, OP_BATCH_NORM, (union op_params){.norm = {1e-3f}},
                  INPUTS(x, gamma, beta));
        x = maybe_activate(network, x);
    }
    return x;
}

/* Only an even count of channels is drawn, so they can always be halved. */
static int linear(struct network *network, int x)
{
    struct shape image = shape_of(network, x);
    int *dims = image.dims, form = pick(network, 3), out = draw_channels(network);
    int parts = form == 2 ? 2 : 1, in = dims[3] / parts;
    if (form > 0)
        x = graph_reshape(&network->graph, "layer", x,
                          SHAPE(dims[0], dims[1] * dims[2] * parts, in));
    int weights = parameter(network, SHAPE(out, in), 0, 1 / sqrt(in));
    x = apply(network, OP_LINEAR, NO_PARAMS, INPUTS(x, weights));
    dims[3] = out * parts;
    return graph_reshape(&network->graph, "layer", x, image);
}

static int gate(struct network *network, int x)
{
    struct shape shape = shape_of(network, x);
    int means = apply(network, OP_AVERAGE_POOL,
                      (union op_params){.window = {shape.dims[1], shape.dims[2], 1, 0}}, INPUTS(x));
    int values = conv(network, means, shape.dims[3], 1, 1, 1);
    values = apply(network, OP_ACTIVATION, (union op_params){.activation = ACTIVATION_SIGMOID},
                   INPUTS(values));
    return apply(network, OP_GATE, NO_PARAMS, INPUTS(x, values));
}

/* In bf16 a maximum is often a tie, which rounding may break either way. */
static int pool(struct network *network, int x, int stride)
{
    bool is_max = network->dtype == DTYPE_F32 && pick(network, 2);
    return apply(network, is_max ? OP_MAX_POOL : OP_AVERAGE_POOL,
                 (union op_params){.window = {3, 3, stride, 1}}, INPUTS(x));
}

static int layer(struct network *network, int x, int stride)
{
    int channels = channels_of(network, x), kind = pick(network, 7);
    if (network->traits.has_linears && stride == 1 && kind < 4)
        x = linear(network, x);
    else if (kind < 4)
        x = conv(network, x, draw_channels(network), kind < 2 ? 3 : 1, stride, 1);
    else if (kind == 4)
        x = conv(network, x, channels, pick(network, 2) ? 3 : 5, stride, channels);
    else if (kind == 5 && !network->traits.in_pairs) /* oneDNN may have no bf16 here */
        x = conv(network, x, 8, 3, stride, 2);
    else
        x = pool(network, x, stride);
    x = maybe_activate(network, norm(network, x));
    return pick(network, 4) == 0 ? gate(network, x) : x;
}

static int block(struct network *network, int x)
{
    int stride = shape_of(network, x).dims[1] > 6 && pick(network, 3) == 0 ? 2 : 1;
    int y = layer(network, x, stride);
    if (network->traits.shares_weights && pick(network, 2))
        y = twice(network, y);
    if (pick(network, 3) == 0)
        return y;
    bool projects = stride > 1 || pick(network, 3) == 0;
    int out = projects ? draw_channels(network) : channels_of(network, x);
    y = norm(network, conv(network, y, out, pick(network, 2) ? 3 : 1, 1, 1));
    if (projects)
        x = norm(network, conv(network, x, out, 1, stride, 1));
    return maybe_activate(network, apply(network, OP_ADD, NO_PARAMS, INPUTS(y, x)));
}

static int matrix(struct network *network, int x, int out, int bias)
{
    int in = channels_of(network, x);
    return apply(network, OP_LINEAR, NO_PARAMS,
                 INPUTS(x, parameter(network, SHAPE(out, in), 0, 1 / sqrt(in)), bias));
}

/* A linear layer, and now and then an adapter beside it. */
static int project(struct network *network, int x, int out)
{
    int y =
        matrix(network, x, out, pick(network, 4) ? parameter(network, SHAPE(out), 0, 1) : NO_VALUE);
    if (pick(network, 5) > 0)
        return y;
    return apply(network, OP_ADD, NO_PARAMS,
                 INPUTS(matrix(network, matrix(network, x, 4, NO_VALUE), out, NO_VALUE), y));
}

static int sample_norm(struct network *network, enum op_kind kind, int x)
{
    struct shape vector = SHAPE(channels_of(network, x));
    int gamma = parameter(network, vector, 1, 0.2), beta = parameter(network, vector, 0, 0.5);
    return apply(network, kind, (union op_params){.norm = {1e-3f, .groups = 2}},
                 INPUTS(x, gamma, beta));
}

static int join(struct network *network, int branch, int x)
{
    const struct shape shape = shape_of(network, x);
    if (pick(network, 2))
        branch = apply(network, OP_SCALE, NO_PARAMS,
                       INPUTS(branch, parameter(network, SHAPE(channels_of(network, x)), 1, 0.5)));
    if (!network->traits.infers && pick(network, 2)) {
        uint32_t span =
            pick(network, 4) ? (uint32_t)shape_count(&shape) / (uint32_t)shape.dims[0] : 1;
        union op_params params = {.dropout = {random_bits(&network->random), 0.3f, span}};
        branch = apply(network, OP_DROPOUT, params, INPUTS(branch, network->scalars));
    }
    return apply(network, OP_ADD, NO_PARAMS,
                 pick(network, 2) ? INPUTS(branch, x) : INPUTS(x, branch));
}

static int perceptron(struct network *network, int x)
{
    int y = project(network, sample_norm(network, OP_LAYER_NORM, x), draw_channels(network));
    y = apply(network, OP_ACTIVATION, (union op_params){.activation = ACTIVATION_GELU}, INPUTS(y));
    if (shape_of(network, y).rank == 4 && pick(network, 2))
        y = sample_norm(network, OP_RESPONSE_NORM, y);
    return project(network, y, channels_of(network, x));
}

static int transformer_block(struct network *network, int x)
{
    int y = project(network, sample_norm(network, OP_LAYER_NORM, x), 3 * channels_of(network, x));
    y = apply(network, OP_ATTENTION, (union op_params){.attention = {2}}, INPUTS(y));
    x = join(network, project(network, y, channels_of(network, x)), x);
    return join(network, perceptron(network, x), x);
}

static int convnext_block(struct network *network, int x)
{
    const int form = pick(network, 4);
    if (form == 0)
        x = conv(network, x, draw_channels(network), 1, 1, 1);
    if (form < 2)
        x = conv(network, sample_norm(network, form ? OP_LAYER_NORM : OP_GROUP_NORM, x),
                 draw_channels(network), form ? 3 : 1, 1, 1);
    const int channels = channels_of(network, x);
    return join(network, perceptron(network, conv(network, x, channels, 7, 1, channels)), x);
}

/* The result is images, all the tokens, or a few of them. */
static int mixers(struct network *network, int x)
{
    const int convnexts = pick(network, BLOCKS);
    for (int i = 0; i < convnexts; i++)
        x = convnext_block(network, x);
    if (convnexts == BLOCKS - 1)
        return x;
    const struct shape images = shape_of(network, x);
    const int tokens = images.dims[1] * images.dims[2];
    x = graph_reshape(&network->graph, "layer", x, SHAPE(images.dims[0], tokens, images.dims[3]));
    for (int i = convnexts; i < BLOCKS - 1; i++)
        x = transformer_block(network, x);
    x = sample_norm(network, OP_LAYER_NORM, x);
    if (pick(network, 3) == 0)
        return x;
    const int first = pick(network, 2);
    return apply(network, OP_SLICE,
                 (union op_params){.slice = {first, 1 + pick(network, 2), tokens}}, INPUTS(x));
}

/* Memory of `given` that is no parameter. */
static int given(struct network *network, enum dtype dtype, struct shape shape)
{
    const int value = parameter(network, shape, 0, 0.5);
    network->graph.values[value].desc.dtype = dtype;
    network->graph.values[value].gradient_home.buffer = NULL;
    return value;
}

/* The vocabulary is smaller than the batch, or larger. */
static int text(struct network *network, int streams, int length)
{
    const bool is_lstm = pick(network, 2);
    const int entries = pick(network, 3) ? 4 : 90, width = draw_channels(network);
    const int shares = (is_lstm ? LSTM_GATES : GRU_GATES) * width;
    float *numbers = network->values + network->ends[network->count];
    const int tokens = given(network, DTYPE_I32, SHAPE(streams, length));
    for (int i = 0; i < streams * length; i++)
        memcpy(numbers + i, &(int32_t){pick(network, entries)}, sizeof *numbers);
    int x = apply(network, OP_EMBEDDING, (union op_params){.convert_to = network->dtype},
                  INPUTS(tokens, parameter(network, SHAPE(entries, 10), 0, 1)));
    x = project(network, x, shares);
    const int weights = parameter(network, SHAPE(shares, width), 0, 0.5 / sqrt(width));
    const int bias = parameter(network, SHAPE(shares), 0, 0.5);
    const int state =
        given(network, DTYPE_F32, SHAPE(streams, is_lstm ? LSTM_STATES : GRU_STATES, width));
    x = apply(network, is_lstm ? OP_LSTM : OP_GRU, (union op_params){.saves = true},
              INPUTS(x, weights, bias, state));
    return transformer_block(network, x);
}

/* The gradient that comes back is the output itself, and noise. Without one, the output is the last
 * of the results. Only in small images can every element keep clear of a kink. */
static void build(struct network *network)
{
    const union op_params convert = {.convert_to = network->dtype};
    const bool is_small = network->traits.has_kinks && !network->traits.infers;
    int batch = 2 + pick(network, is_small ? 1 : 3);
    int height = 4 + pick(network, is_small ? 5 : 12), width = 4 + pick(network, is_small ? 1 : 9);
    struct shape images = SHAPE(batch, height, width, draw_channels(network));
    network->graph.constants = network->traits.infers ? &network->given : NULL;
    network->step.bytes = sizeof(struct step_scalars);
    network->scalars =
        graph_value(&network->graph,
                    (struct value){{DTYPE_U8, SHAPE((int)network->step.bytes)}, {&network->step}});
    int x = network->traits.reads_text
                ? text(network, batch, height)
                : apply(network, OP_CONVERT, convert, INPUTS(parameter(network, images, 0, 1)));
    if (network->traits.has_mixers && !network->traits.reads_text)
        x = mixers(network, x);
    for (int i = 0; i < BLOCKS && !network->traits.has_mixers; i++)
        x = block(network, x);
    const double flops = graph_flops(&network->graph);
    if (!network->is_reference || !network->traits.has_mixers)
        graph_fuse(&network->graph);
    network->is_narrowed = graph_flops(&network->graph) < flops;
    if (network->traits.infers) {
        int place = parameter(network, shape_of(network, x), 0, 0);
        apply(network, OP_CONVERT, (union op_params){.convert_to = DTYPE_F32}, INPUTS(x));
        graph_place_output(&network->graph, 0, network->graph.values[place].gradient_home);
        return;
    }
    int noise =
        apply(network, OP_CONVERT, convert, INPUTS(parameter(network, shape_of(network, x), 0, 1)));
    int dy = apply(network, OP_ADD, NO_PARAMS, INPUTS(x, noise));
    graph_differentiate(&network->graph, &(struct seed){x, dy}, 1);
    if (!network->is_reference || !network->traits.has_mixers)
        graph_fuse(&network->graph);
}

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
    build(network);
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
