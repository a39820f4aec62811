#include "base/file_hash.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static void hash_block(void *hash, const void *bytes, size_t count)
{
    hash_add(hash, bytes, count);
}

enum status file_hash_add_part(int fd, const char *path, uint64_t offset, uint64_t count,
                               struct hash *hash, struct error *err)
{
    return file_stream(fd, path, offset, count, hash_block, hash, err);
}

enum status file_hash_add(const char *path, struct hash *hash, struct error *err)
{
    uint64_t size;
    int fd;
    TRY(file_open(path, &fd, &size, err));
    enum status status = file_hash_add_part(fd, path, 0, size, hash, err);
    close(fd);
    return status;
}

enum status file_hash(const char *path, uint64_t *contents, struct error *err)
{
    struct hash hash;
    hash_begin(&hash);
    TRY(file_hash_add(path, &hash, err));
    *contents = strtoull(hash_end(&hash).text, NULL, 16);
    return STATUS_OK;
}
