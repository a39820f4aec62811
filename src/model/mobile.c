/* The networks of inverted residual blocks, with torchvision's names and initialisation: MobileNet
 * V2 (Sandler and others, 2018) and V3 (Howard and others, 2019), and EfficientNet and its V2 (Tan
 * and Le, 2019 and 2021). */
#include "model/net.h"

/* `repeats` blocks, of which only the first has the stride. */
struct stage {
    int kernel, stride, out, repeats;
    int expansion; /* times a block's input, or in MobileNet V3 the channels themselves */
    bool excites, is_fused;
    enum activation activation;
};

/* Layers that torchvision numbers as it goes. */
struct sequence {
    struct net_name parent;
    int count;
};

static struct net_name next(struct sequence *sequence)
{
    return net_numbered(sequence->parent.text, sequence->count++);
}

static int conv_norm(struct net *net, struct sequence *names, int x, struct conv_spec spec)
{
    spec.padding = spec.kernel / 2;
    x = net_conv(net, next(names).text, x, spec, START_KAIMING_FAN_OUT);
    return net_batch_norm(net, next(names).text, x);
}

/* torchvision's Conv2dNormActivation. */
static int unit(struct net *net, struct sequence *names, int x, struct conv_spec spec,
                enum activation activation)
{
    struct sequence inner = {next(names)};
    x = conv_norm(net, &inner, x, spec);
    return activation == ACTIVATION_NONE ? x
                                         : net_activation(net, next(&inner).text, x, activation);
}

static struct conv_spec dense(int out, int kernel, int stride)
{
    return (struct conv_spec){out, kernel, stride, .groups = 1};
}

/* Out to `wide` channels, and through the kernel. */
static int widen(struct net *net, struct sequence *names, int x, struct stage stage, int wide)
{
    if (stage.is_fused)
        return unit(net, names, x, dense(wide, stage.kernel, stage.stride), stage.activation);
    if (wide != net_channels(net, x))
        x = unit(net, names, x, dense(wide, 1, 1), stage.activation);
    return unit(net, names, x, (struct conv_spec){wide, stage.kernel, stage.stride, .groups = wide},
                stage.activation);
}

/* The nearest multiple of eight, but not a tenth less than `channels`. */
static int in_eights(double channels)
{
    int rounded = MAX(8, (int)(channels + 4) / 8 * 8);
    return 10 * rounded < 9 * channels ? rounded + 8 : rounded;
}

static int v2_branch(struct net *net, const char *name, int x, struct stage stage)
{
    struct sequence names = {net_name(name, "conv")};
    x = widen(net, &names, x, stage, stage.expansion * net_channels(net, x));
    return conv_norm(net, &names, x, dense(stage.out, 1, 1));
}

static int v3_branch(struct net *net, const char *name, int x, struct stage stage)
{
    struct sequence names = {net_name(name, "block")};
    struct excitation gate = {in_eights(stage.expansion / 4.0), ACTIVATION_RELU,
                              ACTIVATION_HARDSIGMOID, START_KAIMING_FAN_OUT};
    x = widen(net, &names, x, stage, stage.expansion);
    if (stage.excites)
        x = net_squeeze_excite(net, next(&names).text, x, gate);
    return unit(net, &names, x, dense(stage.out, 1, 1), ACTIVATION_NONE);
}

static int efficient_branch(struct net *net, const char *name, int x, struct stage stage)
{
    struct sequence names = {net_name(name, "block")};
    int in = net_channels(net, x);
    struct excitation gate = {MAX(in / 4, 1), ACTIVATION_SILU, ACTIVATION_SIGMOID,
                              START_KAIMING_FAN_OUT};
    if (stage.is_fused && stage.expansion == 1)
        return widen(net, &names, x, stage, stage.out);
    x = widen(net, &names, x, stage, stage.expansion * in);
    if (!stage.is_fused)
        x = net_squeeze_excite(net, next(&names).text, x, gate);
    return unit(net, &names, x, dense(stage.out, 1, 1), ACTIVATION_NONE);
}

#define RELU .activation = ACTIVATION_RELU

