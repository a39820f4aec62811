/* Ops that move values about. A thread takes one pack of what is written, and gathers it. */
#include "kernels/cuda/pack.cuh"

template <class Pack> static __global__ void shift(shift_args args)
{
    unsigned i = thread_number(), packs = (unsigned)args.channels / Pack::width;
    unsigned sample = i / packs / (unsigned)args.out_tokens;
    int token = (int)(i / packs % (unsigned)args.out_tokens) + args.first;
    if (sample >= (unsigned)args.samples)
        return;
    Pack y = {};
    if (token >= 0 && token < args.tokens)
        y = Pack::load(args.x,
                       (sample * (unsigned)args.tokens + (unsigned)token) * packs + i % packs);
    y.store(args.y, i);
}

void gpu_shift(cudaStream_t stream, shift_args args)
{
    gpu_matrix shape = {(size_t)args.samples * (size_t)args.out_tokens, args.channels, args.type};
    launch(stream, FOR_PACK(shift, args.type, (size_t)args.channels), blocks_for_packs(shape),
           args);
}

template <class Pack> static __global__ void repeat(gpu_matrix shape, const float *row, void *y)
{
    unsigned i = thread_number(), packs = (unsigned)shape.columns / Pack::width;
    if (i / packs < shape.rows)
        Pack::load_f32(row, i % packs).store(y, i);
}

void gpu_repeat(cudaStream_t stream, gpu_matrix shape, const float *row, void *y)
{
    launch(stream, FOR_PACK(repeat, shape.type, (size_t)shape.columns), blocks_for_packs(shape),
           shape, row, y);
}

template <class Pack>
static __global__ void repeat_backward(gpu_matrix shape, const void *dy, float *drow)
{
    unsigned i = thread_number(), packs = (unsigned)shape.columns / Pack::width;
    if (i >= packs)
        return;
    Pack sum = {};
    for (unsigned row = 0; row < shape.rows; row++)
        sum.add(Pack::load(dy, row * packs + i));
    sum.store_f32(drow, i);
}

void gpu_repeat_backward(cudaStream_t stream, gpu_matrix shape, const void *dy, float *drow)
{
    launch(stream, FOR_PACK(repeat_backward, shape.type, (size_t)shape.columns),
           blocks_for_packs({1, shape.columns, shape.type}), shape, dy, drow);
}

/* One axis of a resizing, from what is read to what is written. */
template <bool Backward> struct axis {
    int read, written;
    bool antialias;

    __device__ float weight(int from, int to) const
    {
        int input = Backward ? to : from;
        resize_taps taps = Backward ? resize_taps_of(from, written, read, antialias)
                                    : resize_taps_of(to, read, written, antialias);
        return input >= taps.first && input < taps.end ? resize_weight(&taps, input) : 0.0f;
    }
};

/* It tries every row, since what is resized is a table of positions: a few dozen a side. */
template <bool Backward> static __global__ void resize(gpu_resize_args args)
{
    axis<Backward> down = {args.height, args.out_height, args.antialias};
    axis<Backward> across = {args.width, args.out_width, args.antialias};
    unsigned i = thread_number(), channels = (unsigned)args.channels, pixel = i / channels;
    unsigned row = pixel / (unsigned)args.out_width, image = row / (unsigned)args.out_height;
    if (image >= (unsigned)args.images)
        return;
    float sum = 0;
    for (int y = 0; y < args.height; y++) {
        float share = down.weight(y, (int)(row % (unsigned)args.out_height));
        for (int x = 0; x < args.width && share != 0.0f; x++) {
            auto from = (unsigned)(((int)image * args.height + y) * args.width + x);
            float weight = share * across.weight(x, (int)(pixel % (unsigned)args.out_width));
            if (weight != 0.0f)
                sum = fmaf(weight, args.from[from * channels + i % channels], sum);
        }
    }
    args.to[i] = sum;
}

void gpu_resize(cudaStream_t stream, gpu_resize_args args)
{
    size_t pixels = (size_t)args.images * (size_t)args.out_height * (size_t)args.out_width;
    launch(stream, args.backward ? resize<true> : resize<false>,
           blocks_for(pixels * (size_t)args.channels), args);
}
