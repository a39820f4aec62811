#include "weights/tensor_file.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_hash.h"
#include "base/strings.h"

enum { SHORTEST_FILE = 10, TAR_MAGIC_AT = 257 };

static const struct tensor_format *const formats[] = {&format_safetensors, &format_torch_zip,
                                                      &format_torch_old};

static const char complaint[] = "Not Found"; /* shorter than any weights, but not a part of them */

/* What people are given in place of weights. */
static const char *recognise(const char *start)
{
    static const struct {
        const char *magic, *what;
    } others[] = {
        {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the file itself"},
        {"<", "an HTML or XML page, as a failed download leaves"},
        {"{", "JSON text, as a failed download leaves"},
        {complaint, "a server's error message, as a failed download leaves"},
        {"\x80", "a pickle that torch.save did not write"},
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"\x89HDF", "an HDF5 file, such as Keras writes"},
    };
    if (string_after(start + TAR_MAGIC_AT, "ustar"))
        return "a tar archive; unpack it, or if a very early PyTorch wrote it, save it again";
    start += strspn(start, "\xef\xbb\xbf \t\r\n");
    for (int i = 0; i < COUNT_OF(others); i++)
        if (string_after(start, others[i].magic))
            return others[i].what;
    return NULL;
}

static enum status choose_format(struct tensor_file *file, struct error *err)
{
    char start[TENSOR_FILE_START + 1] = "";
    TRY(file_read_at(file->fd, file->name, 0, start, MIN(file->bytes, TENSOR_FILE_START), err));
    for (int i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i]->claims(start)) {
            file->format = formats[i];
            return STATUS_OK;
        }
    }
    const char *what = string_ends_with(file->name, ".onnx")
                           ? "ONNX, which Stoker only writes; give the run that it came from"
                           : recognise(start);
    if (file->bytes < SHORTEST_FILE && !string_after(start, complaint))
        return tensor_file_refuse_truncated(file, SHORTEST_FILE, err);
    return error_set(err, ERR_INPUT, "%s: neither safetensors nor PyTorch's .pth%s%s", file->name,
                     what ? ", but " : "", what ? what : "");
}

enum status tensor_file_open(struct tensor_file *file, const char *path, const char *name,
                             struct error *err)
{
    *file = (struct tensor_file){.fd = -1};
    if (!(file->name = pool_string(&file->pool, name)) || !(file->metadata = json_new(JSON_OBJECT)))
        return error_memory(err);
    TRY(file_open(path, &file->fd, &file->bytes, err));
    TRY(choose_format(file, err));
    return file->format->open(file, err);
}

void tensor_file_close(struct tensor_file *file)
{
    if (file->companion)
        tensor_file_close(file->companion);
    for (int i = 0; i < file->shard_count; i++)
        tensor_file_close(&file->shards[i]);
    if (file->format && file->format->close)
        file->format->close(file);
    if (file->name && file->fd >= 0)
        close(file->fd);
    free(file->tensors);
    json_free(file->metadata);
    pool_free(&file->pool);
    *file = (struct tensor_file){0};
}

static bool is_row_major(const struct stored_tensor *tensor)
{
    const struct shape *shape = &tensor->desc.shape;
    uint64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= (uint64_t)shape->dims[axis--])
        if (shape->dims[axis] > 1 && tensor->strides[axis] != stride)
            return false;
    return true;
}

static enum status read_span(const struct tensor_file *file, const struct stored_tensor *tensor,
                             void *bytes, struct error *err)
{
    size_t count = (size_t)stored_tensor_span(tensor);
    if (tensor->holder)
        file = tensor->holder;
    return file->format->read
               ? file->format->read(file, tensor, bytes, count, err)
               : file_read_at(file->fd, file->name, tensor->offset, bytes, count, err);
}

/* Writes all that lies along `axis` and those after it, and returns where that ends. */
static float *gather(const struct stored_tensor *tensor, const void *span, int axis, size_t at,
                     float *to)
{
    const struct shape *shape = &tensor->desc.shape;
    if (axis == shape->rank) {
        *to = (float)tensor_load(tensor->desc.dtype, span, at);
        return to + 1;
    }
    for (int i = 0; i < shape->dims[axis]; i++, at += tensor->strides[axis])
        to = gather(tensor, span, axis + 1, at, to);
    return to;
}

enum status tensor_file_read_floats(const struct tensor_file *file,
                                    const struct stored_tensor *tensor, float *values,
                                    struct error *err)
{
    assert(dtype_is_float(tensor->desc.dtype));
    if (tensor->desc.dtype == DTYPE_F32 && is_row_major(tensor))
        return read_span(file, tensor, values, err);
    void *span = malloc((size_t)stored_tensor_span(tensor) + 1);
    enum status status = span ? read_span(file, tensor, span, err) : error_memory(err);
    if (status == STATUS_OK && is_row_major(tensor))
        for (size_t i = 0, count = tensor_count(&tensor->desc); i < count; i++)
            values[i] = (float)tensor_load(tensor->desc.dtype, span, i);
    else if (status == STATUS_OK)
        gather(tensor, span, 0, 0, values);
    free(span);
    return status;
}

enum status tensor_file_read_all(const struct tensor_file *file, struct tensor_set *set,
                                 struct error *err)
{
    assert(file->format == &format_safetensors);
    for (size_t i = 0; i < file->count; i++) {
        void *data;
        TRY(tensor_set_add(set, "", file->tensors[i].name, file->tensors[i].desc, &data, err));
        TRY(read_span(file, &file->tensors[i], data, err));
    }
    return STATUS_OK;
}

enum status tensor_file_check_members(const struct tensor_file *file, struct error *err)
{
    for (int i = 0; i < file->shard_count; i++)
        TRY(tensor_file_check_members(&file->shards[i], err));
    for (size_t i = 0; file->format->read && i < file->count; i++)
        if (file->tensors[i].desc.dtype != DTYPE_NONE)
            TRY(file->format->read(file, &file->tensors[i], NULL, 0, err));
    return STATUS_OK;
}

enum status tensor_file_hash(const struct tensor_file *file, uint64_t offset, uint64_t count,
                             struct hash *hash, struct error *err)
{
    return file_hash_add_part(file->fd, file->name, offset, count, hash, err);
}
