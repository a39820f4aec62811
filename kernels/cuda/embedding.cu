/* Looking tokens up in a table, and that table's gradient.
 *
 * The gradient of a row is the sum of dy at each place where its token stands. So the places are
 * sorted by token, which makes each row's a run, and whoever has a run's first place adds it up in
 * order. A space may take a sixth of all the places, so whole chunks of a run are summed first. */
#include "kernels/cuda/pack.cuh"

constexpr unsigned WAYS = 4, CHUNK = 64;

template <class Pack> static __global__ void embed(embedding_args args, const float *table, void *y)
{
    unsigned i = thread_number(), packs = (unsigned)args.y.columns / Pack::width;
    if (i / packs < args.y.rows)
        Pack::load_f32(table, (unsigned)args.tokens[i / packs] * packs + i % packs).store(y, i);
}

void gpu_embedding(cudaStream_t stream, embedding_args args, const float *table, void *y)
{
    launch(stream, FOR_PACK(embed, args.y.type, (size_t)args.y.columns), blocks_for_packs(args.y),
           args, table, y);
}

/* No two are equal, so there is only one way to sort them. */
struct alignas(8) occurrence {
    unsigned token, place;

    __device__ bool precedes(occurrence other) const
    {
        return token != other.token ? token < other.token : place < other.place;
    }
};

static __global__ void list_occurrences(embedding_args args, occurrence *list)
{
    unsigned i = thread_number();
    if (i < args.y.rows)
        list[i] = {(unsigned)args.tokens[i], i};
}

/* Merges sorted runs of `run`, WAYS at a time. Each entry goes after all that precede it. */
static __global__ void merge(size_t count, size_t run, const occurrence *from, occurrence *to)
{
    size_t i = thread_number();
    if (i >= count)
        return;
    occurrence mine = from[i];
    size_t first = i - i % (WAYS * run), rank = first;
    for (unsigned way = 0; way < WAYS && first < count; way++, first += run) {
        size_t low = first, high = first + run < count ? first + run : count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (from[middle].precedes(mine))
                low = middle + 1;
            else
                high = middle;
        }
        rank += low - first;
    }
    to[rank] = mine;
}

struct runs {
    unsigned count, columns;
    const occurrence *sorted;
    const void *dy;
    float *chunks; /* [count / CHUNK, columns] */

    /* Whether a chunk begins here, and is all of one token. */
    __device__ bool has_chunk(unsigned at) const
    {
        return at % CHUNK == 0 && at + CHUNK <= count &&
               sorted[at].token == sorted[at + CHUNK - 1].token;
    }
};

template <class Pack> static __global__ void sum_chunks(runs all)
{
    unsigned i = thread_number(), packs = all.columns / Pack::width, first = i / packs * CHUNK;
    if (!all.has_chunk(first))
        return;
    Pack sum = {};
    for (unsigned at = first; at < first + CHUNK; at++)
        sum.add(Pack::load(all.dy, all.sorted[at].place * packs + i % packs));
    sum.store_f32(all.chunks, i);
}

template <class Pack> static __global__ void sum_runs(runs all, float *dtable)
{
    unsigned packs = all.columns / Pack::width;
    unsigned at = thread_number() / packs, column = thread_number() % packs;
    if (at >= all.count || (at > 0 && all.sorted[at - 1].token == all.sorted[at].token))
        return;
    unsigned token = all.sorted[at].token;
    Pack sum = {};
    while (at < all.count && all.sorted[at].token == token) {
        bool is_chunk = all.has_chunk(at);
        sum.add(is_chunk ? Pack::load_f32(all.chunks, at / CHUNK * packs + column)
                         : Pack::load(all.dy, all.sorted[at].place * packs + column));
        at += is_chunk ? CHUNK : 1;
    }
    sum.store_f32(dtable, token * packs + column);
}

/* Two lists, which the merges go between, and then the chunks' sums. */
size_t gpu_embedding_workspace_bytes(gpu_matrix y)
{
    return 2 * y.rows * sizeof(occurrence) + y.rows / CHUNK * (size_t)y.columns * sizeof(float);
}

void gpu_embedding_backward(cudaStream_t stream, embedding_args args, const void *dy, float *dtable,
                            void *workspace)
{
    size_t count = args.y.rows, columns = (size_t)args.y.columns, turn = 0;
    auto *lists = static_cast<occurrence *>(workspace);
    launch(stream, list_occurrences, blocks_for(count), args, lists);
    for (size_t run = 1; run < count; run *= WAYS, turn = count - turn)
        launch(stream, merge, blocks_for(count), count, run, lists + turn, lists + count - turn);

    runs all = {(unsigned)count, (unsigned)columns, lists + turn, dy,
                reinterpret_cast<float *>(lists + 2 * count)};
    cudaMemsetAsync(dtable, 0, args.vocabulary * columns * sizeof(float), stream);
    launch(stream, FOR_PACK(sum_chunks, args.y.type, columns),
           blocks_for_packs({count / CHUNK, args.y.columns, args.y.type}), all);
    launch(stream, FOR_PACK(sum_runs, args.y.type, columns), blocks_for_packs(args.y), all, dtable);
}
