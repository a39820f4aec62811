/* Duplicates and leaks. */
#pragma once

#include "audit/pixels/glance.h"

/* `originals` comes with each image's own number, or UNSET for one that is to be passed over. It
 * leaves as from pixels_check(). */
enum status copies_check(const struct subject *subject, const struct glance *glances,
                         int *originals, struct findings *findings, struct error *err);
