/* Attention, a tile of scores at a time and in f32 throughout. No score is stored.
 *
 * A block owns a tile of one head's tokens and a tile of the channels that it writes for them, and
 * goes through all the tiles of tokens in order. Forwards it rescales its sums as the largest score
 * rises. Backwards one kernel's blocks own queries and another's own keys, so no two blocks add
 * into one place. The threads form a square, and each keeps a patch of every tile in registers.
 * Under a causal mask, the tiles that it hides whole are left out. */
#include "kernels/cuda/pack.cuh"

constexpr unsigned SIDE = 16, PATCH = 4, TILE = SIDE * PATCH;
static_assert(SIDE * SIDE == THREADS, "the threads form a square");

using strip = pack<float, PATCH>;

struct patch {
    strip rows[PATCH];
};

static __device__ unsigned patch_row()
{
    return threadIdx.x / SIDE * PATCH;
}

static __device__ unsigned patch_column()
{
    return threadIdx.x % SIDE * PATCH;
}

/* How many of `count` things are in the tile that begins at `first`. */
static __device__ unsigned in_tile(unsigned count, unsigned first)
{
    return count - first < TILE ? count - first : TILE;
}

/* A tile's worth of one head's tokens, in qkv or y. What lies past its end reads as zero. */
template <class Element> struct token_rows {
    const Element *first;
    unsigned count, stride;

    __device__ float at(unsigned row, unsigned channel, unsigned channels) const
    {
        return row < count && channel < channels ? widen(first[row * stride + channel]) : 0.0f;
    }
};

/* The two factors of a product of tiles, each with a row for each term. The spare strip keeps a
 * column out of any one bank. Every thread of the block must call these functions. */
struct alignas(sizeof(strip)) factors {
    float left[TILE][TILE + PATCH], right[TILE][TILE + PATCH];

    /* Only the first `rows` rows of the result are wanted. */
    __device__ void multiply(unsigned rows, unsigned terms, patch &sums) const
    {
        __syncthreads();
        for (unsigned term = 0; term < terms && patch_row() < rows; term++) {
            strip a = strip::load(left[term], patch_row() / PATCH);
            strip b = strip::load(right[term], patch_column() / PATCH);
            for (unsigned i = 0; i < PATCH; i++)
                for (unsigned j = 0; j < PATCH; j++)
                    sums.rows[i].at[j] = fmaf(a.at[i], b.at[j], sums.rows[i].at[j]);
        }
        __syncthreads();
    }

    /* Of each row of `a` with each row of `b`. */
    template <class Rows> __device__ patch dots(const Rows &a, const Rows &b, unsigned channels)
    {
        patch sums = {};
        for (unsigned first = 0; first < channels; first += TILE) {
            unsigned term = threadIdx.x % TILE, terms = in_tile(channels, first);
            for (unsigned i = threadIdx.x / TILE; i < SIDE && term < terms; i += THREADS / TILE) {
                strip from_a, from_b;
                for (unsigned k = 0; k < PATCH; k++) {
                    from_a.at[k] = a.at(i * PATCH + k, first + term, channels);
                    from_b.at[k] = b.at(i * PATCH + k, first + term, channels);
                }
                from_a.store(left[term], i);
                from_b.store(right[term], i);
            }
            multiply(a.count, terms, sums);
        }
        return sums;
    }

    /* Adds `weights` times the block's channels of `b` to `sums`. */
    template <class Rows>
    __device__ void mix(const patch &weights, unsigned rows, const Rows &b, unsigned channels,
                        patch &sums)
    {
        for (unsigned j = 0; j < PATCH; j++) {
            strip column;
            for (unsigned i = 0; i < PATCH; i++)
                column.at[i] = weights.rows[i].at[j];
            column.store(left[patch_column() + j], patch_row() / PATCH);
        }
        unsigned channel = threadIdx.x % TILE;
        for (unsigned term = threadIdx.x / TILE; term < b.count; term += THREADS / TILE)
            right[term][channel] = b.at(term, blockIdx.y * TILE + channel, channels);
        multiply(rows, b.count, sums);
    }
};

enum part : unsigned { QUERIES, KEYS, VALUES, PARTS };

