/* The kernels of quantisation-aware training. */
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"

/* Of some values and zero. */
struct extremes {
    float least, most;

    __device__ void take(extremes other)
    {
        least = other.least < least ? other.least : least;
        most = other.most > most ? other.most : most;
    }
};

template <class Pack> static __global__ void quantize(gpu_map_args args, const float *range)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    Pack x = Pack::load(args.x, i), y = args.other ? Pack::load(args.other, i) : x;
    if (range_is_set(range)) {
        grid levels = grid_of_range(range);
        for (unsigned k = 0; k < Pack::width; k++)
            y.at[k] = !args.other                    ? levels.step * grid_level(levels, x.at[k])
                      : grid_covers(levels, x.at[k]) ? y.at[k]
                                                     : 0.0f;
    }
    y.store(args.y, i);
}

void gpu_quantize(cudaStream_t stream, gpu_map_args args, const float *range)
{
    launch(stream, FOR_PACK(quantize, args.type, args.count),
           blocks_for(args.count / pack_width(args.type, args.count)), args, range);
}

/* A block takes a row. */
static __global__ void quantize_rows(quantize_rows_args args)
{
    size_t first = blockIdx.x * args.columns + threadIdx.x, end = (blockIdx.x + 1) * args.columns;
    extremes row = {0, 0};
    for (size_t i = first; i < end; i += THREADS)
        row.take({0, fabsf(args.weights[i])});
    grid levels = grid_of_row(reduce_block(row).most);
    bool rounds = range_is_set(args.range);
    for (size_t i = first; i < end; i += THREADS)
        args.y[i] = rounds ? levels.step * grid_level(levels, args.weights[i]) : args.weights[i];
}

void gpu_quantize_rows(cudaStream_t stream, quantize_rows_args args)
{
    launch(stream, quantize_rows, blocks_for(args.rows, 1), args);
}

static __global__ void round_biases(round_bias_args args)
{
    if (thread_number() < args.product.rows)
        round_bias(&args, thread_number());
}

void gpu_round_biases(cudaStream_t stream, round_bias_args args)
{
    launch(stream, round_biases, blocks_for(args.product.rows), args);
}

template <class Pack> static __global__ void find_extremes(gpu_map_args args, extremes *partials)
{
    extremes found = {0, 0};
    for (unsigned i = thread_number(); i < args.count / Pack::width; i += thread_count()) {
        Pack x = Pack::load(args.x, i);
        for (unsigned k = 0; k < Pack::width; k++)
            found.take({x.at[k], x.at[k]});
    }
    leave_partial(found, partials);
}

static __global__ void join_extremes(const extremes *partials, unsigned count,
                                     observe_args observer)
{
    extremes found = join_partials(partials, count);
    if (threadIdx.x == 0)
        range_observe(observer, found.least, found.most);
}

void gpu_observe(cudaStream_t stream, gpu_map_args args, observe_args observer, void *workspace)
{
    extremes *partials = static_cast<extremes *>(workspace);
    unsigned blocks = blocks_to_reduce<extremes>(args.count / pack_width(args.type, args.count));
    launch(stream, FOR_PACK(find_extremes, args.type, args.count), blocks, args, partials);
    launch(stream, join_extremes, 1, partials, blocks, observer);
}
