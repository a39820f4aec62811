/* Making one of a model's tensors from those of a file that it was matched with. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/math/resize.h"
#include "weights/matching.h"

static enum status read_finite(const struct tensor_file *file, const struct stored_tensor *tensor,
                               float *values, struct error *err)
{
    TRY(tensor_file_read_floats(file, tensor, values, err));
    for (size_t i = 0, count = tensor_count(&tensor->desc); i < count; i++)
        if (!isfinite(values[i]))
            return error_set(err, ERR_INPUT, "%s: tensor %s holds a value that is not finite",
                             file->name, tensor->name);
    return STATUS_OK;
}

/* The caller frees *values whatever the result. */
static enum status read_new(const struct tensor_file *file, const struct stored_tensor *tensor,
                            float **values, struct error *err)
{
    *values = malloc((tensor_count(&tensor->desc) + 1) * sizeof **values);
    return *values ? read_finite(file, tensor, *values, err) : error_memory(err);
}

static void add_scaled(float *to, const float *from, float factor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

int positions_side(const struct shape *table, int first_patch)
{
    enum { LONGEST = 8192 };
    int patches = table->rank == 3 && table->dims[0] == 1 ? table->dims[1] - first_patch : 0;
    int side = (int)sqrt(CLAMP(patches, 0, LONGEST * LONGEST));
    return side * side == patches ? side : 0;
}

/* [from, from, width] -> [to, to, width] */
static void resize_grid(const float *theirs, int from, float *ours, int to, size_t width,
                        bool antialias)
{
    for (int place = 0; place < to * to; place++, ours += width) {
        struct resize_taps down = resize_taps_of(place / to, from, to, antialias);
        struct resize_taps across = resize_taps_of(place % to, from, to, antialias);
        memset(ours, 0, width * sizeof *ours);
        for (int y = down.first; y < down.end; y++)
            for (int x = across.first; x < across.end; x++)
                add_scaled(ours, theirs + (size_t)(y * from + x) * width,
                           resize_weight(&down, y) * resize_weight(&across, x), width);
    }
}

static enum status read_resized(const struct tensor_file *file, const struct match *match,
                                float *values, struct error *err)
{
    size_t width = (size_t)match->shape.dims[2], before = (size_t)match->first_patch * width;
    float *theirs;
    enum status status = read_new(file, match->sources[0], &theirs, err);
    if (status == STATUS_OK) {
        memcpy(values, theirs, before * sizeof *values);
        resize_grid(theirs + before,
                    positions_side(&match->sources[0]->desc.shape, match->first_patch),
                    values + before, positions_side(&match->shape, match->first_patch), width,
                    match->antialias);
    }
    free(theirs);
    return status;
}

/* W += scale B A, for W [rows, columns], B [rows, rank] and A [rank, columns]. */
static enum status add_adapters(const struct pretrained *pretrained, const struct match *match,
                                float *values, struct error *err)
{
    size_t rows = (size_t)match->shape.dims[0], columns = shape_count(&match->shape) / rows;
    size_t rank = tensor_count(&match->up->desc) / rows;
    float *down, *up = NULL, scale = (float)pretrained->card.lora_scale;
    enum status status = read_new(&pretrained->file, match->down, &down, err);
    if (status == STATUS_OK)
        status = read_new(&pretrained->file, match->up, &up, err);
    for (size_t i = 0; status == STATUS_OK && i < rows * rank; i++)
        add_scaled(values + i / rank * columns, down + i % rank * columns, scale * up[i], columns);
    free(down);
    free(up);
    return status;
}

enum status matching_read(const struct pretrained *pretrained, const struct match *match,
                          float *values, struct error *err)
{
    if (match->is_positions && tensor_count(&match->sources[0]->desc) != shape_count(&match->shape))
        return read_resized(&pretrained->file, match, values, err);
    float *piece = values;
    for (int i = 0; i < NAMING_MOST_PIECES && match->sources[i]; i++) {
        TRY(read_finite(&pretrained->file, match->sources[i], piece, err));
        piece += tensor_count(&match->sources[i]->desc);
    }
    return match->down ? add_adapters(pretrained, match, values, err) : STATUS_OK;
}
