/* The omni-scale network (Zhou, Yang, Cavallaro and Xiang, 2019), with torchreid's tensor names and
 * initialisation. A block has four streams, of one to four light convolutions, and one gate for
 * them all. */
#include "model/net.h"

enum { STAGES = 3, BLOCKS = 2, STREAMS = 4, GATE_REDUCTION = 16, FEATURES = 512 };

static int conv(struct net *net, const char *parent, const char *name, int x, struct conv_spec spec)
{
    spec.padding = spec.kernel / 2;
    return net_conv(net, net_name(parent, name).text, x, spec, START_KAIMING_FAN_OUT);
}

static int norm(struct net *net, const char *parent, int x, bool activates)
{
    x = net_batch_norm(net, net_name(parent, "bn").text, x);
    return activates ? net_activation(net, net_name(parent, "relu").text, x, ACTIVATION_RELU) : x;
}

static int pointwise(struct net *net, struct net_name name, int x, int out, bool activates)
{
    return norm(net, name.text,
                conv(net, name.text, "conv", x, (struct conv_spec){out, 1, 1, .groups = 1}),
                activates);
}

static int light_conv(struct net *net, struct net_name name, int x)
{
    int width = net_channels(net, x);
    x = conv(net, name.text, "conv1", x, (struct conv_spec){width, 1, 1, .groups = 1});
    return norm(
        net, name.text,
        conv(net, name.text, "conv2", x, (struct conv_spec){width, 3, 1, .groups = MAX(width, 1)}),
        true);
}

static int block(struct net *net, const char *name, int x, int out, struct place_in_net place)
{
    static const char *const stream_names[STREAMS] = {"conv2a", "conv2b", "conv2c", "conv2d"};
    int width = out / 4, streams[STREAMS];
    net->depth++;
    int narrow = pointwise(net, net_name(name, "conv1"), x, width, true);
    for (int i = 0; i < STREAMS; i++) {
        struct net_name stream = net_name(name, stream_names[i]);
        streams[i] = narrow;
        for (int layer = 0; layer <= i; layer++)
            streams[i] = light_conv(net, i ? net_numbered(stream.text, layer) : stream, streams[i]);
    }
    struct excitation gate = {width / GATE_REDUCTION, ACTIVATION_RELU, ACTIVATION_SIGMOID,
                              START_KAIMING_FAN_OUT};
    struct net_sharing sharing = {0};
    int sum = NO_VALUE;
    for (int i = 0; i < STREAMS; i++) {
        net_share(net, &sharing);
        int gated = net_squeeze_excite(net, net_name(name, "gate").text, streams[i], gate);
        sum = i ? net_add(net, net_name(name, "gate").text, gated, sum) : gated;
    }
    net_share(net, NULL);
    int branch = pointwise(net, net_name(name, "conv3"), sum, out, false);
    if (net_channels(net, x) != out)
        x = pointwise(net, net_name(name, "downsample"), x, out, false);
    return net_activation(net, net_name(name, "relu").text,
                          net_join(net, name, branch, x, place, 0), ACTIVATION_RELU);
}

int net_osnet(struct net *net, int x)
{
    static const char *const stage_names[STAGES] = {"conv2", "conv3", "conv4"};
    int unit = net->model->config.width;
    x = norm(net, "conv1",
             conv(net, "conv1", "conv", x, (struct conv_spec){unit, 7, 2, .groups = 1}), true);
    x = net_pool(net, "maxpool", x, OP_MAX_POOL, (struct pool_spec){3, 2, 1});
    for (int stage = 0; stage < STAGES; stage++) {
        int out = unit * (4 + 2 * stage);
        for (int i = 0; i < BLOCKS; i++)
            x = block(net, net_numbered(stage_names[stage], i).text, x, out,
                      (struct place_in_net){stage * BLOCKS + i, STAGES * BLOCKS});
        if (stage == STAGES - 1)
            break;
        struct net_name transition = net_numbered(stage_names[stage], BLOCKS);
        x = pointwise(net, net_numbered(transition.text, 0), x, out, true);
        x = net_pool(net, net_numbered(transition.text, 1).text, x, OP_AVERAGE_POOL,
                     (struct pool_spec){2, 2, 0});
    }
    x = net_global_pool(net, "global_avgpool",
                        pointwise(net, net_name("", "conv5"), x, net_channels(net, x), true));
    net->depth++;
    x = net_linear(net, "fc.0", net_vectors(net, "fc.0", x), FEATURES, true, START_SMALL_NORMAL);
    x = net_batch_norm(net, "fc.1", x);
    x = net_head_dropout(net, "fc.3", net_activation(net, "fc.2", x, ACTIVATION_RELU), 0);
    return net_classifier(net, "classifier", x, net->model->classes, true, START_SMALL_NORMAL);
}
