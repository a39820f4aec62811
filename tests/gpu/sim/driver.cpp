/* libcuda.so.1 and libnvidia-ml.so.1, as far as Stoker and cuDNN's planning use them. With
 * SIM_NVML=0 the second fails to start. */
#include <cstdio>
#include <cstdlib>
#include <cstring>

static bool is_zero(const char *name)
{
    const char *value = getenv(name);
    return value != nullptr && strcmp(value, "0") == 0;
}

extern "C" {

int cuInit(unsigned /* flags */)
{
    return is_zero("SIM_DEVICES") ? 100 : 0;
}

int cuDeviceGetCount(int *count)
{
    const char *value = getenv("SIM_DEVICES");
    *count = value != nullptr ? (int)strtol(value, nullptr, 10) : 1;
    return 0;
}

/* cuDNN finds this driver too. It compiles some kernels as it plans, and then loads them. */
int cuLibraryLoadData(const void **library)
{
    *library = "a library";
    return is_zero("SIM_LOADS_KERNELS") ? 801 : 0;
}

int cuLibraryGetKernel(const void **kernel)
{
    *kernel = "a kernel";
    return 0;
}

int cuKernelSetAttribute()
{
    return 0;
}

int cuLibraryUnload()
{
    return 0;
}

/* It and NVRTC need each of these to be there. */
int cuUnsupported()
{
    return 801;
}
#define UNSUPPORTED(name) int name() __attribute__((alias("cuUnsupported")))
UNSUPPORTED(cuCtxGetCurrent);
UNSUPPORTED(cuCtxGetLimit);
UNSUPPORTED(cuCtxPopCurrent);
UNSUPPORTED(cuCtxPushCurrent);
UNSUPPORTED(cuDeviceGet);
UNSUPPORTED(cuDriverGetVersion);
UNSUPPORTED(cuGetErrorName);
UNSUPPORTED(cuGetErrorString);
UNSUPPORTED(cuGetExportTable);
UNSUPPORTED(cuKernelGetAttribute);
UNSUPPORTED(cuLaunchCooperativeKernel);
UNSUPPORTED(cuLaunchKernel);
UNSUPPORTED(cuLaunchKernelEx);
UNSUPPORTED(cuLibraryLoadFromFile);
UNSUPPORTED(cuLinkAddData);
UNSUPPORTED(cuLinkComplete);
UNSUPPORTED(cuLinkCreate);
UNSUPPORTED(cuLinkDestroy);
UNSUPPORTED(cuOccupancyMaxPotentialClusterSize);
UNSUPPORTED(cuStreamGetCtx);

int nvmlInit_v2()
{
    return is_zero("SIM_NVML") ? 9 : 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    const char *given = getenv("SIM_DRIVER_NAME");
    snprintf(version, size, "%s", given != nullptr ? given : "580.0");
    return 0;
}

int nvmlShutdown()
{
    return 0;
}

/* Only the first GPU has a power meter. */
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, bool **has_meter)
{
    static bool answers[] = {false, true};
    *has_meter = &answers[strcmp(bus, "0000:00:00.0") == 0 ? 1 : 0];
    return 0;
}

int nvmlDeviceGetUtilizationRates(bool * /* device */, unsigned busy_and_memory[2])
{
    busy_and_memory[0] = 97;
    busy_and_memory[1] = 40;
    return 0;
}

int nvmlDeviceGetMemoryInfo(bool * /* device */, unsigned long long total_free_used[3])
{
    total_free_used[0] = 80000000000;
    total_free_used[1] = 67700000000;
    total_free_used[2] = 12300000000;
    return 0;
}

int nvmlDeviceGetTemperature(bool * /* device */, int /* sensor */, unsigned *celsius)
{
    *celsius = 61;
    return 0;
}

int nvmlDeviceGetPowerUsage(const bool *has_meter, unsigned *milliwatts)
{
    *milliwatts = 412000;
    return *has_meter ? 0 : 3;
}
}
