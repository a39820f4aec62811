#include "tests/faults/saboteur.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const sabotage_names[] = {"allocate", "read", "write", "sync", "rename", NULL};

static enum sabotage armed = SABOTAGE_COUNT;
static atomic_int countdown;
static bool goes_on, announces;

static bool strikes(enum sabotage kind, int error)
{
    if (kind != armed)
        return false;
    int left = --countdown;
    if (left == 0 && announces)
        fputs("sabotaged\n", stderr);
    if (left > 0 || (left < 0 && !goes_on))
        return false;
    errno = error;
    return true;
}

/* NOLINTBEGIN(*-reserved-*): these are the linker's names */
#define WRAP(kind, error, failure, result, name, parameters, arguments) \
    result __real_##name parameters; \
    result __wrap_##name parameters; \
    result __wrap_##name parameters \
    { \
        return strikes(SABOTAGE_##kind, error) ? (failure) : __real_##name arguments; \
    }

WRAP(ALLOCATE, ENOMEM, NULL, void *, malloc, (size_t bytes), (bytes))
WRAP(ALLOCATE, ENOMEM, NULL, void *, calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(ALLOCATE, ENOMEM, NULL, void *, reallocarray, (void *old, size_t count, size_t bytes),
     (old, count, bytes))
WRAP(ALLOCATE, ENOMEM, NULL, char *, strndup, (const char *string, size_t most), (string, most))
WRAP(ALLOCATE, ENOMEM, ENOMEM, int, posix_memalign, (void **out, size_t alignment, size_t bytes),
     (out, alignment, bytes))
WRAP(READ, EIO, -1, ssize_t, pread, (int fd, void *bytes, size_t count, off_t at),
     (fd, bytes, count, at))
WRAP(SYNC, EIO, -1, int, fsync, (int fd), (fd))
WRAP(SYNC, EIO, -1, int, fdatasync, (int fd), (fd))
WRAP(RENAME, ENOSPC, -1, int, rename, (const char *from, const char *to), (from, to))
WRAP(RENAME, ENOSPC, -1, int, symlink, (const char *target, const char *name), (target, name))
WRAP(RENAME, ENOSPC, -1, int, linkat,
     (int here, const char *from, int there, const char *to, int flags),
     (here, from, there, to, flags))

ssize_t __real_write(int fd, const void *bytes, size_t count);
ssize_t __wrap_write(int fd, const void *bytes, size_t count);

/* Only files fill up, and the write before the one that fails is short, as on a full disk. */
ssize_t __wrap_write(int fd, const void *bytes, size_t count)
{
    if (armed != SABOTAGE_WRITE || lseek(fd, 0, SEEK_CUR) < 0)
        return __real_write(fd, bytes, count);
    return strikes(SABOTAGE_WRITE, ENOSPC)
               ? -1
               : __real_write(fd, bytes, countdown == 1 ? (count + 1) / 2 : count);
}
/* NOLINTEND(*-reserved-*) */

void saboteur_arm(enum sabotage kind, int nth)
{
    countdown = nth;
    armed = kind;
}

bool saboteur_disarm(void)
{
    armed = SABOTAGE_COUNT;
    return countdown <= 0;
}

__attribute__((constructor)) static void obey_environment(void)
{
    const char *order = getenv("SABOTAGE");
    for (enum sabotage kind = 0; order && kind < SABOTAGE_COUNT; kind++) {
        size_t length = strlen(sabotage_names[kind]);
        char *rest;
        if (strncmp(order, sabotage_names[kind], length) != 0)
            continue;
        saboteur_arm(kind, (int)strtol(order + length, &rest, 10));
        goes_on = *rest != '\0';
        announces = true;
    }
}
