/* torch.save's layout since PyTorch 1.6: a ZIP with one top folder, which holds data.pkl, and
 * data/KEY for each storage. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

#include "base/path.h"
#include "base/strings.h"
#include "weights/torch.h"

/* PyTorch compresses nothing, but people repack. No weights shrink by more than this. */
enum { MOST_INFLATION = 20, ALWAYS_BELIEVED_BYTES = 16 << 20 };

struct archive {
    zip_t *zip;
    struct path folder; /* with its slash */
    bool *is_checked;   /* each member, against its CRC */
};

static bool claims(const char *start)
{
    return string_after(start, "PK\x03\x04") != NULL;
}

static enum status explain(zip_error_t *error, struct error *err)
{
    int code = zip_error_code_zip(error);
    if (code == ZIP_ER_MEMORY)
        return error_memory(err);
    if (code == ZIP_ER_NOZIP)
        return error_set(err, ERR_INPUT, "truncated: a ZIP archive that lacks its end");
    if (code == ZIP_ER_INCONS) /* which a newer libzip also says of a cut in the last bytes */
        return error_set(err, ERR_INPUT, "truncated or damaged: %s", zip_error_strerror(error));
    if (code == ZIP_ER_READ)
        return error_set(err, ERR_IO, "cannot read: %s", zip_error_strerror(error));
    return error_set(err, ERR_INPUT, "damaged: %s", zip_error_strerror(error));
}

static enum status read_exactly(void *stream, void *bytes, size_t count, struct error *err)
{
    zip_int64_t got = count ? zip_fread(stream, bytes, count) : 0;
    if (got < 0)
        return explain(zip_file_get_error(stream), err);
    return (size_t)got == count ? STATUS_OK
                                : error_set(err, ERR_INPUT, "damaged: shorter than it claims");
}

static enum status pass_over(zip_file_t *stream, uint64_t count, struct error *err)
{
    char block[65536];
    for (; count > 0; count -= MIN(count, sizeof block))
        TRY(read_exactly(stream, block, MIN(count, sizeof block), err));
    return STATUS_OK;
}

/* libzip compares the CRC on meeting the end. PyTorch can be told to leave it 0. */
static enum status check_rest(zip_file_t *stream, const zip_stat_t *member, uint64_t left,
                              struct error *err)
{
    TRY(pass_over(stream, left, err));
    zip_int64_t more = member->crc != 0 ? zip_fread(stream, &(char){0}, 1) : 0;
    if (more < 0)
        return explain(zip_file_get_error(stream), err);
    return more ? error_set(err, ERR_INPUT, "damaged: longer than it claims") : STATUS_OK;
}

static enum status find_member(const struct tensor_file *file, const char *name, zip_stat_t *member,
                               struct error *err)
{
    const struct archive *archive = file->archive;
    if (zip_stat(archive->zip, path_format("%s%s", archive->folder.text, name).text, 0, member) !=
        0)
        return error_set(err, ERR_INPUT, "damaged: the archive lacks %s", name);
    if (member->comp_size > file->bytes ||
        (member->comp_method == ZIP_CM_STORE && member->size != member->comp_size))
        return error_set(err, ERR_INPUT, "damaged: %s claims %llu bytes, more than it can hold",
                         name, (unsigned long long)member->size);
    if (member->size > MAX(MOST_INFLATION * member->comp_size, ALWAYS_BELIEVED_BYTES))
        return error_set(
            err, ERR_INPUT,
            "%s claims %llu bytes, more than %d times its packed size and more than %d MiB", name,
            (unsigned long long)member->size, MOST_INFLATION, ALWAYS_BELIEVED_BYTES >> 20);
    return STATUS_OK;
}

static enum status open_member(const struct archive *archive, const zip_stat_t *member,
                               zip_file_t **stream, struct error *err)
{
    *stream = zip_fopen_index(archive->zip, member->index, 0);
    return *stream ? STATUS_OK : explain(zip_get_error(archive->zip), err);
}

