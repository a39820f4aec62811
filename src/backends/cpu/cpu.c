#include "backends/cpu/cpu.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backends/common/host.h"
#include "backends/cpu/internal.h"
#include "backends/cpu/onednn.h"
#include "base/clock.h"
#include "base/strings.h"
#include "base/system.h"

/* oneDNN's instruction sets are masks, each including those that it extends. */
static bool has_isa(dnnl_cpu_isa_t isa)
{
    return (dnnl_get_effective_cpu_isa() & isa) == isa;
}

#ifdef __x86_64__
/* Linux lends AMX's registers only to a process that asks. Older headers lack these names. */
static bool may_use_tiles(void)
{
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}
#endif

const struct cpu_kernels *cpu_usable_kernels(int rank)
{
    const struct cpu_kernels *usable[5];
    int count = 0;
#ifdef __x86_64__
    if (has_isa(dnnl_cpu_isa_avx512_core_amx) && may_use_tiles())
        usable[count++] = &cpu_kernels_amx;
    if (has_isa(dnnl_cpu_isa_avx512_core_bf16))
        usable[count++] = &cpu_kernels_avx512_bf16;
    if (has_isa(dnnl_cpu_isa_avx512_core))
        usable[count++] = &cpu_kernels_avx512;
    if (has_isa(dnnl_cpu_isa_avx2))
        usable[count++] = &cpu_kernels_avx2;
#endif
    usable[count++] = &cpu_kernels_portable;
    return rank < count ? usable[rank] : NULL;
}

bool cpu_has_bf16(void)
{
    return has_isa(dnnl_cpu_isa_avx512_core);
}

static struct cpu_backend *cpu_of(struct backend *backend)
{
    return (struct cpu_backend *)backend;
}

static enum status prepare(struct backend *backend, const struct op *op, void **prepared,
                           size_t *workspace_bytes, struct error *err)
{
    struct op_product view;
    struct cpu_product *product = NULL;
    struct cpu_op own = cpu_op(cpu_of(backend), op);
    if (own.run)
        *workspace_bytes = own.workspace_bytes ? own.workspace_bytes(cpu_of(backend), op) : 0;
    else if (op_product(op, &view))
        TRY(cpu_product_new(cpu_of(backend), op, &product, workspace_bytes, err));
    else
        return error_set(err, ERR_BACKEND, "the cpu backend has no %s", op_type(op->kind)->name);
    *prepared = product;
    return STATUS_OK;
}

static struct streaming streaming(const struct backend *backend, const struct op *op)
{
    return cpu_op((const struct cpu_backend *)backend, op).streaming;
}

static size_t packed_bytes(const struct backend *backend, const struct call *call)
{
    return call->prepared ? cpu_product_packed_bytes(call->prepared)
                          : cpu_packed_bytes((const struct cpu_backend *)backend, call->op);
}

static enum status pack(struct backend *backend, const struct call *call, struct error *err)
{
    if (call->prepared)
        return cpu_product_pack(cpu_of(backend), call, err);
    cpu_pack(cpu_of(backend), call);
    return STATUS_OK;
}

static void release(struct backend *backend, const struct op *op, void *prepared)
{
    (void)backend;
    (void)op;
    cpu_product_free(prepared);
}

static enum status run(struct backend *backend, const struct call *calls, size_t count,
                       struct error *err)
{
    for (const struct call *call = calls; call < calls + count; call++) {
        if (call->prepared)
            TRY(cpu_product_run(cpu_of(backend), call, err));
        else
            cpu_op(cpu_of(backend), call->op).run(cpu_of(backend), call);
    }
    return STATUS_OK;
}

/* The best of several tries, since anything else on the machine can only slow one down. */
static double best_rate(const struct cpu_backend *cpu, const float *values, size_t count,
                        enum multiplier multiplier)
{
    enum { TRIES = 10 };
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = clock_seconds();
        cpu->kernels->exercise(values, count, multiplier, cpu->partials);
        best = fmax(best, (double)count / (clock_seconds() - start));
    }
    return best;
}

static enum status measure_limits(struct backend *backend, struct backend_limits *limits,
                                  struct error *err)
{
    const size_t multiply_adds = (size_t)backend->threads << 29;
    struct buffer values = {(size_t)512 << 20}; /* more than any cache */
    TRY(buffer_allocate(backend, &values, err));
    const enum multiplier multiplier = cpu_of(backend)->kernels->multiplier;
    limits->flops = 2 * best_rate(cpu_of(backend), NULL, multiply_adds, MULTIPLIER_FLOATS);
    limits->bf16_flops = multiplier == MULTIPLIER_FLOATS
                             ? 0
                             : 2 * best_rate(cpu_of(backend), NULL, 4 * multiply_adds, multiplier);
    limits->bytes = sizeof(float) * best_rate(cpu_of(backend), (const void *)values.data,
                                              values.bytes / sizeof(float), MULTIPLIER_FLOATS);
    buffer_release(backend, &values);
    return STATUS_OK;
}

/* Work is still divided by the number of threads, which this leaves as it is. */
static void work_alone(bool is_alone)
{
    omp_set_max_active_levels(!is_alone);
}

static void close_backend(struct backend *backend)
{
    struct cpu_backend *cpu = cpu_of(backend);
    dnnl_stream_destroy(cpu->stream);
    dnnl_engine_destroy(cpu->engine);
    free(cpu->partials);
    free(cpu);
}

static const struct backend_api api = {
    .close = close_backend,
    .memory = &cpu_memory,
    .routines = &host_routines,
    .prepare = prepare,
    .release = release,
    .run = run,
    .streaming = streaming,
    .packed_bytes = packed_bytes,
    .pack = pack,
    .work_alone = work_alone,
    .measure_limits = measure_limits,
};

static enum status start(struct cpu_backend *cpu, struct error *err)
{
    /* oneDNN divides an op's work by the thread count that it sees when the op is prepared. */
    omp_set_dynamic(0);
    omp_set_num_threads(cpu->base.threads);
    cpu->partials = calloc((size_t)cpu->base.threads, sizeof *cpu->partials);
    if (!cpu->partials)
        return error_memory(err);
    TRY(onednn_check(dnnl_engine_create(&cpu->engine, dnnl_cpu, 0), err));
    return onednn_check(dnnl_stream_create(&cpu->stream, cpu->engine, dnnl_stream_default_flags),
                        err);
}

enum status cpu_open(int threads, const struct cpu_kernels *kernels, struct backend **out,
                     struct error *err)
{
    *out = NULL;
    struct cpu_backend *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return error_memory(err);
    cpu->kernels = kernels;
    cpu->base =
        (struct backend){.api = &api,
                         .name = "cpu",
                         .threads = MIN(threads, omp_get_thread_limit()),
                         .has_bf16 = cpu_has_bf16(),
                         .fastest = has_isa(dnnl_cpu_isa_avx512_core_bf16) ? DTYPE_BF16 : DTYPE_F32,
                         .available_bytes = system_usable_bytes()};
    system_processor_name(cpu->base.processor, sizeof cpu->base.processor);
    const dnnl_version_t *version = dnnl_version();
    string_format(cpu->base.libraries, sizeof cpu->base.libraries,
                  "oneDNN %d.%d.%d (isa %#x), %s kernels", version->major, version->minor,
                  version->patch, (unsigned)dnnl_get_effective_cpu_isa(), kernels->name);

    enum status status = start(cpu, err);
    if (status == STATUS_OK)
        *out = &cpu->base;
    else
        close_backend(&cpu->base);
    return status;
}
