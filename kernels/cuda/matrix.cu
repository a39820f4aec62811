/* Work on whole matrices, much of it between Stoker's tensors and the libraries' products. */
#include "kernels/cuda/columns.cuh"

template <class Pack>
static __global__ void recast(gpu_matrix from_shape, const void *from, gpu_matrix to_shape,
                              void *to, const float *bias)
{
    unsigned i = thread_number(), packs = (unsigned)to_shape.columns / Pack::width;
    unsigned row = i / packs, first = i % packs * Pack::width;
    unsigned columns = (unsigned)from_shape.columns;
    if (row >= to_shape.rows)
        return;
    Pack y = {};
    for (unsigned k = 0; k < Pack::width; k++) {
        unsigned at = row * columns + first + k;
        if (row >= from_shape.rows || first + k >= columns)
            continue;
        y.at[k] = load_one(from, from_shape.type, at);
        if (bias)
            y.at[k] += bias[first + k];
    }
    y.store(to, i);
}

/* Where only the type changes, between f32 and a half, both sides move in wide loads and stores. */
template <class Half>
static __global__ void convert(unsigned packs, const void *from, void *to, bool narrows)
{
    using halves = pack<Half, 4>;
    using floats = pack<float, 4>;
    unsigned i = thread_number();
    if (i < packs && narrows) {
        floats x = floats::load(from, i);
        halves{{x.at[0], x.at[1], x.at[2], x.at[3]}}.store(to, i);
    } else if (i < packs) {
        halves x = halves::load(from, i);
        floats{{x.at[0], x.at[1], x.at[2], x.at[3]}}.store(to, i);
    }
}

void gpu_recast(cudaStream_t stream, gpu_matrix from_shape, const void *from, gpu_matrix to_shape,
                void *to, const float *bias)
{
    size_t count = to_shape.rows * (size_t)to_shape.columns;
    bool narrows = from_shape.type == GPU_F32;
    if (from_shape.rows == to_shape.rows && from_shape.columns == to_shape.columns && !bias &&
        count % 4 == 0 && (narrows || to_shape.type == GPU_F32))
        launch(stream, FOR_ELEMENT(convert, narrows ? to_shape.type : from_shape.type),
               blocks_for(count / 4), (unsigned)(count / 4), from, to, narrows);
    else
        launch(stream, FOR_PACK(recast, to_shape.type, (size_t)to_shape.columns),
               blocks_for_packs(to_shape), from_shape, from, to_shape, to, bias);
}

template <class Pack>
static __global__ void sum_columns(tiling tiles, const void *matrix, const void *factors,
                                   float *partials)
{
    walk mine = walk_of<Pack>(tiles);
    Pack sum = {};
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        Pack term = Pack::load(matrix, i);
        if (factors)
            term.multiply(Pack::load(factors, i));
        sum.add(term);
    }
    leave_partials(tiles, sum, Pack{}, partials);
}

static __global__ void finish_sums(tiling tiles, const float *partials, float *firsts,
                                   float *seconds)
{
    totals total = add_partials(tiles, partials);
    if (total.is_mine)
        firsts[total.column] = (float)total.first;
    if (total.is_mine && seconds)
        seconds[total.column] = (float)total.second;
}

void finish_columns(cudaStream_t stream, const tiling &tiles, const float *partials, float *firsts,
                    float *seconds)
{
    launch(stream, finish_sums, blocks_for(tiles.columns, TOTALS_A_BLOCK), tiles, partials, firsts,
           seconds);
}

void gpu_sum_columns(cudaStream_t stream, gpu_matrix shape, const void *matrix, const void *factors,
                     float *sums, void *workspace)
{
    tiling tiles = tiling_of(shape);
    float *partials = static_cast<float *>(workspace);
    launch(stream, FOR_PACK(sum_columns, shape.type, tiles.columns), tiles.grid, tiles, matrix,
           factors, partials);
    finish_columns(stream, tiles, partials, sums, nullptr);
}

template <class Pack>
static __global__ void scale_columns(gpu_matrix shape, const void *x, const float *factors, void *y)
{
    unsigned i = thread_number(), packs = (unsigned)shape.columns / Pack::width;
    if (i / packs >= shape.rows)
        return;
    Pack product = Pack::load(x, i);
    product.multiply(Pack::load_f32(factors, i % packs));
    product.store(y, i);
}

void gpu_scale_columns(cudaStream_t stream, gpu_matrix shape, const void *x, const float *factors,
                       void *y)
{
    launch(stream, FOR_PACK(scale_columns, shape.type, (size_t)shape.columns),
           blocks_for_packs(shape), shape, x, factors, y);
}

size_t gpu_columns_workspace_bytes(gpu_matrix shape)
{
    tiling tiles = tiling_of(shape);
    return 2 * sizeof(float) * tiles.grid.x * tiles.columns;
}
