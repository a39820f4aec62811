#include "workload/gpu_libraries.h"

#include <link.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/library.h"
#include "base/strings.h"
#include "workload/gpu_folders.h"

#define CUDNN "libcudnn.so.9"
#define NCCL "libnccl.so.2"

/* CUDNN only passes calls on to these. It looks for each by name as it is first needed, so it may
 * take another version's from LD_LIBRARY_PATH, and it aborts the process if it finds none. So they
 * are all loaded first, from its own folder. */
static const char *const cudnn_parts[] = {
    "libcudnn_graph.so.9",
    "libcudnn_heuristic.so.9",
    "libcudnn_engines_precompiled.so.9",
    "libcudnn_engines_runtime_compiled.so.9",
};

/* And these, which only some versions have. */
static const char *const later_parts[] = {"libcudnn_engines_tensor_ir.so.9", "libcudnn_ext.so.9"};

static const char *const cublas_names[] = {"libcublasLt.so.13", "libcublasLt.so.12"};

static struct path file_of(void *library)
{
    struct link_map *map = NULL;
    return path_format("%s", dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "");
}

/* What follows ".so.9" in the name of the file behind the links: ".1.0", or nothing from pip. */
static struct path version_of(const char *folder, const char *name)
{
    struct path real;
    const char *version = realpath(path_join(folder, name).text, real.text)
                              ? string_after(path_name(real.text), name)
                              : NULL;
    return path_format("%s", version ? version : "");
}

struct cudnn_search {
    struct path folder;
    struct error first_fault;
};

static enum status check_parts(const char *folder, struct error *err)
{
    const struct path own = version_of(folder, CUDNN);
    for (int i = 0; i < COUNT_OF(cudnn_parts); i++) {
        const struct path version = version_of(folder, cudnn_parts[i]);
        if (!path_exists(path_join(folder, cudnn_parts[i]).text))
            return error_set(err, ERR_INPUT, "the cuDNN in %.400s lacks %s: install it again",
                             folder, cudnn_parts[i]);
        if (*own.text && *version.text && !string_equal(own.text, version.text))
            return error_set(err, ERR_INPUT,
                             "the cuDNN in %.400s is a mix: " CUDNN
                             " is 9%.20s, and %s is 9%.20s; install it again",
                             folder, own.text, cudnn_parts[i], version.text);
    }
    return STATUS_OK;
}

static bool is_whole(void *context, const char *folder)
{
    struct cudnn_search *search = context;
    struct error later;
    search->folder = path_format("%s", folder);
    return check_parts(folder, search->first_fault.status ? &later : &search->first_fault) ==
           STATUS_OK;
}

static enum status find_cudnn(struct cudnn_search *search, struct error *err)
{
    void *usual = dlopen(CUDNN, RTLD_LAZY);
    if (usual && is_whole(search, path_folder(file_of(usual).text).text))
        return STATUS_OK;
    if (usual)
        dlclose(usual);
    if (gpu_folders_search(CUDNN, is_whole, search))
        return STATUS_OK;
    if (search->first_fault.status != STATUS_OK)
        return (*err = search->first_fault).status;
    return error_set(err, ERR_INPUT,
                     "cuDNN is missing: there is no " CUDNN
                     " on LD_LIBRARY_PATH, or in the Python or "
                     "conda environment. Activate one that has PyTorch, or run `pip install "
                     "nvidia-cudnn-cu12`");
}

/* Gives the major version of the CUDA that it is for. */
static enum status load_cudnn(struct path *folder, size_t *cuda, struct error *err)
{
    struct cudnn_search search = {0};
    size_t (*cuda_version)(void);
    void *library = NULL;
    TRY(find_cudnn(&search, err));
    *folder = search.folder;
    for (int i = 0; i <= COUNT_OF(cudnn_parts); i++) {
        bool is_part = i < COUNT_OF(cudnn_parts);
        library = dlopen(path_join(folder->text, is_part ? cudnn_parts[i] : CUDNN).text,
                         RTLD_NOW | (is_part ? 0 : RTLD_GLOBAL));
        if (!library)
            return error_set(
                err, ERR_INPUT,
                "the cuDNN in %.300s is damaged, or a mix of versions (%.500s): install it again",
                folder->text, dlerror());
    }
    for (int i = 0; i < COUNT_OF(later_parts); i++)
        dlopen(path_join(folder->text, later_parts[i]).text, RTLD_NOW);
    *cuda =
        library_find(library, "cudnnGetCudartVersion", &cuda_version) ? cuda_version() / 1000 : 0;
    return STATUS_OK;
}

