#include "workload/device.h"

#include <limits.h>
#include <math.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "base/strings.h"
#include "base/system.h"
#include "comm/comm.h"
#include "workload/gpu.h"

static enum status open_backend(const struct runtime_spec *runtime, struct backend **out,
                                struct error *err)
{
    const char *device = runtime->device;
    if (string_equal(device, "auto"))
        device = gpu_is_present() ? "cuda" : "cpu";
    int threads = runtime->threads > 0 ? runtime->threads
                                       : MAX(system_usable_cores() / comm_ranks().core_sharers, 1);
    if (comm_ranks().count > 1 && string_after(device, "cuda:"))
        return error_set(err, ERR_INPUT,
                         "each rank takes a GPU by its place on its machine; choose them with "
                         "CUDA_VISIBLE_DEVICES");
    if (comm_ranks().count > 1 && string_equal(device, "cuda"))
        return gpu_open(-1 - comm_ranks().local_rank, threads, out, err);
    if (string_equal(device, "cpu"))
        return cpu_open(threads, cpu_usable_kernels(0), out, err);
    if (string_equal(device, "ref"))
        return ref_open(out, err);

    const char *digits = string_equal(device, "cuda") ? "0" : string_after(device, "cuda:");
    int64_t number;
    if (digits && string_to_integer(digits, &number) && number >= 0 && number <= INT_MAX)
        return gpu_open((int)number, threads, out, err);
    return error_set(err, ERR_INPUT, "\"%s\" is not auto, cpu, cuda, cuda:N or ref", device);
}

size_t device_cache_bytes(const struct runtime_spec *runtime, size_t taken)
{
    double own = (double)system_usable_bytes() / comm_ranks().local_count;
    return (size_t)(isnan(runtime->cache_mb) ? fmax(own - (double)taken, 0) / 4
                                             : runtime->cache_mb * 1e6);
}

enum status device_open(struct runtime_spec *runtime, struct pool *pool, struct backend **out,
                        struct error *err)
{
    *out = NULL;
    if (open_backend(runtime, out, err) != STATUS_OK)
        return error_prefix(err, "runtime.device");
    const struct backend *backend = *out;
    runtime->threads = backend->threads;
    if (runtime->precision == PRECISION_AUTO)
        runtime->precision = backend->prefers_bf16 ? PRECISION_BF16 : PRECISION_F32;
    if (runtime->precision == PRECISION_BF16 && !backend->has_bf16)
        return error_set(err, ERR_INPUT,
                         "runtime.precision: bf16 needs %s, which the %s lacks; use --set "
                         "runtime.precision=f32",
                         backend->is_gpu ? "compute capability 8.0" : "AVX-512",
                         backend->processor);
    runtime->device = pool_string(pool, backend->name);
    return runtime->device ? STATUS_OK : error_memory(err);
}
