/* Residual networks (He, Zhang, Ren and Sun, 2015), with torchvision's names and initialisation.
 * The CIFAR form has a 3x3 stem, three stages, and projection shortcuts like the larger one's. Wide
 * ones (Zagoruyko and Komodakis, 2016) normalise before each convolution instead. */
#include "base/strings.h"
#include "model/net.h"

struct block {
    const char *name;
    int width, stride;
    struct place_in_net place;
};

static int conv(struct net *net, const char *parent, const char *name, int x, int out, int kernel,
                int stride)
{
    struct conv_spec spec = {out, kernel, stride, kernel / 2, .groups = 1};
    return net_conv(net, net_name(parent, name).text, x, spec, START_KAIMING_FAN_OUT);
}

static int norm(struct net *net, const char *parent, const char *name, int x)
{
    return net_batch_norm(net, net_name(parent, name).text, x);
}

static int relu(struct net *net, const char *parent, int x)
{
    return net_activation(net, net_name(parent, "relu").text, x, ACTIVATION_RELU);
}

static int join(struct net *net, struct block block, int branch, int x)
{
    int out = net_channels(net, branch);
    if (block.stride != 1 || net_channels(net, x) != out)
        x = norm(net, block.name, "downsample.1",
                 conv(net, block.name, "downsample.0", x, out, 1, block.stride));
    return relu(net, block.name, net_join(net, block.name, branch, x, block.place, 0));
}

static int basic_block(struct net *net, struct block block, int x)
{
    const char *name = block.name;
    int y = conv(net, name, "conv1", x, block.width, 3, block.stride);
    y = conv(net, name, "conv2", relu(net, name, norm(net, name, "bn1", y)), block.width, 3, 1);
    return join(net, block, norm(net, name, "bn2", y), x);
}

static int bottleneck(struct net *net, struct block block, int x)
{
    const char *name = block.name;
    int y = conv(net, name, "conv1", x, block.width, 1, 1);
    y = relu(net, name, norm(net, name, "bn1", y));
    y = conv(net, name, "conv2", y, block.width, 3, block.stride);
    y = conv(net, name, "conv3", relu(net, name, norm(net, name, "bn2", y)), 4 * block.width, 1, 1);
    return join(net, block, norm(net, name, "bn3", y), x);
}

static int wide_block(struct net *net, struct block block, int x)
{
    const char *name = block.name;
    int activated = relu(net, name, norm(net, name, "bn1", x));
    int y = conv(net, name, "conv1", activated, block.width, 3, block.stride);
    y = conv(net, name, "conv2", relu(net, name, norm(net, name, "bn2", y)), block.width, 3, 1);
    if (block.stride != 1 || net_channels(net, x) != block.width)
        x = conv(net, name, "downsample", activated, block.width, 1, block.stride);
    return net_join(net, name, y, x, block.place, 0);
}

int net_resnet(struct net *net, int x)
{
    const struct model_config *config = &net->model->config;
    enum family family = architectures[net->model->spec.arch].family;
    bool is_wide = family == FAMILY_WIDE_RESNET, has_large_stem = family == FAMILY_RESNET;
    x = conv(net, "", "conv1", x, config->width, has_large_stem ? 7 : 3, has_large_stem ? 2 : 1);
    if (!is_wide)
        x = relu(net, "", norm(net, "", "bn1", x));
    if (has_large_stem)
        x = net_pool(net, "maxpool", x, OP_MAX_POOL, (struct pool_spec){3, 2, 1});

    struct place_in_net place = {0, net_count_blocks(config)};
    for (int stage = 0; stage < config->depths.count; stage++) {
        for (int i = 0; i < config->depths.items[stage]; i++, place.block++) {
            char name[32];
            string_format(name, sizeof name, "layer%d.%d", stage + 1, i);
            int stride = stage == 0 || i > 0 ? 1 : stage == 3 ? net->model->spec.last_stride : 2;
            struct block block = {name, config->widths.items[stage], stride, place};
            net->depth++;
            x = (is_wide              ? wide_block
                 : config->bottleneck ? bottleneck
                                      : basic_block)(net, block, x);
        }
    }
    net->depth++;
    if (is_wide)
        x = relu(net, "", norm(net, "", "bn", x));
    x = net_head_dropout(net, "dropout", net_global_pool(net, "avgpool", x), 0);
    return net_classifier(net, "fc", x, net->model->classes, true, START_DEFAULT);
}
