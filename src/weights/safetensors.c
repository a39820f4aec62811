#include "weights/safetensors.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "weights/tensor_file.h"

enum { LENGTH_BYTES = 8, LARGEST_HEADER = 100000000, MOST_VALUES = 12 * TENSOR_FILE_MOST_TENSORS };

static const char metadata_key[] = "__metadata__";

/* Text may have a brace there too, but no length is eight printable characters. */
static bool claims(const char *start)
{
    bool is_text = true;
    for (int i = 0; i < LENGTH_BYTES; i++)
        is_text &= start[i] >= '\t' && start[i] <= '~';
    return start[LENGTH_BYTES] == '{' && !is_text;
}

static enum status read_header(const struct tensor_file *file, struct json **header,
                               uint64_t *data_start, struct error *err)
{
    uint64_t length;
    TRY(file_read_at(file->fd, file->name, 0, &length, LENGTH_BYTES, err));
    if (length > LARGEST_HEADER)
        return error_set(err, ERR_INPUT,
                         "%s: damaged: it claims a header of %" PRIu64
                         " bytes, and the limit is 100 MB",
                         file->name, length);
    *data_start = LENGTH_BYTES + length;
    if (*data_start > file->bytes)
        return tensor_file_refuse_truncated(file, *data_start, err);

    /* A length that lies mostly ends among the tensors, which shows without reading them all. */
    char last = 0;
    TRY(file_read_at(file->fd, file->name, *data_start - 1, &last, 1, err));
    if (last != '}' && last != ' ' && last != '\n')
        return error_set(err, ERR_INPUT, "%s: damaged: its header does not end where it claims to",
                         file->name);
    char *text = malloc(length + 1);
    if (!text)
        return error_memory(err);
    enum status status = file_read_at(file->fd, file->name, LENGTH_BYTES, text, length, err);
    if (status == STATUS_OK && json_count_values(text, length) > MOST_VALUES)
        status = error_set(err, ERR_INPUT, "%s: its header holds more than the limit of %d values",
                           file->name, MOST_VALUES);
    if (status == STATUS_OK && json_parse(text, length, JSON_STRICT, header, err) != STATUS_OK)
        status = error_prefix(err, "%s: a damaged header", file->name);
    free(text);
    return status;
}

static bool is_count(const struct json *value, double most)
{
    return value && json_is_integer(value) && value->number >= 0 && value->number <= most;
}

static enum status read_entry(const struct json *entry, struct stored_tensor *tensor,
                              struct error *err)
{
    const struct json *dims = json_member(entry, "shape"),
                      *range = json_member(entry, "data_offsets");
    const struct json *begin = json_item(range, 0), *end = json_item(range, 1);
    if (json_size(range) != 2 || !is_count(begin, 0x1p53) || !is_count(end, 0x1p53) || !dims ||
        !json_is(dims, JSON_ARRAY) || !json_string(entry, "dtype", NULL) ||
        end->number < begin->number)
        return error_set(err, ERR_INPUT, "it needs a dtype, a shape and data_offsets");
    *tensor = (struct stored_tensor){entry->key, .offset = (uint64_t)begin->number,
                                     .end = (uint64_t)end->number};
    if (json_size(dims) <= SHAPE_MAX_RANK)
        tensor->desc.dtype = dtype_from_name(json_string(entry, "dtype", ""));
    if (tensor->desc.dtype == DTYPE_NONE)
        return STATUS_OK;

    struct shape *shape = &tensor->desc.shape;
    double bytes = (double)dtype_bytes(tensor->desc.dtype);
    for (const struct json *dim = dims->child; dim; dim = dim->next) {
        if (!is_count(dim, INT_MAX))
            return error_set(err, ERR_INPUT, "its shape is not a list of sizes");
        shape->dims[shape->rank++] = (int)dim->number;
        bytes *= dim->number;
    }
    if (end->number - begin->number != bytes)
        return error_set(err, ERR_INPUT, "its data_offsets do not match its shape, %s",
                         shape_format(shape).text);
    uint64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= (uint64_t)shape->dims[axis--])
        tensor->strides[axis] = stride;
    return STATUS_OK;
}