/* The first tensor to use a member reads all of it, for the CRC. */
static enum status read_part(zip_file_t *stream, const zip_stat_t *member, bool is_checked,
                             uint64_t offset, void *bytes, size_t count, struct error *err)
{
    if (!is_checked || member->comp_method != ZIP_CM_STORE)
        TRY(pass_over(stream, offset, err));
    else if (zip_fseek(stream, (zip_int64_t)offset, SEEK_SET) != 0)
        return explain(zip_file_get_error(stream), err);
    TRY(read_exactly(stream, bytes, count, err));
    return is_checked ? STATUS_OK : check_rest(stream, member, member->size - offset - count, err);
}

static enum status read_tensor(const struct tensor_file *file, const struct stored_tensor *tensor,
                               void *bytes, size_t count, struct error *err)
{
    bool *is_checked = &file->archive->is_checked[tensor->member];
    zip_stat_t member;
    zip_file_t *stream;
    if (count == 0 && *is_checked)
        return STATUS_OK;
    zip_stat_index(file->archive->zip, tensor->member, 0, &member);
    enum status status = open_member(file->archive, &member, &stream, err);
    if (status == STATUS_OK) {
        status = read_part(stream, &member, *is_checked, tensor->offset, bytes, count, err);
        zip_fclose(stream);
    }
    *is_checked = status == STATUS_OK;
    return status == STATUS_OK ? STATUS_OK
                               : error_prefix(err, "%s: tensor %s", file->name, tensor->name);
}

static enum status locate(void *file, const struct torch_storage *storage,
                          struct stored_tensor *tensor, uint64_t *bytes, struct error *err)
{
    zip_stat_t member;
    TRY(find_member(file, path_join("data", storage->key).text, &member, err));
    tensor->member = member.index;
    *bytes = member.size;
    return STATUS_OK;
}

static enum status open_zip(struct tensor_file *file, struct error *err)
{
    struct archive *archive = file->archive = pool_alloc(&file->pool, 1, sizeof *archive);
    if (!archive)
        return error_memory(err);
    int code = 0, fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_system(err, ERR_IO, "cannot read");
    if (!(archive->zip = zip_fdopen(fd, 0, &code))) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        enum status status = explain(&error, err);
        zip_error_fini(&error);
        close(fd);
        return status;
    }
    size_t count = (size_t)zip_get_num_entries(archive->zip, 0);
    if (!(archive->is_checked = pool_alloc(&file->pool, count, sizeof(bool))))
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        const char *name = zip_get_name(archive->zip, i, ZIP_FL_ENC_RAW);
        if (name && string_equal(strchrnul(name, '/'), "/data.pkl")) {
            name = zip_get_name(archive->zip, i, 0); /* as zip_stat() will spell it */
            archive->folder = path_join(path_folder(name ? name : "").text, "");
            return STATUS_OK;
        }
    }
    return error_set(err, ERR_INPUT, "a ZIP archive, but not torch.save's: it has no data.pkl");
}

static enum status check_byte_order(const struct tensor_file *file, struct error *err)
{
    zip_stat_t member;
    if (find_member(file, "byteorder", &member, err) == STATUS_OK && member.size == strlen("big"))
        return error_set(err, ERR_INPUT, "a big-endian machine wrote it; save it again on another");
    return STATUS_OK;
}

static enum status read_pickle(struct tensor_file *file, struct pool *pool, struct pickled **root,
                               struct error *err)
{
    zip_stat_t member;
    zip_file_t *stream;
    TRY(open_zip(file, err));
    TRY(check_byte_order(file, err));
    TRY(find_member(file, "data.pkl", &member, err));
    TRY(open_member(file->archive, &member, &stream, err));
    struct pickle_source source = {read_exactly, stream, member.size};
    enum status status = pickle_read(&source, pool, root, err);
    if (status == STATUS_OK)
        status = check_rest(stream, &member, source.left, err);
    zip_fclose(stream);
    return status;
}

static enum status open_archive(struct tensor_file *file, struct error *err)
{
    struct pool pool = {0};
    struct pickled *root = NULL;
    enum status status = read_pickle(file, &pool, &root, err) == STATUS_OK
                             ? torch_collect(file, root, (struct torch_locator){locate, file}, err)
                             : error_prefix(err, "%s", file->name);
    pool_free(&pool);
    return status;
}

static void close_archive(struct tensor_file *file)
{
    if (file->archive && file->archive->zip)
        zip_discard(file->archive->zip);
}

const struct tensor_format format_torch_zip = {"pth", claims, open_archive, read_tensor,
                                               close_archive};
