/* Every op, on every backend and instruction set, against `ref`. Sizes straddle the vector widths
 * and the point at which a kernel starts to share its work. */
#include <math.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "tests/conformance/products.h"
#include "tests/conformance/sequences.h"
#include "tests/conformance/steps.h"
#include "workload/gpu.h"

static const struct shape images[] = {
    {4, {2, 1, 3, 1}},  {4, {3, 5, 4, 3}},   {4, {2, 4, 4, 8}},    {4, {2, 7, 5, 15}},
    {4, {1, 6, 6, 16}}, {4, {5, 9, 11, 17}}, {4, {4, 12, 12, 33}}, {4, {2, 3, 3, 530}},
};

static void elementwise(struct judge *judge, struct tensor_desc x)
{
    enum dtype other = x.dtype == DTYPE_F32 ? DTYPE_BF16 : DTYPE_F32;
    judge_op(judge, (struct op){OP_CONVERT, {.convert_to = other}, {x}});
    judge_op(judge, (struct op){OP_CONVERT, {.convert_to = x.dtype}, {x}});
    judge_op(judge, (struct op){OP_FLATTEN, .inputs = {x}});
    judge_op(judge, (struct op){OP_ADD, .inputs = {x, x}});
    for (enum activation kind = ACTIVATION_RELU; kind < ACTIVATION_COUNT; kind++)
        judge_op(judge, (struct op){OP_ACTIVATION, {.activation = kind}, {x}});

    const uint32_t spans[] = {1, (uint32_t)(tensor_count(&x) / (size_t)x.shape.dims[0])};
    for (int i = 0; i < COUNT_OF(spans); i++) {
        struct trial dropout = trial_new(
            judge,
            (struct op){OP_DROPOUT, {.dropout = {99, 0.5f, spans[i]}}, {x, RECORD(step_scalars)}});
        *(struct step_scalars *)dropout.in[1] = judge_scalars;
        judge_with_gradients(judge, &dropout);
    }
    struct tensor_desc gates = {x.dtype, SHAPE(x.shape.dims[0], 1, 1, x.shape.dims[3])};
    judge_op(judge, (struct op){OP_GATE, .inputs = {x, gates}});
}

/* With a range that is not set, one from zero, and one that cuts off both ends. */
static void quantizers(struct judge *judge, struct tensor_desc x)
{
    static const float ranges[][2] = {{0, 0}, {0, 1.5f}, {-0.7f, 1.1f}};
    static const enum op_kind kinds[] = {OP_QUANTIZE, OP_OBSERVE, OP_QUANTIZE_ROWS};
    judge_op(judge, (struct op){OP_OBSERVE, {.headroom = 1}, {x}});
    for (int kind = 0; kind < COUNT_OF(kinds) - (x.dtype != DTYPE_F32); kind++) {
        for (int i = 0; i < COUNT_OF(ranges); i++) {
            struct trial trial =
                trial_new(judge, (struct op){kinds[kind], .inputs = {x, floats(SHAPE(2))}});
            memcpy(trial.in[1], ranges[i], sizeof ranges[i]);
            memset(trial.in[0], 0, i == 1 ? tensor_bytes(&x) / (size_t)x.shape.dims[0] : 0);
            judge_with_gradients(judge, &trial);
        }
    }
}

static void inputs(struct judge *judge, struct tensor_desc x)
{
    const int *dims = x.shape.dims, batch = dims[0];
    union op_params params = {
        .normalize = {x.dtype, {0.02f, 0.01f, 0.03f}, {-2, -1, -3}, batch / 2, batch - batch / 2}};
    for (int channels = 1; channels <= 3; channels += 2) {
        struct tensor_desc pixels = {DTYPE_U8, SHAPE(batch, dims[1], dims[2], channels)};
        judge_op(judge, (struct op){OP_NORMALIZE, params, {pixels}});
        struct trial mix = trial_new(
            judge,
            (struct op){OP_MIX,
                        params,
                        {pixels, {DTYPE_I32, SHAPE(batch)}, floats(SHAPE(dims[1] * dims[2]))}});
        fill_below(judge, mix.in[1], batch, batch);
        judge_with_gradients(judge, &mix);
    }
}

