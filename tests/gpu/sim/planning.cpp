/* The real cuDNN does all the planning. The linker sends the backend's calls through here, where
 * they are noted, and a profile of a device takes the place of the handle that cuDNN cannot make.
 */
#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "tests/gpu/sim/descriptors.h"

/* NOLINTBEGIN(*-reserved-*): these are the linker's names */
#define WRAPPED(name) extern "C" decltype(name) __real_##name, __wrap_##name
WRAPPED(cudnnCreate);
WRAPPED(cudnnDestroy);
WRAPPED(cudnnSetStream);
WRAPPED(cudnnBackendSetAttribute);
WRAPPED(cudnnBackendGetAttribute);
WRAPPED(cudnnBackendDestroyDescriptor);
WRAPPED(cudnnBackendExecute);

namespace
{

using descriptor = cudnnBackendDescriptor_t;

std::map<descriptor, std::map<cudnnBackendAttributeName_t, std::vector<int64_t>>> overheard;

/* An H100's published figures, under the capability that is asked for. */
descriptor make_profile()
{
    int capability = (int)sim::setting("SIM_CAPABILITY", 90);
    int shared = capability == 90   ? 232448
                 : capability == 80 ? 166912
                 : capability == 75 ? 65536
                                    : 101376;
    std::string json = "{\"deviceVer\":" + std::to_string(capability * 10) +
                       ",\"maxSharedMemoryPerBlockOptin\":" + std::to_string(shared) + R"(,
        "deviceName":"simulated GPU","cudaDeviceId":0,"pciDeviceId":0,"driverVer":13000,
        "isTccDriver":0,"supportCoopLaunch":1,"multiProcessorCount":132,"warpSize":32,
        "maxCtasPerSM":32,"maxThreadsPerSM":2048,"maxRegistersPerSM":65536,
        "maxThreadsPerBlock":1024,"regsPerBlock":65536,"maxBlockSize":[1024,1024,64],
        "maxSharedMemoryPerBlock":49152,"reservedSharedMemoryPerBlock":1024,
        "maxGridSize":[2147483647,65535,65535],"totalGlobalMem":85017493504,
        "l2CacheSize":52428800,"smClockRateKHz":1980000,"memClockRateKHz":2619000})";
    descriptor made = nullptr;
    if (cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &made) != 0 ||
        __real_cudnnBackendSetAttribute(made, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                        CUDNN_TYPE_CHAR, (int64_t)json.size(), json.data()) != 0 ||
        cudnnBackendFinalize(made) != 0)
        sim::violation("cuDNN does not take the device's profile");
    return made;
}

cudnnStatus_t attach_profile(descriptor to, cudnnBackendAttributeName_t name)
{
    static descriptor profile = make_profile();
    return __real_cudnnBackendSetAttribute(to, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &profile);
}

std::vector<int64_t> read(descriptor from, cudnnBackendAttributeName_t name,
                          cudnnBackendAttributeType_t type)
{
    std::vector<int32_t> values(64);
    int64_t count = 0;
    __real_cudnnBackendGetAttribute(from, name, type, (int64_t)values.size(), &count,
                                    values.data());
    return {values.begin(), values.begin() + count};
}

/* For the tests to judge which engines the backend settled on. */
void trace_plan(descriptor plan, int64_t workspace_bytes)
{
    descriptor engine = nullptr;
    int64_t count = 0;
    std::string notes;
    cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
    __real_cudnnBackendGetAttribute(sim::part(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG),
                                    CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                    &count, &engine);
    for (int64_t note : read(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE))
        notes += note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE           ? " tensor-cores"
                 : note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC    ? " nondeterministic"
                 : note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ? " down-converts"
                                                                    : "";
    __real_cudnnBackendDestroyDescriptor(engine);
    sim::trace("plan %lld%s", (long long)workspace_bytes, notes.c_str());
}

/* The plan must have been made for `handle`. */
std::vector<descriptor> operations_of(descriptor plan, cudnnHandle_t handle)
{
    descriptor configuration = sim::part(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    descriptor graph = sim::part(configuration, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (sim::part(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE) != handle ||
        sim::part(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE) != handle)
        sim::violation("a plan, or its graph, was not given the handle that runs it");
#pragma GCC diagnostic pop
    std::vector<descriptor> operations;
    for (int64_t operation : sim::attribute(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS))
        operations.push_back(reinterpret_cast<descriptor>(operation));
    return operations;
}

size_t workspace_of(descriptor plan)
{
    int64_t count = 0, bytes = 0;
    __real_cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                    CUDNN_TYPE_INT64, 1, &count, &bytes);
    return (size_t)bytes;
}

} // namespace

