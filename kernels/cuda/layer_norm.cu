/* Layer norm. A few neighbouring threads share each row, and go over it again for each sum that
 * they need; after the first time it is in the cache. */
#include "kernels/cuda/columns.cuh"

/* This thread's packs of its row are `lane`, lane + lanes, ... below `packs`. One that is past the
 * last row has none. */
template <class Pack> struct row_share {
    unsigned row, lane, lanes, packs, first;

    __device__ explicit row_share(const tiling &tiles)
        : row(thread_number() / tiles.lanes), lane(threadIdx.x % tiles.lanes), lanes(tiles.lanes),
          packs(row < tiles.rows ? tiles.columns / Pack::width : 0), first(row * packs)
    {
    }

    /* The sum of a part from each of the row's threads, which all get the same. Every thread of the
     * block must call it, and no two calls may have the same `shared`. */
    __device__ float total(float part, float *shared) const
    {
        shared[threadIdx.x] = part;
        __syncthreads();
        float sum = 0;
        for (unsigned other = 0; other < lanes; other++)
            sum += shared[threadIdx.x - lane + other];
        return sum;
    }
};

/* The sums of x - centre, and of its squares, over this thread's packs. */
struct moments {
    float sum, squares;
};

template <class Pack>
static __device__ moments moments_of(const row_share<Pack> &mine, const void *x, float centre)
{
    moments result = {0, 0};
    for (unsigned i = mine.lane; i < mine.packs; i += mine.lanes) {
        Pack values = Pack::load(x, mine.first + i);
        for (unsigned k = 0; k < Pack::width; k++) {
            float offset = values.at[k] - centre;
            result.sum += offset;
            result.squares = fmaf(offset, offset, result.squares);
        }
    }
    return result;
}

template <class Pack>
static __device__ Pack standardised(const sample_norm_args &args, unsigned i, float mean,
                                    float inverse_deviation)
{
    Pack x = Pack::load(args.x, i);
    for (unsigned k = 0; k < Pack::width; k++)
        x.at[k] = (x.at[k] - mean) * inverse_deviation;
    return x;
}

template <class Pack>
static __global__ void layer_norm(tiling tiles, sample_norm_args args, void *y, float *saved)
{
    __shared__ float sums[THREADS], squares[THREADS];
    row_share<Pack> mine(tiles);
    auto count = (float)tiles.columns;
    float mean = mine.total(moments_of(mine, args.x, 0).sum, sums) / count;
    float variance = mine.total(moments_of(mine, args.x, mean).squares, squares) / count;
    float inverse_deviation = 1.0f / sqrtf(variance + args.eps);
    if (mine.lane == 0 && mine.packs > 0) {
        saved[2 * mine.row] = mean;
        saved[2 * mine.row + 1] = inverse_deviation;
    }
    for (unsigned i = mine.lane; i < mine.packs; i += mine.lanes) {
        Pack z = standardised<Pack>(args, mine.first + i, mean, inverse_deviation);
        z.multiply(Pack::load_f32(args.gamma, i));
        z.add(Pack::load_f32(args.beta, i));
        z.store(y, mine.first + i);
    }
}

/* With z standardised and dz = gamma dy: dx = (dz - mean(dz) - z mean(z dz)) / deviation. */
template <class Pack>
static __global__ void layer_norm_dx(tiling tiles, sample_norm_args args,
                                     sample_norm_gradients gradients)
{
    __shared__ float sums[THREADS], products[THREADS];
    row_share<Pack> mine(tiles);
    const float *saved = gradients.saved + (mine.packs > 0 ? 2 * mine.row : 0);
    float mean = saved[0], inverse_deviation = saved[1], level = 0, tilt = 0;
    auto arriving = [&](unsigned i) {
        Pack dz = Pack::load(gradients.dy, mine.first + i);
        dz.multiply(Pack::load_f32(args.gamma, i));
        return dz;
    };
    for (unsigned i = mine.lane; i < mine.packs; i += mine.lanes) {
        Pack z = standardised<Pack>(args, mine.first + i, mean, inverse_deviation);
        Pack dz = arriving(i);
        for (unsigned k = 0; k < Pack::width; k++) {
            level += dz.at[k];
            tilt = fmaf(z.at[k], dz.at[k], tilt);
        }
    }
    level = mine.total(level, sums) / (float)tiles.columns;
    tilt = mine.total(tilt, products) / (float)tiles.columns;
    for (unsigned i = mine.lane; i < mine.packs; i += mine.lanes) {
        Pack z = standardised<Pack>(args, mine.first + i, mean, inverse_deviation);
        Pack dx = arriving(i);
        for (unsigned k = 0; k < Pack::width; k++)
            dx.at[k] = (dx.at[k] - fmaf(z.at[k], tilt, level)) * inverse_deviation;
        dx.store(gradients.dx, mine.first + i);
    }
}

template <class Pack>
static __global__ void sum_affine_gradients(tiling tiles, sample_norm_args args,
                                            sample_norm_gradients gradients)
{
    walk mine = walk_of<Pack>(tiles);
    Pack dbeta = {}, dgamma = {};
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        const float *saved = gradients.saved + 2 * (i / (tiles.columns / Pack::width));
        Pack dy = Pack::load(gradients.dy, i);
        dbeta.add(dy);
        dy.multiply(standardised<Pack>(args, i, saved[0], saved[1]));
        dgamma.add(dy);
    }
    leave_partials(tiles, dbeta, dgamma, static_cast<float *>(args.workspace));
}

static tiling tiling_for(const sample_norm_args &args)
{
    return tiling_of({(size_t)args.samples * (size_t)args.rows, args.channels, args.type});
}

void gpu_layer_norm(cudaStream_t stream, sample_norm_args args, void *y, float *saved)
{
    tiling tiles = tiling_for(args);
    launch(stream, FOR_PACK(layer_norm, args.type, tiles.columns),
           blocks_for(tiles.rows, THREADS / tiles.lanes), tiles, args, y, saved);
}

void gpu_layer_norm_backward(cudaStream_t stream, sample_norm_args args,
                             sample_norm_gradients gradients)
{
    tiling tiles = tiling_for(args);
    launch(stream, FOR_PACK(layer_norm_dx, args.type, tiles.columns),
           blocks_for(tiles.rows, THREADS / tiles.lanes), tiles, args, gradients);
    launch(stream, FOR_PACK(sum_affine_gradients, args.type, tiles.columns), tiles.grid, tiles,
           args, gradients);
    finish_columns(stream, tiles, static_cast<float *>(args.workspace), gradients.dbeta,
                   gradients.dgamma);
}
