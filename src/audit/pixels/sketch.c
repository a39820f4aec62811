#include "audit/pixels/sketch.h"

#include <math.h>

enum { ROW = SKETCH_WAVES + 2 }; /* whole vectors */

/* The whole, and then with 2.5% or 8.5% off each end. */
static const struct stretch spans[SKETCH_SPANS] = {
    {0, 1}, {0, 0.95F}, {0.03F, 0.89F}, {-0.03F, 0.89F}, {0, 0.83F}};

/* At most all but one part in this many of a distance is put down to the edges. */
enum { MOST_DRIFT = 24 };

/* No copy is further than this from the nearest crop, before that. */
enum { MOST_WHOLE = SKETCH_LENGTH * SKETCH_LENGTH / 3 };

/* Its place among the products of a wave down and one across. The mean and the three finest are
 * left out. */
static int place_of(int term)
{
    return term + 1 + (term + 1 >= SKETCH_WAVES * (SKETCH_WAVES - 1) - 1);
}

/* The integral of an orthonormal cosine, from the span's start to this edge of a pixel. */
static double wave_up_to(struct stretch span, int wave, int edge)
{
    double place = ((double)edge / GLANCE_SIDE - 0.5 - (double)span.offset) / (double)span.scale;
    double share = CLAMP(place + 0.5, 0, 1);
    return wave == 0 ? share : M_SQRT2 * sin(M_PI * wave * share) / (M_PI * wave);
}

void sketcher_prepare(struct sketcher *sketcher)
{
    for (int span = 0; span < SKETCH_SPANS; span++)
        for (int i = 0; i < GLANCE_SIDE; i++)
            for (int wave = 0; wave < ROW; wave++)
                sketcher->waves[span][i][wave] = (float)(wave_up_to(spans[span], wave, i + 1) -
                                                         wave_up_to(spans[span], wave, i));
}

/* What is fainter than 1 is not blown up to the full length. */
static struct sketch at_full_length(const float terms[SKETCH_TERMS])
{
    float square = 0;
    for (int i = 0; i < SKETCH_TERMS; i++)
        square += terms[i] * terms[i];
    struct sketch sketch;
    float scale = SKETCH_LENGTH / sqrtf(MAX(square, 1));
    for (int i = 0; i < SKETCH_TERMS; i++)
        sketch.terms[i] = (int16_t)(terms[i] * scale);
    return sketch;
}

static inline void add_row(float *restrict sums, float weight, const float *restrict row)
{
    for (int i = 0; i < ROW; i++)
        sums[i] += weight * row[i];
}

struct rows {
    float sums[GLANCE_SIDE][ROW];
};

static struct rows sum_across(const struct sketcher *sketcher, const struct glance *glance,
                              int span)
{
    struct rows rows = {0};
    for (int x = 0; x < GLANCE_SIDE; x++)
        for (int y = 0; y < GLANCE_SIDE; y++)
            add_row(rows.sums[y], glance->levels[y * GLANCE_SIDE + x], sketcher->waves[span][x]);
    return rows;
}

static struct sketch sum_down(const struct sketcher *sketcher, const struct rows *rows, int span)
{
    float sums[SKETCH_WAVES][ROW] = {0}, terms[SKETCH_TERMS];
    for (int y = 0; y < GLANCE_SIDE; y++)
        for (int wave = 0; wave < SKETCH_WAVES; wave++)
            add_row(sums[wave], sketcher->waves[span][y][wave], rows->sums[y]);
    for (int i = 0; i < SKETCH_TERMS; i++)
        terms[i] = sums[place_of(i) / SKETCH_WAVES][place_of(i) % SKETCH_WAVES];
    return at_full_length(terms);
}

struct sketch sketch_whole(const struct sketcher *sketcher, const struct glance *glance)
{
    struct rows rows = sum_across(sketcher, glance, 0);
    return sum_down(sketcher, &rows, 0);
}

static inline int product_of(const struct sketch *first, const struct sketch *second)
{
    int sum = 0;
    for (int i = 0; i < SKETCH_TERMS; i++)
        sum += first->terms[i] * second->terms[i];
    return sum;
}

static inline struct sketch difference_of(const struct sketch *first, const struct sketch *second)
{
    struct sketch difference;
    for (int i = 0; i < SKETCH_TERMS; i++)
        difference.terms[i] = (int16_t)(first->terms[i] - second->terms[i]);
    return difference;
}

/* Gram-Schmidt. */
static void add_drift(struct crop *crop, int edge, const struct sketch *moved)
{
    struct sketch change = difference_of(moved, &crop->sketch);
    float terms[SKETCH_TERMS];
    for (int i = 0; i < SKETCH_TERMS; i++)
        terms[i] = change.terms[i];
    for (const struct sketch *drift = crop->drifts; drift < crop->drifts + edge; drift++) {
        float share = (float)product_of(&change, drift) / (SKETCH_LENGTH * SKETCH_LENGTH);
        for (int i = 0; i < SKETCH_TERMS; i++)
            terms[i] -= share * (float)drift->terms[i];
    }
    crop->drifts[edge] = at_full_length(terms);
}

void sketch_crops(const struct sketcher *sketcher, const struct glance *glance,
                  struct crop crops[SKETCH_CROPS])
{
    crops[0] = (struct crop){WARP_NONE, sketch_whole(sketcher, glance)};
    struct crop *cut = crops + 1, *next = cut; /* a bit of its place there for each edge */
    for (int across = 1; across < SKETCH_SPANS; across++) {
        struct rows rows = sum_across(sketcher, glance, across);
        for (int down = 1; down < SKETCH_SPANS; down++)
            *next++ = (struct crop){{spans[across], spans[down]}, sum_down(sketcher, &rows, down)};
    }
    for (int place = 0; place < SKETCH_CROPS - 1; place++)
        for (int edge = 0; edge < SKETCH_EDGES; edge++)
            add_drift(&cut[place], edge, &cut[place ^ 1 << edge].sketch);
}

struct sketch sketch_mirror(struct sketch sketch)
{
    for (int i = 0; i < SKETCH_TERMS; i++)
        if (place_of(i) % SKETCH_WAVES % 2)
            sketch.terms[i] = (int16_t)-sketch.terms[i];
    return sketch;
}

int sketch_distance(const struct crop *crop, const struct sketch *sketch, int bar)
{
    struct sketch difference = difference_of(sketch, &crop->sketch);
    int whole = product_of(&difference, &difference), explained = 0;
    if (whole > MOST_WHOLE || whole / MOST_DRIFT >= bar)
        return bar;
    for (int edge = 0; edge < SKETCH_EDGES; edge++) {
        int along = product_of(&difference, &crop->drifts[edge]) / SKETCH_LENGTH;
        explained += along * along;
    }
    return whole - explained + explained / MOST_DRIFT;
}
