/* Gauss-Newton. The difference of the two pictures is fitted by the derivatives of their mean,
 * which is right to the second order and favours neither. */
#include "audit/pixels/alignment.h"

#include <assert.h>
#include <math.h>

#include "base/macros.h"

enum { LANES = 4, STRIP = 16, MOST_TAPS = 24, MOST_STEPS = 6 };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

/* What may explain a difference; and after those, the difference itself. */
enum { SLIDE_X, GROW_X, SLIDE_Y, GROW_Y, BLUR_X, BLUR_Y, GAIN, LIFT, TERMS, DIFFERENCE = TERMS };

static const float most_stray = 0.17F; /* of an edge of one picture from that of the other */
static const float settled = 0.03F;    /* a step, in cells */
static const float hopeless = 0.25F;   /* of the detail */

/* The cubic B-spline, but for a factor. */
static inline float bell(float at)
{
    float outer = 2 - fabsf(at), inner = outer - 1;
    outer += fabsf(outer);
    inner += fabsf(inner);
    return outer * outer * outer - 4 * inner * inner * inner;
}

/* The rows that make one cell. */
struct taps {
    int first, count;
    float weights[MOST_TAPS], total;
};

/* Nothing outside of `low` and `high` counts, since a crop would lack it. */
static inline struct taps taps_around(float centre, float width, float low, float high)
{
    struct taps taps = {(int)MAX(centre - 2 * width + 0.5F, low)};
    taps.count = (int)MIN(centre + 2 * width + 0.5F, high + 0.999F) - taps.first;
    assert(taps.count > 0 && taps.count <= MOST_TAPS);
    float from = ((float)taps.first + 0.5F - centre) / width;
    for (int at = 0; at < taps.count; at += LANES)
        for (int i = 0; i < LANES; i++)
            taps.weights[at + i] = bell(from + (float)(at + i) * (1 / width));
    taps.weights[0] *= MIN((float)taps.first + 1 - low, 1);
    taps.weights[taps.count - 1] *= MIN(high - (float)(taps.first + taps.count - 1), 1);
    for (int i = 0; i < taps.count; i++)
        taps.total += taps.weights[i];
    return taps;
}

/* Blends `side` rows into the mesh's cells, which it writes as columns. */
static void blend_rows(const float *rows, int side, int length, struct stretch stretch,
                       struct mesh mesh, float *columns)
{
    float middle = (stretch.offset + 0.5F) * (float)side, half = stretch.scale * (float)side / 2;
    float low = MAX(middle - fabsf(half), 0), high = MIN(middle + fabsf(half), (float)side);
    float pitch = 2 * half / (float)mesh.cells, width = MAX(mesh.softness * fabsf(pitch), 1);
    for (int cell = 0; cell < mesh.cells; cell++) {
        float centre = middle - half + pitch * ((float)cell + 0.5F);
        struct taps taps = taps_around(CLAMP(centre, low, high), width, low, high);
        for (int x = 0; x < length; x += STRIP) {
            lanes sums[STRIP / LANES] = {0};
            for (int i = 0; i < taps.count; i++) {
                const lanes *row = (const lanes *)&rows[(taps.first + i) * length + x];
#pragma GCC unroll 4
                for (int at = 0; at < STRIP / LANES; at++)
                    sums[at] += taps.weights[i] * row[at];
            }
#pragma GCC unroll 16
            for (int at = 0; at < STRIP; at++)
                columns[(x + at) * mesh.cells + cell] =
                    (sums[at / LANES] * (1 / taps.total))[at % LANES];
        }
    }
}

void alignment_sample(struct square square, struct warp warp, struct mesh mesh, float *out)
{
    float levels[ALIGNMENT_MOST_SIDE * ALIGNMENT_MOST_SIDE];
    float between[ALIGNMENT_MOST_SIDE * ALIGNMENT_MOST_CELLS];
    for (int at = 0; at < square.side * square.side; at += STRIP)
        for (int i = 0; i < STRIP; i++)
            levels[at + i] = square.levels[at + i];
    blend_rows(levels, square.side, square.side, warp.down, mesh, between);
    blend_rows(between, square.side, mesh.cells, warp.across, mesh, out);
}

