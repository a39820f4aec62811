/* Sets each image beside its candidates, and links it to those that look like copies. */
#pragma once

#include "audit/pixels/candidates.h"

enum { LINKS_MOST = 6 };

struct links {
    float bar; /* see likeness_bar() */
    int count;
    struct near_link {
        int image;
        int cropping; /* see likeness_cropping() */
    } items[LINKS_MOST];
};

/* `links` has a zeroed one for each image. */
enum status links_find(const struct candidates *candidates, struct links *links, struct error *err);
