/* Whether one picture is a copy of another, and how they differ. */
#pragma once

#include "audit/pixels/glance.h"

/* Of two glances. */
struct likeness {
    struct alignment alignment; /* of their broad shapes, which survive resizing and compression */
    float misfit; /* about what remains between those, in levels; infinite if they are no copies */
};

/* The warp is a guess. */
struct likeness likeness_of(const struct glance *first, const struct glance *second,
                            struct warp warp);

/* The most misfit that a copy of a picture may have, given that of another that is only like it.
 * So a copy must be close where many are, as among plain trousers or the frames of one camera. */
float likeness_bar(float rival);

/* 1 if the second is a crop of the first, -1 if it is the other way about, and 0 if neither. */
int likeness_cropping(struct warp warp);

struct verdict {
    const char *detail; /* as in a finding; NULL if it is no copy */
    float score;
    bool is_certain;
};

/* Goes on to their fine detail and colours, for which large images are read again. */
enum status likeness_judge(const struct subject *subject, const struct glance *glances, int first,
                           int second, struct likeness likeness, float bar,
                           struct image_tools *tools, struct verdict *verdict, struct error *err);
