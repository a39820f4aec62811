/* Windows that treat each channel apart: depthwise convolutions and pools. They differ only in what
 * they do for one line of the output. */
#pragma once

#include "kernels/cpu/lines.h"
#include "kernels/cpu/prefetch.h"

/* Every pixel here is whole vectors. */
struct position {
    const struct window_args *args;
    int group;     /* of images: a share has one, and a slice of the channels */
    bool is_first; /* of the share's lines */
    int y;
    struct patch out; /* the line: y to fill, or dy */
    size_t stride;    /* between the pixels of the next two */
    float *const *x;  /* those under the window, as lines.h gives them; NULL if not wanted */
    float *const *dx;
    struct prefetch *prefetch; /* a step is one vector of one output */
};

#define slide_bytes FOR_ISA(slide_bytes)
#define slide_groups FOR_ISA(slide_groups)
#define slide_run FOR_ISA(slide_run)

/* How much slide_run() uses, from the start of the workspace. */
size_t slide_bytes(const struct window_args *args);

int slide_groups(const struct window_args *args);

/* Calls `visit` for each line of the output, on several threads. */
void slide_run(const struct window_args *args,
               void (*visit)(const void *job, const struct position *position), const void *job);
