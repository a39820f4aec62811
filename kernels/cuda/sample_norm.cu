/* Group norm and response norm.
 *
 * Each direction of each takes three kernels. One sums two things down each channel of each sample.
 * A small one, which is all that differs among the four, turns those sums into a `line` for each
 * such channel. The last writes the result by the lines. */
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/reduce.cuh"

/* The result is slope (x - centre) + level, and backwards gain dy besides. */
struct line {
    float centre, slope, level, gain;
};

struct two_sums {
    double first, second;

    __device__ void take(const two_sums &other)
    {
        first += other.first;
        second += other.second;
    }
};

/* A tiling of one sample, whose grid is repeated for each; and the parts of the workspace. */
struct sample_tiling {
    tiling tiles;
    unsigned bands;  /* the blocks down one sample */
    line *lines;     /* [samples, channels] */
    float *shares;   /* [samples, 2, channels]: each sample's part of dbeta and of dgamma */
    float *partials; /* [samples, bands, 2, channels] */

    template <class Pack> __device__ walk walk_in_sample() const
    {
        unsigned packs = tiles.columns / Pack::width;
        walk mine = walk_of<Pack>(tiles, blockIdx.x % bands, bands);
        unsigned start = blockIdx.x / bands * tiles.rows * packs;
        return {mine.column, start + mine.first, mine.stride, start + mine.end};
    }

    __device__ two_sums sums_of(unsigned sample, unsigned channel) const
    {
        two_sums result = {0, 0};
        for (unsigned block = sample * bands; block < (sample + 1) * bands; block++)
            result.take({(double)partials[block * 2 * tiles.columns + channel],
                         (double)partials[(block * 2 + 1) * tiles.columns + channel]});
        return result;
    }

    __device__ void leave_share(unsigned sample, unsigned channel, two_sums share) const
    {
        shares[sample * 2 * tiles.columns + channel] = (float)share.first;
        shares[(sample * 2 + 1) * tiles.columns + channel] = (float)share.second;
    }
};

static sample_tiling tiling_for(const sample_norm_args &args)
{
    constexpr unsigned ENOUGH_BLOCKS = 1024;
    auto samples = (unsigned)args.samples;
    sample_tiling result = {tiling_of({(size_t)args.rows, args.channels, args.type})};
    dim3 &grid = result.tiles.grid;
    result.bands = blocks_for(ENOUGH_BLOCKS, (size_t)samples * grid.y, grid.x);
    grid.x = samples * result.bands;
    if (args.workspace) {
        size_t count = (size_t)samples * result.tiles.columns;
        result.lines = static_cast<line *>(args.workspace);
        result.shares = reinterpret_cast<float *>(result.lines + count);
        result.partials = result.shares + 2 * count;
    }
    return result;
}

size_t gpu_sample_norm_workspace_bytes(sample_norm_args args)
{
    size_t bytes = sizeof(line) + 2 * sizeof(float) * (1 + tiling_for(args).bands);
    return (size_t)args.samples * (size_t)args.channels * bytes;
}

/* What a group's sums are taken about, lest a large mean swamp them: the mean where that is known,
 * and else the group's first value. A response norm's are about zero. */
static __device__ float centre_of(const sample_norm_args &args, const float *saved, unsigned sample,
                                  unsigned channel)
{
    if (args.groups == 0)
        return 0;
    auto channels = (unsigned)args.channels, groups = (unsigned)args.groups;
    unsigned width = channels / groups, group = channel / width;
    if (saved)
        return saved[2 * (sample * groups + group)];
    return load_one(args.x, args.type, sample * (unsigned)args.rows * channels + group * width);
}

