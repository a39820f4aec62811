#include "base/path.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.h"

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

struct path path_join(const char *folder, const char *name)
{
    return path_format("%s%s%s", folder, !*folder || string_ends_with(folder, "/") ? "" : "/",
                       name);
}

struct path path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return path_format(".");
    return path_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct path path_stem(const char *path)
{
    struct path stem = path_format("%s", path_name(path));
    char *dot = strrchr(stem.text, '.');
    if (dot && dot != stem.text)
        *dot = '\0';
    return stem;
}

/* Drops empty and "." parts. ".." is asked of the system, since the part before may be a link. */
static struct path tidy(struct path whole)
{
    struct path result = {"/"}, real;
    char *rest = NULL;
    for (char *part = strtok_r(whole.text, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (!string_equal(part, "."))
            result = path_join(result.text, part);
        if (string_equal(part, "..") && realpath(result.text, real.text))
            result = real;
    }
    return result;
}

struct path path_resolve(const char *base, const char *path)
{
    const char *home = getenv("HOME");
    if (home && path[0] == '~' && (path[1] == '/' || path[1] == '\0'))
        return tidy(path_format("%s%s", home, path + 1));
    if (path[0] == '/')
        return tidy(path_format("%s", path));

    struct path whole = base ? path_join(base, path) : path_format("%s", path), working;
    if (whole.text[0] == '/')
        return tidy(whole);
    return getcwd(working.text, sizeof working.text) ? tidy(path_join(working.text, whole.text))
                                                     : whole;
}

struct path path_from_here(const char *path)
{
    const char *inside = string_after(path, path_join(path_resolve(NULL, ".").text, "").text);
    return path_format("%s", inside ? inside : path);
}

struct path path_in_cache(const char *name)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    return path_join(path_resolve(NULL, cache && *cache ? cache : "~/.cache").text, name);
}

bool path_is_url(const char *path)
{
    const char *colon = strchr(path, ':');
    return colon && colon < strchrnul(path, '/') && string_after(colon, "://");
}

struct path path_for_shell(const char *path)
{
    if (!strpbrk(path, " \t!\"#$&'()*;<>?[\\]^`{|}~"))
        return path_format("%s", path);
    struct path quoted = {"'"};
    for (const char *mark; (mark = strchr(path, '\'')); path = mark + 1)
        quoted = path_format("%s%.*s'\\''", quoted.text, (int)(mark - path), path);
    return path_format("%s%s'", quoted.text, path);
}

bool path_exists(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}
