/* How a dense convolution is done: its method, its shares and blocks, and its workspace. */
#pragma once

#include "kernels/cpu/packing.h"
#include "kernels/cpu/queue.h"

enum { LARGE_WEIGHTS = 1 << 18 }; /* floats: more than a second-level cache keeps */

struct dense_plan {
    struct window_args args;
    const struct method *method;
    int across, down; /* tiles in an image */
    struct division division;
    int unit_bands; /* shares begin at multiples of this */
    int block_bands;
    size_t weight_floats, gradient_floats; /* of the widest slice */
    /* In the workspace: */
    struct queue queue; /* of bands */
    float *weights;     /* [slices][weight_floats] */
    float *gradients;   /* [groups][slices][gradient_floats] */
    float *bias_sums;   /* [groups][out channels] */
    char *workers;      /* [shares][worker_bytes] */
    size_t worker_bytes, bytes;
};

#define dense_plan_make FOR_ISA(dense_plan_make)
#define dense_plan_packing FOR_ISA(dense_plan_packing)
#define dense_plan_worker FOR_ISA(dense_plan_worker)

/* What the other two give refers to the plan, which must then stay where it is. */
void dense_plan_make(const struct window_args *given, struct dense_plan *plan);
struct packing dense_plan_packing(const struct dense_plan *plan, int slice);
struct worker dense_plan_worker(const struct dense_plan *plan, const struct packing *packing,
                                int share, struct workspace *workspace);
