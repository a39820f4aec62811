#include "base/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

/* One name for each folder, so that what a crash leaves is replaced by the next write there. */
static struct path temporary_beside(const char *path)
{
    return path_join(path_folder(path).text, ".stoker-partial");
}

enum status durable_sync_name(const char *path, struct error *err)
{
    struct path folder = path_folder(path);
    int fd = open(folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, ERR_IO, "%s: cannot sync", folder.text);
    enum status status = STATUS_OK;
    if (fsync(fd) != 0 && errno != EINVAL) /* some file systems cannot sync a folder */
        status = error_system(err, ERR_IO, "%s: cannot sync", folder.text);
    close(fd);
    return status;
}

size_t durable_write_fully(int fd, const void *bytes, size_t count)
{
    size_t done = 0;
    while (done < count) {
        ssize_t written = write(fd, (const char *)bytes + done, count - done);
        if (written < 0 && errno != EINTR)
            break;
        done += (size_t)MAX(written, 0);
    }
    return done;
}

static enum status open_temporary(struct durable_file *file, struct error *err)
{
    unlink(file->temporary.text);
    file->fd = open(file->temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->fd < 0 ? error_system(err, ERR_IO, "%s: cannot write", file->path.text)
                        : STATUS_OK;
}

enum status durable_begin(struct durable_file *file, const char *path, struct error *err)
{
    *file = (struct durable_file){.path = path_format("%s", path), temporary_beside(path)};
    return open_temporary(file, err);
}

/* A file with no name leaves nothing behind if the process is killed. NFS has no such files. */
enum status durable_begin_shared(struct durable_file *file, const char *path, struct error *err)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    *file = (struct durable_file){
        .path = path_format("%s", path),
        path_format("%s-%s-%d", temporary_beside(path).text, host, (int)getpid())};
    if (path_exists(OWN_DESCRIPTORS)) {
        file->fd = open(path_folder(path).text, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
        file->is_nameless = file->fd >= 0;
    }
    return file->is_nameless ? STATUS_OK : open_temporary(file, err);
}

static bool give_name(const struct durable_file *file)
{
    unlink(file->temporary.text);
    return linkat(AT_FDCWD, path_format(OWN_DESCRIPTORS "/%d", file->fd).text, AT_FDCWD,
                  file->temporary.text, AT_SYMLINK_FOLLOW) == 0;
}

static void note_failure(struct durable_file *file)
{
    if (file->failure.status == STATUS_OK)
        error_system(&file->failure, ERR_IO, "%s: cannot write", file->path.text);
}

void durable_write(struct durable_file *file, const void *bytes, size_t count)
{
    if (file->failure.status == STATUS_OK && durable_write_fully(file->fd, bytes, count) < count)
        note_failure(file);
}

void durable_rewind(struct durable_file *file)
{
    if (lseek(file->fd, 0, SEEK_SET) != 0)
        note_failure(file);
}

void durable_abandon(struct durable_file *file)
{
    close(file->fd);
    unlink(file->temporary.text);
}

enum status durable_commit(struct durable_file *file, struct error *err)
{
    if (file->failure.status == STATUS_OK && fsync(file->fd) != 0)
        note_failure(file);
    if (file->failure.status == STATUS_OK && file->is_nameless && !give_name(file))
        note_failure(file);
    if (close(file->fd) != 0)
        note_failure(file);
    if (file->failure.status == STATUS_OK && rename(file->temporary.text, file->path.text) != 0)
        note_failure(file);
    if (file->failure.status == STATUS_OK)
        return durable_sync_name(file->path.text, err);
    unlink(file->temporary.text);
    *err = file->failure;
    return err->status;
}

static enum status save(enum status (*begin)(struct durable_file *, const char *, struct error *),
                        const char *path, const struct text *contents, struct error *err)
{
    struct durable_file file;
    TRY(text_check(contents, err));
    TRY(begin(&file, path, err));
    durable_write(&file, contents->data, contents->length);
    return durable_commit(&file, err);
}

enum status durable_save(const char *path, const struct text *contents, struct error *err)
{
    return save(durable_begin, path, contents, err);
}

enum status durable_save_shared(const char *path, const struct text *contents, struct error *err)
{
    return save(durable_begin_shared, path, contents, err);
}

static void write_block(void *file, const void *bytes, size_t count)
{
    durable_write(file, bytes, count);
}

enum status durable_copy(const char *from, uint64_t first, uint64_t end, const char *to,
                         struct error *err)
{
    struct durable_file file;
    uint64_t size;
    int fd;
    TRY(file_open(from, &fd, &size, err));
    enum status status = durable_begin(&file, to, err);
    if (status == STATUS_OK &&
        (status = file_stream(fd, from, first, MAX(MIN(size, end), first) - first, write_block,
                              &file, err)) != STATUS_OK)
        durable_abandon(&file);
    close(fd);
    return status == STATUS_OK ? durable_commit(&file, err) : status;
}

enum status durable_link(const char *path, const char *target, struct error *err)
{
    struct path temporary = temporary_beside(path);
    unlink(temporary.text);
    if (symlink(target, temporary.text) != 0 || rename(temporary.text, path) != 0)
        return error_system(err, ERR_IO, "%s: cannot make the link", path);
    return durable_sync_name(path, err);
}

enum status durable_move(const char *from, const char *to, struct error *err)
{
    if (rename(from, to) != 0)
        return error_system(err, ERR_IO, "%s: cannot move to %s", from, to);
    TRY(durable_sync_name(to, err));
    return durable_sync_name(from, err);
}

enum status durable_make_folder(const char *path, struct error *err)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        struct path prefix = path_format("%.*s", (int)(end - path), path);
        if (mkdir(prefix.text, 0777) == 0)
            TRY(durable_sync_name(prefix.text, err));
        else if (errno != EEXIST && !path_is_folder(prefix.text))
            return error_system(err, ERR_IO, "%s: cannot make the folder", prefix.text);
    }
    return path_is_folder(path) ? STATUS_OK : error_set(err, ERR_INPUT, "%s: not a folder", path);
}
