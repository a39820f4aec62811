/* The checks that look at pixels. */
#pragma once

#include "audit/subject.h"

/* Adds the duplicates, the leaks and the faults of quality. `originals` gets, for each image, the
 * one of its copies that is to stay, which is usually itself. */
enum status pixels_check(const struct subject *subject, int *originals, struct findings *findings,
                         struct error *err);
