/* Opening a GPU, and the backend's table. */
#include <stdlib.h>

#include "backends/cuda/ops.h"
#include "backends/cuda/plan.h"
#include "base/library.h"
#include "base/strings.h"
#include "base/system.h"

/* CUDA 13 has no code for the V100. */
enum { OLDEST_CAPABILITY = CUDART_VERSION < 13000 ? 70 : 75, BF16_CAPABILITY = 80 };

/* NULL if no table has it. */
static const struct cuda_op *find(const struct op *op)
{
    static const struct cuda_op *const tables[] = {
        cuda_arrange_ops, cuda_map_ops,       cuda_norm_ops,      cuda_step_ops,
        cuda_product_ops, cuda_attention_ops, cuda_recurrence_ops};
    for (int i = 0; i < COUNT_OF(tables); i++)
        if (tables[i][op->kind].launch || tables[i][op->kind].run)
            return &tables[i][op->kind];
    return NULL;
}

static void release(struct backend *backend, const struct op *op, void *prepared)
{
    if (prepared && find(op)->release && cuda_drain(cuda_of(backend)))
        find(op)->release(prepared);
}

static enum status prepare_by(struct backend *backend, const struct op *op, struct choice choice,
                              void **prepared, size_t *workspace_bytes, struct error *err)
{
    const struct cuda_op *row = find(op);
    void *plan = NULL;
    if (!row)
        return error_set(err, ERR_BACKEND, "the cuda backend has no %s", op_type(op->kind)->name);
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        TRY(cuda_check_size(&op->inputs[i].shape, err));
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        TRY(cuda_check_size(&op->outputs[i].shape, err));
    *workspace_bytes = row->workspace_bytes ? row->workspace_bytes(op) : 0;
    if (!row->plan)
        choice_takes(&choice, &(struct engine_name){""}, true);
    else if (row->plan(cuda_of(backend), op, &choice, &plan, workspace_bytes, err) != STATUS_OK) {
        release(backend, op, plan);
        return err->status;
    }
    *prepared = plan;
    return STATUS_OK;
}

static enum status prepare_engine(struct backend *backend, const struct op *op, const char *engine,
                                  void **prepared, size_t *workspace_bytes, struct error *err)
{
    return prepare_by(backend, op, (struct choice){engine}, prepared, workspace_bytes, err);
}

static enum status prepare(struct backend *backend, const struct op *op, void **prepared,
                           size_t *workspace_bytes, struct error *err)
{
    return prepare_engine(backend, op, NULL, prepared, workspace_bytes, err);
}

static enum status list_engines(struct backend *backend, const struct op *op,
                                struct engine_list *list, struct error *err)
{
    void *prepared = NULL;
    *list = (struct engine_list){0};
    TRY(prepare_by(backend, op, (struct choice){.list = list}, &prepared, &(size_t){0}, err));
    release(backend, op, prepared);
    return STATUS_OK;
}

/* A linear op that only additions read is left to them, and adds as it multiplies. */
static struct streaming streaming(const struct backend *backend, const struct op *op)
{
    (void)backend;
    return (struct streaming){.can_defer = cuda_product_can_add(op),
                              .takes_deferred = op->kind == OP_ADD ? 1U << 0 | 1U << 1 : 0,
                              .wants_halves = cuda_product_wants_halves(op),
                              .can_begin_early = op->kind == OP_ALL_REDUCE};
}

static enum status add_deferred(const struct cuda_backend *cuda, const struct call *add,
                                struct error *err)
{
    const void *sum = add->makers[0] ? add->in[1] : add->in[0]; /* NULL if both are deferred */
    for (int i = 0; i < 2; i++) {
        if (add->makers[i]) {
            TRY(cuda_product_run(cuda, add->makers[i], sum, add->out[0], err));
            sum = add->out[0];
        }
    }
    return STATUS_OK;
}

static enum status run_one(const struct cuda_backend *cuda, const struct call *call,
                           struct error *err)
{
    const struct cuda_op *row = find(call->op);
    if (call->defers)
        return STATUS_OK;
    if (call->makers[0] || call->makers[1])
        TRY(add_deferred(cuda, call, err));
    else if (call->prepared || !row->launch)
        TRY(row->run(cuda, call, err));
    else
        row->launch(cuda->stream, call);
    return cuda_check(cudaGetLastError(), "launching a kernel", err);
}

