#include "weights/torch.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/strings.h"

enum { DEEPEST = 100, MOST_VISITS = 20000000, MOST_METADATA = 100 };

/* A value's mark. One that holds no tensor is looked at only once. */
enum { UNSEEN, ENTERED, BARREN };

struct walk {
    struct tensor_file *file;
    struct torch_locator locator;
    char name[256];
    size_t entry_length;
    int depth, visits;
};

static enum status visit(struct walk *walk, struct pickled *value, struct error *err);

static const char *text_of(const struct pickled *value, enum pickled_type type)
{
    return pickled_is(value, type) ? value->text : "";
}

static bool read_count(const struct pickled *value, int64_t most, uint64_t *count)
{
    if (!pickled_is(value, PICKLED_INTEGER) || value->integer < 0 || value->integer > most)
        return false;
    *count = (uint64_t)value->integer;
    return true;
}

bool torch_read_storage(const struct pickled *persistent, struct torch_storage *storage)
{
    static const char *const names[DTYPE_COUNT] = {
        [DTYPE_F32] = ".FloatStorage", [DTYPE_BF16] = ".BFloat16Storage",
        [DTYPE_F16] = ".HalfStorage",  [DTYPE_F64] = ".DoubleStorage",
        [DTYPE_U8] = ".ByteStorage",   [DTYPE_I8] = ".CharStorage",
        [DTYPE_I16] = ".ShortStorage", [DTYPE_I32] = ".IntStorage",
        [DTYPE_I64] = ".LongStorage",  [DTYPE_BOOL] = ".BoolStorage",
    };
    static const struct {
        const char *name;
        uint64_t element_bytes;
    } others[] = {
        {".UntypedStorage", 1}, {".QInt8Storage", 1},        {".QUInt8Storage", 1},
        {".QInt32Storage", 4},  {".ComplexFloatStorage", 8}, {".ComplexDoubleStorage", 16},
    };
    const struct pickled *id = pickled_is(persistent, PICKLED_PERSISTENT) ? persistent->id : NULL;
    *storage = (struct torch_storage){text_of(pickled_item(id, 2), PICKLED_STRING)};
    const char *type = text_of(pickled_item(id, 1), PICKLED_GLOBAL);
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++)
        if (string_ends_with(type, names[dtype]))
            storage->dtype = dtype;
    storage->element_bytes = dtype_bytes(storage->dtype);
    for (int i = 0; i < COUNT_OF(others); i++)
        if (string_ends_with(type, others[i].name))
            storage->element_bytes = others[i].element_bytes;
    return string_equal(text_of(pickled_item(id, 0), PICKLED_STRING), "storage") &&
           read_count(pickled_item(id, 4), 1LL << 53, &storage->count);
}

static bool read_layout(const struct pickled *sizes, const struct pickled *strides,
                        struct stored_tensor *tensor)
{
    struct shape *shape = &tensor->desc.shape;
    if (!pickled_is(sizes, PICKLED_LIST) || sizes->count > SHAPE_MAX_RANK)
        return false;
    for (uint32_t axis = 0; axis < sizes->count; axis++) {
        uint64_t size;
        if (!read_count(sizes->items[axis], INT_MAX, &size) ||
            !read_count(pickled_item(strides, axis), INT64_MAX, &tensor->strides[axis]))
            return false;
        shape->dims[shape->rank++] = (int)size;
    }
    return true;
}

static struct stored_tensor unreadable_tensor(const struct walk *walk)
{
    return (struct stored_tensor){
        walk->name, .entry_length = walk->name[walk->entry_length] ? walk->entry_length : 0};
}

/* The arguments are a storage, an offset, sizes and strides. */
static enum status add_tensor(struct walk *walk, const struct pickled *arguments, struct error *err)
{
    struct torch_storage storage;
    struct stored_tensor tensor = unreadable_tensor(walk);
    uint64_t first, bytes;
    if (pickled_item(pickled_item(arguments, 2), SHAPE_MAX_RANK))
        return tensor_file_add(walk->file, tensor, err);
    if (!torch_read_storage(pickled_item(arguments, 0), &storage) ||
        !read_count(pickled_item(arguments, 1), INT64_MAX, &first) ||
        !read_layout(pickled_item(arguments, 2), pickled_item(arguments, 3), &tensor))
        return error_set(err, ERR_INPUT, "%s: tensor %s needs a storage, sizes and strides",
                         walk->file->name, walk->name);
    if ((tensor.desc.dtype = storage.dtype) == DTYPE_NONE)
        return tensor_file_add(walk->file, unreadable_tensor(walk), err);
    if (walk->locator.locate(walk->locator.context, &storage, &tensor, &bytes, err) != STATUS_OK)
        return error_prefix(err, "%s: tensor %s", walk->file->name, walk->name);

    uint64_t element = dtype_bytes(storage.dtype);
    if (storage.count * element != bytes)
        return error_set(err, ERR_INPUT,
                         "%s: damaged: tensor %s claims a storage of %" PRIu64
                         " bytes, and it has %" PRIu64,
                         walk->file->name, walk->name, storage.count * element, bytes);
    if ((double)first * (double)element + stored_tensor_span(&tensor) > (double)bytes)
        return error_set(err, ERR_INPUT,
                         "%s: damaged: tensor %s, of shape %s, overruns its storage",
                         walk->file->name, walk->name, shape_format(&tensor.desc.shape).text);
    tensor.offset += first * element;
    return tensor_file_add(walk->file, tensor, err);
}

