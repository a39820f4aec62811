/* File names. A path is a value of fixed size, so building one never allocates. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

/* One byte longer than the system allows: a name that was cut short is still too long to open,
 * and so can never be taken for another file's. */
struct path {
    char text[PATH_MAX + 1];
};

/* It also serves for any short line that is needed only within an expression. */
struct path path_format(const char *format, ...) PRINTF_LIKE(1, 2);

struct path path_join(const char *folder, const char *name);
struct path path_folder(const char *path);

/* The last part of `path`, and that part without its extension. */
const char *path_name(const char *path);
struct path path_stem(const char *path);

/* Makes `path` absolute and tidy: `~` is the home folder, and a relative path starts from `base`,
 * or from the working folder if that is NULL. The file need not exist. */
struct path path_resolve(const char *base, const char *path);

/* For the eye: from the working folder, if it lies there. */
struct path path_from_here(const char *path);

/* `name` in the user's folder of caches. */
struct path path_in_cache(const char *name);

bool path_is_url(const char *path);

/* For a command that a user may paste: quoted, if a shell would need that. */
struct path path_for_shell(const char *path);

bool path_exists(const char *path);
bool path_is_folder(const char *path);
