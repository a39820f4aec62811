/* The generated `shapes` set: one figure an image, of random size, place, angle and colour, on a
 * noisy ground. Each image is a function of its number, so the set needs no files and no memory.
 * Stored runs replay on these pixels: a different drawing needs a different name. */
#include <math.h>

#include "base/random.h"
#include "data/formats/formats.h"

enum { TRAIN_IMAGES = 6000, TEST_IMAGES = 1200 };

/* Each figure is a signed distance, roughly, from a point near the unit disc: negative inside. */
static float disc(float x, float y)
{
    return sqrtf(x * x + y * y) - 0.85f;
}

static float ring(float x, float y)
{
    return fabsf(disc(x, y) + 0.1f) - 0.2f;
}

static float square(float x, float y)
{
    return MAX(fabsf(x), fabsf(y)) - 0.7f;
}

static float frame(float x, float y)
{
    return fabsf(square(x, y) + 0.1f) - 0.17f;
}

static float triangle(float x, float y)
{
    return MAX(0.866f * fabsf(x) + 0.5f * y, -y) - 0.5f;
}

static float cross(float x, float y)
{
    return MAX(MIN(fabsf(x), fabsf(y)) - 0.25f, square(x, y) - 0.25f);
}

static const struct {
    const char *name;
    float (*distance)(float x, float y);
} figures[] = {
    {"cross", cross}, {"disc", disc},     {"frame", frame},
    {"ring", ring},   {"square", square}, {"triangle", triangle},
};

static float between(struct random *random, double low, double high)
{
    return (float)random_uniform(random, low, high);
}

static enum status draw(const struct source *source, const struct sample *sample,
                        struct image_tools *tools, struct error *err)
{
    struct image_shape shape = source->shape;
    TRY(image_reshape(&tools->decoded, shape, err));
    struct random random =
        random_stream(random_key(0, RANDOM_SHAPES, 0), 0, (uint32_t)sample_number(sample));

    float radius = between(&random, 0.22, 0.38) * (float)MIN(shape.height, shape.width);
    float centre_x = between(&random, 0.38, 0.62) * (float)shape.width;
    float centre_y = between(&random, 0.38, 0.62) * (float)shape.height;
    float angle = between(&random, 0, 2 * M_PI);
    float along = cosf(angle) / radius, across = sinf(angle) / radius, ground[3], ink[3];
    for (int c = 0; c < 3; c++) {
        ground[c] = between(&random, 0, 100);
        ink[c] = between(&random, 90, 190);
    }

    /* Its label may have been changed. */
    int figure = (sample_number(sample) - source->samples[0].index) % COUNT_OF(figures);
    uint8_t *out = tools->decoded.pixels;
    for (int row = 0; row < shape.height; row++) {
        for (int column = 0; column < shape.width; column++) {
            float x = (float)column + 0.5f - centre_x, y = (float)row + 0.5f - centre_y;
            float distance =
                figures[figure].distance(along * x + across * y, along * y - across * x);
            float cover = CLAMP(0.5f - distance * radius, 0.0f, 1.0f);
            uint32_t noise = random_bits(&random);
            for (int c = 0; c < 3; c++, noise >>= 8)
                *out++ = (uint8_t)(ground[c] + cover * (ink[c] - ground[c]) + (float)(noise & 63));
        }
    }
    return STATUS_OK;
}

enum status shapes_read(struct source *source, enum split_kind split, struct image_shape shape,
                        struct error *err)
{
    source->path = dataset_names[DATASET_SHAPES];
    source->kind = split;
    source->draw = draw;
    source->shape = shape;
    for (int i = 0; i < COUNT_OF(figures); i++)
        TRY(source_add_class(source, figures[i].name, err));
    int first = split == SPLIT_TRAIN ? 0 : TRAIN_IMAGES;
    for (int i = 0; i < (split == SPLIT_TRAIN ? TRAIN_IMAGES : TEST_IMAGES); i++) {
        TRY(source_add_sample(source, NULL, i % COUNT_OF(figures), err));
        source->samples[i].index += first;
    }
    return STATUS_OK;
}
