/* LSTM and GRU, a stream at a time. The state, or on the way back its gradient, is in doubles. */
#include <math.h>
#include <string.h>

#include "backends/ref/ops.h"

/* One token of one stream. Each array has a run of `width` for each of its parts. */
struct cell {
    const struct call *call;
    size_t width, gates, states;
    size_t row;     /* of the token, among all the streams' */
    double *state;  /* by enum cell_state */
    double *shares; /* the hidden state's, of each gate */
};

static bool is_lstm(const struct op *op)
{
    return op->kind == OP_LSTM || op->kind == OP_LSTM_BACKWARD;
}

size_t ref_recurrence_doubles(const struct op *op)
{
    return (LSTM_STATES + LSTM_GATES) * (size_t)tensor_channels(&op->inputs[RECURRENCE_WEIGHTS]);
}

static struct cell cell_of(const struct call *call)
{
    size_t width = (size_t)tensor_channels(&call->op->inputs[RECURRENCE_WEIGHTS]);
    double *doubles = call->workspace;
    return (struct cell){call,
                         width,
                         is_lstm(call->op) ? LSTM_GATES : GRU_GATES,
                         is_lstm(call->op) ? LSTM_STATES : GRU_STATES,
                         .state = doubles,
                         doubles + LSTM_STATES * width};
}

