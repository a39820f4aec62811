/* Gathers linked images into groups, and chooses the one of each that is to stay. Each of the
 * others is judged against that one itself, so no chain of look-alikes makes a group. */
#pragma once

#include "audit/pixels/likeness.h"
#include "audit/pixels/links.h"

struct kinship {
    int original;
    struct verdict verdict; /* with no detail, if it is no copy */
};

/* `kinships` has a zeroed one for each image. */
enum status groups_judge(const struct candidates *candidates, const struct links *links,
                         struct kinship *kinships, struct error *err);