/* With u = x - centre: the sums of u and u u, or backwards of dy and u dy. */
template <class Pack>
static __global__ void sum_samples(sample_tiling all, sample_norm_args args,
                                   sample_norm_gradients gradients)
{
    walk mine = all.walk_in_sample<Pack>();
    Pack centre, sum = {}, products = {};
    for (unsigned k = 0; k < Pack::width; k++)
        centre.at[k] =
            centre_of(args, gradients.saved, blockIdx.x / all.bands, mine.column * Pack::width + k);
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        Pack u = Pack::load(args.x, i);
        for (unsigned k = 0; k < Pack::width; k++)
            u.at[k] -= centre.at[k];
        Pack other = gradients.dy ? Pack::load(gradients.dy, i) : u;
        sum.add(other);
        for (unsigned k = 0; k < Pack::width; k++)
            products.at[k] = fmaf(u.at[k], other.at[k], products.at[k]);
    }
    leave_partials(all.tiles, sum, products, all.partials);
}

template <class Pack>
static __global__ void apply_lines(sample_tiling all, const void *x, const void *dy, void *result)
{
    walk mine = all.walk_in_sample<Pack>();
    line lines[Pack::width];
    for (unsigned k = 0; k < Pack::width; k++)
        lines[k] =
            all.lines[blockIdx.x / all.bands * all.tiles.columns + mine.column * Pack::width + k];
    for (unsigned i = mine.first; i < mine.end; i += mine.stride) {
        Pack z = Pack::load(x, i), arriving = dy ? Pack::load(dy, i) : Pack{};
        for (unsigned k = 0; k < Pack::width; k++)
            z.at[k] = fmaf(z.at[k] - lines[k].centre, lines[k].slope,
                           fmaf(arriving.at[k], lines[k].gain, lines[k].level));
        z.store(result, i);
    }
}

/* The group that this thread of a group norm's middle kernel has to itself. */
struct group {
    unsigned number, sample, first, end; /* the last two are channels */
    double count;
};

static __device__ group group_of(const sample_norm_args &args)
{
    auto groups = (unsigned)args.groups;
    unsigned number = thread_number(), width = (unsigned)args.channels / groups;
    unsigned first = number % groups * width;
    return {number, number / groups, first, first + width, (double)args.rows * width};
}

static __global__ void group_lines(sample_tiling all, sample_norm_args args, float *saved)
{
    group mine = group_of(args);
    if (mine.sample >= (unsigned)args.samples)
        return;
    two_sums total = {0, 0};
    for (unsigned c = mine.first; c < mine.end; c++)
        total.take(all.sums_of(mine.sample, c));
    double offset = total.first / mine.count,
           variance = total.second / mine.count - offset * offset;
    variance = variance < 0 ? 0 : variance; /* not fmax(), which would swallow a NaN */
    auto mean = (float)((double)centre_of(args, nullptr, mine.sample, mine.first) + offset);
    auto inverse_deviation = (float)(1 / sqrt(variance + (double)args.eps));
    saved[2 * mine.number] = mean;
    saved[2 * mine.number + 1] = inverse_deviation;
    for (unsigned c = mine.first; c < mine.end; c++)
        all.lines[mine.sample * all.tiles.columns + c] = {mean, args.gamma[c] * inverse_deviation,
                                                          args.beta[c], 0};
}

/* With z standardised and dz = gamma dy: dx = (dz - mean(dz) - z mean(z dz)) / deviation. */
static __global__ void group_lines_backward(sample_tiling all, sample_norm_args args,
                                            const float *saved)
{
    group mine = group_of(args);
    if (mine.sample >= (unsigned)args.samples)
        return;
    auto inverse_deviation = (double)saved[2 * mine.number + 1];
    two_sums means = {0, 0};
    for (unsigned c = mine.first; c < mine.end; c++) {
        two_sums share = all.sums_of(mine.sample, c);
        double weight = (double)args.gamma[c] / mine.count;
        share.second *= inverse_deviation;
        all.leave_share(mine.sample, c, share);
        means.take({weight * share.first, weight * share.second});
    }
    for (unsigned c = mine.first; c < mine.end; c++)
        all.lines[mine.sample * all.tiles.columns + c] = {
            saved[2 * mine.number], (float)(-means.second * inverse_deviation * inverse_deviation),
            (float)(-means.first * inverse_deviation), args.gamma[c] * (float)inverse_deviation};
}

