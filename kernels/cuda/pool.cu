/* Pooling. A thread takes one pack of one pixel of what is written, and gathers what it needs, so
 * no two threads ever add into one place. */
#include "kernels/cuda/pack.cuh"

/* A pack of one pixel, in images of some size. */
struct spot {
    int image, y, x, pack;
};

template <class Pack> struct images {
    int height, width, packs;

    __device__ spot at(unsigned index) const
    {
        unsigned pixel = index / (unsigned)packs, row = pixel / (unsigned)width;
        return {(int)(row / (unsigned)height), (int)(row % (unsigned)height),
                (int)(pixel % (unsigned)width), (int)(index % (unsigned)packs)};
    }

    /* Of the same image and pack as `like`. */
    __device__ unsigned index(spot like, int y, int x) const
    {
        return (unsigned)(((like.image * height + y) * width + x) * packs + like.pack);
    }
};

template <class Pack> static __device__ images<Pack> inputs_of(const pool_args &args)
{
    return {args.height, args.width, args.channels / (int)Pack::width};
}

template <class Pack> static __device__ images<Pack> outputs_of(const pool_args &args)
{
    return {args.out_height, args.out_width, args.channels / (int)Pack::width};
}

/* Calls visit(index of the input, its place in the window) for each input of `output`. */
template <class Pack, class Visit>
static __device__ void each_input(const pool_args &args, spot output, Visit visit)
{
    window w = args.window;
    window_span ys = window_reads(output.y, args.height, w.height, w.stride, w.padding);
    window_span xs = window_reads(output.x, args.width, w.width, w.stride, w.padding);
    for (int y = ys.begin; y < ys.end; y++)
        for (int x = xs.begin; x < xs.end; x++)
            visit(inputs_of<Pack>(args).index(output, y, x),
                  window_place(w, output.y, output.x, y, x));
}

/* Calls visit(index of the output, the place of `input` in its window) for each that reads it. */
template <class Pack, class Visit>
static __device__ void each_reader(const pool_args &args, spot input, Visit visit)
{
    window w = args.window;
    window_span ys = window_readers(input.y, args.out_height, w.height, w.stride, w.padding);
    window_span xs = window_readers(input.x, args.out_width, w.width, w.stride, w.padding);
    for (int y = ys.begin; y < ys.end; y++)
        for (int x = xs.begin; x < xs.end; x++)
            visit(outputs_of<Pack>(args).index(input, y, x),
                  window_place(w, y, x, input.y, input.x));
}

template <class Pack> static __global__ void max_pool(pool_args args, uint8_t *places)
{
    spot output = outputs_of<Pack>(args).at(thread_number());
    if (output.image >= args.batch)
        return;
    Pack best = {};
    bundle<uint8_t, Pack::width> chosen = {};
    bool is_first = true;
    each_input<Pack>(args, output, [&](unsigned i, int place) {
        Pack x = Pack::load(args.from, i);
        for (unsigned k = 0; k < Pack::width; k++) {
            if (is_first || x.at[k] > best.at[k] || isnan(x.at[k])) {
                best.at[k] = x.at[k];
                chosen.at[k] = (uint8_t)place;
            }
        }
        is_first = false;
    });
    best.store(args.to, thread_number());
    store_bundle(places, thread_number(), chosen);
}

template <class Pack>
static __global__ void max_pool_backward(pool_args args, const uint8_t *places)
{
    spot input = inputs_of<Pack>(args).at(thread_number());
    if (input.image >= args.batch)
        return;
    Pack sum = {};
    each_reader<Pack>(args, input, [&](unsigned i, int place) {
        Pack dy = Pack::load(args.from, i);
        auto chosen = load_bundle<uint8_t, Pack::width>(places, i);
        for (unsigned k = 0; k < Pack::width; k++)
            sum.at[k] += chosen.at[k] == place ? dy.at[k] : 0.0f;
    });
    sum.store(args.to, thread_number());
}