std::vector<int64_t> sim::attribute(descriptor of, cudnnBackendAttributeName_t name)
{
    if (overheard.count(of) == 0)
        violation("a descriptor was destroyed while its plan still needs it");
    return overheard[of][name];
}

descriptor sim::part(descriptor of, cudnnBackendAttributeName_t name)
{
    std::vector<int64_t> values = attribute(of, name);
    return values.empty() ? nullptr : reinterpret_cast<descriptor>(values[0]);
}

sim::tensor sim::tensor_of(descriptor described, descriptor addresses)
{
    tensor result = {
        nullptr,
        attribute(described, CUDNN_ATTR_TENSOR_DATA_TYPE).at(0) == CUDNN_DATA_BFLOAT16,
        attribute(described, CUDNN_ATTR_TENSOR_DIMENSIONS),
        attribute(described, CUDNN_ATTR_TENSOR_STRIDES),
    };
    if (attribute(described, CUDNN_ATTR_TENSOR_IS_VIRTUAL).at(0) != 0)
        return result;
    integers ids = attribute(addresses, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    auto id =
        std::find(ids.begin(), ids.end(), attribute(described, CUDNN_ATTR_TENSOR_UNIQUE_ID).at(0));
    result.array = reinterpret_cast<char *>(
        attribute(addresses, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at((size_t)(id - ids.begin())));
    bool is_hosts = attribute(described, CUDNN_ATTR_TENSOR_IS_BY_VALUE).at(0) != 0;
    need_device_memory("cuDNN's operand", result.array, is_hosts ? 0 : result.bytes(),
                       (size_t)attribute(described, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT).at(0));
    return result;
}

cudnnStatus_t __wrap_cudnnCreate(cudnnHandle_t *handle)
{
    sim::need_no_capture("cudnnCreate");
    *handle = new cudnnContext{};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t __wrap_cudnnDestroy(cudnnHandle_t handle)
{
    delete handle;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t __wrap_cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t __wrap_cudnnBackendSetAttribute(descriptor of, cudnnBackendAttributeName_t name,
                                              cudnnBackendAttributeType_t type, int64_t count,
                                              const void *values)
{
    bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ||
                   type == CUDNN_TYPE_BACKEND_DESCRIPTOR || type == CUDNN_TYPE_HANDLE;
    std::vector<int64_t> &noted = overheard[of][name];
    for (int64_t i = 0; i < count; i++)
        noted.push_back(type == CUDNN_TYPE_FLOAT ? (int64_t) static_cast<const float *>(values)[i]
                        : type == CUDNN_TYPE_BOOLEAN
                            ? (int64_t) static_cast<const bool *>(values)[i]
                        : is_wide ? static_cast<const int64_t *>(values)[i]
                                  : static_cast<const int32_t *>(values)[i]);
    if (type == CUDNN_TYPE_HANDLE)
        return CUDNN_STATUS_SUCCESS;
    if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
        attach_profile(of, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
    if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
        attach_profile(of, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    return __real_cudnnBackendSetAttribute(of, name, type, count, values);
}

cudnnStatus_t __wrap_cudnnBackendGetAttribute(descriptor of, cudnnBackendAttributeName_t name,
                                              cudnnBackendAttributeType_t type, int64_t room,
                                              int64_t *count, void *values)
{
    cudnnStatus_t status = __real_cudnnBackendGetAttribute(of, name, type, room, count, values);
    for (int64_t i = 0; name == CUDNN_ATTR_ENGINEHEUR_RESULTS && i < room; i++)
        overheard[static_cast<descriptor *>(values)[i]][CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH] =
            sim::attribute(of, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE && status == CUDNN_STATUS_SUCCESS)
        trace_plan(of, *static_cast<int64_t *>(values));
    return status;
}

cudnnStatus_t __wrap_cudnnBackendDestroyDescriptor(descriptor of)
{
    overheard.erase(of);
    return __real_cudnnBackendDestroyDescriptor(of);
}

/* The workspace is spoiled first and last, so that any overlap with the operands shows. */
cudnnStatus_t __wrap_cudnnBackendExecute(cudnnHandle_t handle, descriptor plan,
                                         descriptor addresses)
{
    std::vector<descriptor> operations = operations_of(plan, handle);
    sim::work compute = operations.size() > 1 ? sim::fusion(operations, addresses)
                                              : sim::convolution(operations.at(0), addresses);
    void *workspace = sim::part(addresses, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    size_t workspace_bytes = workspace_of(plan);
    sim::need_device_memory("cuDNN's workspace", workspace, workspace_bytes, 256);
    sim::enqueue(handle->stream, [=] {
        memset(workspace, 0xff, workspace_bytes);
        compute();
        memset(workspace, 0xff, workspace_bytes);
    });
    return CUDNN_STATUS_SUCCESS;
}
/* NOLINTEND(*-reserved-*) */
