/* Vision transformers (Dosovitskiy and others, 2021), with timm's names and initialisation. DeiT
 * (Touvron and others, 2021) and DINOv2 (Oquab and others, 2023) differ only in their configs. */
#include "model/net.h"

static int join(struct net *net, const char *name, const char *scale, int branch, int x, int block)
{
    const struct model_config *config = &net->model->config;
    if (config->layer_scale > 0)
        branch = net_layer_scale(net, net_name(name, scale).text, branch, config->layer_scale);
    return net_join(net, name, branch, x, (struct place_in_net){block, config->depth}, 0);
}

static int block(struct net *net, int number, int x)
{
    const struct model_config *config = &net->model->config;
    const struct net_name own = net_numbered("blocks", number);
    const char *name = own.text;
    /* A ratio that was worked out from two sizes must give the first back. */
    int hidden = MAX((int)(config->width * config->mlp_ratio + 1e-6), 1);
    net->depth++;

    int y = net_layer_norm(net, net_name(name, "norm1").text, x, config->eps);
    y = net_attention(net, net_name(name, "attn").text, y, config->heads, config->qkv_bias, false);
    x = join(net, name, "ls1", y, x, number);

    y = net_layer_norm(net, net_name(name, "norm2").text, x, config->eps);
    y = net_linear(net, net_name(name, "mlp.fc1").text, y, hidden, true, START_TRANSFORMER);
    y = net_activation(net, net_name(name, "mlp.act").text, y, ACTIVATION_GELU);
    y = net_linear(net, net_name(name, "mlp.fc2").text, y, config->width, true, START_TRANSFORMER);
    return join(net, name, "ls2", y, x, number);
}

static int read_out(struct net *net, int x)
{
    const struct model_config *config = &net->model->config;
    int first_patch = net->class_tokens + config->registers;
    if (config->readout == READOUT_MEAN) {
        net->depth++;
        return net_layer_norm(net, "fc_norm", net_token_mean(net, "pool", x, first_patch),
                              config->eps);
    }
    x = net_layer_norm(net, "norm", x, config->eps);
    net->depth++;
    return config->readout == READOUT_TOKEN ? net_class_token(net, "pool", x)
                                            : net_token_and_mean(net, "pool", x, first_patch);
}

int net_vit(struct net *net, int x)
{
    const struct model_config *config = &net->model->config;
    x = net_patch_embed(net, "", x,
                        (struct embedding){"patch_embed.proj", config->width, config->patch,
                                           config->image_size / config->patch,
                                           1 + config->distilled, config->registers,
                                           config->class_position, config->antialias});
    for (int i = 0; i < config->depth; i++)
        x = block(net, i, x);
    x = net_head_dropout(net, "head_drop", read_out(net, x), 0);
    if (config->distilled)
        return net_twin_classifier(net, (const char *const[]){"head", "head_dist"}, x,
                                   START_TRANSFORMER);
    return net_classifier(net, "head", x, net->model->classes, true, START_TRANSFORMER);
}
