/* All that a recurrence does at one token but its product, by the rules of kernels/math/cell.h. A
 * thread has one unit of one stream: a token is so little work that it pays to spread it thin. */
#include "kernels/cuda/pack.cuh"
#include "kernels/math/cell.h"

/* Going backwards, a cell gives the gradients of the gates' two shares. What reaches the token
 * before other than through the weights is `carried`: of an LSTM's c, or of a GRU's h. */
struct lstm {
    static constexpr unsigned GATES = LSTM_GATES, STATES = LSTM_STATES;

    static __device__ void advance(const float *x, const float *u, float *state, float *saved)
    {
        float i = saved[LSTM_INPUT] = activation_sigmoid(x[LSTM_INPUT] + u[LSTM_INPUT]);
        float f = saved[LSTM_FORGET] = activation_sigmoid(x[LSTM_FORGET] + u[LSTM_FORGET]);
        float g = saved[LSTM_CANDIDATE] = tanhf(x[LSTM_CANDIDATE] + u[LSTM_CANDIDATE]);
        float o = saved[LSTM_OUTPUT] = activation_sigmoid(x[LSTM_OUTPUT] + u[LSTM_OUTPUT]);
        saved[LSTM_CELL_BEFORE] = state[CELL_MEMORY];
        state[CELL_MEMORY] = fmaf(f, state[CELL_MEMORY], i * g);
        state[CELL_HIDDEN] = o * tanhf(state[CELL_MEMORY]);
    }

    static __device__ void retreat(const float *saved, float dh, float &carried, float *dx,
                                   float *du)
    {
        float i = saved[LSTM_INPUT], f = saved[LSTM_FORGET], g = saved[LSTM_CANDIDATE];
        float o = saved[LSTM_OUTPUT], squashed = tanhf(fmaf(f, saved[LSTM_CELL_BEFORE], i * g));
        float dc = carried + dh * o * fmaf(-squashed, squashed, 1);
        du[LSTM_INPUT] = dx[LSTM_INPUT] = dc * g * i * (1 - i);
        du[LSTM_FORGET] = dx[LSTM_FORGET] = dc * saved[LSTM_CELL_BEFORE] * f * (1 - f);
        du[LSTM_CANDIDATE] = dx[LSTM_CANDIDATE] = dc * i * fmaf(-g, g, 1);
        du[LSTM_OUTPUT] = dx[LSTM_OUTPUT] = dh * squashed * o * (1 - o);
        carried = dc * f;
    }
};

struct gru {
    static constexpr unsigned GATES = GRU_GATES, STATES = GRU_STATES;

    static __device__ void advance(const float *x, const float *u, float *state, float *saved)
    {
        float r = saved[GRU_RESET] = activation_sigmoid(x[GRU_RESET] + u[GRU_RESET]);
        float z = saved[GRU_UPDATE] = activation_sigmoid(x[GRU_UPDATE] + u[GRU_UPDATE]);
        float n = saved[GRU_CANDIDATE] = tanhf(fmaf(r, u[GRU_CANDIDATE], x[GRU_CANDIDATE]));
        saved[GRU_CANDIDATE_SHARE] = u[GRU_CANDIDATE];
        saved[GRU_HIDDEN_BEFORE] = state[CELL_HIDDEN];
        state[CELL_HIDDEN] = fmaf(z, state[CELL_HIDDEN], (1 - z) * n);
    }

    static __device__ void retreat(const float *saved, float dh, float &carried, float *dx,
                                   float *du)
    {
        float r = saved[GRU_RESET], z = saved[GRU_UPDATE], n = saved[GRU_CANDIDATE];
        dh += carried;
        float dn = dx[GRU_CANDIDATE] = dh * (1 - z) * fmaf(-n, n, 1);
        du[GRU_CANDIDATE] = dn * r;
        du[GRU_RESET] = dx[GRU_RESET] = dn * saved[GRU_CANDIDATE_SHARE] * r * (1 - r);
        du[GRU_UPDATE] = dx[GRU_UPDATE] = dh * (saved[GRU_HIDDEN_BEFORE] - n) * z * (1 - z);
        carried = dh * z;
    }
};

/* This thread's unit, and where a part of it lies in arrays whose rows have so many parts. */
struct unit {
    const cell_args &args;
    unsigned width, stream, number;

    __device__ explicit unit(const cell_args &of)
        : args(of), width((unsigned)of.width), stream(thread_number() / width),
          number(thread_number() % width)
    {
    }