/* The head that this block works on, and the first of the tokens that it owns. */
template <class Element> struct head {
    unsigned tokens, channels, heads, number, own;
    float scale;
    bool is_causal;

    __device__ explicit head(const attention_args &args)
        : tokens((unsigned)args.tokens), channels((unsigned)args.channels),
          heads((unsigned)args.heads), number(blockIdx.x / ((tokens + TILE - 1) / TILE)),
          own(blockIdx.x % ((tokens + TILE - 1) / TILE) * TILE),
          scale(1.0f / sqrtf((float)channels)), is_causal(args.is_causal)
    {
    }

    __device__ bool meets(unsigned query, unsigned key) const
    {
        return key < tokens && (key <= query || !is_causal);
    }

    /* Of the tokens that the block's own meet, as queries or as keys. */
    __device__ unsigned first_met(part as) const
    {
        return is_causal && as == KEYS ? own : 0;
    }

    __device__ unsigned last_met(part as) const
    {
        return is_causal && as == QUERIES ? own + in_tile(tokens, own) - 1 : tokens - 1;
    }

    /* Where a token's first channel is, in an array of so many parts: qkv has three, and y one. */
    __device__ unsigned place(unsigned parts, unsigned part, unsigned token) const
    {
        return (((number / heads * tokens + token) * parts + part) * heads + number % heads) *
               channels;
    }

    __device__ token_rows<Element> rows(const void *array, unsigned parts, unsigned part,
                                        unsigned first) const
    {
        return {static_cast<const Element *>(array) + place(parts, part, first),
                in_tile(tokens, first), parts * heads * channels};
    }

    __device__ void write(const patch &values, void *array, unsigned parts, unsigned part) const
    {
        for (unsigned i = 0; i < PATCH; i++) {
            for (unsigned j = 0; j < PATCH; j++) {
                unsigned token = own + patch_row() + i;
                unsigned channel = blockIdx.y * TILE + patch_column() + j;
                if (token < tokens && channel < channels)
                    narrow(values.rows[i].at[j],
                           static_cast<Element *>(array) + place(parts, part, token) + channel);
            }
        }
    }
};

/* Joins a value for each row of the patch among the threads that share those rows. Every thread of
 * the block must call it, and pass another barrier before it calls it again. */
template <class Join> static __device__ strip join_rows(strip *shared, strip mine, Join join)
{
    shared[threadIdx.x] = mine;
    __syncthreads();
    const strip *neighbours = shared + threadIdx.x / SIDE * SIDE;
    strip result = neighbours[0];
    for (unsigned other = 1; other < SIDE; other++)
        for (unsigned i = 0; i < PATCH; i++)
            result.at[i] = join(result.at[i], neighbours[other].at[i]);
    return result;
}

template <class Element> static __global__ void attend(attention_args args, void *y, float *sums)
{
    __shared__ factors tiles;
    __shared__ strip parts[THREADS];
    head<Element> mine(args);
    auto queries = mine.rows(args.qkv, PARTS, QUERIES, mine.own);
    strip most = {{-INFINITY, -INFINITY, -INFINITY, -INFINITY}}, sum = {};
    patch result = {};
    for (unsigned first = 0; first <= mine.last_met(QUERIES); first += TILE) {
        patch scores = tiles.dots(queries, mine.rows(args.qkv, PARTS, KEYS, first), mine.channels);
        strip higher = most;
        for (unsigned i = 0; i < PATCH; i++) {
            for (unsigned j = 0; j < PATCH; j++) {
                float &score = scores.rows[i].at[j];
                bool counts = mine.meets(mine.own + patch_row() + i, first + patch_column() + j);
                score = counts ? score * mine.scale : -INFINITY;
                higher.at[i] = fmaxf(higher.at[i], score);
            }
        }
        higher = join_rows(parts, higher, [](float a, float b) { return fmaxf(a, b); });
        for (unsigned i = 0; i < PATCH; i++) {
            float kept = expf(most.at[i] - higher.at[i]);
            sum.at[i] *= kept;
            for (unsigned j = 0; j < PATCH; j++) {
                result.rows[i].at[j] *= kept;
                scores.rows[i].at[j] = expf(scores.rows[i].at[j] - higher.at[i]);
                sum.at[i] += scores.rows[i].at[j];
            }
        }
        most = higher;
        tiles.mix(scores, queries.count, mine.rows(args.qkv, PARTS, VALUES, first), mine.channels,
                  result);
    }

    sum = join_rows(parts, sum, [](float a, float b) { return a + b; });
    for (unsigned i = 0; i < PATCH; i++) {
        for (unsigned j = 0; j < PATCH; j++)
            result.rows[i].at[j] /= sum.at[i];
        if (blockIdx.y == 0 && patch_column() == 0 && patch_row() + i < queries.count)
            sums[mine.number * mine.tokens + mine.own + patch_row() + i] =
                most.at[i] + logf(sum.at[i]);
    }
    mine.write(result, y, 1, 0);
}

