/* Kernels whose rule depends on the image that an element belongs to. */
#include "kernels/cuda/pack.cuh"

template <class Pack> static __global__ void mix(mix_args args)
{
    unsigned i = thread_number(), pixels = (unsigned)args.pixels;
    if (i >= (unsigned)args.images * pixels)
        return;
    for (int channel = 0; channel < 3; channel++) /* a fixed length, so that it unrolls */
        if (channel < args.channels)
            Pack{{mix_element(&args, (int)(i / pixels), (int)(i % pixels), channel)}}.store(
                args.y, i * (unsigned)args.channels + (unsigned)channel);
}

void gpu_mix(cudaStream_t stream, mix_args args, gpu_type type)
{
    launch(stream, FOR_WIDTHS(mix, type, 1, 1),
           blocks_for((size_t)args.images * (size_t)args.pixels), args);
}

template <class Pack> static __global__ void gate(gate_args args)
{
    unsigned i = thread_number(), packs = (unsigned)args.channels / Pack::width;
    unsigned image = i / ((unsigned)args.pixels * packs);
    if (image >= (unsigned)args.images)
        return;
    Pack y = Pack::load(args.x, i), gates = Pack::load(args.other, image * packs + i % packs);
    for (unsigned k = 0; k < Pack::width; k++)
        y.at[k] *= gates.at[k];
    y.store(args.y, i);
}

void gpu_gate(cudaStream_t stream, gate_args args)
{
    size_t channels = (size_t)args.channels, packs = channels / pack_width(args.type, channels);
    launch(stream, FOR_PACK(gate, args.type, channels),
           blocks_for((size_t)args.images * (size_t)args.pixels * packs), args);
}

/* A block takes LANES packs of one image, and its threads share the pixels among them. */
constexpr unsigned LANES = 8;

template <class Pack> static __global__ void gate_backward(gate_args args)
{
    __shared__ Pack sums[THREADS];
    unsigned packs = (unsigned)args.channels / Pack::width, pixels = (unsigned)args.pixels;
    unsigned image = blockIdx.x, column = blockIdx.y * LANES + threadIdx.x % LANES;
    Pack sum = {};
    for (unsigned pixel = threadIdx.x / LANES; pixel < pixels && column < packs;
         pixel += THREADS / LANES) {
        unsigned i = (image * pixels + pixel) * packs + column;
        Pack x = Pack::load(args.x, i), dy = Pack::load(args.other, i);
        for (unsigned k = 0; k < Pack::width; k++)
            sum.at[k] = fmaf(x.at[k], dy.at[k], sum.at[k]);
    }
    sums[threadIdx.x] = sum;
    __syncthreads();

    if (threadIdx.x >= LANES || column >= packs)
        return;
    for (unsigned other = threadIdx.x + LANES; other < THREADS; other += LANES)
        sum.add(sums[other]);
    sum.store(args.y, image * packs + column);
}

void gpu_gate_backward(cudaStream_t stream, gate_args args)
{
    size_t channels = (size_t)args.channels, packs = channels / pack_width(args.type, channels);
    launch(stream, FOR_PACK(gate_backward, args.type, channels),
           dim3((unsigned)args.images, blocks_for(packs, LANES)), args);
}
