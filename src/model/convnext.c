/* ConvNeXt (Liu and others, 2022) and its V2 (Woo and others, 2023), with timm's names and
 * initialisation. */
#include "model/net.h"

static const double inner_eps = 1e-6;

static int conv(struct net *net, struct net_name name, int x, struct conv_spec spec)
{
    spec.bias = true;
    return net_conv(net, name.text, x, spec, START_TRANSFORMER);
}

static int block(struct net *net, const char *name, int x, struct place_in_net place)
{
    const struct model_config *config = &net->model->config;
    int width = net_channels(net, x);
    int y = conv(net, net_name(name, "conv_dw"), x,
                 (struct conv_spec){width, 7, 1, 3, .groups = width});
    y = net_layer_norm(net, net_name(name, "norm").text, y, inner_eps);
    y = net_linear(net, net_name(name, "mlp.fc1").text, y, 4 * width, true, START_TRANSFORMER);
    y = net_activation(net, net_name(name, "mlp.act").text, y, ACTIVATION_GELU);
    if (config->grn)
        y = net_response_norm(net, net_name(name, "mlp.grn").text, y);
    y = net_linear(net, net_name(name, "mlp.fc2").text, y, width, true, START_TRANSFORMER);
    if (config->layer_scale > 0)
        y = net_layer_scale(net, name, y, config->layer_scale);
    return net_join(net, name, y, x, place, 0);
}

static int downsample(struct net *net, const char *stage, int x, int out)
{
    x = net_layer_norm(net, net_name(stage, "downsample.0").text, x, inner_eps);
    return conv(net, net_name(stage, "downsample.1"), x,
                (struct conv_spec){out, 2, 2, .groups = 1});
}

int net_convnext(struct net *net, int x)
{
    const struct model_config *config = &net->model->config;
    struct place_in_net place = {0, net_count_blocks(config)};
    x = conv(
        net, net_name("stem", "0"), x,
        (struct conv_spec){config->widths.items[0], config->patch, config->patch, .groups = 1});
    x = net_layer_norm(net, "stem.1", x, inner_eps);
    for (int stage = 0; stage < config->depths.count; stage++) {
        struct net_name name = net_numbered("stages", stage),
                        blocks = net_name(name.text, "blocks");
        for (int i = 0; i < config->depths.items[stage]; i++, place.block++) {
            net->depth++;
            if (stage > 0 && i == 0)
                x = downsample(net, name.text, x, config->widths.items[stage]);
            x = block(net, net_numbered(blocks.text, i).text, x, place);
        }
    }
    net->depth++;
    x = net_layer_norm(net, "head.norm", net_global_pool(net, "head.global_pool", x), config->eps);
    x = net_head_dropout(net, "head.drop", x, 0);
    return net_classifier(net, "head.fc", x, net->model->classes, true, START_TRANSFORMER);
}
