/* The machine, and the runtime's errors. */
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/gpu/sim/sim.h"

namespace
{
thread_local cudaError_t last_error = cudaSuccess;
thread_local bool has_device = false;
} // namespace

double sim::setting(const char *name, double fallback)
{
    const char *value = getenv(name);
    return value != nullptr ? strtod(value, nullptr) : fallback;
}

void sim::violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("simulated GPU: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    _exit(SIM_VIOLATION);
}

void sim::trace(const char *format, ...)
{
    static const char *const path = getenv("SIM_TRACE");
    static FILE *const file = path != nullptr ? fopen(path, "we") : nullptr;
    if (file == nullptr)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    fputs("\n", file);
    va_end(arguments);
}

cudaError_t sim::fail(cudaError_t error)
{
    return last_error = error;
}

void sim::need_device(const char *call)
{
    if (!has_device)
        violation("%s, on a thread that has chosen no device", call);
}

cudaError_t cudaGetLastError()
{
    return std::exchange(last_error, cudaSuccess);
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorMemoryAllocation ? "out of memory" : "a simulated failure";
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)sim::setting("SIM_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

/* As the real one does, it leaves `count` alone when it fails. */
cudaError_t cudaGetDeviceCount(int *count)
{
    if ((int)sim::setting("SIM_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return sim::fail(cudaErrorInsufficientDriver);
    *count = (int)sim::setting("SIM_DEVICES", 1);
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    has_device = device < sim::setting("SIM_DEVICES", 1);
    return has_device ? cudaSuccess : sim::fail(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device)
{
    int capability = (int)sim::setting("SIM_CAPABILITY", 90);
    *prop = {"simulated GPU"};
    prop->uuid.bytes[sizeof prop->uuid.bytes - 1] = (char)(-1 - device);
    prop->major = capability / 10;
    prop->minor = capability % 10;
    prop->multiProcessorCount = (int)sim::setting("SIM_PROCESSORS", 132);
    return device < sim::setting("SIM_DEVICES", 1) ? cudaSuccess
                                                   : sim::fail(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", device);
    return cudaSuccess;
}