static int by_place(const void *a, const void *b)
{
    const struct stored_tensor *first = a, *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return (first->end > second->end) - (first->end < second->end);
}

static enum status read_entries(struct tensor_file *file, const struct json *header,
                                uint64_t data_start, struct error *err)
{
    const struct json *entry;
    JSON_EACH (entry, header) {
        struct stored_tensor tensor;
        if (read_entry(entry, &tensor, err) != STATUS_OK)
            return error_prefix(err, "%s: tensor %s", file->name, entry->key);
        tensor.offset += data_start;
        tensor.end += data_start;
        TRY(tensor_file_add(file, tensor, err));
    }
    if (file->count > 0)
        qsort(file->tensors, file->count, sizeof *file->tensors, by_place);

    uint64_t end = data_start;
    for (size_t i = 0; i < file->count; end = file->tensors[i++].end)
        if (file->tensors[i].offset != end)
            return error_set(err, ERR_INPUT, "%s: tensor %s does not begin where the last one ends",
                             file->name, file->tensors[i].name);
    if (end > file->bytes)
        return tensor_file_refuse_truncated(file, end, err);
    if (end < file->bytes)
        return error_set(err, ERR_INPUT, "%s: it has bytes after its last tensor", file->name);
    return STATUS_OK;
}

static enum status take_metadata(struct tensor_file *file, struct json *header, struct error *err)
{
    struct json *metadata = json_detach(header, json_member(header, metadata_key));
    if (!metadata)
        return STATUS_OK;
    json_free(file->metadata);
    file->metadata = metadata;
    for (const struct json *entry = metadata->child; entry; entry = entry->next)
        if (!json_is(entry, JSON_STRING) || !entry->key)
            return error_set(err, ERR_INPUT, "%s: its metadata is not all strings", file->name);
    return STATUS_OK;
}

static enum status open_safetensors(struct tensor_file *file, struct error *err)
{
    struct json *header = NULL;
    uint64_t data_start = 0;
    TRY(read_header(file, &header, &data_start, err));
    enum status status = take_metadata(file, header, err);
    if (status == STATUS_OK)
        status = read_entries(file, header, data_start, err);
    json_free(header);
    return status;
}

const struct tensor_format format_safetensors = {"safetensors", claims, open_safetensors};

static void write_header(const struct tensor_set *set, const struct safetensors_entry *metadata,
                         int metadata_count, struct text *header)
{
    struct json_writer writer = {header};
    json_begin_object(&writer, NULL);
    json_begin_object(&writer, metadata_key);
    for (int i = 0; i < metadata_count; i++)
        json_put_string(&writer, metadata[i].key, metadata[i].value);
    json_end_object(&writer);

    int64_t offset = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct tensor_desc *desc = &set->tensors[i].desc;
        json_begin_object(&writer, set->tensors[i].name);
        json_put_string(&writer, "dtype", dtype_name(desc->dtype));
        json_begin_array(&writer, "shape");
        for (int axis = 0; axis < desc->shape.rank; axis++)
            json_put_integer(&writer, NULL, desc->shape.dims[axis]);
        json_end_array(&writer);
        json_begin_array(&writer, "data_offsets");
        json_put_integer(&writer, NULL, offset);
        json_put_integer(&writer, NULL, offset += (int64_t)tensor_bytes(desc));
        json_end_array(&writer);
        json_end_object(&writer);
    }
    json_end_object(&writer);
    /* Aligns the data, for readers that map the file. */
    text_printf(header, "%*s", (int)(roundup(header->length, sizeof(uint64_t)) - header->length),
                "");
}

enum status safetensors_commit(struct durable_file *file, const struct tensor_set *set,
                               const struct safetensors_entry *metadata, int metadata_count,
                               struct error *err)
{
    struct text header = {0};
    write_header(set, metadata, metadata_count, &header);
    if (text_check(&header, &file->failure) == STATUS_OK) {
        durable_write(file, &(uint64_t){header.length}, LENGTH_BYTES);
        durable_write(file, header.data, header.length);
    }
    for (size_t i = 0; i < set->count; i++)
        durable_write(file, set->tensors[i].data, tensor_bytes(&set->tensors[i].desc));
    text_free(&header);
    return durable_commit(file, err);
}