static void norms(struct judge *judge, struct tensor_desc x)
{
    struct tensor_desc vector = floats(SHAPE(tensor_channels(&x))), none = {DTYPE_NONE};
    for (int variant = 0; variant < 2 * ACTIVATION_COUNT; variant++) {
        struct op op = {OP_BATCH_NORM,
                        {.norm = {1e-5f, (enum activation)(variant / 2)}},
                        {x, vector, vector, variant % 2 ? x : none}};
        judge_op(judge, op);

        op.inputs[NORM_MEAN] = op.inputs[NORM_VARIANCE] = vector;
        if (variant == 0) {
            op.kind = OP_FROZEN_NORM;
            op.inputs[NORM_ZEROS] = vector;
        }
        struct trial trial = trial_new(judge, op);
        float *variances = trial.in[NORM_VARIANCE];
        for (int c = 0; c < tensor_channels(&x); c++)
            variances[c] = 0.1f + fabsf(variances[c]);
        if (variant == 0) {
            judge_with_gradients(judge, &trial);
            continue;
        }
        judge_trial(judge, &trial);
        trial_free(&trial);
    }
}

static void sample_norms(struct judge *judge, struct tensor_desc x)
{
    const int channels = tensor_channels(&x);
    struct tensor_desc vector = floats(SHAPE(channels));
    judge_op(judge, (struct op){OP_SCALE, .inputs = {x, vector}});
    judge_op(judge, (struct op){OP_LAYER_NORM, {.norm = {1e-3f}}, {x, vector, vector}});
    for (int groups = 1; groups <= MIN(channels, 17); groups++)
        if (channels % groups == 0)
            judge_op(judge, (struct op){OP_GROUP_NORM,
                                        {.norm = {1e-3f, .groups = groups}},
                                        {x, vector, vector}});
    struct trial response =
        trial_new(judge, (struct op){OP_RESPONSE_NORM, {.norm = {1e-6f}}, {x, vector, vector}});
    for (size_t i = 0; channels > 1 && i < tensor_count(&x); i += (size_t)channels)
        tensor_store(x.dtype, response.in[NORM_X], i, 0); /* a channel of no length */
    judge_with_gradients(judge, &response);
}

static void arrangements(struct judge *judge, struct tensor_desc x)
{
    const int *dims = x.shape.dims, count = dims[1] * dims[2];
    struct tensor_desc tokens = {x.dtype, SHAPE(dims[0], count, dims[3])};
    judge_op(judge, (struct op){OP_SLICE, {.slice = {0, 1, count}}, {tokens}});
    judge_op(judge, (struct op){OP_SLICE, {.slice = {1, count - 2, count}}, {tokens}});
    judge_op(judge, (struct op){OP_PAD, {.slice = {5, count, count + 5}}, {tokens}});
    judge_op(
        judge,
        (struct op){OP_REPEAT, {.repeat = {dims[0], x.dtype}}, {floats(SHAPE(1, count, dims[3]))}});
    for (int antialias = 0; x.dtype == DTYPE_F32 && antialias <= 1; antialias++)
        judge_op(judge, (struct op){OP_RESIZE, {.resize = {7, 2, antialias}}, {x}});
}

/* Tokens and a head's channels straddle the tiles. Large scores would overflow a bare exp();
 * they are made of quarters, since otherwise rounding them would be the greatest error. */
