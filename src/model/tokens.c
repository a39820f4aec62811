/* The layers of transformers, with timm's names and initialisation. */
#include "model/net.h"

static int count_tokens(const struct net *net, int x)
{
    return net_shape(net, x).dims[1];
}

static int slice(struct net *net, const char *name, int x, int first, int count)
{
    union op_params params = {.slice = {first, count, count_tokens(net, x)}};
    return count == params.slice.whole ? x
                                       : graph_apply(net->graph, name, OP_SLICE, params, INPUTS(x));
}

/* Puts x at `first` among `whole` tokens, and adds that to any `sum` of such. */
static int place(struct net *net, const char *name, int sum, int x, int first, int whole)
{
    union op_params params = {.slice = {first, count_tokens(net, x), whole}};
    if (params.slice.count != whole)
        x = graph_apply(net->graph, name, OP_PAD, params, INPUTS(x));
    return sum == NO_VALUE ? x : graph_apply(net->graph, name, OP_ADD, NO_PARAMS, INPUTS(x, sum));
}

static int table(struct net *net, const char *layer, const char *name, int tokens, int width,
                 double deviation)
{
    return net_parameter(
        net, layer,
        (struct model_tensor){
            name, TENSOR_TABLE, SHAPE(1, tokens, width), {FILL_NORMAL, deviation}});
}

/* The patches' positions, from a square table, for an image of `down` by `across` patches. */
static int fit_positions(struct net *net, const char *name, int x, struct embedding spec, int down,
                         int across)
{
    if (spec.grid == 0 || (spec.grid == down && spec.grid == across))
        return x;
    x = graph_reshape(net->graph, name, x, SHAPE(1, spec.grid, spec.grid, spec.width));
    x = graph_apply(net->graph, name, OP_RESIZE,
                    (union op_params){.resize = {down, across, spec.antialias}}, INPUTS(x));
    return graph_reshape(net->graph, name, x, SHAPE(1, down * across, spec.width));
}

/* What every sample's tokens have in common: the class tokens, the registers, and all positions. */
static int common_part(struct net *net, const char *name, struct embedding spec, int down,
                       int across)
{
    static const char *const class_names[] = {"cls_token", "dist_token"};
    const char *label = *name ? name : "pos_embed";
    int prefix = spec.class_tokens + spec.registers, whole = prefix + down * across, sum = NO_VALUE;
    for (int i = 0; i < MIN(spec.class_tokens, COUNT_OF(class_names)); i++)
        sum =
            place(net, label, sum, table(net, name, class_names[i], 1, spec.width, 1e-6), i, whole);
    if (spec.registers > 0)
        sum =
            place(net, label, sum, table(net, name, "reg_token", spec.registers, spec.width, 1e-6),
                  spec.class_tokens, whole);

    int placed = spec.class_position ? spec.class_tokens : 0;
    int patches = spec.grid ? spec.grid * spec.grid : down * across;
    int positions = table(net, name, "pos_embed", placed + patches, spec.width, 0.02);
    if (placed > 0)
        sum = place(net, label, sum, slice(net, label, positions, 0, placed), 0, whole);
    positions = slice(net, label, positions, placed, patches);
    return place(net, label, sum, fit_positions(net, label, positions, spec, down, across), prefix,
                 whole);
}

static int refuse_side(struct net *net, const char *name, int side, int patch)
{
    int below = MAX(side / patch, 1) * patch;
    return graph_refuse(net->graph,
                        "layer %s: a side of %d is not a multiple of the patch, %d; set data.size "
                        "to one, such as %d or %d",
                        name, side, patch, below, below + patch);
}

int net_patch_embed(struct net *net, const char *name, int x, struct embedding spec)
{
    const char *label = *name ? name : "pos_embed";
    struct shape shape = net_shape(net, x);
    net_refuse_quantizing(net, spec.proj, "patch_embed");
    if (shape.rank != 4)
        return net_refuse_input(net, spec.proj, x, "images");
    for (int axis = 1; axis <= 2; axis++)
        if (shape.dims[axis] % spec.patch != 0)
            return refuse_side(net, spec.proj, shape.dims[axis], spec.patch);
    int count = shape.dims[0], down = shape.dims[1] / spec.patch,
        across = shape.dims[2] / spec.patch;

    x = net_conv(net, spec.proj, x,
                 (struct conv_spec){spec.width, spec.patch, spec.patch, .bias = true, .groups = 1},
                 START_DEFAULT);
    x = graph_reshape(net->graph, label, x, SHAPE(count, down * across, spec.width));
    size_t first = net->next_tensor;
    int common = graph_apply(net->graph, label, OP_REPEAT,
                             (union op_params){.repeat = {count, net->pass->dtype}},
                             INPUTS(common_part(net, name, spec, down, across)));
    int prefix = spec.class_tokens + spec.registers;
    net->class_tokens = spec.class_tokens;
    return net_describe(net, label, "patch_embed", first,
                        place(net, label, common, x, prefix, prefix + down * across));
}