/* In a tensor whose rows have so many parts. */
static size_t at(const struct cell *cell, size_t parts, size_t part, size_t unit)
{
    return (cell->row * parts + part) * cell->width + unit;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* A factor of a product, as activations of this op's type would have it. */
static double rounded(const struct cell *cell, double value)
{
    float stored;
    tensor_store(cell->call->op->inputs[0].dtype, &stored, 0, value);
    return tensor_load(cell->call->op->inputs[0].dtype, &stored, 0);
}

static double weight(const struct cell *cell, size_t share, size_t unit)
{
    return rounded(cell, ref_get(cell->call, RECURRENCE_WEIGHTS, share * cell->width + unit));
}

static double input_share(const struct cell *cell, size_t gate, size_t unit)
{
    return ref_get(cell->call, RECURRENCE_GATES, at(cell, cell->gates, gate, unit));
}

static double both_shares(const struct cell *cell, size_t gate, size_t unit)
{
    return input_share(cell, gate, unit) + cell->shares[gate * cell->width + unit];
}

static void lstm_unit(const struct cell *cell, size_t unit, double *saved)
{
    for (size_t gate = 0; gate < LSTM_GATES; gate++)
        saved[gate] = (gate == LSTM_CANDIDATE ? tanh : sigmoid)(both_shares(cell, gate, unit));
    double *memory = &cell->state[CELL_MEMORY * cell->width + unit];
    saved[LSTM_CELL_BEFORE] = *memory;
    *memory = saved[LSTM_FORGET] * *memory + saved[LSTM_INPUT] * saved[LSTM_CANDIDATE];
    cell->state[unit] = saved[LSTM_OUTPUT] * tanh(*memory);
}

static void gru_unit(const struct cell *cell, size_t unit, double *saved)
{
    double reset = saved[GRU_RESET] = sigmoid(both_shares(cell, GRU_RESET, unit));
    double update = saved[GRU_UPDATE] = sigmoid(both_shares(cell, GRU_UPDATE, unit));
    double share = saved[GRU_CANDIDATE_SHARE] = cell->shares[GRU_CANDIDATE * cell->width + unit];
    saved[GRU_CANDIDATE] = tanh(input_share(cell, GRU_CANDIDATE, unit) + reset * share);
    saved[GRU_HIDDEN_BEFORE] = cell->state[unit];
    cell->state[unit] = (1 - update) * saved[GRU_CANDIDATE] + update * cell->state[unit];
}

static void advance(const struct cell *cell)
{
    const struct call *call = cell->call;
    for (size_t share = 0; share < cell->gates * cell->width; share++) {
        cell->shares[share] = ref_get(call, RECURRENCE_BIAS, share);
        for (size_t unit = 0; unit < cell->width; unit++)
            cell->shares[share] += weight(cell, share, unit) * rounded(cell, cell->state[unit]);
    }
    for (size_t unit = 0; unit < cell->width; unit++) {
        double saved[CELL_SAVED], before = cell->state[unit];
        (is_lstm(call->op) ? lstm_unit : gru_unit)(cell, unit, saved);
        ref_put(call, RECURRENCE_Y, at(cell, 1, 0, unit), cell->state[unit]);
        if (!call->op->params.saves)
            continue;
        ref_put(call, RECURRENCE_BEFORE, at(cell, 1, 0, unit), before);
        for (size_t part = 0; part < CELL_SAVED; part++)
            ref_put(call, RECURRENCE_SAVED, at(cell, CELL_SAVED, part, unit), saved[part]);
    }
}

void ref_recurrence(const struct call *call)
{
    struct cell cell = cell_of(call);
    const int *dims = call->op->inputs[RECURRENCE_GATES].shape.dims;
    size_t floats = cell.states * cell.width;
    for (size_t stream = 0; stream < (size_t)dims[0]; stream++) {
        for (size_t i = 0; i < floats; i++)
            cell.state[i] = ref_get(call, RECURRENCE_STATE, stream * floats + i);
        for (int token = 0; token < dims[1]; token++, cell.row++)
            advance(&cell);
        for (size_t i = 0; i < floats; i++)
            ref_put(call, RECURRENCE_NEXT, stream * floats + i, cell.state[i]);
    }
}

/* Each takes the gradient of h', and gives those of the gates' shares. It leaves in the state what
 * goes back other than through the weights. */
static void lstm_unit_backward(const struct cell *cell, size_t unit, const double *saved, double dh,
                               double *of_input, double *of_hidden)
{
    double i = saved[LSTM_INPUT], f = saved[LSTM_FORGET], g = saved[LSTM_CANDIDATE];
    double o = saved[LSTM_OUTPUT], squashed = tanh(f * saved[LSTM_CELL_BEFORE] + i * g);
    double *dmemory = &cell->state[CELL_MEMORY * cell->width + unit];
    double dc = *dmemory + dh * o * (1 - squashed * squashed);
    of_input[LSTM_INPUT] = dc * g * i * (1 - i);
    of_input[LSTM_FORGET] = dc * saved[LSTM_CELL_BEFORE] * f * (1 - f);
    of_input[LSTM_CANDIDATE] = dc * i * (1 - g * g);
    of_input[LSTM_OUTPUT] = dh * squashed * o * (1 - o);
    memcpy(of_hidden, of_input, LSTM_GATES * sizeof *of_input);
    *dmemory = dc * f;
    cell->state[unit] = 0;
}

static void gru_unit_backward(const struct cell *cell, size_t unit, const double *saved, double dh,
                              double *of_input, double *of_hidden)
{
    double r = saved[GRU_RESET], z = saved[GRU_UPDATE], n = saved[GRU_CANDIDATE];
    double dn = of_input[GRU_CANDIDATE] = dh * (1 - z) * (1 - n * n);
    of_hidden[GRU_CANDIDATE] = dn * r;
    of_hidden[GRU_RESET] = of_input[GRU_RESET] = dn * saved[GRU_CANDIDATE_SHARE] * r * (1 - r);
    of_hidden[GRU_UPDATE] = of_input[GRU_UPDATE] =
        dh * (saved[GRU_HIDDEN_BEFORE] - n) * z * (1 - z);
    cell->state[unit] = dh * z;
}

static void retreat(const struct cell *cell)
{
    const struct call *call = cell->call;
    for (size_t unit = 0; unit < cell->width; unit++) {
        double saved[CELL_SAVED], of_input[LSTM_GATES] = {0}, of_hidden[LSTM_GATES] = {0};
        double dh = cell->state[unit] + ref_get(call, RECURRENCE_DY, at(cell, 1, 0, unit));
        for (size_t part = 0; part < CELL_SAVED; part++)
            saved[part] = ref_get(call, RECURRENCE_BACK_SAVED, at(cell, CELL_SAVED, part, unit));
        (is_lstm(call->op) ? lstm_unit_backward : gru_unit_backward)(cell, unit, saved, dh,
                                                                     of_input, of_hidden);
        for (size_t gate = 0; gate < cell->gates; gate++) {
            ref_put(call, 0, at(cell, cell->gates, gate, unit), of_input[gate]);
            if (call->out[1])
                ref_put(call, 1, at(cell, cell->gates, gate, unit), of_hidden[gate]);
            cell->shares[gate * cell->width + unit] = rounded(cell, of_hidden[gate]);
        }
    }
    for (size_t share = 0; share < cell->gates * cell->width; share++)
        for (size_t unit = 0; unit < cell->width; unit++)
            cell->state[unit] += weight(cell, share, unit) * cell->shares[share];
}

void ref_recurrence_backward(const struct call *call)
{
    struct cell cell = cell_of(call);
    size_t tokens = (size_t)call->op->inputs[RECURRENCE_DY].shape.dims[1];
    for (cell.row = tensor_rows(&call->op->inputs[RECURRENCE_DY]); cell.row-- > 0;) {
        for (size_t i = 0; (cell.row + 1) % tokens == 0 && i < cell.states * cell.width; i++)
            cell.state[i] = 0;
        retreat(&cell);
    }
}
