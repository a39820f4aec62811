/* The lines of images that lie under a sliding window, as floats, with their padding in place.
 * They are a ring, which the window passes through once, downwards and from image to image. */
#pragma once

#include "kernels/cpu/patch.h"
#include "kernels/cpu/workspace.h"

/* How many threads are worth waking for this much work. */
static inline int window_threads(const struct window_args *args)
{
    double elements = (double)args->batch * args->height * args->width * args->channels;
    return elements * args->out_channels >= 16 * FEWEST_SHARED_ELEMENTS ? args->threads : 1;
}

/* Whether any share may make any of the output. */
static inline bool window_allows_help(const struct window_args *args)
{
    return !args->is_backward && !args->y.sums;
}

struct lines {
    struct span channels;
    size_t stride; /* between pixels */
    int count;     /* of lines under the window */
    int length;    /* of each, in pixels: the window may read this far */
    /* The rest is the ring's own. */
    const struct window_args *args;
    float *ring; /* with one more line, for those above and below an image */
    float **under;
    size_t next;  /* line to read or to write, counted through the batch */
    size_t first; /* that the window covered when it last read */
    int share;
};

#define lines_place FOR_ISA(lines_place)
#define lines_begin FOR_ISA(lines_begin)
#define lines_read FOR_ISA(lines_read)
#define lines_add FOR_ISA(lines_add)
#define lines_finish FOR_ISA(lines_finish)

/* Gives memory to lines whose first members are filled in. */
struct lines lines_place(struct lines lines, const struct window_args *args,
                         struct workspace *workspace);

void lines_begin(struct lines *lines, size_t image, int share);

/* The lines of x from `top`, which may lie in the padding. Each begins with its left padding. The
 * window may skip any lines, and go back. */
float *const *lines_read(struct lines *lines, size_t image, int top);

/* The same lines of dx, to add to. They start as zeros, and are written once the window has passed
 * them, or when `image` is the first that this share does not have. */
float *const *lines_add(struct lines *lines, size_t image, int top);
void lines_finish(struct lines *lines, size_t image);