/* A response norm's middle kernels give each sample a block. */
static __global__ void response_lines(sample_tiling all, sample_norm_args args, float *saved)
{
    unsigned channels = all.tiles.columns, first = blockIdx.x * channels;
    two_sums part = {0, 0};
    for (unsigned c = threadIdx.x; c < channels; c += THREADS) {
        saved[first + c] = (float)sqrt(all.sums_of(blockIdx.x, c).second);
        part.first += (double)saved[first + c];
    }
    auto divisor = (float)(reduce_block(part).first / channels + (double)args.eps);
    for (unsigned c = threadIdx.x; c < channels; c += THREADS)
        all.lines[first + c] = {0, 1.0f + args.gamma[c] * saved[first + c] / divisor, args.beta[c],
                                0};
}

/* A channel of no length passes nothing back through that length. */
static __global__ void response_lines_backward(sample_tiling all, sample_norm_args args,
                                               const float *saved)
{
    unsigned channels = all.tiles.columns, first = blockIdx.x * channels;
    two_sums part = {0, 0};
    for (unsigned c = threadIdx.x; c < channels; c += THREADS) {
        auto length = (double)saved[first + c];
        part.take({length, length * (double)args.gamma[c] * all.sums_of(blockIdx.x, c).second});
    }
    two_sums total = reduce_block(part);
    double divisor = total.first / channels + (double)args.eps;
    double common = total.second / channels / divisor;
    for (unsigned c = threadIdx.x; c < channels; c += THREADS) {
        two_sums own = all.sums_of(blockIdx.x, c);
        auto length = (double)saved[first + c], gamma = (double)args.gamma[c];
        double dlength = (gamma * own.second - common) / divisor;
        all.leave_share(blockIdx.x, c, {own.first, own.second * length / divisor});
        all.lines[first + c] = {0, length > 0 ? (float)(dlength / length) : 0.0f, 0,
                                (float)(1 + gamma * length / divisor)};
    }
}

static unsigned middle_blocks(const sample_norm_args &args)
{
    return args.groups > 0 ? blocks_for((size_t)args.samples * (size_t)args.groups)
                           : (unsigned)args.samples;
}

void gpu_sample_norm(cudaStream_t stream, sample_norm_args args, void *y, float *saved)
{
    sample_tiling all = tiling_for(args);
    unsigned channels = all.tiles.columns;
    launch(stream, FOR_PACK(sum_samples, args.type, channels), all.tiles.grid, all, args,
           sample_norm_gradients{});
    launch(stream, args.groups > 0 ? group_lines : response_lines, middle_blocks(args), all, args,
           saved);
    launch(stream, FOR_PACK(apply_lines, args.type, channels), all.tiles.grid, all, args.x,
           static_cast<const void *>(nullptr), y);
}

void gpu_sample_norm_backward(cudaStream_t stream, sample_norm_args args,
                              sample_norm_gradients gradients)
{
    sample_tiling all = tiling_for(args);
    unsigned channels = all.tiles.columns;
    launch(stream, FOR_PACK(sum_samples, args.type, channels), all.tiles.grid, all, args,
           gradients);
    launch(stream, args.groups > 0 ? group_lines_backward : response_lines_backward,
           middle_blocks(args), all, args, gradients.saved);
    launch(stream, FOR_PACK(apply_lines, args.type, channels), all.tiles.grid, all, args.x,
           gradients.dy, gradients.dx);
    all.tiles.grid.x = (unsigned)args.samples; /* the shares lie as that many blocks' sums would */
    finish_columns(stream, all.tiles, all.shares, gradients.dbeta, gradients.dgamma);
}
