/* The guard, and the ops that change training state. The host never looks at the guard's
 * verdict in time to act on it, so each of the last kind looks for itself. */
#include "kernels/cuda/reduce.cuh"
#include "kernels/math/guard.h"

static __device__ float sum_of_squares(size_t count, const float *values, const float *factors)
{
    float squares = 0;
    for (unsigned i = thread_number(); i < count; i += thread_count()) {
        float value = factors ? values[i] * factors[i] : values[i];
        squares = fmaf(value, value, squares);
    }
    return squares;
}

static __global__ void inspect(gpu_guard_args args, sums *partials)
{
    float unsound = 0;
    for (unsigned i = thread_number(); i < args.statistic_count; i += thread_count())
        unsound += isfinite(args.statistics[i]) ? 0.0f : 1.0f;
    leave_sums(sum_of_squares(args.gradient_count, args.gradients, nullptr), unsound, partials);
}

static __global__ void report_verdict(gpu_guard_args args, const sums *partials, unsigned count)
{
    sums total = join_partials(partials, count);
    if (threadIdx.x == 0)
        guard_conclude(total.first, total.second == 0, args.clip_norm, args.report, args.verdict);
}

void gpu_guard(cudaStream_t stream, gpu_guard_args args, void *workspace)
{
    sums *partials = static_cast<sums *>(workspace);
    unsigned blocks = blocks_to_reduce<sums>(args.gradient_count);
    launch(stream, inspect, blocks, args, partials);
    launch(stream, report_verdict, 1, args, partials, blocks);
}

static __global__ void squares(size_t count, const float *values, const float *factors,
                               sums *partials)
{
    leave_sums(sum_of_squares(count, values, factors), 0, partials);
}

static __global__ void root(const sums *partials, unsigned count, float *length)
{
    sums total = join_partials(partials, count);
    if (threadIdx.x == 0)
        *length = (float)sqrt(total.first);
}

void gpu_length(cudaStream_t stream, size_t count, const float *values, const float *factors,
                float *length, void *workspace)
{
    sums *partials = static_cast<sums *>(workspace);
    unsigned blocks = blocks_to_reduce<sums>(count);
    launch(stream, squares, blocks, count, values, factors, partials);
    launch(stream, root, 1, partials, blocks, length);
}

static __global__ void combine(combine_args args)
{
    if (thread_number() < args.count)
        combine_element(&args, combine_factor(&args), thread_number());
}

void gpu_combine(cudaStream_t stream, combine_args args)
{
    launch(stream, combine, blocks_for(args.count), args);
}

static __global__ void update(update_args args)
{
    unsigned i = thread_number();
    update_scalars now = *args.scalars;
    if (i < args.count && !args.verdict->halted)
        optimizer_update(args.params.rule, &args, &now, args.report->gradient_scale, i);
}

void gpu_update(cudaStream_t stream, update_args args)
{
    launch(stream, update, blocks_for(args.count), args);
}

static __global__ void blend(gpu_blend_args args, const step_report *report, sums *partials)
{
    if (report->halted)
        return;
    float rate = args.scalars ? args.scalars->ema_rate : args.rate, apart = 0, size = 0;
    for (unsigned i = thread_number(); i < args.count; i += thread_count()) {
        float value = args.values[i], average = optimizer_blend(args.average[i], value, rate);
        args.average[i] = average;
        apart = fmaf(average - value, average - value, apart);
        size = fmaf(value, value, size);
    }
    if (args.reports_distance)
        leave_sums(apart, size, partials);
}

static __global__ void report_distance(const sums *partials, unsigned count, step_report *report)
{
    if (report->halted)
        return;
    sums total = join_partials(partials, count);
    if (threadIdx.x == 0)
        report->ema_distance = total.second > 0 ? (float)sqrt(total.first / total.second) : 0.0f;
}

void gpu_blend(cudaStream_t stream, gpu_blend_args args, step_report *report, void *workspace)
{
    sums *partials = static_cast<sums *>(workspace);
    unsigned blocks = blocks_to_reduce<sums>(args.count);
    launch(stream, blend, blocks, args, report, partials);
    if (args.reports_distance)
        launch(stream, report_distance, 1, partials, blocks, report);
}

static __global__ void carry(gpu_map_args args, const step_scalars *scalars,
                             const step_report *report)
{
    unsigned i = thread_number();
    if (i < args.count && !report->halted)
        static_cast<float *>(args.y)[i] =
            scalars->ends_streams ? 0.0f : static_cast<const float *>(args.x)[i];
}

void gpu_carry(cudaStream_t stream, gpu_map_args args, const step_scalars *scalars,
               const step_report *report)
{
    launch(stream, carry, blocks_for(args.count), args, scalars, report);
}