    __device__ bool exists() const
    {
        return stream < (unsigned)args.streams;
    }

    __device__ unsigned of_stream(unsigned parts, unsigned part) const
    {
        return (stream * parts + part) * width + number;
    }

    __device__ unsigned of_token(unsigned parts, unsigned part) const
    {
        unsigned row = stream * (unsigned)args.tokens + (unsigned)args.token;
        return (row * parts + part) * width + number;
    }

    __device__ float product(unsigned part) const
    {
        return args.product[stream * (unsigned)args.product_columns + part * width + number];
    }

    __device__ void put(void *array, unsigned index, float value) const
    {
        store_one(array, args.type, index, value);
    }

    __device__ void put_factor(unsigned part, float value) const
    {
        put(args.factor, stream * (unsigned)args.factor_columns + part * width + number, value);
    }
};

template <class Cell> static __global__ void begin(cell_args args, const float *from, float *state)
{
    unit mine(args);
    if (!mine.exists())
        return;
    mine.put_factor(0, from[mine.of_stream(Cell::STATES, CELL_HIDDEN)]);
    for (unsigned part = 0; part < Cell::STATES; part++)
        state[mine.of_stream(Cell::STATES, part)] = from[mine.of_stream(Cell::STATES, part)];
}

template <class Cell> static __global__ void advance(cell_args args, cell_values values)
{
    unit mine(args);
    if (!mine.exists())
        return;
    float x[Cell::GATES], u[Cell::GATES], state[Cell::STATES], saved[CELL_SAVED];
    for (unsigned gate = 0; gate < Cell::GATES; gate++) {
        x[gate] = load_one(values.gates, args.type, mine.of_token(Cell::GATES, gate));
        u[gate] = mine.product(gate) + values.bias[gate * mine.width + mine.number];
    }
    for (unsigned part = 0; part < Cell::STATES; part++)
        state[part] = values.state[mine.of_stream(Cell::STATES, part)];
    float before = state[CELL_HIDDEN];

    Cell::advance(x, u, state, saved);

    for (unsigned part = 0; part < Cell::STATES; part++)
        values.state[mine.of_stream(Cell::STATES, part)] = state[part];
    mine.put_factor(0, state[CELL_HIDDEN]);
    mine.put(values.y, mine.of_token(1, 0), state[CELL_HIDDEN]);
    if (!values.saved)
        return;
    mine.put(values.before, mine.of_token(1, 0), before);
    for (unsigned part = 0; part < CELL_SAVED; part++)
        values.saved[mine.of_token(CELL_SAVED, part)] = saved[part];
}

template <class Cell> static __global__ void retreat(cell_args args, cell_gradients gradients)
{
    unit mine(args);
    if (!mine.exists())
        return;
    float saved[CELL_SAVED], dx[Cell::GATES], du[Cell::GATES];
    for (unsigned part = 0; part < CELL_SAVED; part++)
        saved[part] = gradients.saved[mine.of_token(CELL_SAVED, part)];
    float dh = load_one(gradients.dy, args.type, mine.of_token(1, 0)) + mine.product(0);

    Cell::retreat(saved, dh, gradients.carried[mine.of_stream(1, 0)], dx, du);

    for (unsigned gate = 0; gate < Cell::GATES; gate++) {
        mine.put_factor(gate, du[gate]);
        mine.put(gradients.dgates, mine.of_token(Cell::GATES, gate), dx[gate]);
        if (gradients.dshares)
            mine.put(gradients.dshares, mine.of_token(Cell::GATES, gate), du[gate]);
    }
}

static unsigned blocks_of(const cell_args &args)
{
    return blocks_for((size_t)args.streams * (size_t)args.width);
}

void gpu_cell_begin(cudaStream_t stream, cell_args args, const float *from, float *state)
{
    launch(stream, args.is_lstm ? begin<lstm> : begin<gru>, blocks_of(args), args, from, state);
}

void gpu_cell(cudaStream_t stream, cell_args args, cell_values values)
{
    launch(stream, args.is_lstm ? advance<lstm> : advance<gru>, blocks_of(args), args, values);
}

void gpu_cell_backward(cudaStream_t stream, cell_args args, cell_gradients gradients)
{
    launch(stream, args.is_lstm ? retreat<lstm> : retreat<gru>, blocks_of(args), args, gradients);
}
