#include "audit/noise.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* The weights settle first, under the usual rate of mistakes. Where the clues say little, any rate
 * fits about as well, and weights that began too high would drive it up for good. */
enum { SETTLING_ITERATIONS = 6, ITERATIONS = 24 };

/* Each class's row of the table is drawn towards mistakes at random, as if by so many images. */
static const double prior_images = 4;

/* And the rate of mistakes towards a usual one. */
static const double usual_rate = 0.1, usual_rate_images = 20, longest_step = 0.5;

/* A cell of the table: one true class with one label. Only those that some image may be of are
 * kept. */
struct cell {
    int class;
    bool is_right;
    double images, counted; /* in the last pass, and so far in this one */
};

struct noise {
    struct inquiry *inquiries;
    int count, classes;
    int (*cells_of)[MOST_HYPOTHESES]; /* for each inquiry */
    struct cell *cells;
    size_t cell_count, cell_capacity;
    double *log_priors, *sizes;       /* of each class */
    double randomness, random_images; /* the share of those that follow no table; their count */
    double rate;                      /* of wrong labels */
    double weights[CLUE_KINDS], units[CLUE_KINDS];

    /* Of the log-likelihood, by the weights. */
    double slope[CLUE_KINDS], curvature[CLUE_KINDS][CLUE_KINDS];
    struct pool pool;
};

static int label_of(const struct inquiry *inquiry)
{
    return inquiry->hypotheses->class;
}

/* The cells of one label are made together, so `latest` has them for each class, from `first`. */
static enum status find_cells(struct noise *noise, int inquiry, size_t first, size_t *latest,
                              struct error *err)
{
    for (int i = 0; i < noise->inquiries[inquiry].count; i++) {
        int class = noise->inquiries[inquiry].hypotheses[i].class;
        if (latest[class] <= first) {
            if (!memory_reserve(&noise->cells, &noise->cell_capacity, noise->cell_count + 1,
                                sizeof *noise->cells))
                return error_memory(err);
            noise->cells[noise->cell_count++] = (struct cell){class, i == 0};
            latest[class] = noise->cell_count;
        }
        noise->cells_of[inquiry][i] = (int)latest[class] - 1;
    }
    return STATUS_OK;
}

static enum status make_table(struct noise *noise, struct error *err)
{
    size_t count = (size_t)noise->count, classes = (size_t)noise->classes;
    size_t *latest = pool_alloc(&noise->pool, classes, sizeof *latest);
    int *heads = pool_alloc(&noise->pool, classes, sizeof *heads); /* of lists, counted from 1 */
    int *nexts = pool_alloc(&noise->pool, count + 1, sizeof *nexts);
    noise->cells_of = pool_alloc(&noise->pool, count, sizeof *noise->cells_of);
    noise->log_priors = pool_alloc(&noise->pool, classes, sizeof *noise->log_priors);
    noise->sizes = pool_alloc(&noise->pool, classes, sizeof *noise->sizes);
    if (!latest || !heads || !nexts || !noise->cells_of || !noise->log_priors || !noise->sizes)
        return error_memory(err);
    for (int i = 0; i < noise->count; i++) {
        if (noise->inquiries[i].count == 0)
            continue;
        int label = label_of(&noise->inquiries[i]);
        nexts[i + 1] = heads[label];
        heads[label] = i + 1;
        noise->sizes[label]++;
    }
    for (int label = 0; label < noise->classes; label++) {
        size_t first = noise->cell_count;
        noise->log_priors[label] = log(fmax(noise->sizes[label], 1));
        for (int at = heads[label]; at; at = nexts[at])
            TRY(find_cells(noise, at - 1, first, latest, err));
    }
    return STATUS_OK;
}

/* A clue's unit is how far it usually lies from the label's, so that one length of step suits all.
 */
static void choose_units(struct noise *noise)
{
    for (int kind = 0; kind < CLUE_KINDS; kind++) {
        double sum = 0, terms = 0;
        for (const struct inquiry *at = noise->inquiries; at < noise->inquiries + noise->count;
             at++)
            for (int i = 1; i < at->count; i++, terms++)
                sum += (double)fabsf(at->hypotheses[i].clues[kind] - at->hypotheses->clues[kind]);
        noise->units[kind] = sum > 0 ? sum / terms / 4 : 1;
        noise->weights[kind] = 1;
    }
}

/* Adds what one image says of the weights: its clues as the softmax expects them, against the same
 * once its label is known too. */
static void learn_from(struct noise *noise, int count, double (*clues)[CLUE_KINDS],
                       const double *before, const double *after)
{
    double expected[CLUE_KINDS] = {0};
    for (int i = 0; i < count; i++)
        for (int k = 0; k < CLUE_KINDS; k++)
            expected[k] += before[i] * clues[i][k];
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < CLUE_KINDS; k++) {
            noise->slope[k] += (after[i] - before[i]) * clues[i][k];
            for (int m = 0; m < CLUE_KINDS; m++)
                noise->curvature[k][m] +=
                    before[i] * (clues[i][k] - expected[k]) * (clues[i][m] - expected[m]);
        }
    }
}

