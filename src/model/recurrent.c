/* LSTM and GRU, with PyTorch's names and initialisation. */
#include <math.h>

#include "base/path.h"
#include "model/net.h"

/* One depth of a layer. */
struct cell {
    const char *layer;
    enum op_kind kind;
    int depth, width;
};

static int tensor(struct net *net, struct cell cell, const char *name, int inputs)
{
    int rows = (cell.kind == OP_LSTM ? LSTM_GATES : GRU_GATES) * cell.width;
    return net_parameter(net, cell.layer,
                         (struct model_tensor){path_format("%s_l%d", name, cell.depth).text,
                                               inputs ? TENSOR_MATRIX : TENSOR_VECTOR,
                                               inputs ? SHAPE(rows, inputs) : SHAPE(rows),
                                               {FILL_UNIFORM, 1 / sqrt(cell.width)}});
}

static enum status declare_state(struct model *model, struct cell cell, struct error *err)
{
    struct model_state state = {
        pool_string(&model->pool, path_format("%s.state_l%d", cell.layer, cell.depth).text),
        SHAPE(cell.kind == OP_LSTM ? LSTM_STATES : GRU_STATES, cell.width), model->state_floats};
    if (!state.name || !memory_reserve(&model->states, &model->state_capacity,
                                       model->state_count + 1, sizeof state))
        return error_memory(err);
    model->states[model->state_count++] = state;
    model->state_floats += shape_count(&state.shape);
    return STATUS_OK;
}

/* That of the pass's rows, among the batch's. */
static struct home place_of(const struct net *net, const struct model_state *state, struct home all)
{
    const struct model_inputs *inputs = &net->pass->inputs;
    size_t floats =
        state->offset * (size_t)inputs->total + shape_count(&state->shape) * (size_t)inputs->first;
    return (struct home){all.buffer, all.offset + floats * sizeof(float)};
}

static int add_cell(struct net *net, struct cell cell, int x)
{
    struct graph *graph = net->graph;
    struct error err;
    if (net->declaring && declare_state(net->declaring, cell, &err) != STATUS_OK)
        return graph_fail(graph, &err);
    const struct model_state *state = &net->model->states[net->next_state++];
    int input_weights = tensor(net, cell, "weight_ih", net_channels(net, x));
    int hidden_weights = tensor(net, cell, "weight_hh", cell.width);
    int input_bias = tensor(net, cell, "bias_ih", 0), hidden_bias = tensor(net, cell, "bias_hh", 0);

    struct tensor_desc states =
        tensor_batch_of((struct tensor_desc){DTYPE_F32, state->shape}, net->pass->inputs.count);
    int found = graph_value(graph, (struct value){states, place_of(net, state, net->pass->states)});
    x = graph_apply(graph, cell.layer, OP_LINEAR, NO_PARAMS, INPUTS(x, input_weights, input_bias));
    x = graph_apply(graph, cell.layer, cell.kind, (union op_params){.saves = net->has_learned},
                    INPUTS(x, hidden_weights, hidden_bias, found));
    graph_place_output(graph, RECURRENCE_NEXT, place_of(net, state, net->pass->next_states));
    return x;
}

int net_recurrent(struct net *net, const char *name, int x, enum op_kind kind,
                  struct recurrent_spec spec)
{
    size_t first = net->next_tensor;
    net_refuse_quantizing(net, name, op_type(kind)->name);
    if (net_shape(net, x).rank != 3)
        return net_refuse_input(net, name, x, "tokens: put embedding or patch_embed before it");
    for (int depth = 0; depth < spec.depth; depth++) {
        if (depth > 0 && spec.dropout > 0)
            x = net_drop(net, name, x, spec.dropout, false);
        x = add_cell(net, (struct cell){name, kind, depth, spec.out}, x);
    }
    return net_describe(net, name, op_type(kind)->name, first, x);
}
