#include "base/file_hash.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

static void hash_block(void *hash, const void *bytes, size_t count)
{
    hash_add(hash, bytes, count);
}

enum status file_hash(const char *path, uint64_t *contents, struct error *err)
{
    struct hash hash;
    uint64_t size;
    int fd;
    TRY(file_open(path, &fd, &size, err));
    hash_begin(&hash);
    enum status status = file_stream(fd, path, 0, size, hash_block, &hash, err);
    close(fd);
    *contents = strtoull(hash_end(&hash).text, NULL, 16);
    return status;
}