static double share_at_random(const struct noise *noise, const struct cell *cell)
{
    return cell->is_right ? 1 - noise->rate : noise->rate / (noise->classes - 1);
}

/* How often a class is given this label, judged without the image in question, whose last
 * probability is `own`. Otherwise each doubt in a small set would be its own evidence. */
static double share_of(const struct noise *noise, const struct cell *cell, double own)
{
    double at_random = share_at_random(noise, cell);
    double counted = (fmax(cell->images - own, 0) + prior_images * at_random) /
                     (fmax(noise->sizes[cell->class] - own, 0) + prior_images);
    return noise->randomness * at_random + (1 - noise->randomness) * counted;
}

static void expect(struct noise *noise, struct inquiry *inquiry, const int *cells)
{
    double clues[MOST_HYPOTHESES][CLUE_KINDS], before[MOST_HYPOTHESES], after[MOST_HYPOTHESES];
    double highest = -(double)INFINITY, sum_before = 0, sum_after = 0;
    int count = inquiry->count;
    for (int i = 0; i < count; i++) {
        before[i] = noise->log_priors[inquiry->hypotheses[i].class];
        for (int k = 0; k < CLUE_KINDS; k++) {
            clues[i][k] = (double)inquiry->hypotheses[i].clues[k] / noise->units[k];
            before[i] += noise->weights[k] * clues[i][k];
        }
        highest = MAX(highest, before[i]);
    }
    for (int i = 0; i < count; i++) {
        sum_before += before[i] = exp(before[i] - highest);
        sum_after += after[i] = before[i] * share_of(noise, &noise->cells[cells[i]],
                                                     (double)inquiry->hypotheses[i].probability);
    }
    for (int i = 0; i < count; i++) {
        if (i > 0)
            noise->random_images += before[i] * noise->randomness *
                                    share_at_random(noise, &noise->cells[cells[i]]) / sum_after;
        before[i] /= sum_before;
        after[i] /= sum_after;
        inquiry->hypotheses[i].probability = (float)after[i];
        noise->cells[cells[i]].counted += after[i];
    }
    learn_from(noise, count, clues, before, after);
}

/* One step of Newton's method. A clue may count for nothing, but not against its class. */
static void improve_weights(struct noise *noise)
{
    _Static_assert(CLUE_KINDS == 2, "the step is by Cramer's rule");
    const double damping = 1, *slope = noise->slope;
    double a = noise->curvature[0][0] + damping, b = noise->curvature[0][1],
           d = noise->curvature[1][1] + damping, determinant = a * d - b * b;
    double steps[] = {(d * slope[0] - b * slope[1]) / determinant,
                      (a * slope[1] - b * slope[0]) / determinant};
    for (int k = 0; k < CLUE_KINDS; k++) {
        if (noise->weights[k] > 0 || steps[k] > 0)
            continue;
        steps[k] = 0;
        steps[1 - k] = slope[1 - k] / (k ? a : d);
    }
    double excess = fmax(fmax(fabs(steps[0]), fabs(steps[1])) / longest_step, 1);
    for (int k = 0; k < CLUE_KINDS; k++) {
        noise->weights[k] = fmax(noise->weights[k] + steps[k] / excess, 0);
        noise->slope[k] = noise->curvature[k][0] = noise->curvature[k][1] = 0;
    }
}

/* With no images counted yet, the table is of mistakes at random, at the usual rate. */
static void improve_table(struct noise *noise)
{
    const struct cell *end = noise->cells + noise->cell_count;
    double images = usual_rate_images, wrong = usual_rate * usual_rate_images;
    for (int c = 0; c < noise->classes; c++)
        noise->sizes[c] = 0;
    for (struct cell *cell = noise->cells; cell < end; cell++) {
        cell->images = cell->counted;
        cell->counted = 0;
        noise->sizes[cell->class] += cell->images;
        images += cell->images;
        wrong += cell->is_right ? 0 : cell->images;
    }
    noise->rate = wrong / images;
    noise->randomness = (noise->random_images + usual_rate * usual_rate_images / 2) / wrong;
    noise->random_images = 0;
}

static void forget_counts(struct noise *noise)
{
    for (size_t i = 0; i < noise->cell_count; i++)
        noise->cells[i].counted = 0;
    noise->random_images = 0;
}

enum status noise_infer(struct inquiry *inquiries, int count, int classes, struct error *err)
{
    struct noise noise = {inquiries, count, classes};
    enum status status = make_table(&noise, err);
    choose_units(&noise);
    for (int round = 0; round < ITERATIONS && status == STATUS_OK && noise.cells; round++) {
        if (round < SETTLING_ITERATIONS)
            forget_counts(&noise);
        improve_table(&noise);
        for (int i = 0; i < count; i++)
            expect(&noise, &inquiries[i], noise.cells_of[i]);
        improve_weights(&noise);
    }
    free(noise.cells);
    pool_free(&noise.pool);
    return status;
}
