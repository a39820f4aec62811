#include "fetch/unpack.h"

#include <stdint.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/durable.h"
#include "base/strings.h"
#include "fetch/sha256.h"

enum { BLOCK = 512, NAME_BYTES = 100, SIZE_AT = 124, TYPE_AT = 156, LARGEST_GZIP = 1000000000 };

static enum status refuse(gzFile stream, struct error *err)
{
    int code;
    gzerror(stream, &code);
    return code == Z_ERRNO ? error_system(err, ERR_IO, "cannot read the download")
                           : error_set(err, ERR_INPUT, "the download is damaged");
}

/* Up to `most` bytes, and gives how many there were. `sha256` and `file` may be NULL. */
static uint64_t copy(gzFile stream, uint64_t most, struct sha256 *sha256, struct durable_file *file)
{
    char bytes[65536];
    uint64_t done = 0;
    for (size_t got; (got = gzfread(bytes, 1, MIN(sizeof bytes, most - done), stream)) > 0;
         done += got) {
        if (sha256)
            sha256_add(sha256, bytes, got);
        if (file)
            durable_write(file, bytes, got);
    }
    return done;
}

static enum status copy_checked(gzFile stream, const char *to, struct sha256 *sha256,
                                const char *wanted, struct error *err)
{
    struct durable_file file;
    TRY(durable_begin_shared(&file, to, err));
    copy(stream, LARGEST_GZIP, sha256, &file);
    if (sha256_check(sha256, wanted, err) == STATUS_OK)
        return durable_commit(&file, err);
    durable_abandon(&file);
    return err->status;
}

enum status unpack_gzip(const char *path, const char *to, const char *sha256, struct error *err)
{
    gzFile stream = gzopen(path, "rbe");
    if (!stream)
        return error_system(err, ERR_IO, "%s", path);
    struct sha256 *digest = sha256_new();
    enum status status = digest ? copy_checked(stream, to, digest, sha256, err) : error_memory(err);
    sha256_free(digest);
    gzclose(stream);
    return status;
}

static enum status copy_member(gzFile stream, uint64_t bytes, const char *to, struct error *err)
{
    struct durable_file file;
    TRY(durable_begin_shared(&file, to, err));
    if (copy(stream, bytes, NULL, &file) == bytes)
        return durable_commit(&file, err);
    durable_abandon(&file);
    return refuse(stream, err);
}

/* Early tars mark a folder only by how its name ends. */
static bool names_file(const char *name)
{
    const char *last = path_name(name);
    return *last && !string_equal(last, ".") && !string_equal(last, "..");
}

static enum status copy_members(gzFile stream, const char *folder, struct error *err)
{
    for (char header[BLOCK + 1] = ""; gzfread(header, BLOCK, 1, stream) == 1;) {
        if (!*header)
            return STATUS_OK;
        uint64_t bytes = strtoull(header + SIZE_AT, NULL, 8),
                 left = roundup(bytes, (uint64_t)BLOCK);
        header[NAME_BYTES] = '\0';
        if ((header[TYPE_AT] == '0' || header[TYPE_AT] == '\0') && names_file(header)) {
            TRY(copy_member(stream, bytes, path_join(folder, path_name(header)).text, err));
            left -= bytes;
        }
        copy(stream, left, NULL, NULL);
    }
    return refuse(stream, err);
}

enum status unpack_tar(const char *path, const char *folder, struct error *err)
{
    gzFile stream = gzopen(path, "rbe");
    if (!stream)
        return error_system(err, ERR_IO, "%s", path);
    enum status status = copy_members(stream, folder, err);
    gzclose(stream);
    return status;
}