template <class Pack> static __global__ void average_pool(pool_args args, bool backward)
{
    spot mine = (backward ? inputs_of<Pack>(args) : outputs_of<Pack>(args)).at(thread_number());
    if (mine.image >= args.batch)
        return;
    Pack sum = {};
    auto add = [&](unsigned i, int /* place */) { sum.add(Pack::load(args.from, i)); };
    if (backward)
        each_reader<Pack>(args, mine, add);
    else
        each_input<Pack>(args, mine, add);
    for (unsigned k = 0; k < Pack::width; k++)
        sum.at[k] /= (float)(args.window.height * args.window.width);
    sum.store(args.to, thread_number());
}

/* For a wide window, as in global pooling, which would leave few threads with long sums. A block
 * takes LANES packs of one pixel of y, and its threads share the window among them. */
constexpr unsigned LANES = 8;
constexpr int WIDE_WINDOW = 128;

template <class Pack> static __global__ void wide_average_pool(pool_args args)
{
    __shared__ Pack sums[THREADS];
    images<Pack> outputs = outputs_of<Pack>(args);
    unsigned column = blockIdx.y * LANES + threadIdx.x % LANES, packs = (unsigned)outputs.packs;
    spot mine = outputs.at(blockIdx.x * packs + column);
    window w = args.window;
    window_span ys = window_reads(mine.y, args.height, w.height, w.stride, w.padding);
    window_span xs = window_reads(mine.x, args.width, w.width, w.stride, w.padding);
    int across = xs.end - xs.begin, count = column < packs ? (ys.end - ys.begin) * across : 0;
    Pack sum = {};
    for (int i = (int)(threadIdx.x / LANES); i < count; i += (int)(THREADS / LANES))
        sum.add(Pack::load(args.from, inputs_of<Pack>(args).index(mine, ys.begin + i / across,
                                                                  xs.begin + i % across)));
    for (unsigned half = THREADS / 2; half >= LANES; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x < half)
            sum.add(sums[threadIdx.x + half]);
    }
    for (unsigned k = 0; k < Pack::width; k++)
        sum.at[k] /= (float)(w.height * w.width);
    if (threadIdx.x < LANES && column < packs)
        sum.store(args.to, blockIdx.x * packs + column);
}

static unsigned blocks_over(const pool_args &args, int height, int width)
{
    size_t channels = (size_t)args.channels,
           pixels = (size_t)args.batch * (size_t)height * (size_t)width;
    return blocks_for(pixels * channels / pack_width(args.type, channels));
}

void gpu_max_pool(cudaStream_t stream, pool_args args, uint8_t *places)
{
    launch(stream, FOR_PACK(max_pool, args.type, (size_t)args.channels),
           blocks_over(args, args.out_height, args.out_width), args, places);
}

void gpu_max_pool_backward(cudaStream_t stream, pool_args args, const uint8_t *places)
{
    launch(stream, FOR_PACK(max_pool_backward, args.type, (size_t)args.channels),
           blocks_over(args, args.height, args.width), args, places);
}

void gpu_average_pool(cudaStream_t stream, pool_args args)
{
    size_t channels = (size_t)args.channels, packs = channels / pack_width(args.type, channels);
    if (args.window.height * args.window.width < WIDE_WINDOW)
        launch(stream, FOR_PACK(average_pool, args.type, channels),
               blocks_over(args, args.out_height, args.out_width), args, false);
    else
        launch(stream, FOR_PACK(wide_average_pool, args.type, channels),
               dim3((unsigned)(args.batch * args.out_height * args.out_width),
                    blocks_for(packs, LANES)),
               args);
}

void gpu_average_pool_backward(cudaStream_t stream, pool_args args)
{
    launch(stream, FOR_PACK(average_pool, args.type, (size_t)args.channels),
           blocks_over(args, args.height, args.width), args, true);
}
