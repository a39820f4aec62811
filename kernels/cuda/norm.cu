/* Batch norm, fused with the residual and the activation that follow it.
 *
 * Each direction is a pass that sums by channel, a small kernel that finishes the sums, and a pass
 * that writes. The backward pass works out the activation's input again, with the forward pass's
 * own arithmetic, so y need not be kept. */
#include "kernels/cuda/columns.cuh"

/* One thread's channels. */
template <class Pack> struct affine {
    Pack mean, inverse_deviation, scale, beta;

    __device__ affine(const norm_args &args, unsigned column, const float *means,
                      const Pack &inverse)
        : mean(Pack::load_f32(means, column)), inverse_deviation(inverse),
          scale(Pack::load_f32(args.gamma, column)), beta(Pack::load_f32(args.beta, column))
    {
        for (unsigned k = 0; k < Pack::width; k++)
            scale.at[k] *= inverse.at[k];
    }

    __device__ affine(const norm_args &args, unsigned column, const float *saved)
        : affine(args, column, saved, Pack::load_f32(saved + args.channels, column))
    {
    }

    __device__ Pack centred(const norm_args &args, unsigned i) const
    {
        Pack x = Pack::load(args.x, i);
        for (unsigned k = 0; k < Pack::width; k++)
            x.at[k] -= mean.at[k];
        return x;
    }

    __device__ Pack before_activation(const norm_args &args, unsigned i, Pack z) const
    {
        for (unsigned k = 0; k < Pack::width; k++)
            z.at[k] = fmaf(z.at[k], scale.at[k], beta.at[k]);
        if (args.residual)
            z.add(Pack::load(args.residual, i));
        return z;
    }

    /* The gradient of the value before the activation. */
    __device__ Pack arriving(const norm_args &args, const norm_gradients &gradients, unsigned i,
                             const Pack &centred_x) const
    {
        Pack dy = Pack::load(gradients.dy, i);
        if (gradients.more_dy)
            dy.add(Pack::load(gradients.more_dy, i));
        if (args.activation != ACTIVATION_NONE)
            dy.scale_by_slope(args.activation, before_activation(args, i, centred_x));
        return dy;
    }

    __device__ void write_y(const norm_args &args, walk mine, void *y) const
    {
        for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
            Pack z = before_activation(args, i, centred(args, i));
            z.activate(args.activation);
            z.store(y, i);
        }
    }
};

/* Squares about zero would lose the variance under a large mean, so they are about the first row.
 */
template <class Pack> static __global__ void sum_moments(tiling tiles, norm_args args)
{
    walk mine = walk_of<Pack>(tiles);
    Pack pivot = Pack::load(args.x, mine.column), sum = {}, squares = {};
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        Pack x = Pack::load(args.x, i);
        for (unsigned k = 0; k < Pack::width; k++) {
            float offset = x.at[k] - pivot.at[k];
            sum.at[k] += offset;
            squares.at[k] = fmaf(offset, offset, squares.at[k]);
        }
    }
    leave_partials(tiles, sum, squares, static_cast<float *>(args.workspace));
}

static __global__ void finish_moments(tiling tiles, norm_args args, norm_statistics statistics)
{
    totals total = add_partials(tiles, static_cast<const float *>(args.workspace));
    if (!total.is_mine)
        return;
    unsigned c = total.column;
    float pivot = load_one(args.x, args.type, c);
    double count = tiles.rows, offset = total.first / count;
    double variance = total.second / count - offset * offset;
    variance = variance < 0 ? 0 : variance; /* not fmax(), which would swallow a NaN */
    statistics.saved[c] = statistics.mean[c] = (float)((double)pivot + offset);
    statistics.saved[tiles.columns + c] = (float)(1 / sqrt(variance + (double)args.eps));
    statistics.variance[c] = (float)(variance * count / (count - 1));
}

template <class Pack>
static __global__ void apply_batch(tiling tiles, norm_args args, void *y, const float *saved)
{
    walk mine = walk_of<Pack>(tiles);
    affine<Pack>(args, mine.column, saved).write_y(args, mine, y);
}

