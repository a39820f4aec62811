/* Every op, on every backend and instruction set, against `ref`. Sizes straddle the vector widths
 * and the point at which a kernel starts to share its work. */
#include <math.h>
#include <string.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "tests/conformance/sequences.h"
#include "workload/gpu.h"

static const struct shape images[] = {
    {4, {2, 1, 3, 1}},  {4, {3, 5, 4, 3}},   {4, {2, 4, 4, 8}},    {4, {2, 7, 5, 15}},
    {4, {1, 6, 6, 16}}, {4, {5, 9, 11, 17}}, {4, {4, 12, 12, 33}}, {4, {2, 3, 3, 530}},
};

static const struct step_scalars scalars = {7, 0.3f, 0.1f, 0.05f, 0.02f};

static void judge_op(struct judge *judge, struct op op)
{
    struct trial trial = trial_new(judge, op);
    judge_with_gradients(judge, &trial);
}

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
        *(struct step_scalars *)dropout.in[1] = scalars;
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

static void rounded_biases(struct judge *judge, struct tensor_desc weights)
{
    struct tensor_desc vector = floats(SHAPE(weights.shape.dims[0])), none = {DTYPE_NONE};
    for (int variant = 0; variant < 3; variant++) {
        struct tensor_desc norm = variant ? vector : none;
        struct trial trial =
            trial_new(judge, (struct op){OP_ROUND_BIAS,
                                         {.norm = {1e-5f}},
                                         {vector, floats(SHAPE(2)), weights, norm, norm, norm}});
        memcpy(trial.in[1], (const float[]){0, variant < 2 ? 900 : 0}, 2 * sizeof(float));
        for (float *variance = trial.in[5], *at = variance;
             at && at < variance + vector.shape.dims[0]; at++)
            *at = fabsf(*at);
        judge_with_gradients(judge, &trial);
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

struct conv_case {
    int batch, height, width, in, out, kernel, stride, padding;
    bool bias;
    int groups;
};

static void convolution(struct judge *judge, enum dtype dtype, struct conv_case conv)
{
    struct op op = {
        OP_CONV,
        {.window = {conv.kernel, conv.kernel, conv.stride, conv.padding}},
        {{dtype, SHAPE(conv.batch, conv.height, conv.width, conv.in)},
         floats(SHAPE(conv.out, conv.kernel, conv.kernel, conv.in / MAX(conv.groups, 1)))}};
    if (conv.bias)
        op.inputs[2] = floats(SHAPE(conv.out));
    judge_op(judge, op);
}

/* Libraries pick among many kernels, and it is those for tiny images that go wrong. */
static struct conv_case draw_convolution(struct random *random)
{
    int kernel = 1 + random_below(random, 7), padding = random_below(random, kernel);
    int least = MAX(kernel - 2 * padding, 1), kind = random_below(random, 3);
    struct conv_case conv = {2, .kernel = kernel, .padding = padding};
    conv.height = least + random_below(random, 7);
    conv.width = least + random_below(random, 7);
    conv.stride = 1 + random_below(random, 3);
    conv.bias = random_below(random, 4) == 0;
    conv.groups = kind == 0 ? 1 : 2 + random_below(random, kind == 1 ? 3 : 100);
    conv.in = conv.groups * (kind == 2 ? 1 : 1 + random_below(random, 20));
    conv.out = conv.groups * (kind == 2 ? 1 : 1 + random_below(random, 20));
    return conv;
}

static void products(struct judge *judge, enum dtype dtype)
{
    static const struct conv_case convs[] = {
        {2, 8, 8, 1, 32, 3, 1, 1},
        {3, 9, 7, 3, 16, 3, 1, 1, true},
        {2, 15, 15, 3, 8, 7, 2, 3},
        {4, 8, 8, 16, 16, 3, 1, 1},
        {2, 8, 8, 16, 32, 3, 2, 1},
        {2, 8, 8, 16, 32, 1, 2, 0},
        {3, 5, 6, 17, 13, 3, 1, 0, true},
        {1, 7, 7, 32, 48, 1, 1, 0},
        {2, 6, 6, 5, 7, 2, 1, 1},
        {2, 2, 2, 64, 64, 3, 1, 1},
        {3, 1, 1, 32, 32, 3, 1, 1},
        {2, 9, 9, 8, 8, 2, 3, 0},
        {2, 2, 2, 32, 64, 3, 2, 1},
        {2, 4, 4, 16, 16, 5, 1, 4},
        {2, 7, 6, 32, 32, 3, 1, 1, false, 32},
        {3, 9, 9, 24, 24, 5, 2, 2, false, 24},
        {2, 2, 2, 72, 72, 5, 1, 2, false, 72},
        {2, 5, 5, 3, 6, 3, 2, 1, true, 3},
        {2, 6, 5, 32, 64, 3, 1, 1, false, 2},
        {2, 4, 4, 12, 9, 1, 1, 0, true, 3},
        {2, 1, 1, 40, 40, 3, 2, 1, false, 40},
        {5, 1, 1, 72, 18, 1, 1, 0, true},
        {2, 4, 2, 18, 5, 3, 3, 1},
        {2, 2, 1, 1, 12, 1, 2, 0, true},
        /* Whole and cut tiles of Winograd's method, and more terms than are summed at once. */
        {3, 14, 14, 24, 40, 3, 1, 1, true},
        {2, 7, 7, 136, 144, 3, 1, 1},
        {1, 13, 18, 9, 70, 3, 1, 0},
        {2, 10, 6, 33, 8, 3, 1, 2},
        {3, 9, 8, 300, 130, 1, 1, 0},
        {2, 16, 15, 40, 40, 3, 1, 1, false, 40},
        /* A ViT's patches, and ConvNeXt's windows. */
        {2, 28, 42, 3, 24, 14, 14, 0, true},
        {2, 8, 6, 40, 80, 2, 2, 0, true},
        {2, 14, 15, 40, 40, 7, 1, 3, true, 40},
        {3, 31, 13, 21, 21, 7, 1, 3, false, 21},
        {1, 2, 3, 5, 5, 7, 1, 3, true, 5},
        {2, 9, 10, 12, 12, 7, 1, 2, true, 12},
    };
    const struct {
        struct shape x;
        int outputs;
    } linears[] = {
        {SHAPE(1, 1), 2},         {SHAPE(5, 17), 3},        {SHAPE(32, 64), 10},
        {SHAPE(19, 300), 65},     {SHAPE(2, 7, 17), 9},     {SHAPE(3, 50, 64), 40},
        {SHAPE(2, 3, 5, 33), 8},  {SHAPE(1, 4, 4, 24), 70}, {SHAPE(2, 1, 3, 2, 8), 5},
        {SHAPE(2, 17, 128), 304}, {SHAPE(3, 1, 320), 136},  {SHAPE(1, 1, 301), 107},
        {SHAPE(1, 64), 256},
    };
    const struct tensor_desc none = {DTYPE_NONE};
    for (int i = 0; i < COUNT_OF(convs); i++)
        convolution(judge, dtype, convs[i]);
    for (int i = 0; i < 40; i++)
        convolution(judge, dtype, draw_convolution(&judge->random));
    for (int i = 0; i < COUNT_OF(linears); i++) {
        struct tensor_desc x = {dtype, linears[i].x};
        int outputs = linears[i].outputs;
        judge_op(judge,
                 (struct op){OP_LINEAR, .inputs = {x, floats(SHAPE(outputs, tensor_channels(&x))),
                                                   i % 2 ? floats(SHAPE(outputs)) : none}});
    }
}

/* The logits are the later rows of a batch. */
static void loss(struct judge *judge, struct tensor_desc logits, struct loss_params params,
                 bool is_plain)
{
    int batch = (int)tensor_rows(&logits) + params.first_row, classes = tensor_channels(&logits);
    struct tensor_desc indices = {DTYPE_I32, SHAPE(batch)};
    struct op op = {OP_LOSS,
                    {.loss = params},
                    {logits, indices, RECORD(step_scalars)},
                    {logits, RECORD(step_report)}};
    bool is_hot = !is_plain && params.rule != RULE_SOFTMAX;
    if (is_hot)
        op.inputs[LOSS_TARGETS] = (struct tensor_desc){DTYPE_U8, SHAPE(batch, classes)};
    if (!is_plain) {
        op.inputs[LOSS_PARTNERS] = indices;
        op.inputs[LOSS_CLASS_WEIGHTS] = floats(SHAPE(classes));
    }
    if (params.rule == RULE_KL || params.rule == RULE_BERNOULLI_KL)
        op.inputs[LOSS_PEER] = op.inputs[LOSS_EARLIER] = logits;

    struct trial trial = trial_new(judge, op);
    float *weights = trial.in[LOSS_CLASS_WEIGHTS];
    for (int c = 0; weights && c < classes; c++)
        weights[c] = fabsf(weights[c]);
    for (int i = 0; is_hot && i < batch * classes; i++)
        ((uint8_t *)trial.in[LOSS_TARGETS])[i] &= 1;
    fill_below(judge, is_hot ? NULL : trial.in[LOSS_TARGETS], batch, classes);
    fill_below(judge, trial.in[LOSS_PARTNERS], batch, batch);
    *(struct step_scalars *)trial.in[LOSS_SCALARS] = scalars;
    *(struct step_report *)trial.out[1] = (struct step_report){0.5f, 0.25f, 2};
    judge_with_gradients(judge, &trial);
}

static void losses(struct judge *judge, struct tensor_desc logits)
{
    for (enum loss_rule rule = 0; rule < RULE_COUNT; rule++) {
        struct loss_params params = {rule, 0, 0.05f, 7, 0.35f, false, 0, 0.05f, 0, 4, 0.7f};
        loss(judge, logits, params, true);
        params.first_row = 3;
        params.arc = true;
        params.confidence_penalty = params.gamma_pos = 0.2f;
        loss(judge, logits, params, false);
    }
}

/* Text's rows are tokens. Of logits that tie the first is the answer, and a NaN comes through. */
static void losses_of_tokens(struct judge *judge, int streams, int classes)
{
    const struct tensor_desc logits = floats(SHAPE(streams, 7, classes));
    loss(judge, logits, (struct loss_params){RULE_SOFTMAX, 3}, true);
    loss(judge, logits, (struct loss_params){RULE_SOFTMAX, 0, 0.05f, 7, 0.35f}, true);
    struct trial trial = trial_new(
        judge, (struct op){OP_LOSS,
                           .inputs = {logits, {DTYPE_I32, SHAPE(streams, 7)}, RECORD(step_scalars)},
                           {logits, RECORD(step_report)}});
    float *values = trial.in[LOSS_LOGITS];
    for (size_t i = 0; i < tensor_count(&logits); i++)
        values[i] = (float)(random_below(&judge->random, 3) * 60 - 300);
    fill_below(judge, trial.in[LOSS_TARGETS], streams * 7, MIN(classes, 3));
    ((struct step_scalars *)trial.in[LOSS_SCALARS])->target_share = 0.1f;
    judge_trial(judge, &trial);
    values[classes - 1] = NAN;
    ((struct step_report *)trial.out[1])->halted = true; /* so that its figures are not compared */
    ((int32_t *)trial.in[LOSS_TARGETS])[0] = classes / 2;
    values[0] = -100;
    judge_with_gradients(judge, &trial);
}

/* With one class there is no negative, and with many an anchor is often its own only positive. */
static void triplets(struct judge *judge, struct tensor_desc x, int classes)
{
    const int batch = x.shape.dims[0] + 2;
    const union op_params params = {.triplet = {2, 0.3f, 0.05f}};
    struct trial picks =
        trial_new(judge, (struct op){OP_TRIPLET, params, {x, {DTYPE_I32, SHAPE(batch)}}});
    fill_below(judge, picks.in[1], batch, classes);
    judge_trial(judge, &picks);
    struct trial back = trial_new(judge, (struct op){OP_TRIPLET_BACKWARD,
                                                     params,
                                                     {x, picks.op.outputs[0]},
                                                     {x, RECORD(step_report)}});
    memcpy(back.in[0], picks.in[0], tensor_bytes(&x));
    memcpy(back.in[1], picks.out[0], tensor_bytes(&picks.op.outputs[0]));
    judge_with_gradients(judge, &back);
    trial_free(&picks);
}

/* With a fault in the gradients (0), the statistics (1) or the loss (2), or with none (3). */
static void guards(struct judge *judge, struct tensor_desc values)
{
    for (int fault = 0; fault < 4; fault++) {
        struct op op = {OP_GUARD,
                        {.clip_norm = 10},
                        {values, values},
                        {RECORD(step_report), RECORD(step_report)}};
        struct trial trial = trial_new(judge, op);
        struct step_report *report = trial.out[0], *verdict = trial.out[1];
        report->loss = fault == 2 ? NAN : 1;
        report->halted = fault < 3; /* so that its figures, which are unsound, are not compared */
        if (fault < 2)
            ((float *)trial.in[fault])[tensor_count(&values) - 1] = fault ? NAN : INFINITY;
        judge_trial(judge, &trial);
        assert_int_equal(verdict->halted, fault < 3);
        trial_free(&trial);
    }
}

static void sums(struct judge *judge, struct tensor_desc values)
{
    judge_op(judge, (struct op){OP_ALL_REDUCE, .outputs = {values}}); /* with no peers */
    struct trial mask = trial_new(judge, (struct op){OP_MASK, .inputs = {values, values}});
    for (size_t i = 0; i < tensor_count(&values); i++)
        ((float *)mask.in[1])[i] = (float)random_below(&judge->random, 2);
    judge_with_gradients(judge, &mask);
    judge_op(judge, (struct op){OP_LENGTH, .inputs = {values}});
    judge_op(judge, (struct op){OP_LENGTH, .inputs = {values, values}});
    judge_op(judge, (struct op){OP_COMBINE, {.combine = {1}}, {values}});
    judge_op(judge, (struct op){OP_COMBINE, {.combine = {0.3f, 0.7f}}, {values, values}});
    judge_op(judge, (struct op){OP_COMBINE,
                                {.combine = {0.5f, 1, 1e-12f, true}},
                                {values, values, floats(SHAPE(1))}});
}

static void updates(struct judge *judge, struct tensor_desc values, bool halted)
{
    const struct tensor_desc report = RECORD(step_report);
    for (int variant = 0; variant < 2 * UPDATE_RULE_COUNT; variant++) {
        bool odd = variant % 2;
        struct op op = {OP_UPDATE,
                        {.update = {(enum update_rule)(variant / 2), odd, !odd, 0.01f, 1e-8f}},
                        {values, RECORD(update_scalars), report, report},
                        {values, values, values, values}};
        struct trial trial = trial_new(judge, op);
        *(struct update_scalars *)trial.in[1] =
            (struct update_scalars){0.05f, 0.9f, 0.01f, 1.9f, 12, odd ? 0.4f : 0};
        ((struct step_report *)trial.in[2])->gradient_scale = 0.8f;
        ((struct step_report *)trial.in[3])->halted = halted;
        float *squares = trial.out[2], *weights = trial.out[0], before = *weights;
        for (size_t i = 0; i < tensor_count(&values); i++)
            squares[i] = fabsf(squares[i]);
        judge_trial(judge, &trial);
        assert_int_equal(*weights == before, halted);
        trial_free(&trial);
    }
}

static void blends(struct judge *judge, struct tensor_desc values, bool halted)
{
    for (int is_ema = 0; is_ema <= 1; is_ema++) {
        struct op op = {OP_BLEND,
                        {.blend = {0.1f, is_ema, is_ema}},
                        {values, RECORD(step_scalars)},
                        {values, RECORD(step_report)}};
        struct trial trial = trial_new(judge, op);
        *(struct step_scalars *)trial.in[1] = scalars;
        ((struct step_report *)trial.out[1])->halted = halted;
        float *average = trial.out[0], before = *average;
        judge_trial(judge, &trial);
        assert_int_equal(*average == before, halted);
        trial_free(&trial);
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
    products(judge, DTYPE_F32);
    static const int matrices[][2] = {{1, 2}, {33, 10}, {17, 1000}, {8200, 3}};
    for (int i = 0; i < COUNT_OF(matrices); i++) {
        struct tensor_desc matrix = floats(SHAPE(matrices[i][0], matrices[i][1]));
        losses(judge, matrix);
        rounded_biases(judge, matrix);
        judge_op(judge, (struct op){OP_UNIT_ROWS, {.row_length = 30}, {matrix}});
    }
    static const int batches[][3] = {{1, 4, 2}, {6, 3, 1}, {33, 17, 5}, {40, 130, 30}};
    for (int i = 0; i < COUNT_OF(batches); i++)
        triplets(judge, floats(SHAPE(batches[i][0], batches[i][1])), batches[i][2]);
    static const int counts[] = {1, 17, 1025, 20011};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        guards(judge, floats(SHAPE(counts[i])));
        sums(judge, floats(SHAPE(counts[i])));
        for (int halted = 0; halted <= 1; halted++) {
            updates(judge, floats(SHAPE(counts[i])), halted);
            blends(judge, floats(SHAPE(counts[i])), halted);
        }
    }
    static const int vocabularies[][2] = {{1, 3}, {2, 16}, {20, 65}, {1, 2500}};
    for (int i = 0; i < COUNT_OF(vocabularies); i++)
        losses_of_tokens(judge, vocabularies[i][0], vocabularies[i][1]);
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
    bool bf16_products; /* only those, which need more of the processor than the kernels do */
};

/* NULL if this machine has no such thing. */
static struct backend *open_candidate(const struct candidate *candidate)
{
    struct backend *backend = NULL;
    struct error err;
    if (!candidate->kernels && gpu_is_present())
        assert_ok(gpu_open(0, 1, &backend, &err));
    for (int rank = 0; candidate->kernels && cpu_usable_kernels(rank); rank++)
        if (string_equal(cpu_usable_kernels(rank)->name, candidate->kernels))
            assert_ok(cpu_open(candidate->threads, cpu_usable_kernels(rank), &backend, &err));
    return backend;
}

static void conforms(void **state)
{
    const struct candidate *candidate = *state;
    struct judge judge = {.candidate = open_candidate(candidate), .random = test_random(1)};
    struct error err;
    if (!judge.candidate || (candidate->bf16_products && !judge.candidate->has_bf16)) {
        backend_close(judge.candidate);
        skip();
        return;
    }
    print_message("on %s\n", judge.candidate->processor);
    assert_ok(ref_open(&judge.reference, &err));
    if (candidate->bf16_products)
        products(&judge, DTYPE_BF16);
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
        CANDIDATE("cpu, bf16 products, 1 thread", "avx512", 1, true),
        CANDIDATE("cpu, bf16 products, 2 threads", "avx512", 2, true),
        CANDIDATE("cuda", NULL),
        CANDIDATE("cuda, bf16 products", NULL, .bf16_products = true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
