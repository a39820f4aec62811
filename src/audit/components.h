/* Principal components: the few directions in which a backbone's vectors differ most. Working on
 * those alone saves time and memory, and loses nothing that the checks can use. */
#pragma once

#include "audit/algebra.h"

enum { COMPONENTS_MOST = 256, COMPONENTS_ENOUGH_SAMPLES = 8192 };

/* A zeroed one is empty. */
struct components {
    struct matrix mean, basis;
};

/* It spoils the sample. Call components_free() whatever the result. */
enum status components_find(struct components *components, struct matrix sample, struct error *err);
void components_free(struct components *components);

/* Writes a row of length 1 for each of the vectors, and leaves those as they lie from the mean. */
enum status components_project(const struct components *components, struct matrix vectors,
                               float *out, struct error *err);
