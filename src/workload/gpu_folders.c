#include "workload/gpu_folders.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

struct search {
    const char *name;
    bool (*visit)(void *context, const char *folder);
    void *context;
};

/* `pattern` may have wildcards, and the root, which may be NULL, has none. */
static bool search_under(const struct search *search, const char *root, const char *pattern)
{
    struct path quoted;
    size_t length = 0;
    for (; root && *root && length + 2 < sizeof quoted.text; root++) {
        if (strchr("*?[]{}\\", *root))
            quoted.text[length++] = '\\';
        quoted.text[length++] = *root;
    }
    quoted.text[length] = '\0';
    if (length == 0)
        return false;
    glob_t found = {0};
    bool is_done = false;
    glob(path_format("%s/%s%s", quoted.text, pattern, search->name).text, GLOB_BRACE, NULL, &found);
    for (size_t i = found.gl_pathc; i-- > 0 && !is_done;)
        is_done = search->visit(search->context, path_folder(found.gl_pathv[i]).text);
    globfree(&found);
    return is_done;
}

/* Of conda's, or of a Python's that pip has installed into. */
static bool search_prefix(const struct search *search, const char *prefix)
{
    return search_under(search, prefix, "lib/python3*/{site,dist}-packages/nvidia/*/lib/") ||
           search_under(search, prefix, "{lib64,lib}/");
}

static bool search_list(const struct search *search, const char *list, bool are_of_programs)
{
    struct path copy = path_format("%s", list ? list : "");
    for (char *rest = copy.text; rest;) {
        const char *folder = strsep(&rest, ":");
        if (*folder != '/') /* what lies in the working folder is not to be loaded unasked */
            continue;
        if (!are_of_programs ? search_under(search, folder, "")
                             : access(path_join(folder, "python3").text, X_OK) == 0 &&
                                   search_prefix(search, path_folder(folder).text))
            return true;
    }
    return false;
}

bool gpu_folders_search(const char *name, bool (*visit)(void *context, const char *folder),
                        void *context)
{
    const struct search search = {name, visit, context};
    const char *home = getenv("HOME");
    return search_prefix(&search, getenv("VIRTUAL_ENV")) ||
           search_prefix(&search, getenv("CONDA_PREFIX")) ||
           search_prefix(&search, path_folder(path_folder(system_program().text).text).text) ||
           search_list(&search, STOKER_GPU_FOLDERS, false) ||
           search_list(&search, getenv("PATH"), true) ||
           search_prefix(&search, home ? path_join(home, ".local").text : NULL) ||
           search_prefix(&search, getenv("CUDA_HOME")) ||
           search_prefix(&search, "/usr/local/cuda") || search_prefix(&search, "/usr/local");
}
