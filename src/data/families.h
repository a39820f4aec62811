/* The training split's samples, gathered into families that must stay on one side of a hold-out. */
#pragma once

#include "data/dataset.h"

/* By their positions in the split. A family goes by the first of its members. */
struct families {
    int *parent; /* a forest, for union and find */
    int *next;   /* each family's members form a ring */
};

/* Makes a family of each picture's copies: those with its pixels, and those that are the same once
 * resized or compressed again. All is from the pool. */
enum status families_of_copies(const struct dataset *dataset, struct pool *pool,
                               struct families *families, struct error *err);

int families_first(const struct families *families, int position);
void families_join(const struct families *families, int position, int other);

/* Puts each open sample on the side that others of its family are on; that is the trained one if
 * they are on both. Then marks all that are held. It does nothing without `sides`. */
void families_settle(const struct families *families, int count, enum hold_side *sides,
                     bool *is_held);

/* Whether any of its family is among the pictures. */
bool families_include(const struct families *families, const struct dataset *dataset, int position,
                      const struct pictures *pictures);
