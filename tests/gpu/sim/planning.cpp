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

descriptor make_profile()
{
    const sim::profile &card = sim::card();
    auto member = [](const char *name, int64_t value) {
        return "\"" + std::string(name) + "\":" + std::to_string(value) + ",";
    };
    std::string json = "{" + member("deviceVer", card.capability * 10L) +
                       member("multiProcessorCount", card.processors) +
                       member("maxSharedMemoryPerBlockOptin", card.shared_kb * 1024L) +
                       member("reservedSharedMemoryPerBlock", card.capability >= 80 ? 1024 : 0) +
                       member("maxThreadsPerSM", card.threads_a_processor) +
                       member("maxCtasPerSM", card.blocks_a_processor) +
                       member("l2CacheSize", (int64_t)card.cache_mb << 20) +
                       member("totalGlobalMem", (int64_t)card.memory_gb << 30) +
                       member("smClockRateKHz", card.megahertz * 1000L) + R"(
        "deviceName":"simulated GPU","cudaDeviceId":0,"pciDeviceId":0,"driverVer":13000,
        "isTccDriver":0,"supportCoopLaunch":1,"warpSize":32,"maxRegistersPerSM":65536,
        "maxThreadsPerBlock":1024,"regsPerBlock":65536,"maxBlockSize":[1024,1024,64],
        "maxSharedMemoryPerBlock":49152,"maxGridSize":[2147483647,65535,65535],
        "memClockRateKHz":2619000})";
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

struct engine_facts {
    int64_t number;
    std::string notes;
};

engine_facts engine_of(descriptor plan)
{
    descriptor engine = nullptr;
    int64_t count = 0;
    engine_facts facts = {};
    cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine);
    __real_cudnnBackendGetAttribute(sim::part(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG),
                                    CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                    &count, &engine);
    __real_cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1,
                                    &count, &facts.number);
    for (int64_t note : read(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE))
        facts.notes += note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE           ? " tensor-cores"
                       : note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC    ? " nondeterministic"
                       : note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ? " down-converts"
                                                                          : "";
    __real_cudnnBackendDestroyDescriptor(engine);
    return facts;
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
    int64_t given = attribute(described, CUDNN_ATTR_TENSOR_DATA_TYPE).at(0);
    tensor result = {
        nullptr,
        given == CUDNN_DATA_BFLOAT16 ? type::BF16
        : given == CUDNN_DATA_HALF   ? type::F16
                                     : type::F32,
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
        sim::trace("plan %lld%s", *static_cast<long long *>(values), engine_of(of).notes.c_str());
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
    engine_facts engine = engine_of(plan);
    sim::work compute = operations.size() > 1
                            ? sim::fusion(operations, addresses)
                            : sim::convolution(operations.at(0), addresses, engine.number,
                                               engine.notes == " tensor-cores");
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
