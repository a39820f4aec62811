#include "workload/gpu.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "workload/gpu_libraries.h"

#define DRIVER "libcuda.so.1"
#define MODULE "libstoker-cuda.so"

/* The answers of cuInit() that mean that nothing is wrong but the lack of a GPU. */
enum { DRIVER_IS_STUB = 34, DRIVER_HAS_NO_DEVICE = 100 };

static bool gpus_are_hidden(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (*visible == '\0' || *visible == '-');
}

static bool has_device_files(void)
{
    glob_t found;
    bool any = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* Says why there is no GPU, or gives NULL if there is one. The driver stays loaded, since it may
 * have started threads. */
static const char *absence(void)
{
    if (gpus_are_hidden())
        return "CUDA_VISIBLE_DEVICES hides them all";
    void *driver = dlopen(DRIVER, RTLD_NOW);
    int (*initialise)(unsigned flags) = NULL;
    if (driver)
        memcpy(&initialise, &(void *){dlsym(driver, "cuInit")}, sizeof initialise);
    int answer = initialise ? initialise(0) : DRIVER_IS_STUB;
    if (answer == DRIVER_IS_STUB)
        return has_device_files() ? NULL : "NVIDIA's driver is not installed";
    return answer == DRIVER_HAS_NO_DEVICE ? "the driver finds none" : NULL;
}

bool gpu_is_present(void)
{
    return absence() == NULL;
}

int gpu_count(void)
{
    if (!gpu_is_present())
        return 0;
    void *driver = dlopen(DRIVER, RTLD_NOW);
    int count = 0, (*get_count)(int *count) = NULL;
    if (driver)
        memcpy(&get_count, &(void *){dlsym(driver, "cuDeviceGetCount")}, sizeof get_count);
    return get_count && get_count(&count) == 0 && count > 0 ? count : 1;
}

/* The loader's message begins with the name of the library that it could not find. */
static enum status explain_loading(const char *message, struct error *err)
{
    if (string_after(message, MODULE ":"))
        return error_set(err, ERR_INPUT,
                         "there is a GPU, but no " MODULE " beside this program: build again with "
                         "the CUDA toolkit and cuDNN 9 installed");
    return error_set(err, ERR_INPUT, "the CUDA module does not load: %s", message);
}

static enum status open_module(int device, int threads, struct backend **out, struct error *err)
{
    const char *reason = absence();
    if (reason)
        return error_set(err, ERR_INPUT, "there is no GPU: %s", reason);
    TRY(gpu_libraries_load(err));
    void *library = dlopen(MODULE, RTLD_NOW);
    const struct backend_module *module = library ? dlsym(library, "stoker_module") : NULL;
    if (!module)
        return explain_loading(dlerror(), err);
    if (!string_equal(module->source_hash, backend_source_hash))
        return error_set(err, ERR_INPUT,
                         MODULE " is from another build of Stoker: build both again");
    if (module->open(device, threads, gpu_libraries_load_nccl, out, err) == STATUS_OK)
        return STATUS_OK;
    gpu_libraries_blame(err);
    return err->status;
}

enum status gpu_open(int device, int threads, struct backend **out, struct error *err)
{
    struct error cause;
    *out = NULL;
    if (open_module(device, threads, out, &cause) == STATUS_OK)
        return STATUS_OK;
    return error_set(err, ERR_INPUT, "%s. To use the CPU, add --device cpu", cause.message);
}
