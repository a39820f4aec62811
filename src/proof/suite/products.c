/* Convolutions and linear ops. */
#include "proof/suite/judge.h"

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
    const bool needs_onednn = conv.groups > 1 && (conv.in > conv.groups || conv.out > conv.groups);
    if (dtype == DTYPE_BF16 && needs_onednn && !judge->candidate->has_bf16)
        return;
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

void judge_products(struct judge *judge, enum dtype dtype)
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
        /* In bf16: more pairs than are summed at once, odd counts of terms, and several blocks. */
        {2, 5, 5, 130, 50, 3, 2, 1, true},
        {3, 13, 11, 27, 33, 1, 1, 0},
        {2, 21, 19, 3, 64, 7, 2, 3},
        {2, 3, 3, 20, 530, 1, 1, 0, true},
        {2, 11, 10, 32, 40, 3, 1, 1},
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