static void attentions(struct judge *judge, enum dtype dtype, bool is_causal)
{
    static const struct {
        int batch, tokens, heads, channels;
        bool is_large;
    } cases[] = {
        {1, 1, 1, 1},    {2, 5, 3, 4},    {3, 17, 2, 9},  {2, 50, 3, 64},
        {1, 197, 2, 32}, {1, 33, 1, 256}, {1, 530, 1, 8}, {2, 20, 2, 16, true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct tensor_desc qkv = {
            dtype, SHAPE(cases[i].batch, cases[i].tokens, 3 * cases[i].heads * cases[i].channels)};
        struct trial trial = trial_new(
            judge, (struct op){OP_ATTENTION, {.attention = {cases[i].heads, is_causal}}, {qkv}});
        for (size_t at = 0; cases[i].is_large && at < tensor_count(&qkv); at++)
            tensor_store(dtype, trial.in[0], at,
                         at % 16 == 0 && at % 96 < 64
                             ? 20
                             : round(4 * tensor_load(dtype, trial.in[0], at)) / 4);
        judge_with_gradients(judge, &trial);
    }
}

static void pools(struct judge *judge, struct tensor_desc x)
{
    const int height = x.shape.dims[1], width = x.shape.dims[2];
    const struct window windows[] = {
        {2, 2, 2, 0}, {3, 3, 2, 1}, {3, 3, 1, 1}, {2, 2, 3, 0}, {height, width, 1, 0}};
    for (int i = 0; i < COUNT_OF(windows); i++) {
        if (windows[i].height > height + 2 * windows[i].padding)
            continue;
        judge_op(judge, (struct op){OP_MAX_POOL, {.window = windows[i]}, {x}});
        judge_op(judge, (struct op){OP_AVERAGE_POOL, {.window = windows[i]}, {x}});
    }
}

/* The divergence guard relies on a NaN coming through. */
static void not_a_number(struct judge *judge, struct tensor_desc x)
{
    struct tensor_desc vector = floats(SHAPE(tensor_channels(&x)));
    const struct op ops[] = {
        {OP_ACTIVATION, {.activation = ACTIVATION_RELU}, {x}},
        {OP_MAX_POOL, {.window = {3, 3, 2, 1}}, {x}},
        {OP_BATCH_NORM, {.norm = {1e-5f, ACTIVATION_RELU}}, {x, vector, vector}},
        {OP_LAYER_NORM, {.norm = {1e-5f}}, {x, vector, vector}},
    };
    for (int i = 0; i < COUNT_OF(ops); i++) {
        struct trial trial = trial_new(judge, ops[i]);
        tensor_store(x.dtype, trial.in[0], 0, (double)NAN);
        judge_trial(judge, &trial);
        assert_true(isnan(tensor_load(x.dtype, trial.out[0], 0)));
        trial_free(&trial);
    }
}

/* Squares taken about zero would lose this variance altogether. */
static void norm_of_a_large_mean(struct judge *judge)
{
    struct tensor_desc x = floats(SHAPE(4, 16, 16, 9)), vector = floats(SHAPE(9));
    struct trial trial =
        trial_new(judge, (struct op){OP_BATCH_NORM, {.norm = {1e-5f}}, {x, vector, vector}});
    for (size_t i = 0; i < tensor_count(&x); i++)
        ((float *)trial.in[NORM_X])[i] += 100;
    judge_with_gradients(judge, &trial);
}

/* More bands of rows than a GPU has blocks for them, and more channels than one block takes. */
static void norms_of_many_rows(struct judge *judge)
{
    const struct tensor_desc xs[] = {floats(SHAPE(17, 32, 32, 17)), {DTYPE_BF16, SHAPE(70, 264)}};
    for (int i = 0; i < COUNT_OF(xs); i++) {
        struct tensor_desc vector = floats(SHAPE(tensor_channels(&xs[i])));
        judge_op(judge, (struct op){OP_BATCH_NORM, {.norm = {1e-5f}}, {xs[i], vector, vector}});
    }
}

static void judge_everything(struct judge *judge)
{
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_BF16; dtype++) {
        for (int i = 0; i < COUNT_OF(images); i++) {
            struct tensor_desc x = {dtype, images[i]};
            inputs(judge, x);
            elementwise(judge, x);
            quantizers(judge, x);
            norms(judge, x);
            sample_norms(judge, x);
            arrangements(judge, x);
            pools(judge, x);
            not_a_number(judge, x);
        }
        attentions(judge, dtype, false);
    }
    norm_of_a_large_mean(judge);
    norms_of_many_rows(judge);
    judge_products(judge, DTYPE_F32);
    judge_steps(judge);
    attentions(judge, DTYPE_F32, true);
    attentions(judge, DTYPE_BF16, true);
    judge_sequences(judge);
    for (enum op_kind kind = 0; kind < OP_KIND_COUNT; kind++)
        if (!judge->seen[kind] && kind != OP_RESHAPE) /* which no backend is given */
            fail_with("no case runs %s", op_type(kind)->name);
}

struct candidate {
    const char *kernels; /* NULL for the GPU */
    int threads;
    bool bf16_products; /* only those */
    bool in_pairs;      /* though the processor has no instruction for them */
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

static void conforms(void **state)
{
    const struct candidate *candidate = *state;
    struct cpu_kernels kernels;
    struct judge judge = {.candidate = open_candidate(candidate, &kernels),
                          .random = test_random(1)};
    struct error err;
    if (!judge.candidate ||
        (judge.candidate->is_gpu && candidate->bf16_products && !judge.candidate->has_bf16)) {
        backend_close(judge.candidate);
        skip();
        return;
    }
    print_message("on %s\n", judge.candidate->processor);
    assert_ok(ref_open(&judge.reference, &err));
    if (candidate->bf16_products)
        judge_products(&judge, DTYPE_BF16);
    else
        judge_everything(&judge);
    backend_close(judge.reference);
    backend_close(judge.candidate);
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
        CANDIDATE("cpu, bf16 products, avx2 in pairs", "avx2", 3, true, .in_pairs = true),
        CANDIDATE("cpu, bf16 products, avx512", "avx512", 2, true),
        CANDIDATE("cpu, bf16 products, avx512_bf16", "avx512_bf16", 2, true),
        CANDIDATE("cpu, bf16 products, amx, 1 thread", "amx", 1, true),
        CANDIDATE("cpu, bf16 products, amx, 3 threads", "amx", 3, true),
        CANDIDATE("cuda", NULL),
        CANDIDATE("cuda, bf16 products", NULL, .bf16_products = true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
