/* For each image, the few others that could be copies of it: by their sketches, by their vectors,
 * and by the thumbnails that `check` compares. Once open, any thread may ask. */
#pragma once

#include "audit/pixels/sketch_tree.h"

enum { CANDIDATES_BY_SKETCH = 8, CANDIDATES_BY_VECTOR = 2, CANDIDATES_WAYS = 2 };
enum { CANDIDATES_MOST = CANDIDATES_BY_SKETCH + CANDIDATES_BY_VECTOR + 1 };

/* One image may be two of them, mirrored and not. */
struct candidate {
    int image;
    struct warp warp; /* a guess, with the image that was asked about as the first */
    int distance;     /* between their sketches */
};

/* Set the first three, which are borrowed, and leave the rest zero. */
struct candidates {
    const struct subject *subject;
    const struct glance *glances;
    const int
        *firsts; /* for each image, the first with the very same pixels; UNSET to pass it over */

    struct sketcher sketcher;
    struct sketch *sketches;
    struct sketch_tree tree;
    int *look_alikes; /* by thumbnail: one for each image, or UNSET */
};

/* Call candidates_close() whatever the result. */
enum status candidates_open(struct candidates *candidates, struct error *err);
void candidates_close(struct candidates *candidates);

/* Returns how many there are. Each is the first with its pixels, as the image must be. */
int candidates_find(const struct candidates *candidates, int image,
                    struct candidate found[CANDIDATES_MOST]);

/* As that, but only of the other image, mirrored and not. */
int candidates_guess(const struct candidates *candidates, int image, int other,
                     struct candidate found[CANDIDATES_WAYS]);
