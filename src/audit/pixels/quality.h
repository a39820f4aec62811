/* Images that are unreadable; or blank, tiny, dark or blurred, beside the rest of their set. */
#pragma once

#include "audit/pixels/glance.h"

/* `pictures` gets each image's own number, or UNSET if it is unreadable or blank. */
enum status quality_check(const struct subject *subject, const struct glance *glances,
                          int *pictures, struct findings *findings, struct error *err);