struct plain_search {
    const char *name;
    int mode;
    void *library;
};

static bool loads(void *context, const char *folder)
{
    struct plain_search *search = context;
    search->library = dlopen(path_join(folder, search->name).text, search->mode);
    return search->library != NULL;
}

static void *load(const char *name, int mode)
{
    struct plain_search search = {name, mode};
    if (!(search.library = dlopen(name, mode)))
        gpu_folders_search(name, loads, &search);
    return search.library;
}

/* cuDNN can do without it. It opens its built-in headers by name, and does not look beside itself.
 */
static void load_nvrtc(size_t cuda)
{
    void *library = load(path_format("libnvrtc.so.%zu", cuda).text, RTLD_LAZY | RTLD_GLOBAL);
    int major, minor, (*version)(int *major, int *minor);
    if (library && library_find(library, "nvrtcVersion", &version) && version(&major, &minor) == 0)
        dlopen(path_format("%s/libnvrtc-builtins.so.%d.%d", path_folder(file_of(library).text).text,
                           major, minor)
                   .text,
               RTLD_LAZY);
}

/* cuDNN calls cuBLASLt too, and compiles attention with NVRTC, so those must be for the same CUDA.
 */
enum status gpu_libraries_load(struct error *err)
{
    struct path folder;
    size_t cuda;
    TRY(load_cudnn(&folder, &cuda, err));
    const char *name = cublas_names[cuda == 12];
    load_nvrtc(cuda);
    if (load(name, RTLD_NOW | RTLD_GLOBAL))
        return STATUS_OK;
    return error_set(
        err, ERR_INPUT,
        "cuBLAS is missing: the cuDNN in %.400s needs %s. Run `pip install nvidia-cublas%s`, "
        "or add its folder to LD_LIBRARY_PATH",
        folder.text, name, cuda == 12 ? "-cu12" : "");
}

enum status gpu_libraries_load_nccl(void **library, struct error *err)
{
    if ((*library = load(NCCL, RTLD_NOW)))
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "several GPUs need NCCL, and there is no " NCCL
                     " on LD_LIBRARY_PATH, or in the "
                     "Python or conda environment. Run `pip install nvidia-nccl-cu12`");
}

static int add_if_nvidias(struct dl_phdr_info *library, size_t size, void *lines)
{
    static const char *const prefixes[] = {"libcudnn", "libcublas", "libnccl", "libnvrtc.",
                                           "libcuda."};
    (void)size;
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (string_after(path_name(library->dlpi_name), prefixes[i]))
            text_add_line(lines, "%s", library->dlpi_name);
    return 0;
}

void gpu_libraries_describe(struct text *lines)
{
    dl_iterate_phdr(add_if_nvidias, lines);
}

struct mix {
    struct path first, stray;
};

static int find_stray(struct dl_phdr_info *library, size_t size, void *context)
{
    struct mix *mix = context;
    const char *file = library->dlpi_name;
    (void)size;
    if (!string_after(path_name(file), "libcudnn"))
        return 0;
    if (!*mix->first.text)
        mix->first = path_format("%s", file);
    if (!file_is_same(path_folder(file).text, path_folder(mix->first.text).text))
        mix->stray = path_format("%s", file);
    return 0;
}

void gpu_libraries_blame(struct error *err)
{
    struct mix mix = {0};
    dl_iterate_phdr(find_stray, &mix);
    if (*mix.stray.text)
        error_prefix(err, "cuDNN is a mix of %.300s and %.300s", mix.first.text, mix.stray.text);
}