/* Positions start as large as the tokens, which start as in PyTorch. */
int net_embedding(struct net *net, const char *name, int tokens, int width, bool has_positions)
{
    net_refuse_quantizing(net, name, "embedding");
    if (graph_desc(net->graph, tokens).dtype != DTYPE_I32)
        return graph_refuse(net->graph,
                            "layer %s: an embedding must come first, and needs "
                            "data.text",
                            name);
    size_t first = net->next_tensor;
    struct model_tensor rows = {
        "weight", TENSOR_EMBEDDING, SHAPE(net->model->classes, width), {FILL_NORMAL, 1}};
    int x = graph_apply(net->graph, name, OP_EMBEDDING,
                        (union op_params){.convert_to = net->pass->dtype},
                        INPUTS(tokens, net_parameter(net, name, rows)));
    if (has_positions) {
        union op_params repeat = {.repeat = {net->pass->inputs.count, net->pass->dtype}};
        int positions = table(net, name, "pos_embed", count_tokens(net, tokens), width, 1);
        positions = graph_apply(net->graph, name, OP_REPEAT, repeat, INPUTS(positions));
        x = graph_apply(net->graph, name, OP_ADD, NO_PARAMS, INPUTS(x, positions));
    }
    if (net->declaring)
        net->declaring->reads_window |= has_positions;
    return net_describe(net, name, "embedding", first, x);
}

int net_attention(struct net *net, const char *name, int x, int heads, bool bias, bool is_causal)
{
    int width = net_channels(net, x);
    if (net_shape(net, x).rank != 3)
        return net_refuse_input(net, name, x, "tokens: put patch_embed before it");
    if (net->declaring)
        net->declaring->reads_window = true;
    x = net_linear(net, net_name(name, "qkv").text, x, 3 * width, bias, START_TRANSFORMER);
    x = net_describe(net, name, "attention", net->next_tensor,
                     graph_apply(net->graph, name, OP_ATTENTION,
                                 (union op_params){.attention = {heads, is_causal}}, INPUTS(x)));
    return net_linear(net, net_name(name, "proj").text, x, width, true, START_TRANSFORMER);
}

static int describe_joined(struct net *net, const char *name, const char *type, int x)
{
    struct shape shape = net_shape(net, x);
    return net_describe(
        net, name, type, net->next_tensor,
        graph_reshape(net->graph, name, x, SHAPE(shape.dims[0], shape.dims[1] * shape.dims[2])));
}

/* As one token. */
static int mean(struct net *net, const char *name, int x, int first)
{
    int samples = net_shape(net, x).dims[0], count = count_tokens(net, x) - first;
    int width = net_channels(net, x);
    x = graph_reshape(net->graph, name, slice(net, name, x, first, count),
                      SHAPE(samples, count, 1, width));
    x = graph_apply(net->graph, name, OP_AVERAGE_POOL,
                    (union op_params){.window = {count, 1, 1, 0}}, INPUTS(x));
    return graph_reshape(net->graph, name, x, SHAPE(samples, 1, width));
}

int net_class_token(struct net *net, const char *name, int x)
{
    if (net_shape(net, x).rank != 3 || net->class_tokens == 0)
        return net_refuse_input(net, name, x, "the tokens of a patch_embed that has a class_token");
    return describe_joined(net, name, "class_token", slice(net, name, x, 0, net->class_tokens));
}

int net_token_mean(struct net *net, const char *name, int x, int first)
{
    return describe_joined(net, name, "global_avg_pool", mean(net, name, x, first));
}

int net_token_and_mean(struct net *net, const char *name, int x, int first)
{
    int token = place(net, name, NO_VALUE, slice(net, name, x, 0, 1), 0, 2);
    return describe_joined(net, name, "token_and_mean",
                           place(net, name, token, mean(net, name, x, first), 1, 2));
}