static enum status run(struct backend *backend, const struct call *calls, size_t count,
                       struct error *err)
{
    for (const struct call *call = calls; call < calls + count; call++)
        if (run_one(cuda_of(backend), call, err) != STATUS_OK)
            return error_prefix(err, "%s", op_type(call->op->kind)->name);
    return STATUS_OK;
}

static bool read_usage(struct backend *backend, struct gpu_usage *usage)
{
    const struct nvml *nvml = cuda_of(backend)->nvml;
    if (nvml)
        nvml_read(nvml, usage);
    return nvml != NULL;
}

static void release_device(struct cuda_backend *cuda)
{
    nccl_leave(cuda->nccl);
    nvml_close(cuda->nvml);
    cuda_attention_free_all(cuda);
    if (cuda->cublas)
        cublasLtDestroy(cuda->cublas);
    if (cuda->cudnn)
        cudnnDestroy(cuda->cudnn);
    if (cuda->cublas_workspace)
        cudaFree(cuda->cublas_workspace);
    if (cuda->inbound)
        cudaStreamDestroy(cuda->inbound);
    if (cuda->stream)
        cudaStreamDestroy(cuda->stream);
}

static void close_backend(struct backend *backend)
{
    struct cuda_backend *cuda = cuda_of(backend);
    if (cuda->stuck.status == STATUS_OK)
        release_device(cuda);
    free(cuda);
}

/* Every rank must have room for the one plan. */
static void share_least_memory(struct backend *backend)
{
    enum { UNIT = 1 << 20 }; /* of which a float counts exactly */
    for (int rank = 0; rank < backend->peers.count; rank++) {
        size_t units = rank == backend->peers.rank ? backend->available_bytes / UNIT : 0;
        float theirs = (float)units;
        backend->peers.sum(&theirs, 1);
        backend->available_bytes = MIN(backend->available_bytes, (size_t)theirs * UNIT);
    }
}

/* What memory is left is known only once NCCL's first sums are done. */
static enum status join(struct backend *backend, struct error *err)
{
    struct cuda_backend *cuda = cuda_of(backend);
    TRY(nccl_join(backend, err));
    enum status status = cuda_wait(cuda, NULL, "meeting the other ranks", err);
    TRY(backend->peers.agree(status == STATUS_OK ? cuda_measure_memory(cuda, err) : status, err));
    share_least_memory(backend);
    return STATUS_OK;
}

static const struct backend_api api = {
    .close = close_backend,
    .memory = &cuda_memory,
    .routines = &cuda_routines,
    .prepare = prepare,
    .release = release,
    .run = run,
    .streaming = streaming,
    .packed_bytes = cuda_product_packed_bytes,
    .pack = cuda_product_pack,
    .list_engines = list_engines,
    .prepare_engine = prepare_engine,
    .time = cuda_time,
    .join = join,
    .read_usage = read_usage,
};