template <class Pack>
static __global__ void apply_running(tiling tiles, norm_args args, void *y, const float *mean,
                                     const float *variance)
{
    walk mine = walk_of<Pack>(tiles);
    Pack inverse = Pack::load_f32(variance, mine.column);
    for (unsigned k = 0; k < Pack::width; k++)
        inverse.at[k] = 1.0f / sqrtf(inverse.at[k] + args.eps);
    affine<Pack>(args, mine.column, mean, inverse).write_y(args, mine, y);
}

template <class Pack>
static __global__ void sum_gradients(tiling tiles, norm_args args, const float *saved,
                                     norm_gradients gradients)
{
    walk mine = walk_of<Pack>(tiles);
    affine<Pack> channels(args, mine.column, saved);
    Pack sum = {}, products = {};
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        Pack x = channels.centred(args, i), dz = channels.arriving(args, gradients, i, x);
        sum.add(dz);
        for (unsigned k = 0; k < Pack::width; k++)
            products.at[k] = fmaf(dz.at[k], x.at[k], products.at[k]);
    }
    leave_partials(tiles, sum, products, static_cast<float *>(args.workspace));
}

static __global__ void finish_gradients(tiling tiles, norm_args args, const float *saved,
                                        norm_gradients gradients)
{
    totals total = add_partials(tiles, static_cast<const float *>(args.workspace));
    if (!total.is_mine)
        return;
    gradients.dbeta[total.column] = (float)total.first;
    gradients.dgamma[total.column] =
        (float)(total.second * (double)saved[tiles.columns + total.column]);
}

/* dx = gamma / deviation (dz - (dbeta + dgamma (x - mean) / deviation) / rows) */
template <class Pack>
static __global__ void write_gradients(tiling tiles, norm_args args, const float *saved,
                                       norm_gradients gradients)
{
    walk mine = walk_of<Pack>(tiles);
    affine<Pack> channels(args, mine.column, saved);
    Pack level = Pack::load_f32(gradients.dbeta, mine.column);
    Pack tilt = Pack::load_f32(gradients.dgamma, mine.column);
    float share = 1.0f / (float)tiles.rows;
    for (unsigned k = 0; k < Pack::width; k++) {
        level.at[k] *= share;
        tilt.at[k] *= channels.inverse_deviation.at[k] * share;
    }
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        Pack x = channels.centred(args, i), dz = channels.arriving(args, gradients, i, x), dx;
        for (unsigned k = 0; k < Pack::width; k++)
            dx.at[k] = channels.scale.at[k] * (dz.at[k] - fmaf(x.at[k], tilt.at[k], level.at[k]));
        dx.store(gradients.dx, i);
        if (gradients.dresidual)
            dz.store(gradients.dresidual, i);
    }
}

static tiling tiling_for(const norm_args &args)
{
    return tiling_of({args.rows, args.channels, args.type});
}

void gpu_norm_train(cudaStream_t stream, norm_args args, void *y, norm_statistics statistics)
{
    tiling tiles = tiling_for(args);
    launch(stream, FOR_PACK(sum_moments, args.type, tiles.columns), tiles.grid, tiles, args);
    launch(stream, finish_moments, blocks_for(tiles.columns, TOTALS_A_BLOCK), tiles, args,
           statistics);
    launch(stream, FOR_PACK(apply_batch, args.type, tiles.columns), tiles.grid, tiles, args, y,
           statistics.saved);
}

void gpu_norm_infer(cudaStream_t stream, norm_args args, void *y, const float *mean,
                    const float *variance)
{
    tiling tiles = tiling_for(args);
    launch(stream, FOR_PACK(apply_running, args.type, tiles.columns), tiles.grid, tiles, args, y,
           mean, variance);
}

void gpu_norm_backward(cudaStream_t stream, norm_args args, const float *saved,
                       norm_gradients gradients)
{
    tiling tiles = tiling_for(args);
    launch(stream, FOR_PACK(sum_gradients, args.type, tiles.columns), tiles.grid, tiles, args,
           saved, gradients);
    launch(stream, finish_gradients, blocks_for(tiles.columns, TOTALS_A_BLOCK), tiles, args, saved,
           gradients);
    launch(stream, FOR_PACK(write_gradients, args.type, tiles.columns), tiles.grid, tiles, args,
           saved, gradients);
}