enum { MOST_VALUES = ALIGNMENT_MOST_CELLS * ALIGNMENT_MOST_CELLS };

/* The two pictures on one mesh. */
struct overlay {
    struct mesh mesh;
    float moved[MOST_VALUES], fixed[MOST_VALUES], mean[MOST_VALUES];
    float places[ALIGNMENT_MOST_CELLS];
    float columns[ALIGNMENT_MOST_CELLS], rows[ALIGNMENT_MOST_CELLS]; /* 1 if both cover it, or 0 */
};

/* The outermost cells of either are left out, since they lack neighbours. */
static void lay_over(struct overlay *overlay, struct square first, struct warp warp)
{
    int cells = overlay->mesh.cells;
    float edge = 0.5F - 1 / (float)cells;
    alignment_sample(first, warp, overlay->mesh, overlay->moved);
    for (int at = 0; at < cells * cells; at += LANES)
        *(lanes *)&overlay->mean[at] =
            (*(lanes *)&overlay->moved[at] + *(lanes *)&overlay->fixed[at]) / 2;
    for (int i = 0; i < cells; i++) {
        float place = overlay->places[i] = ((float)i + 0.5F) / (float)cells - 0.5F;
        bool is_inner = fabsf(place) < edge;
        overlay->columns[i] =
            is_inner && fabsf(warp.across.offset + warp.across.scale * place) < edge;
        overlay->rows[i] = is_inner && fabsf(warp.down.offset + warp.down.scale * place) < edge;
    }
}

static inline void terms_at(const struct overlay *overlay, int y, int x, lanes terms[TERMS + 1])
{
    int cells = overlay->mesh.cells, at = y * cells + x;
    const float *mean = &overlay->mean[at];
    lanes here = *(const lanes *)mean, counts = *(const lanes *)&overlay->columns[x];
    lanes left = *(const lanes *)(mean - 1), right = *(const lanes *)(mean + 1);
    lanes above = *(const lanes *)(mean - cells), below = *(const lanes *)(mean + cells);
    terms[SLIDE_X] = counts * (right - left) / 2;
    terms[GROW_X] = terms[SLIDE_X] * *(const lanes *)&overlay->places[x];
    terms[SLIDE_Y] = counts * (below - above) / 2;
    terms[GROW_Y] = terms[SLIDE_Y] * overlay->places[y];
    terms[BLUR_X] = counts * (left + right - 2 * here);
    terms[BLUR_Y] = counts * (above + below - 2 * here);
    terms[GAIN] = counts * (here - 128);
    terms[LIFT] = counts;
    terms[DIFFERENCE] =
        counts * (*(const lanes *)&overlay->fixed[at] - *(const lanes *)&overlay->moved[at]);
}

static float sum_of(lanes values)
{
    return values[0] + values[1] + values[2] + values[3];
}

/* Above the diagonal, and on it. */
static void sum_products(const struct overlay *overlay, double products[TERMS][TERMS + 1])
{
    lanes sums[TERMS][TERMS + 1] = {0}, terms[TERMS + 1];
    for (int y = 0; y < overlay->mesh.cells; y++) {
        for (int x = 0; overlay->rows[y] > 0 && x < overlay->mesh.cells; x += LANES) {
            terms_at(overlay, y, x, terms);
#pragma GCC unroll 8
            for (int i = 0; i < TERMS; i++)
#pragma GCC unroll 9
                for (int j = i; j <= TERMS; j++)
                    sums[i][j] += terms[i] * terms[j];
        }
    }
    for (int i = 0; i < TERMS; i++)
        for (int j = i; j <= TERMS; j++)
            products[i][j] = (double)sum_of(sums[i][j]);
}