static enum status check_driver(int *device, struct error *err)
{
    int count = 0, driver = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorInsufficientDriver) {
        cudaDriverGetVersion(&driver);
        if (driver == 0)
            return error_set(err, ERR_INPUT, "there is a GPU, but NVIDIA's driver does not load");
        return error_set(err, ERR_INPUT,
                         "the NVIDIA driver is too old: it runs CUDA %d.%d, and this build needs "
                         "%d; update it, or build with an older toolkit",
                         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    TRY(cuda_check(result, "looking for GPUs", err));
    if (*device < 0) /* ranks may share a GPU to evaluate, and nccl_join() refuses that to train */
        *device = (-1 - *device) % MAX(count, 1);
    if (*device >= count)
        return error_set(err, ERR_INPUT, "there is no cuda:%d: the last GPU is cuda:%d", *device,
                         count - 1);
    return STATUS_OK;
}

static enum status identify(struct cuda_backend *cuda, int device, struct error *err)
{
    struct backend *backend = &cuda->base;
    struct cudaDeviceProp properties;
    TRY(cuda_check(cudaGetDeviceProperties(&properties, device), "examining the GPU", err));
    int capability = 10 * properties.major + properties.minor;
    if (capability < OLDEST_CAPABILITY)
        return error_set(
            err, ERR_INPUT, "the %s has compute capability %d.%d, and this build needs %d.%d%s",
            properties.name, properties.major, properties.minor, OLDEST_CAPABILITY / 10,
            OLDEST_CAPABILITY % 10, capability == 70 ? "; build with the CUDA 12 toolkit" : "");
    cuda->uuid = properties.uuid;
    cuda->capability = capability;
    cuda->multiprocessors = properties.multiProcessorCount;
    backend->has_bf16 = backend->has_tf32 = capability >= BF16_CAPABILITY;
    backend->has_f16 = true;
    backend->fastest = backend->has_bf16 ? DTYPE_BF16 : DTYPE_F16;
    for (size_t i = 0; i < sizeof cuda->uuid.bytes; i++)
        string_format(backend->card + 2 * i, 3, "%02x", (unsigned char)cuda->uuid.bytes[i]);
    if (device > 0)
        string_format(backend->name, sizeof backend->name, "cuda:%d", device);
    string_copy(backend->processor, sizeof backend->processor, properties.name);
    return STATUS_OK;
}

/* cuDNN loads the last of its parts as it finishes its first descriptor. */
static enum status try_cudnn(struct error *err)
{
    struct plan plan = {0};
    enum status status = plan_add_tensor(
        &plan, 0,
        (struct plan_tensor){
            CUDNN_DATA_FLOAT, ON_DEVICE, {1, 1, 1, 1}, {1, 1, 1, 1}, CUDA_TENSOR_ALIGNMENT},
        err);
    plan_release(&plan);
    return status;
}

static enum status start_libraries(struct cuda_backend *cuda, struct error *err)
{
    TRY(cudnn_check(cudnnCreate(&cuda->cudnn), err));
    TRY(try_cudnn(err));
    TRY(cudnn_check(cudnnSetStream(cuda->cudnn, cuda->stream), err));
    TRY(cuda_check(cudaMalloc(&cuda->cublas_workspace, CUBLAS_WORKSPACE_BYTES), "starting", err));
    TRY(cublas_check(cublasLtCreate(&cuda->cublas), err));
    string_format(cuda->base.libraries, sizeof cuda->base.libraries,
                  "CUDA module %08x (toolkit %d), cuDNN %zu, cuBLAS %zu", system_build_id(),
                  CUDART_VERSION, cudnnGetVersion(), cublasLtGetVersion());
    int major, minor, (*nvrtc_version)(int *major, int *minor);
    if (library_find(RTLD_DEFAULT, "nvrtcVersion", &nvrtc_version) &&
        nvrtc_version(&major, &minor) == 0)
        string_append(cuda->base.libraries, sizeof cuda->base.libraries, ", NVRTC %d.%d", major,
                      minor);
    return STATUS_OK;
}

/* The current device belongs to the thread, which is why the opener must be the user. */
static enum status start(struct cuda_backend *cuda, int device, struct error *err)
{
    int driver = 0;
    TRY(check_driver(&device, err));
    TRY(identify(cuda, device, err));
    TRY(cuda_check(cudaSetDevice(device), "starting", err));
    TRY(cuda_check(cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking), "starting",
                   err));
    TRY(cuda_check(cudaStreamCreateWithFlags(&cuda->inbound, cudaStreamNonBlocking), "starting",
                   err));
    TRY(start_libraries(cuda, err));
    TRY(cuda_check(cudaDriverGetVersion(&driver), "starting", err));
    string_format(cuda->base.driver, sizeof cuda->base.driver, "for CUDA %d.%d", driver / 1000,
                  driver % 1000 / 10);
    cuda->nvml = nvml_open(device);
    nvml_name_driver(cuda->nvml, cuda->base.driver, sizeof cuda->base.driver);
    return cuda_measure_memory(cuda, err);
}

static enum status open_backend(int device, int threads,
                                enum status (*load_nccl)(void **, struct error *),
                                struct backend **out, struct error *err)
{
    struct cuda_backend *cuda = calloc(1, sizeof *cuda);
    *out = NULL;
    if (!cuda)
        return error_memory(err);
    cuda->base = (struct backend){&api, "cuda", .is_gpu = true, .threads = threads};
    cuda->load_nccl = load_nccl;
    enum status status = start(cuda, device, err);
    if (status == STATUS_OK)
        *out = &cuda->base;
    else
        close_backend(&cuda->base);
    return status;
}

__attribute__((visibility("default")))
const struct backend_module stoker_module = {backend_source_hash, open_backend};
