#include "workload/device.h"

#include <limits.h>
#include <math.h>

#include "backends/cpu/cpu.h"
#include "backends/ref/ref.h"
#include "base/strings.h"
#include "base/system.h"
#include "comm/comm.h"
#include "folder/folder.h"
#include "proof/examiner.h"
#include "proof/referee.h"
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
        return error_set(
            err, ERR_INPUT,
            "each process takes the GPU of its local rank; choose them with CUDA_VISIBLE_DEVICES");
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

static enum status settle_precision(struct runtime_spec *runtime, struct backend *backend,
                                    struct error *err)
{
    const char *newer_gpu = "compute capability 8.0";
    const struct {
        bool has;
        const char *needs;
    } precisions[] = {
        [PRECISION_F32] = {true},
        [PRECISION_BF16] = {backend->has_bf16, backend->is_gpu ? newer_gpu : "AVX-512"},
        [PRECISION_F16] = {backend->has_f16, "a GPU's tensor cores"},
        [PRECISION_TF32] = {backend->has_tf32,
                            backend->is_gpu ? newer_gpu : "a GPU's tensor cores"},
    };
    if (runtime->precision == PRECISION_AUTO)
        runtime->precision = backend->fastest == DTYPE_BF16  ? PRECISION_BF16
                             : backend->fastest == DTYPE_F16 ? PRECISION_F16
                                                             : PRECISION_F32;
    backend->uses_tf32 = runtime->precision == PRECISION_TF32;
    if (precisions[runtime->precision].has)
        return STATUS_OK;
    return error_set(
        err, ERR_INPUT,
        "runtime.precision: %s needs %s, which the %s lacks; use --set runtime.precision=f32",
        precision_names[runtime->precision], precisions[runtime->precision].needs,
        backend->processor);
}

/* Only the leader's choices of engines are recorded, so the other ranks make none by timing. */
enum status device_open(struct runtime_spec *runtime, struct pool *pool,
                        const struct progress *progress, struct backend **out, struct error *err)
{
    *out = NULL;
    if (open_backend(runtime, out, err) != STATUS_OK)
        return error_prefix(err, "runtime.device");
    struct backend *backend = *out;
    if (progress)
        backend->progress = *progress;
    const enum referee_way way = !runtime->self_check ? REFEREE_TRUSTS
                                 : comm_leads()       ? REFEREE_TIMES
                                                      : REFEREE_CHECKS;
    runtime->threads = backend->threads;
    TRY(settle_precision(runtime, backend, err));
    if (backend->is_gpu && referee_appoint(backend, runtime->engines, way, err) != STATUS_OK)
        return error_prefix(err, FOLDER_ENGINES);
    runtime->device = pool_string(pool, backend->name);
    return runtime->device ? STATUS_OK : error_memory(err);
}

void device_serve_as_examiner(const char *device, const char *threads)
{
    struct backend *backend = NULL;
    struct error refusal;
    int64_t count = 0;
    string_to_integer(threads, &count);
    open_backend(&(struct runtime_spec){device, .threads = (int)count}, &backend, &refusal);
    examiner_serve(backend, &refusal);
    backend_close(backend);
}