/* A pickled module keeps its state in these three, which its state_dict() does not mention. */
static bool is_unspoken(const char *key)
{
    return string_index((const char *const[]){"_parameters", "_buffers", "_modules", NULL}, key) >=
           0;
}

static bool may_hold_tensors(const struct pickled *value)
{
    return value && value->mark == UNSEEN && (value->count > 0 || value->type == PICKLED_CALL);
}

static enum status visit_member(struct walk *walk, const struct pickled *key, struct pickled *value,
                                struct error *err)
{
    if (!may_hold_tensors(value)) /* it is counted, and needs no name */
        return visit(walk, value, err);
    size_t length = strlen(walk->name), capacity = sizeof walk->name - length;
    const char *dot = length ? "." : "";
    if (pickled_is(key, PICKLED_INTEGER))
        string_format(walk->name + length, capacity, "%s%" PRId64, dot, key->integer);
    else if (!is_unspoken(text_of(key, PICKLED_STRING)))
        string_format(walk->name + length, capacity, "%s%s", dot, text_of(key, PICKLED_STRING));

    if (walk->depth == 1)
        walk->entry_length = strlen(walk->name);
    enum status status = visit(walk, value, err);
    walk->name[length] = '\0';
    return status;
}

static enum status visit_items(struct walk *walk, const struct pickled *value, struct error *err)
{
    for (uint32_t i = 0; value->type == PICKLED_LIST && i < value->count; i++)
        TRY(visit_member(walk, &(struct pickled){PICKLED_INTEGER, .integer = i}, value->items[i],
                         err));
    for (uint32_t i = 1; value->type != PICKLED_LIST && i < value->count; i += 2)
        TRY(visit_member(walk, value->items[i - 1], value->items[i], err));
    return STATUS_OK;
}

/* Python 2 gave an OrderedDict its members as a list of pairs. */
static enum status visit_pairs(struct walk *walk, const struct pickled *pairs, struct error *err)
{
    for (uint32_t i = 0; pickled_item(pairs, i); i++)
        TRY(visit_member(walk, pickled_item(pairs->items[i], 0), pickled_item(pairs->items[i], 1),
                         err));
    return STATUS_OK;
}

static enum status visit_call(struct walk *walk, const struct pickled *value, struct error *err)
{
    struct pickled_call call = *value->call;
    if (string_after(text_of(call.callee, PICKLED_GLOBAL), "torch._tensor._rebuild_from_type"))
        call =
            (struct pickled_call){pickled_item(call.arguments, 0), pickled_item(call.arguments, 2)};
    const char *callee = text_of(call.callee, PICKLED_GLOBAL);
    if (string_equal(callee, "torch._utils._rebuild_tensor_v2") ||
        string_equal(callee, "torch._utils._rebuild_tensor"))
        return add_tensor(walk, call.arguments, err);
    if (string_equal(callee, "torch._utils._rebuild_tensor_v3") ||
        string_equal(callee, "torch._utils._rebuild_qtensor"))
        return tensor_file_add(walk->file, unreadable_tensor(walk), err);
    if (string_after(callee, "torch._utils._rebuild_parameter"))
        return visit(walk, pickled_item(call.arguments, 0), err);
    if (string_equal(callee, "collections.OrderedDict"))
        TRY(visit_pairs(walk, pickled_item(call.arguments, 0), err));
    TRY(visit_items(walk, value, err));
    return visit(walk, call.state, err);
}

static enum status visit(struct walk *walk, struct pickled *value, struct error *err)
{
    if (walk->depth == DEEPEST)
        return error_set(err, ERR_INPUT, "%s: its values are nested more than %d deep",
                         walk->file->name, DEEPEST);
    if (++walk->visits > MOST_VISITS)
        return error_set(err, ERR_INPUT,
                         "%s: its values, with their repeats, are more than %d million",
                         walk->file->name, MOST_VISITS / 1000000);
    if (!may_hold_tensors(value))
        return STATUS_OK;
    size_t before = walk->file->count;
    value->mark = ENTERED;
    walk->depth++;
    TRY((value->type == PICKLED_CALL ? visit_call : visit_items)(walk, value, err));
    walk->depth--;
    value->mark = walk->file->count == before ? BARREN : UNSEEN;
    return STATUS_OK;
}

static enum status note_scalar(struct json *metadata, const char *key, const struct pickled *value,
                               struct error *err)
{
    char text[256];
    if (value->type == PICKLED_INTEGER)
        string_format(text, sizeof text, "%" PRId64, value->integer);
    else if (value->type == PICKLED_REAL)
        string_format(text, sizeof text, "%g", value->real);
    else
        string_copy(text, sizeof text, text_of(value, PICKLED_STRING));
    if (!*key || !*text || json_member(metadata, key))
        return STATUS_OK;
    return json_add(metadata, key, json_new_string(text)) ? STATUS_OK : error_memory(err);
}

enum status torch_collect(struct tensor_file *file, struct pickled *root,
                          struct torch_locator locator, struct error *err)
{
    for (uint32_t i = 1; root->type != PICKLED_LIST && i < MIN(root->count, 2 * MOST_METADATA);
         i += 2)
        TRY(note_scalar(file->metadata, text_of(root->items[i - 1], PICKLED_STRING), root->items[i],
                        err));
    return visit(&(struct walk){file, locator}, root, err);
}
