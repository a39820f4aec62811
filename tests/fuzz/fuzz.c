#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "weights/matching.h"

enum { MOST_MATCHES = 8, MOST_FLOATS = 4096 };

bool fuzz_accepts(enum status status, const struct error *err, const char *name)
{
    if (status == STATUS_OK)
        return true;
    if ((status != ERR_INPUT && status != ERR_CORRUPT && status != ERR_VERSION &&
         status != ERR_INCOMPLETE) ||
        err->status != status || !*err->message)
        fail_with("status %d is no refusal of input: \"%s\"", status, err->message);
    assert_contains(err->message, name);
    return false;
}

char *fuzz_string(const uint8_t *data, size_t size)
{
    return memcpy(must_allocate(size), data, size);
}

int fuzz_by_letter(const struct fuzz_format *formats, int count, const uint8_t *data, size_t size)
{
    for (int i = 0; size > 0 && i < count; i++)
        if (formats[i].letter == (char)*data)
            formats[i].read(data + 1, size - 1);
    return 0;
}

/* A view that repeats its elements may be of any size, but only one of a model's size is read. */
static bool could_be_wanted(const struct stored_tensor *tensor)
{
    double count = 1;
    for (int axis = 0; axis < tensor->desc.shape.rank; axis++)
        count *= tensor->desc.shape.dims[axis];
    return count >= 1 && count <= MOST_FLOATS;
}

/* As a model would that has a classifier, and the file's first few tensors. */
static void load(const struct pretrained *pretrained)
{
    struct match matches[MOST_MATCHES] = {{"fc.weight", SHAPE(2, 3)}};
    size_t count = 1;
    for (size_t i = 0; i < pretrained->file.count && count < MOST_MATCHES; i++) {
        const struct stored_tensor *tensor = &pretrained->file.tensors[i];
        const char *name = string_after(tensor->name, pretrained->prefix);
        if (name && could_be_wanted(tensor))
            matches[count++] = (struct match){name, tensor->desc.shape};
    }
    struct text report = {0};
    struct error err;
    bool has_matched = accepts(matching_find(pretrained, (struct spelling){0}, matches, count,
                                             MATCHING_PART, &report, &err),
                               "");
    for (size_t i = 0; has_matched && i < count; i++) {
        float *values = must_allocate(shape_count(&matches[i].shape) * sizeof *values);
        if (matches[i].sources[0])
            accepts(matching_read(pretrained, &matches[i], values, &err), pretrained->file.name);
        free(values);
    }
    text_free(&report);
}

void fuzz_weights(const char *path)
{
    struct pretrained pretrained;
    struct error err;
    if (accepts(pretrained_open(&pretrained, path, NULL, NULL, &err), path)) {
        load(&pretrained);
        pretrained.uses_heuristics = true;
        load(&pretrained);
        accepts(tensor_file_check_members(&pretrained.file, &err), path);
    }
    pretrained_close(&pretrained);
}
