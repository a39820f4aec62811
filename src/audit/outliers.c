/* An outlier is far from the centre of its own class, and of every class that its neighbours have.
 * Neighbours alone would not do, since strays of one kind are near each other. Nor would centres,
 * since a class may have several looks; so an image whose neighbours mostly share its label must be
 * far from them too. */
#include "audit/outliers.h"

#include <math.h>
#include <stdlib.h>

#include "audit/algebra.h"
#include "base/memory.h"
#include "experiment/spec.h"

enum { FEWEST_IMAGES = 20 };

/* In standard deviations, of which a normal distribution has its ninth decile at 1.28. */
static const float listed_distance = 2.75f, ninth_decile = 1.28f, least_deviation_share = 0.02f;

struct survey {
    struct labelled set;
    const float *radii;
    struct matrix centres;
    int *sizes;
    float *from_centres, *from_neighbours; /* NaN where there is none */
    float *sorted;
};

static void find_centres(const struct survey *survey)
{
    const struct labelled *set = &survey->set;
    for (int i = 0; i < set->vectors.rows; i++)
        if (set->labels[i] != UNSET && set->originals[i] == i)
            survey->sizes[set->labels[i]]++;
    for (int i = 0; i < set->vectors.rows; i++)
        if (set->labels[i] != UNSET && set->originals[i] == i)
            vector_add(matrix_row(survey->centres, set->labels[i]),
                       survey->radii[i] / (float)survey->sizes[set->labels[i]],
                       matrix_row(set->vectors, i), set->vectors.columns);
}

/* From an image to a point whose squared length is `square`, and whose product with the image's
 * direction is `product`. */
static float distance_of(float radius, float square, float product)
{
    return sqrtf(fmaxf(radius * radius + square - 2 * radius * product, 0));
}

/* Its own class's centre is taken as it would be without it. */
static float distance_to_class(const struct survey *survey, int image, int class)
{
    const struct labelled *set = &survey->set;
    const float *centre = matrix_row(survey->centres, class);
    int width = set->vectors.columns, others = survey->sizes[class] - (class == set->labels[image]);
    if (others < 1)
        return NAN;
    return distance_of(survey->radii[image], vector_dot(centre, centre, width),
                       vector_dot(centre, matrix_row(set->vectors, image), width)) *
           (float)survey->sizes[class] / (float)others;
}

/* Returns whether most of its neighbours share its label. */
static bool measure(const struct survey *survey, int image)
{
    const struct labelled *set = &survey->set;
    const struct neighbour *near = set->neighbourhoods[image].items;
    int label = set->labels[image], alike = 0, count = 0;
    float sum = 0, nearest = label == UNSET ? NAN : distance_to_class(survey, image, label);
    for (int n = 0; n < NEIGHBOUR_COUNT && near[n].image != UNSET; n++) {
        int other = near[n].image;
        float radius = survey->radii[other];
        if (set->originals[other] == set->originals[image])
            continue;
        alike += set->labels[other] == label;
        if (set->labels[other] != label && set->labels[other] != UNSET)
            nearest = fminf(nearest, distance_to_class(survey, image, set->labels[other]));
        if (n >= NEIGHBOUR_COUNT / 2) {
            sum += distance_of(survey->radii[image], radius * radius, radius * near[n].similarity);
            count++;
        }
    }
    bool is_alone = label != UNSET && survey->sizes[label] < 2;
    survey->from_centres[image] = is_alone ? NAN : nearest;
    survey->from_neighbours[image] = count > 0 && !is_alone ? sum / (float)count : NAN;
    return 2 * alike > NEIGHBOUR_COUNT;
}

/* By the median and the ninth decile, which a few outliers do not move. */
static void standardise(const struct survey *survey, float *distances)
{
    int rows = survey->set.vectors.rows, count = 0;
    for (int i = 0; i < rows; i++)
        if (!isnan(distances[i]))
            survey->sorted[count++] = distances[i];
    vector_sort(survey->sorted, count);
    float median = count < FEWEST_IMAGES ? NAN : survey->sorted[count / 2];
    float deviation =
        fmaxf((survey->sorted[count - 1 - count / 10 + !count] - median) / ninth_decile,
              least_deviation_share * median);
    for (int i = 0; i < rows; i++)
        distances[i] = deviation > 0 ? (distances[i] - median) / deviation : NAN;
}

static void score_all(const struct survey *survey, bool *is_supported, float *scores)
{
    int rows = survey->set.vectors.rows;
    find_centres(survey);
    for (int i = 0; i < rows; i++)
        is_supported[i] = measure(survey, i);
    standardise(survey, survey->from_centres);
    standardise(survey, survey->from_neighbours);
    for (int i = 0; i < rows; i++) { /* fminf() passes over a NaN */
        float distance = is_supported[i] || isnan(survey->from_centres[i])
                             ? fminf(survey->from_centres[i], survey->from_neighbours[i])
                             : survey->from_centres[i];
        scores[i] = distance > 0 ? distance / (distance + listed_distance) : 0;
    }
}

enum status outliers_score(struct labelled set, const float *radii, float *scores,
                           struct error *err)
{
    struct pool pool = {0};
    size_t rows = (size_t)set.vectors.rows;
    struct survey survey = {set,
                            radii,
                            matrix_new(set.classes, set.vectors.columns),
                            pool_alloc(&pool, (size_t)set.classes + 1, sizeof(int)),
                            pool_alloc(&pool, rows, sizeof(float)),
                            pool_alloc(&pool, rows, sizeof(float)),
                            pool_alloc(&pool, rows, sizeof(float))};
    bool *is_supported = pool_alloc(&pool, rows, sizeof *is_supported);
    bool has_room = survey.centres.values && survey.sizes && survey.from_centres &&
                    survey.from_neighbours && survey.sorted && is_supported;
    if (has_room)
        score_all(&survey, is_supported, scores);
    free(survey.centres.values);
    pool_free(&pool);
    return has_room ? STATUS_OK : error_memory(err);
}
