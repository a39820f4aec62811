/* The public data sets that Stoker knows by name. */
#pragma once

#include "data/source.h"

/* Gives the set's folder. One that is in none of the usual places is downloaded into the user's
 * cache, where it is verified and whole or not at all. Several processes may ask at once. */
enum status named_get(enum named_dataset dataset, bool tries_once, const struct progress *progress,
                      struct path *folder, struct error *err);

/* Puts names in place of the numbers that the set's files have. */
void named_name_classes(enum named_dataset dataset, struct source *source);

/* Whether the set can be had with no download. */
bool named_is_here(enum named_dataset dataset);

/* Whether a training split is that of the set which the spec names. */
bool named_is_source(const struct data_spec *spec, const struct source *train);