/* A little is added to the diagonal, since a picture of stripes does not say where along them it
 * lies. */
static void solve(double products[TERMS][TERMS + 1], float amounts[TERMS])
{
    for (int i = 0; i < TERMS; i++)
        products[i][i] = products[i][i] * 1.0001 + 1;
    for (int i = 0; i < TERMS; i++) {
        for (int row = i + 1; row < TERMS; row++) {
            double share = products[i][row] / products[i][i];
            for (int j = row; j <= TERMS; j++)
                products[row][j] -= share * products[i][j];
        }
    }
    for (int i = TERMS - 1; i >= 0; i--) {
        double rest = products[i][DIFFERENCE];
        for (int j = i + 1; j < TERMS; j++)
            rest -= products[i][j] * (double)amounts[j];
        amounts[i] = (float)(rest / products[i][i]);
    }
}

static struct alignment measure(const struct overlay *overlay, const float amounts[TERMS])
{
    lanes terms[TERMS + 1], apart = {0}, worst = {0}, detail = {0}, count = {0}, shift = {0};
    for (int y = 0; y < overlay->mesh.cells; y++) {
        for (int x = 0; overlay->rows[y] > 0 && x < overlay->mesh.cells; x += LANES) {
            terms_at(overlay, y, x, terms);
            lanes rest = terms[DIFFERENCE];
            shift += rest;
#pragma GCC unroll 8
            for (int i = 0; i < TERMS; i++)
                rest -= amounts[i] * terms[i];
            rest *= rest;
            apart += rest;
            for (int i = 0; i < LANES; i++)
                worst[i] = MAX(worst[i], rest[i]);
            detail += terms[SLIDE_X] * terms[SLIDE_X] + terms[SLIDE_Y] * terms[SLIDE_Y];
            count += terms[LIFT];
        }
    }
    return (struct alignment){.apart = sqrtf(sum_of(apart) / sum_of(count)),
                              sqrtf(MAX(MAX(worst[0], worst[1]), MAX(worst[2], worst[3]))),
                              sqrtf(sum_of(detail) / sum_of(count)),
                              amounts[GAIN],
                              sum_of(shift) / sum_of(count),
                              amounts[BLUR_X] + amounts[BLUR_Y]};
}

/* Returns how many cells the further edge went. */
static float move(struct stretch *stretch, float slide, float growth, int cells)
{
    stretch->offset += stretch->scale * slide / (float)cells;
    stretch->scale *= 1 + growth / (float)cells;
    return fabsf(slide) + fabsf(growth) / 2;
}

static bool is_slight(struct stretch stretch)
{
    float scale = fabsf(stretch.scale);
    return (fabsf(stretch.offset) + fabsf(scale - 1) / 2) / MAX(scale, 1) <= most_stray;
}

struct alignment alignment_find(struct square first, struct square second, struct warp warp,
                                struct mesh mesh)
{
    struct overlay overlay;
    overlay.mesh = mesh;
    alignment_sample(second, WARP_NONE, mesh, overlay.fixed);
    for (int step = 1;; step++) {
        double products[TERMS][TERMS + 1];
        float amounts[TERMS];
        lay_over(&overlay, first, warp);
        sum_products(&overlay, products);
        solve(products, amounts);
        float across = move(&warp.across, amounts[SLIDE_X], amounts[GROW_X], mesh.cells);
        float down = move(&warp.down, amounts[SLIDE_Y], amounts[GROW_Y], mesh.cells);
        struct alignment found = measure(&overlay, amounts);
        found.warp = warp;
        found.has_strayed = !is_slight(warp.across) || !is_slight(warp.down);
        float moved = MAX(across, down);
        if (found.has_strayed || moved < settled || step == MOST_STEPS ||
            found.apart > (hopeless + moved / 4) * found.detail)
            return found;
    }
}