/* For each query, y . dy: what the softmax takes off the gradient of each of its probabilities. */
template <class Pack>
static __global__ void find_levels(attention_args args, attention_gradients gradients)
{
    auto tokens = (unsigned)args.tokens, heads = (unsigned)args.heads;
    unsigned i = thread_number(), packs = (unsigned)args.channels / Pack::width;
    unsigned sample = i / heads / tokens;
    if (sample >= (unsigned)args.samples)
        return;
    float level = 0;
    for (unsigned at = i * packs; at < (i + 1) * packs; at++) {
        Pack y = Pack::load(gradients.y, at), dy = Pack::load(gradients.dy, at);
        for (unsigned k = 0; k < Pack::width; k++)
            level = fmaf(y.at[k], dy.at[k], level);
    }
    gradients.workspace[(sample * heads + i % heads) * tokens + i / heads % tokens] = level;
}

/* A tile's rows are the tokens that the block owns, so with keys its scores are transposed. */
template <class Element, part Own>
static __global__ void attend_backward(attention_args args, attention_gradients gradients)
{
    __shared__ factors tiles;
    head<Element> mine(args);
    auto matched = [&](part which, unsigned at) { return mine.rows(args.qkv, PARTS, which, at); };
    auto carried = [&](part which, unsigned at) {
        return which == QUERIES ? mine.rows(gradients.dy, 1, 0, at) : matched(VALUES, at);
    };
    constexpr part OTHER = Own == QUERIES ? KEYS : QUERIES;
    unsigned count = in_tile(mine.tokens, mine.own);
    patch dmatched = {}, dvalues = {};
    for (unsigned first = mine.first_met(Own); first <= mine.last_met(Own); first += TILE) {
        patch shares = tiles.dots(matched(Own, mine.own), matched(OTHER, first), mine.channels);
        patch slopes = tiles.dots(carried(Own, mine.own), carried(OTHER, first), mine.channels);
        for (unsigned i = 0; i < PATCH; i++) {
            for (unsigned j = 0; j < PATCH; j++) {
                unsigned own = mine.own + patch_row() + i, other = first + patch_column() + j;
                unsigned query = Own == QUERIES ? own : other, key = Own == KEYS ? own : other;
                float &share = shares.rows[i].at[j], &slope = slopes.rows[i].at[j];
                if (query >= mine.tokens || !mine.meets(query, key)) {
                    share = slope = 0;
                    continue;
                }
                unsigned row = mine.number * mine.tokens + query;
                share = expf(share * mine.scale - gradients.sums[row]);
                slope = (slope - gradients.workspace[row]) * share * mine.scale;
            }
        }
        tiles.mix(slopes, count, matched(OTHER, first), mine.channels, dmatched);
        if (Own == KEYS)
            tiles.mix(shares, count, carried(OTHER, first), mine.channels, dvalues);
    }
    mine.write(dmatched, gradients.dqkv, PARTS, Own);
    if (Own == KEYS)
        mine.write(dvalues, gradients.dqkv, PARTS, VALUES);
}

static dim3 grid_of(const attention_args &args)
{
    return {(unsigned)(args.samples * args.heads) * blocks_for((size_t)args.tokens, TILE),
            blocks_for((size_t)args.channels, TILE)};
}

void gpu_attention(cudaStream_t stream, attention_args args, void *y, float *sums)
{
    launch(stream, FOR_ELEMENT(attend, args.type), grid_of(args), args, y, sums);
}

template <auto Side> static auto *backward_kernel(gpu_type type)
{
    return type == GPU_F32    ? attend_backward<float, Side>
           : type == GPU_BF16 ? attend_backward<bf16, Side>
                              : attend_backward<f16, Side>;
}

void gpu_attention_backward(cudaStream_t stream, attention_args args, attention_gradients gradients)
{
    launch(stream, FOR_PACK(find_levels, args.type, (size_t)args.channels),
           blocks_for((size_t)args.samples * (size_t)args.tokens * (size_t)args.heads), args,
           gradients);
    launch(stream, backward_kernel<QUERIES>(args.type), grid_of(args), args, gradients);
    launch(stream, backward_kernel<KEYS>(args.type), grid_of(args), args, gradients);
}
