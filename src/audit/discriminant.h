/* A linear probe that is fitted in closed form, by linear discriminant analysis: each class is a
 * Gaussian about its mean, and all share one covariance. A few wrong labels hardly move a mean. */
#pragma once

#include "audit/algebra.h"

/* For each row of the vectors, a class and how much it counts, which is 0 if it is left out. */
struct examples {
    struct matrix vectors;
    const int *labels;
    const float *weights;
    int classes;
};

/* A zeroed one is empty. */
struct discriminant {
    struct matrix directions; /* a row for each class */
    float *offsets;           /* minus infinity for a class with no example */
};

/* Call discriminant_free() whatever the result. */
enum status discriminant_fit(struct discriminant *discriminant, struct examples examples,
                             struct error *err);
void discriminant_free(struct discriminant *discriminant);

/* Tells each of some rows' logits, which take all classes to be equally common. */
enum status discriminant_apply(const struct discriminant *discriminant, struct matrix vectors,
                               const int *rows, int count,
                               void (*hear)(void *context, int row, const float *logits),
                               void *context, struct error *err);
