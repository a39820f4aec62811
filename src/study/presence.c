#include "study/presence.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/durable.h"

#define LOCKS ".workers"

static struct path lock_path(const struct study *study, int worker, bool is_inherited)
{
    return path_format("%s/" LOCKS "/%d%s", study->folder.text, worker + 1,
                       is_inherited ? "-trials" : "");
}

static enum status hold(const char *path, int flags, int *fd, struct error *err)
{
    *fd = open(path, O_RDWR | O_CREAT | flags, 0666);
    return *fd >= 0 && flock(*fd, LOCK_EX) == 0
               ? STATUS_OK
               : error_system(err, ERR_IO, "%s: cannot lock", path);
}

enum status presence_take(struct presence *presence, const struct study *study, int worker,
                          struct error *err)
{
    *presence = (struct presence){-1, -1};
    TRY(durable_make_folder(path_join(study->folder.text, LOCKS).text, err));
    TRY(hold(lock_path(study, worker, false).text, O_CLOEXEC, &presence->own, err));
    return hold(lock_path(study, worker, true).text, 0, &presence->inherited, err);
}

void presence_leave(struct presence *presence, const struct study *study, int worker)
{
    const int fds[] = {presence->own, presence->inherited};
    for (int i = 0; i < COUNT_OF(fds); i++) {
        if (fds[i] >= 0) {
            unlink(lock_path(study, worker, i).text);
            close(fds[i]);
        }
    }
    *presence = (struct presence){-1, -1};
}

/* If the system cannot say, as when a file server is away, it is taken to be. */
static bool is_held(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    bool is_free = flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return !is_free;
}

enum liveness presence_of(const struct study *study, int worker)
{
    if (is_held(lock_path(study, worker, false).text))
        return WORKER_ALIVE;
    return is_held(lock_path(study, worker, true).text) ? WORKER_DYING : WORKER_DEAD;
}
