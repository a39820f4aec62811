#include "data/mix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t pixels_of(struct image_shape shape)
{
    return (size_t)shape.height * (size_t)shape.width;
}

size_t mix_plan_bytes(struct image_shape shape, int batch_size)
{
    return pixels_of(shape) * sizeof(float) + (size_t)batch_size * sizeof(int32_t);
}

static void fill(struct mix_plan *plan, float share)
{
    for (size_t i = 0; i < pixels_of(plan->shape); i++)
        plan->mask[i] = share;
}

enum status mix_plan_init(struct mix_plan *plan, struct image_shape shape, int batch_size,
                          struct error *err)
{
    size_t side = (size_t)MAX(shape.height, shape.width);
    *plan =
        (struct mix_plan){shape, batch_size, .lambda = 1, malloc(mix_plan_bytes(shape, batch_size)),
                          .work = calloc(pixels_of(shape) + 6 * side, sizeof(float))};
    if (!plan->mask || !plan->work)
        return error_memory(err);
    plan->partners = (void *)(plan->mask + pixels_of(shape));
    fill(plan, 1);
    for (int i = 0; i < batch_size; i++)
        plan->partners[i] = i;
    return STATUS_OK;
}

void mix_plan_free(struct mix_plan *plan)
{
    free(plan->mask);
    free(plan->work);
    *plan = (struct mix_plan){0};
}

/* Zhang, Cisse, Dauphin and Lopez-Paz, 2017. */
static void mixup(struct mix_plan *plan, const struct mix_spec *spec, struct random *random)
{
    (void)spec;
    (void)random;
    fill(plan, plan->lambda);
}

/* Yun and others, 2019. */
static void cutmix(struct mix_plan *plan, const struct mix_spec *spec, struct random *random)
{
    (void)spec;
    int height = plan->shape.height, width = plan->shape.width;
    double side = sqrt(1 - (double)plan->lambda);
    int tall = (int)lround(side * height), wide = (int)lround(side * width);
    int top = random_below(random, height) - tall / 2;
    int left = random_below(random, width) - wide / 2;
    fill(plan, 1);
    for (int y = MAX(top, 0); y < MIN(top + tall, height); y++)
        for (int x = MAX(left, 0); x < MIN(left + wide, width); x++)
            plan->mask[y * width + x] = 0;
}

/* Cosines, and then sines, of `count` equal steps round the circle. */
static void fill_circle(float *circle, int count)
{
    for (int i = 0; i < count; i++) {
        circle[i] = (float)cos(2 * M_PI * i / count);
        circle[count + i] = (float)sin(2 * M_PI * i / count);
    }
}

/* Leaves the real part of the noise's inverse transform in the mask. Negative frequencies across
 * would add only more of the same noise. It is plain sums, so any size will do. */
static void smooth_noise(struct mix_plan *plan, double decay_power, struct random *random)
{
    int height = plan->shape.height, width = plan->shape.width, side = MAX(height, width);
    float *down = plan->work, *across = down + 2 * side;
    float *real = across + 2 * side, *imaginary = real + side;
    fill_circle(down, height);
    fill_circle(across, width);
    fill(plan, 0);
    for (int v = 0; v <= width / 2; v++) {
        memset(real, 0, 2 * (size_t)side * sizeof *real);
        for (int u = 0; u < height; u++) {
            double frequency = hypot((double)MIN(u, height - u) / height, (double)v / width);
            double size = pow(fmax(frequency * side, 1), -decay_power);
            size *= v == 0 || 2 * v == width ? 1 : M_SQRT2;
            float a = (float)(size * random_normal(random));
            float b = (float)(size * random_normal(random));
            for (int y = 0, turn = 0; y < height; y++, turn += turn + u < height ? u : u - height) {
                real[y] += a * down[turn] - b * down[height + turn];
                imaginary[y] += a * down[height + turn] + b * down[turn];
            }
        }
        for (int y = 0; y < height; y++)
            for (int x = 0, turn = 0; x < width; x++, turn += turn + v < width ? v : v - width)
                plan->mask[y * width + x] +=
                    real[y] * across[turn] - imaginary[y] * across[width + turn];
    }
}

static int highest_first(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first < second) - (first > second);
}

/* Harris and others, 2020. */
static void fmix(struct mix_plan *plan, const struct mix_spec *spec, struct random *random)
{
    size_t pixels = pixels_of(plan->shape);
    size_t kept = (size_t)lround((double)plan->lambda * (double)pixels);
    smooth_noise(plan, spec->decay_power, random);
    qsort(memcpy(plan->work, plan->mask, pixels * sizeof(float)), pixels, sizeof(float),
          highest_first);
    float lowest_kept = kept > 0 ? plan->work[kept - 1] : INFINITY;
    for (size_t i = 0; i < pixels; i++)
        plan->mask[i] = plan->mask[i] >= lowest_kept ? 1 : 0;
}

void mix_plan_draw(struct mix_plan *plan, const struct mix_spec *spec, struct random *random)
{
    static void (*const masks[MIX_COUNT])(struct mix_plan *, const struct mix_spec *,
                                          struct random *) = {
        [MIX_MIXUP] = mixup, [MIX_CUTMIX] = cutmix, [MIX_FMIX] = fmix};
    plan->draw = random_uniform(random, 0, 1);
    plan->lambda = (float)random_beta(random, spec->alpha);
    masks[spec->type](plan, spec, random); /* first, so that ranks with unequal shares draw alike */
    for (int i = 0; i < plan->batch_size; i++) {
        int other = random_below(random, i + 1);
        plan->partners[i] = plan->partners[other];
        plan->partners[other] = i;
    }

    double sum = 0;
    for (size_t i = 0; i < pixels_of(plan->shape); i++)
        sum += (double)plan->mask[i];
    plan->lambda = (float)(sum / (double)pixels_of(plan->shape));
}
