/* A thumbnail gives a bit for each pixel, set where that is above the mean. A copy may differ in a
 * few, but seldom in all of four parts; so each part in turn is sorted by, and only neighbours are
 * compared. */
#include "data/similarity.h"

#include <math.h>
#include <stdlib.h>

#include "data/image/framing.h"

enum { PARTS = 4, NEIGHBOURS = 16, DETAIL_SIDE = 64, DETAIL_CAP = 16 };

/* At equal brightness and contrast, copies' thumbnails differ by no more than this many levels, and
 * this share of that contrast. Both are roots of mean squares. */
static const double most_levels = 4, most_share = 0.1, most_gain = 1.4;

/* Of the differences between a picture's neighbouring pixels. With noise of its own, another has
 * all. */
static const double most_detail_share = 0.6;

struct entry {
    uint64_t key;
    int place;
};

static int by_key(const void *a, const void *b)
{
    int order = hash_compare(a, b);
    return order ? order : ((const struct entry *)a)->place - ((const struct entry *)b)->place;
}

static int sum_of(const struct thumbnail *thumbnail)
{
    int sum = 0;
    for (int i = 0; i < THUMBNAIL_PIXELS; i++)
        sum += thumbnail->levels[i];
    return sum;
}

enum { SUM_BITS = 16 };

/* The part's bits, and below them the brightness. */
static uint64_t key_of(const struct thumbnail *thumbnail, int part)
{
    int sum = sum_of(thumbnail);
    uint64_t bits = 0;
    for (int i = 0; i < THUMBNAIL_PIXELS; i++)
        if ((i + 2 * (i / THUMBNAIL_SIDE) + i / (2 * THUMBNAIL_SIDE)) % PARTS == part)
            bits = bits << 1 | (THUMBNAIL_PIXELS * thumbnail->levels[i] > sum);
    return bits << SUM_BITS | (uint64_t)sum;
}

struct fit {
    double first_mean, second_mean, first_spread, second_spread, correlation;
};

static struct fit fit_of(const uint8_t *first, const uint8_t *second, int count)
{
    int sums[2] = {0}, squares[2] = {0}, products = 0;
    for (int i = 0; i < count; i++) {
        sums[0] += first[i];
        sums[1] += second[i];
        squares[0] += first[i] * first[i];
        squares[1] += second[i] * second[i];
        products += first[i] * second[i];
    }
    double n = count, a = sums[0] / n, b = sums[1] / n;
    struct fit fit = {a, b, sqrt(fmax(squares[0] / n - a * a, 0)),
                      sqrt(fmax(squares[1] / n - b * b, 0))};
    if (fit.first_spread * fit.second_spread > 0)
        fit.correlation = (products / n - a * b) / (fit.first_spread * fit.second_spread);
    return fit;
}

static bool is_within_gain(double first, double second)
{
    return first <= most_gain * second && second <= most_gain * first;
}

static bool look_alike(const struct thumbnail *first, const struct thumbnail *second)
{
    struct fit fit = fit_of(first->levels, second->levels, THUMBNAIL_PIXELS);
    double share = sqrt(fmax(2 * (1 - fit.correlation), 0));
    return share < most_share && share * fmin(fit.first_spread, fit.second_spread) <= most_levels &&
           is_within_gain(fit.first_spread, fit.second_spread) &&
           is_within_gain(fit.first_mean, fit.second_mean);
}

static void compare_neighbours(struct similarity_search search, const struct entry *entries,
                               int count)
{
    for (const struct entry *entry = entries, *end = entries + count; entry < end; entry++)
        for (const struct entry *other = entry + 1;
             other < end && other - entry <= NEIGHBOURS &&
             other->key >> SUM_BITS == entry->key >> SUM_BITS;
             other++)
            if (look_alike(search.thumbnails[entry->place], search.thumbnails[other->place]))
                search.meet(search.context, entry->place, other->place);
}

enum status similarity_find(struct similarity_search search, struct error *err)
{
    struct entry *entries = calloc((size_t)search.count + 1, sizeof *entries);
    if (!entries)
        return error_memory(err);
    for (int part = 0; part < PARTS; part++) {
        int count = 0;
        for (int i = 0; i < search.count; i++)
            if (search.thumbnails[i])
                entries[count++] = (struct entry){key_of(search.thumbnails[i], part), i};
        qsort(entries, (size_t)count, sizeof *entries, by_key);
        compare_neighbours(search, entries, count);
    }
    free(entries);
    return STATUS_OK;
}

/* Lowers *side to the image's own, where that is less. */
static bool read_detail(const char *path, int *side, struct image_tools *tools, uint8_t *levels)
{
    struct framing framing = {{*side, *side, 1}, RESIZE_STRETCH, 1};
    struct error err;
    if (image_read(path, &framing, true, tools, &err) != STATUS_OK)
        return false;
    framing.shape.height = framing.shape.width = *side =
        MIN(*side, MIN(tools->stored.height, tools->stored.width));
    return framing_apply(&framing, &tools->decoded, tools, levels, &err) == STATUS_OK;
}

/* Differences are capped, so that a few strong edges do not hide the noise between them. Plain
 * stripes and ramps have no detail to share. */
bool similarity_confirm(const char *first, const char *second, struct image_tools *tools)
{
    uint8_t a[DETAIL_SIDE * DETAIL_SIDE], b[DETAIL_SIDE * DETAIL_SIDE];
    int side = DETAIL_SIDE;
    if (!read_detail(first, &side, tools, a))
        return false;
    int first_side = side;
    if (!read_detail(second, &side, tools, b) ||
        (side < first_side && !read_detail(first, &side, tools, a)))
        return false;
    int apart = 0, detail = 0, roughness = 0;
    for (int y = 1; y < side; y++) {
        for (int at = y * side + 1; at < (y + 1) * side; at++) {
            apart += MIN(abs(a[at] - b[at]), DETAIL_CAP);
            detail += MIN(abs(a[at] - a[at - 1]), DETAIL_CAP) +
                      MIN(abs(a[at] - a[at - side]), DETAIL_CAP);
            roughness += abs(a[at] - a[at - 1] - a[at - side] + a[at - side - 1]);
        }
    }
    return roughness > 0 && apart < most_detail_share * detail / 2;
}
