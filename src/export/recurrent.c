/* Recurrent layers. One of ONNX's operators does one depth of a layer: a recurrence, and the linear
 * op that makes its gates. In a stream, a layer's state goes in and out whole, as PyTorch has it.
 * Among an image's patches it starts from zeros. */
#include <string.h>

#include "base/path.h"
#include "base/strings.h"
#include "export/site.h"

static const struct cell_form {
    const char *type;
    const char *states; /* PyTorch's letter for each */
    int gates;
    int order[LSTM_GATES]; /* our gates, as ONNX lists them */
    const char *flag;      /* an attribute that must be 1 */
} forms[OP_KIND_COUNT] = {
    [OP_LSTM] = {"LSTM", "hc", LSTM_GATES, {LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_CANDIDATE}},
    [OP_GRU] =
        {"GRU", "h", GRU_GATES, {GRU_UPDATE, GRU_RESET, GRU_CANDIDATE}, "linear_before_reset"},
};

bool onnx_is_recurrence(const struct node *node)
{
    return node && forms[node->op.kind].type;
}

/* A constant of this shape, from tensors of one size that follow each other, with the gates of each
 * in ONNX's order. */
static const char *reorder(struct site site, struct shape shape, const float *const *tensors,
                           int count)
{
    const struct cell_form *form = &forms[site.node->op.kind];
    size_t floats = shape_count(&shape), each = floats / (size_t)(count * form->gates);
    float *values = site_workspace(site, floats, sizeof *values), *to = values;
    if (!values)
        return "";
    for (int i = 0; i < count; i++)
        for (int gate = 0; gate < form->gates; gate++, to += each)
            memcpy(to, tensors[i] + (size_t)form->order[gate] * each, each * sizeof *to);
    site.translation->contents.parameters += floats;
    return encoder_constant(site.encoder, (struct tensor_desc){DTYPE_F32, shape}, values);
}

struct place_in_layer {
    int depth, depths;
};

/* The recurrences of one layer share its label. */
static struct place_in_layer find_place(struct site site)
{
    const struct graph *graph = &site.translation->deployment.trace.graph;
    struct place_in_layer place = {0};
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (onnx_is_recurrence(node) && string_equal(node->label, site.node->label)) {
            place.depth += node < site.node;
            place.depths++;
        }
    }
    return place;
}

static struct shape state_shape(struct site site, struct place_in_layer place)
{
    return SHAPE(place.depths, ANY_BATCH, tensor_channels(&site.node->op.outputs[RECURRENCE_Y]));
}

static struct path name_port(struct site site, int state, char time)
{
    return path_format("%s.%c_%c", site.node->label, forms[site.node->op.kind].states[state], time);
}

static const char *take_state(struct site site, struct place_in_layer place, int state)
{
    struct path port = name_port(site, state, '0');
    if (place.depth == 0)
        encoder_input(site.encoder, port.text,
                      (struct tensor_desc){DTYPE_F32, state_shape(site, place)});
    return site_slice(site, port.text, 0, place.depth, site_integers(site, SHAPE(place.depth + 1)));
}

static void give_state(struct site site, struct place_in_layer place, int state, const char *value)
{
    const char **whole = &site.translation->next_state[state];
    *whole = place.depth == 0 ? value
                              : encoder_node(site.encoder, "Concat", OPERANDS(*whole, value),
                                             ATTRIBUTES(attribute_int("axis", 0)));
    if (place.depth + 1 < place.depths)
        return;
    struct path port = name_port(site, state, 'n');
    encoder_output(site.encoder, port.text, state_shape(site, place));
    encoder_give(site.encoder, port.text, *whole);
}

/* ONNX Runtime wants time ahead of the batch. */
static const char *swap_leading_axes(struct site site, const char *x)
{
    return site_with(site, "Transpose", x, "perm", SHAPE(1, 0, 2));
}

/* site.x is the input of the linear op, which has left its work to this. */
const char *onnx_recurrence(struct site site)
{
    struct translation *translation = site.translation;
    const struct deployment *deployment = &translation->deployment;
    const struct cell_form *form = &forms[site.node->op.kind];
    const int *inputs = site.node->inputs;
    struct deployed_product linear;
    if (deployment_product(deployment, deployment->trace.values[inputs[RECURRENCE_GATES]].producer,
                           &translation->workspace, &linear, &translation->failure) != STATUS_OK)
        return "";

    struct place_in_layer place = find_place(site);
    int rows = linear.shape.dims[0], width = rows / form->gates;
    int states = site_is_in_stream(site) ? (int)strlen(form->states) : 0;
    enum { X, W, R, B, LENGTHS, STATES };
    const char *operands[STATES + LSTM_STATES + 1] = {swap_leading_axes(site, site.x), [LENGTHS] =
                                                                                           ""};
    const float *weights[] = {linear.weights, deployment->floats[inputs[RECURRENCE_WEIGHTS]]};
    const float *biases[] = {linear.bias, deployment->floats[inputs[RECURRENCE_BIAS]]};
    operands[W] = reorder(site, SHAPE(1, rows, linear.shape.dims[1]), &weights[0], 1);
    operands[R] = reorder(site, SHAPE(1, rows, width), &weights[1], 1);
    operands[B] = reorder(site, SHAPE(1, 2 * rows), biases, 2);
    for (int state = 0; state < states; state++)
        operands[STATES + state] = take_state(site, place, state);

    const char *outputs[1 + LSTM_STATES];
    encoder_node_into(site.encoder, form->type, operands,
                      ATTRIBUTES(attribute_int("hidden_size", width), attribute_int(form->flag, 1)),
                      outputs, 1 + states);
    for (int state = 0; state < states; state++)
        give_state(site, place, state, outputs[1 + state]);
    return swap_leading_axes(
        site, site_binary(site, "Squeeze", outputs[0], site_integers(site, SHAPE(1))));
}
