/* The machine, and the runtime's errors. */
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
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

bool sim::is_examiner()
{
    static const bool is = [] {
        std::ifstream words("/proc/self/cmdline");
        std::string word;
        return std::getline(words, word, '\0') && std::getline(words, word, '\0') &&
               word == "--examiner";
    }();
    return is;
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
    static FILE *const file = path == nullptr ? nullptr
                              : is_examiner()
                                  ? fopen((path + std::string(".examiner")).c_str(), "ae")
                                  : fopen(path, "we");
    if (file == nullptr)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    fputs("\n", file);
    fflush(file);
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
    return error == cudaErrorMemoryAllocation ? "out of memory"
           : error == cudaErrorIllegalAddress ? "an illegal memory access was encountered"
                                              : "a simulated failure";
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
    if (sim::setting("SIM_EXCLUSIVE", 0) != 0 && sim::is_examiner())
        return sim::fail(cudaErrorDevicesUnavailable);
    has_device = device < sim::setting("SIM_DEVICES", 1);
    return has_device ? cudaSuccess : sim::fail(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device)
{
    int capability = sim::card().capability;
    *prop = {};
    snprintf(prop->name, sizeof prop->name, "simulated %s", sim::card().name);
    prop->uuid.bytes[0] = (char)sim::setting("SIM_SERIAL", 0);
    prop->uuid.bytes[sizeof prop->uuid.bytes - 1] = (char)(-1 - device);
    prop->major = capability / 10;
    prop->minor = capability % 10;
    prop->multiProcessorCount = (int)sim::setting("SIM_PROCESSORS", sim::card().processors);
    return device < sim::setting("SIM_DEVICES", 1) ? cudaSuccess
                                                   : sim::fail(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", device);
    return cudaSuccess;
}
