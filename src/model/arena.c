/* A tensor as it lies in an arena: drawing it, and turning it into PyTorch's and back. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "model/model.h"

static float draw(struct initialiser initialiser, struct random *random)
{
    if (initialiser.kind == FILL_UNIFORM)
        return (float)random_uniform(random, -initialiser.size, initialiser.size);
    return (float)(initialiser.size *
                   (initialiser.kind == FILL_NORMAL ? random_normal(random) : 1));
}

void model_draw_tensor(const struct model_tensor *tensor, uint64_t seed, float *values)
{
    /* Keyed by name, so that changing one layer leaves the others' draws as they were. */
    struct random random =
        random_stream(random_key(seed, RANDOM_INITIALISE, hash_of_string(tensor->name)), 0, 0);
    for (size_t i = 0, count = shape_count(&tensor->shape); i < count; i++)
        values[i] = draw(tensor->initialiser, &random);
}

/* Each output's filter is a [places, inputs] matrix in the arena, and its transpose outside. */
static void copy_tensor(const struct model_tensor *tensor, bool outwards, const float *from,
                        float *to)
{
    const struct shape *shape = &tensor->shape;
    size_t count = shape_count(shape);
    if (!model_traits(tensor)->is_channels_last || shape->dims[2] * shape->dims[3] == 1) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    size_t inputs = (size_t)shape->dims[1],
           places = (size_t)shape->dims[2] * (size_t)shape->dims[3];
    size_t rows = outwards ? places : inputs, columns = outwards ? inputs : places;
    for (size_t first = 0; first < count; first += rows * columns)
        for (size_t row = 0; row < rows; row++)
            for (size_t column = 0; column < columns; column++)
                to[first + column * rows + row] = from[first + row * columns + column];
}

void model_import_tensor(const struct model_tensor *tensor, const float *pytorchs, float *values)
{
    copy_tensor(tensor, false, pytorchs, values);
}

void model_export_tensor(const struct model_tensor *tensor, const float *values, float *pytorchs)
{
    copy_tensor(tensor, true, values, pytorchs);
}

double model_norm(const float *values, size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * (double)values[i];
    return sqrt(squares);
}
