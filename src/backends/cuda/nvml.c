/* The GPU's gauges. NVML comes with the driver, but not into every container, and its header not
 * with every toolkit; so it is looked for at run time, and its few functions are declared here. */
#include <math.h>
#include <stdlib.h>

#include "backends/cuda/internal.h"
#include "base/library.h"
#include "base/strings.h"

enum { NVML_SUCCESS = 0, NVML_DIE_SENSOR = 0 };

struct nvml_rates {
    unsigned busy_percent, memory_percent;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml {
    void *device;
    int (*start)(void);
    int (*stop)(void);
    int (*find)(const char *bus, void **device);
    int (*driver)(char *version, unsigned size);
    int (*rates)(void *device, struct nvml_rates *rates);
    int (*memory)(void *device, struct nvml_memory *memory);
    int (*temperature)(void *device, int sensor, unsigned *celsius);
    int (*power)(void *device, unsigned *milliwatts);
};

/* NVML numbers all the machine's GPUs, in an order of its own, so the bus says which is meant. */
struct nvml *nvml_open(int device)
{
    char bus[32];
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    struct nvml *nvml = library ? calloc(1, sizeof *nvml) : NULL;
    if (!nvml || !library_find(library, "nvmlInit_v2", &nvml->start) ||
        !library_find(library, "nvmlShutdown", &nvml->stop) ||
        !library_find(library, "nvmlDeviceGetHandleByPciBusId_v2", &nvml->find) ||
        nvml->start() != NVML_SUCCESS) {
        free(nvml);
        return NULL;
    }
    if (cuda_check(cudaDeviceGetPCIBusId(bus, sizeof bus, device), "", &(struct error){0}) !=
            STATUS_OK ||
        nvml->find(bus, &nvml->device) != NVML_SUCCESS) {
        nvml_close(nvml);
        return NULL;
    }
    library_find(library, "nvmlSystemGetDriverVersion", &nvml->driver);
    library_find(library, "nvmlDeviceGetUtilizationRates", &nvml->rates);
    library_find(library, "nvmlDeviceGetMemoryInfo", &nvml->memory);
    library_find(library, "nvmlDeviceGetTemperature", &nvml->temperature);
    library_find(library, "nvmlDeviceGetPowerUsage", &nvml->power);
    return nvml;
}

void nvml_name_driver(const struct nvml *nvml, char *name, size_t size)
{
    char version[80];
    if (nvml && nvml->driver && nvml->driver(version, sizeof version) == NVML_SUCCESS)
        string_copy(name, size, version);
}

/* Any gauge may be missing: a slice of a GPU has no load, and some cards no power meter. */
void nvml_read(const struct nvml *nvml, struct gpu_usage *usage)
{
    const double none = (double)NAN;
    struct nvml_rates rates;
    struct nvml_memory memory;
    unsigned value;
    *usage = (struct gpu_usage){none, none, none, none, none};
    if (nvml->rates && nvml->rates(nvml->device, &rates) == NVML_SUCCESS)
        usage->load = rates.busy_percent / 100.0;
    if (nvml->memory && nvml->memory(nvml->device, &memory) == NVML_SUCCESS) {
        usage->used_bytes = (double)memory.used;
        usage->total_bytes = (double)memory.total;
    }
    if (nvml->temperature &&
        nvml->temperature(nvml->device, NVML_DIE_SENSOR, &value) == NVML_SUCCESS)
        usage->celsius = value;
    if (nvml->power && nvml->power(nvml->device, &value) == NVML_SUCCESS)
        usage->watts = value / 1000.0;
}

void nvml_close(struct nvml *nvml)
{
    if (nvml)
        nvml->stop();
    free(nvml);
}
