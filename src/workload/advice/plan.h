/* Chooses the recipe that should score best in the time. The choice is a function of the facts and
 * of the machine's answers: nothing here reads a clock, a file or the network. */
#pragma once

#include "base/error.h"
#include "workload/advice/design.h"

struct extent {
    int height, width;
};

struct plan_facts {
    int images, classes;   /* of the training split */
    int validated, tested; /* the images that are scored as it goes, and at the end */
    struct extent own;     /* of a usual image */
    bool is_grey, is_generated;
    bool is_two_tone;  /* nearly all black or white, as writing is */
    bool keeps_aspect; /* these two are the task's */
    bool must_learn_features;
    double opening_seconds; /* that a run will take to open the data */
    bool has_gpu;

    /* The user's wishes. The last two may be zero. */
    double budget; /* in seconds */
    bool from_scratch;
    struct extent size;
    int epochs;
};

/* Of training; or for a probe, of its pass through the backbone. */
struct pace {
    double pixel_seconds, starting_seconds;
    double most_pixels; /* in a batch, for want of memory */
};

struct plan {
    const struct design *design;
    struct extent size;
    int images; /* that are trained on */
    int batch_size, epochs;
    int scoring_interval; /* in epochs */
    bool flips, averages;
    struct pace pace;
    double seconds;
    bool fits; /* the budget, with a margin */
    const char *why;
};

/* Each question may be slow, so it is asked only if the choice turns on it. */
struct plan_machine {
    bool (*can_get)(void *context, const struct stock_weights *weights);
    enum status (*time)(void *context, const struct plan *plan, struct pace *pace,
                        struct error *err);
    void *context;
};

/* Where nothing fits, it gives the quickest plan that is worth running. It fails only if a timing
 * does. */
enum status plan_choose(const struct plan_facts *facts, const struct plan_machine *machine,
                        struct plan *plan, struct error *err);

static inline bool extent_is_tiny(struct extent extent)
{
    return MAX(extent.height, extent.width) <= 48;
}

static inline double extent_pixels(struct extent extent)
{
    return (double)extent.height * extent.width;
}
