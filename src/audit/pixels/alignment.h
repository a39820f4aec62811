/* Lays one picture over another, and says how far apart they remain. Pictures are squares of
 * levels, whatever their own proportions, and a place on an axis runs from -0.5 to 0.5. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ALIGNMENT_MOST_SIDE = 128, ALIGNMENT_MOST_CELLS = 64 };

struct square {
    const uint8_t *levels;
    int side; /* a multiple of 16 */
};

/* What lies at x in the second picture lies at offset + scale * x in the first. */
struct stretch {
    float offset, scale;
};

struct warp {
    struct stretch across, down; /* a mirror makes the scale across negative */
};

#define WARP_NONE ((struct warp){{0, 1}, {0, 1}})

static inline bool warp_is_mirrored(struct warp warp)
{
    return warp.across.scale < 0;
}

/* A cell is an average by the cubic B-spline, whose unit is `softness` cells. That may come to at
 * most three of a square's pixels. */
struct mesh {
    int cells; /* along a side: a multiple of 16 */
    float softness;
};

/* Writes the cells of what the warp, which has not strayed, takes from the square. */
void alignment_sample(struct square square, struct warp warp, struct mesh mesh, float *out);

/* In levels, over the cells that both pictures cover. */
struct alignment {
    struct warp warp;
    float apart;  /* the root of the mean square of what no warp, blur or exposure explains */
    float worst;  /* the most of that in one cell */
    float detail; /* as `apart`, of the change from one cell to the next */
    /* What makes the second of the first: a share of its contrast, levels, and a share of its
     * curvature. All are 0 if they are alike. */
    float gain, lift, blur;
    bool has_strayed; /* the warp is more than a slight crop */
};

/* Improves on the warp, which must be right to about a cell. It stops early if the pictures are
 * plainly different. */
struct alignment alignment_find(struct square first, struct square second, struct warp warp,
                                struct mesh mesh);
