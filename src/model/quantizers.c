/* Where a quantised model rounds.
 *
 * Its activations are rounded where an integer runtime needs them in eight bits: on their way into
 * a product, a sum, a gate, an average or a curved activation. Nothing is rounded before batch
 * norm, ReLU or a max pool, which an export folds into the product ahead of them.
 *
 * Folding batch norm multiplies each output channel's weights by one number. As each has a
 * symmetric grid of its own, rounding them before that gives the same integers as after. */
#include "base/strings.h"
#include "model/net.h"

/* The quantiser that has made `x`, or has already been given it; or NULL. What follows one only in
 * some passes is looked through, so that every pass finds the same. */
static const struct node *find_quantizer(const struct graph *graph, int *x)
{
    int source = *x;
    for (size_t index = graph->node_count; index-- > 0;) {
        const struct node *node = &graph->nodes[index];
        enum op_kind kind = node->op.kind;
        if (kind == OP_QUANTIZE && node->inputs[0] == *x) {
            *x = node->outputs[0];
            return node;
        }
        if (node->outputs[0] != source)
            continue;
        if (kind != OP_DROPOUT && kind != OP_CONVERT)
            return kind == OP_QUANTIZE ? node : NULL;
        source = node->inputs[0];
    }
    return NULL;
}

/* Without VNNI, an x86 processor sums two products of bytes in 16 bits. Only in the image are
 * neighbours often both near the top of their range, so it keeps to the lower half of that. */
static float headroom_for(const struct net *net, int x)
{
    return x == net->image ? 1 : 0;
}

int net_quantize(struct net *net, const char *layer, int x)
{
    const struct model_pass *pass = net->pass;
    if (!net->model->is_quantized || find_quantizer(net->graph, &x))
        return x;
    char name[24];
    struct home observed = {0};
    string_format(name, sizeof name, "range%d", net->next_quantizer++);
    int range =
        net_tensor(net, layer, (struct model_tensor){name, TENSOR_RANGE, SHAPE(2)}, &observed);
    if (pass->calibration || (net_trains(net, layer) && !pass->drops_statistics)) {
        graph_apply(net->graph, layer, OP_OBSERVE,
                    (union op_params){.headroom = headroom_for(net, x)},
                    INPUTS(x, pass->calibration ? NO_VALUE : range));
        graph_place_output(net->graph, 0,
                           (struct home){pass->calibration ? pass->calibration : observed.buffer,
                                         observed.offset});
    }
    return graph_apply(net->graph, layer, OP_QUANTIZE, NO_PARAMS, INPUTS(x, range));
}

int net_quantize_weights(struct net *net, const char *layer, enum tensor_kind kind, int weights,
                         int x)
{
    bool rounds = net->model->is_quantized && tensor_traits[kind].is_rounded;
    const struct node *quantizer = rounds ? find_quantizer(net->graph, &x) : NULL;
    return quantizer ? graph_apply(net->graph, layer, OP_QUANTIZE_ROWS, NO_PARAMS,
                                   INPUTS(weights, quantizer->inputs[1]))
                     : weights;
}

/* The op that has made `value`, or NULL. */
static const struct node *maker_of(const struct graph *graph, int value)
{
    for (size_t index = graph->node_count; index-- > 0;)
        if (graph->nodes[index].outputs[0] == value)
            return &graph->nodes[index];
    return NULL;
}

static bool rounds_biases(const struct net *net)
{
    return net->model->is_quantized && !net->pass->gradients && !graph_failed(net->graph);
}

static int range_behind(const struct net *net, int weights)
{
    return maker_of(net->graph, weights)->inputs[1];
}

int net_round_bias(struct net *net, const char *layer, int bias, int weights)
{
    if (bias == NO_VALUE || !rounds_biases(net))
        return bias;
    return graph_apply(net->graph, layer, OP_ROUND_BIAS, NO_PARAMS,
                       INPUTS(bias, range_behind(net, weights), weights));
}

int net_round_beta(struct net *net, const char *layer, const int inputs[OP_MAX_INPUTS])
{
    const struct node *maker = rounds_biases(net) ? maker_of(net->graph, inputs[NORM_X]) : NULL;
    while (maker && maker->op.kind == OP_MAX_POOL)
        maker = maker_of(net->graph, maker->inputs[0]);
    if (!maker || (maker->op.kind != OP_CONV && maker->op.kind != OP_LINEAR))
        return inputs[NORM_BETA];
    int weights = maker->inputs[1];
    return graph_apply(net->graph, layer, OP_ROUND_BIAS, (union op_params){.norm = {net->norm_eps}},
                       INPUTS(inputs[NORM_BETA], range_behind(net, weights), weights,
                              inputs[NORM_GAMMA], inputs[NORM_MEAN], inputs[NORM_VARIANCE]));
}

void net_refuse_quantizing(struct net *net, const char *layer, const char *type)
{
    if (net->model->is_quantized)
        graph_refuse(net->graph,
                     "layer %s: quantization has no rule for %s; of compression's types, sparsity "
                     "and pruning work with this model",
                     layer, type);
}
