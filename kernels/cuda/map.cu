/* Ops that work element by element. A thread takes one pack. */
#include "kernels/cuda/pack.cuh"

/* By value, since an array that is indexed at run time cannot stay in registers. */
struct by_channel {
    float first, second, third;

    __device__ float operator[](unsigned channel) const
    {
        return channel == 0 ? first : channel == 1 ? second : third;
    }
};

template <class Pack>
static __global__ void normalize(gpu_map_args args, bool colour, by_channel scale, by_channel shift)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    auto pixels = load_bundle<uint8_t, Pack::width>(args.x, i);
    Pack y;
    for (unsigned k = 0; k < Pack::width; k++) {
        unsigned channel = colour ? (i * Pack::width + k) % 3 : 0;
        y.at[k] = fmaf(pixels.at[k], scale[channel], shift[channel]);
    }
    y.store(args.y, i);
}

template <class Pack> static __global__ void add(gpu_map_args args)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    Pack y = Pack::load(args.x, i);
    y.add(Pack::load(args.other, i));
    y.store(args.y, i);
}

template <class Pack> static __global__ void mask(gpu_map_args args)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    Pack y = Pack::load(args.x, i), kept = Pack::load(args.other, i);
    for (unsigned k = 0; k < Pack::width; k++)
        y.at[k] = kept.at[k] != 0.0f ? y.at[k] : 0.0f;
    y.store(args.y, i);
}

template <class Pack> static __global__ void activate(gpu_map_args args, activation kind)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    Pack y = Pack::load(args.x, i);
    y.activate(kind);
    y.store(args.y, i);
}

template <class Pack> static __global__ void activate_backward(gpu_map_args args, activation kind)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    Pack gradient = Pack::load(args.other, i);
    gradient.scale_by_slope(kind, Pack::load(args.x, i));
    gradient.store(args.y, i);
}

template <class Pack>
static __global__ void dropout(gpu_map_args args, dropout_params params,
                               const step_scalars *scalars)
{
    unsigned i = thread_number();
    if (i >= args.count / Pack::width)
        return;
    Pack y = Pack::load(args.x, i);
    philox_block draw = {};
    unsigned drawn_for = ~0U;
    for (unsigned k = 0; k < Pack::width; k++) {
        unsigned run = (i * Pack::width + k) / params.span;
        if (run / DROPOUT_GROUP != drawn_for)
            draw = dropout_draw(params.key, scalars->step, run);
        drawn_for = run / DROPOUT_GROUP;
        y.at[k] *= dropout_factor(draw, run, params.probability);
    }
    y.store(args.y, i);
}

template <class Element>
static __global__ void transpose(gpu_map_args args, unsigned rows, unsigned columns)
{
    unsigned i = thread_number(), within = i % (rows * columns);
    if (i < args.count)
        static_cast<Element *>(args.y)[i] = static_cast<const Element *>(
            args.x)[i - within + within % rows * columns + within / rows];
}

#define MAP(kernel, stream, args, ...) \
    launch(stream, FOR_PACK(kernel, (args).type, (args).count), \
           blocks_for((args).count / pack_width((args).type, (args).count)), __VA_ARGS__)

void gpu_normalize(cudaStream_t stream, gpu_map_args args, int channels, const float *scale,
                   const float *shift)
{
    MAP(normalize, stream, args, args, channels == 3,
        by_channel{scale[0], scale[channels / 2], scale[channels - 1]},
        by_channel{shift[0], shift[channels / 2], shift[channels - 1]});
}

void gpu_add(cudaStream_t stream, gpu_map_args args)
{
    MAP(add, stream, args, args);
}

void gpu_mask(cudaStream_t stream, gpu_map_args args)
{
    MAP(mask, stream, args, args);
}

void gpu_activate(cudaStream_t stream, gpu_map_args args, activation kind)
{
    MAP(activate, stream, args, args, kind);
}

void gpu_activate_backward(cudaStream_t stream, gpu_map_args args, activation kind)
{
    MAP(activate_backward, stream, args, args, kind);
}

void gpu_dropout(cudaStream_t stream, gpu_map_args args, dropout_params params,
                 const step_scalars *scalars)
{
    MAP(dropout, stream, args, args, params, scalars);
}

void gpu_transpose(cudaStream_t stream, gpu_map_args args, int rows, int columns)
{
    launch(stream, args.type == GPU_F32 ? transpose<float> : transpose<uint16_t>,
           blocks_for(args.count), args, (unsigned)rows, (unsigned)columns);
}