/* clang-format off */
static const struct mobile {
    int (*branch)(struct net *net, const char *name, int x, struct stage stage);
    enum activation activation; /* where a stage names none */
    int stem, last, hidden;     /* channels; the last of them only in V3's classifier */
    float norm_eps, norm_momentum;
    struct stage stages[14];
} forms[FAMILY_COUNT] = {
    [FAMILY_MOBILENET_V2] = {v2_branch, ACTIVATION_RELU6, 32, 1280, 0, 1e-5f, 0.1f, {
        {3, 1, 16, 1, 1}, {3, 2, 24, 2, 6}, {3, 2, 32, 3, 6}, {3, 2, 64, 4, 6}, {3, 1, 96, 3, 6},
        {3, 2, 160, 3, 6}, {3, 1, 320, 1, 6}}},
    [FAMILY_MOBILENET_V3_SMALL] = {v3_branch, ACTIVATION_HARDSWISH, 16, 576, 1024, 1e-3f, 0.01f, {
        {3, 2, 16, 1, 16, true, RELU}, {3, 2, 24, 1, 72, RELU}, {3, 1, 24, 1, 88, RELU},
        {5, 2, 40, 1, 96, true}, {5, 1, 40, 2, 240, true}, {5, 1, 48, 1, 120, true},
        {5, 1, 48, 1, 144, true}, {5, 2, 96, 1, 288, true}, {5, 1, 96, 2, 576, true}}},
    [FAMILY_MOBILENET_V3_LARGE] = {v3_branch, ACTIVATION_HARDSWISH, 16, 960, 1280, 1e-3f, 0.01f, {
        {3, 1, 16, 1, 16, RELU}, {3, 2, 24, 1, 64, RELU}, {3, 1, 24, 1, 72, RELU},
        {5, 2, 40, 1, 72, true, RELU}, {5, 1, 40, 2, 120, true, RELU}, {3, 2, 80, 1, 240},
        {3, 1, 80, 1, 200}, {3, 1, 80, 2, 184}, {3, 1, 112, 1, 480, true}, {3, 1, 112, 1, 672, true},
        {5, 2, 160, 1, 672, true}, {5, 1, 160, 2, 960, true}}},
    [FAMILY_EFFICIENTNET] = {efficient_branch, ACTIVATION_SILU, 32, 1280, 0, 1e-5f, 0.1f, {
        {3, 1, 16, 1, 1}, {3, 2, 24, 2, 6}, {5, 2, 40, 2, 6}, {3, 2, 80, 3, 6}, {5, 1, 112, 3, 6},
        {5, 2, 192, 4, 6}, {3, 1, 320, 1, 6}}},
    [FAMILY_EFFICIENTNET_V2] = {efficient_branch, ACTIVATION_SILU, 24, 1280, 0, 1e-3f, 0.1f, {
        {3, 1, 24, 2, 1, .is_fused = true}, {3, 2, 48, 4, 4, .is_fused = true},
        {3, 2, 64, 4, 4, .is_fused = true}, {3, 2, 128, 6, 4}, {3, 1, 160, 9, 6}, {3, 2, 256, 15, 6}}},
};
/* clang-format on */

/* EfficientNet numbers its stages, and the blocks within each; MobileNet only its blocks. */
static int add_blocks(struct net *net, const struct mobile *form, struct sequence *features, int x)
{
    bool is_efficient = form->branch == efficient_branch;
    struct place_in_net place = {.stops_short = true};
    for (const struct stage *stage = form->stages; stage->repeats; stage++)
        place.blocks += stage->repeats;
    for (const struct stage *row = form->stages; row->repeats; row++) {
        struct stage stage = *row;
        struct sequence blocks = {is_efficient ? next(features) : features->parent};
        stage.activation = row->activation ? row->activation : form->activation;
        for (int i = 0; i < row->repeats; i++, place.block++, stage.stride = 1) {
            net->depth++;
            struct net_name name = next(is_efficient ? &blocks : features);
            int y = form->branch(net, name.text, x, stage);
            bool keeps_shape = stage.stride == 1 && net_channels(net, x) == stage.out;
            x = keeps_shape ? net_join(net, name.text, y, x, place, is_efficient ? 0.2 : 0) : y;
        }
    }
    return x;
}

/* timm leaves its norms' momentum as PyTorch has it. */
static struct mobile form_of(const struct architecture *architecture)
{
    struct mobile form = forms[architecture->family];
    if (architecture->library == LIBRARY_TIMM)
        form.norm_momentum = 0.1f;
    if (architecture->widening == 0)
        return form;
    form.stem = in_eights(form.stem * architecture->widening);
    for (struct stage *stage = form.stages; stage->repeats; stage++) {
        stage->out = in_eights(stage->out * architecture->widening);
        stage->repeats = (int)ceil(stage->repeats * architecture->deepening);
        form.last = 4 * stage->out;
    }
    return form;
}

int net_mobile(struct net *net, int x)
{
    const struct architecture *architecture = &architectures[net->model->spec.arch];
    const struct mobile own = form_of(architecture), *form = &own;
    struct sequence features = {{"features"}}, classifier = {{"classifier"}};
    net->norm_eps = net->model->config.eps > 0 ? (float)net->model->config.eps : form->norm_eps;
    if (net->declaring)
        net->declaring->norm_momentum = form->norm_momentum;

    x = unit(net, &features, x, dense(form->stem, 3, 2), form->activation);
    x = add_blocks(net, form, &features, x);
    net->depth += form->hidden > 0; /* timm counts V3's last convolution as a block */
    x = unit(net, &features, x, dense(form->last, 1, 1), form->activation);
    net->depth++;
    x = net_global_pool(net, "avgpool", x);
    if (form->hidden) {
        struct net_name hidden = next(&classifier);
        x = net_linear(net, hidden.text, net_vectors(net, hidden.text, x), form->hidden, true,
                       START_SMALL_NORMAL);
        x = net_activation(net, next(&classifier).text, x, form->activation);
    }
    x = net_head_dropout(net, next(&classifier).text, x, architecture->dropout);
    return net_classifier(net, next(&classifier).text, x, net->model->classes, true,
                          form->branch == efficient_branch ? START_UNIFORM_FAN_OUT
                                                           : START_SMALL_NORMAL);
}
