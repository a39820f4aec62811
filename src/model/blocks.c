/* Groups of layers that several architectures share. */
#include <math.h>

#include "model/net.h"

/* Hu, Shen and Sun, 2018. */
int net_squeeze_excite(struct net *net, const char *name, int x, struct excitation spec)
{
    struct conv_spec squeeze = {spec.squeezed, 1, 1, .bias = true, .groups = 1}, excite = squeeze;
    excite.out = net_channels(net, x);
    int gates = net_global_pool(net, net_name(name, "avgpool").text, x);
    gates = net_conv(net, net_name(name, "fc1").text, gates, squeeze, spec.start);
    gates = net_activation(net, net_name(name, "activation").text, gates, spec.inner);
    gates = net_conv(net, net_name(name, "fc2").text, gates, excite, spec.start);
    gates = net_activation(net, net_name(name, "scale_activation").text, gates, spec.gate);
    return net_gate(net, name, x, gates);
}

int net_count_blocks(const struct model_config *config)
{
    int count = 0;
    for (int stage = 0; stage < config->depths.count; stage++)
        count += config->depths.items[stage];
    return count;
}

/* The other libraries drop nothing unless they are asked to. */
static double chosen_or(const struct net *net, double chosen, double torchvisions)
{
    if (!isnan(chosen))
        return chosen;
    return model_spec_library(&net->model->spec) == LIBRARY_TORCHVISION ? torchvisions : 0;
}

int net_head_dropout(struct net *net, const char *name, int x, double usual)
{
    double probability = chosen_or(net, net->model->spec.dropout, usual);
    return probability > 0 ? net_dropout(net, name, x, probability, false) : x;
}

static double skip_probability(const struct net *net, struct place_in_net place, double usual)
{
    const struct model_spec *spec = &net->model->spec;
    if (isnan(spec->drop_path))
        return (double)place.block / place.blocks * chosen_or(net, spec->stochastic_depth, usual);
    int last = place.stops_short ? place.blocks : MAX(place.blocks - 1, 1);
    return spec->drop_path * place.block / last;
}

int net_join(struct net *net, const char *name, int branch, int shortcut, struct place_in_net place,
             double usual)
{
    double probability = skip_probability(net, place, usual);
    if (probability > 0)
        branch =
            net_dropout(net, net_name(name, "stochastic_depth").text, branch, probability, true);
    return net_add(net, name, branch, shortcut);
}
