/* A sketch is a picture's broad shapes, whatever its brightness and contrast: the lowest terms of
 * its cosine transform, at a fixed length. Sketches of a picture's slight crops are made too, so
 * that a cropped copy's lies near one of them. */
#pragma once

#include "audit/pixels/glance.h"

enum { SKETCH_TERMS = 32, SKETCH_LENGTH = 1000, SKETCH_WAVES = 6 };

/* A crop takes either a little or more from each of the four edges. One more takes nothing. */
enum { SKETCH_EDGES = 4, SKETCH_CROPS = 1 + (1 << SKETCH_EDGES), SKETCH_SPANS = 5 };

struct sketch {
    int16_t terms[SKETCH_TERMS];
};

struct crop {
    struct warp warp;
    struct sketch sketch;
    /* The ways in which that changes as the edges move, at right angles to each other. */
    struct sketch drifts[SKETCH_EDGES];
};

/* For each stretch of an axis that a crop may keep, the cosines over it. */
struct sketcher {
    float waves[SKETCH_SPANS][GLANCE_SIDE][SKETCH_WAVES + 2];
};

void sketcher_prepare(struct sketcher *sketcher);
struct sketch sketch_whole(const struct sketcher *sketcher, const struct glance *glance);
void sketch_crops(const struct sketcher *sketcher, const struct glance *glance,
                  struct crop crops[SKETCH_CROPS]);
struct sketch sketch_mirror(struct sketch sketch);

/* Squared, and leaving out most of what moving the crop's edges would explain. Any that is above
 * `bar`, or too far for a copy, may be given as that. */
int sketch_distance(const struct crop *crop, const struct sketch *sketch, int bar);
