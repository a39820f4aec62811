#include "workload/advice/sizing.h"

#include <math.h>

#include "base/macros.h"

enum { FEWEST_BATCHES = 4, SMALLEST_BATCH = 8, FEWEST_A_CLASS = 10, DRAWING_SIDE = 32 };

/* The rest of the budget is for init itself, and for a machine that slows down. */
static const double PLANNED_SHARE = 0.8;

static const double SCORING_COST = 0.4;  /* of an image, beside training on it */
static const double SCORING_SHARE = 0.1; /* of a run, that validation should take */

/* What is too small to be worth timing. An epoch ends in a checkpoint. A class adds to a probe's
 * head the work of a fraction of a pixel. */
static const double EPOCH_SECONDS = 0.02, SAVING_SECONDS_A_PARAMETER = 3e-8;
static const double VECTOR_SECONDS = 2e-5, PIXELS_A_CLASS = 0.05;

/* A probe's errors fall as this power of its images. */
static const double LEARNING_POWER = 0.1;

static double image_seconds(const struct plan *plan)
{
    return plan->pace.pixel_seconds * extent_pixels(plan->size);
}

static double scoring_seconds(const struct plan_facts *facts, const struct plan *plan)
{
    return facts->validated * image_seconds(plan) * SCORING_COST * (plan->averages ? 2 : 1);
}

static double probe_seconds(const struct plan_facts *facts, const struct plan *plan)
{
    double passed = plan->images * (plan->flips ? 2.0 : 1.0) + facts->validated + facts->tested;
    double vector = VECTOR_SECONDS + plan->pace.pixel_seconds * PIXELS_A_CLASS * facts->classes;
    return passed * image_seconds(plan) +
           plan->epochs * (EPOCH_SECONDS + ((double)plan->images + facts->validated) * vector);
}

static double training_seconds(const struct plan_facts *facts, const struct plan *plan)
{
    double epoch = plan->images * image_seconds(plan) + EPOCH_SECONDS +
                   plan->design->parameters * SAVING_SECONDS_A_PARAMETER;
    return plan->epochs * epoch +
           ceil((double)plan->epochs / plan->scoring_interval) * scoring_seconds(facts, plan) +
           facts->tested * image_seconds(plan) * SCORING_COST;
}

static int batch_size(const struct plan_facts *facts, const struct plan *plan)
{
    bool is_heavy = plan->design->patch > 0 || plan->size.height > 128;
    int size = plan->design->is_probe ? 64 : (is_heavy ? 32 : 64) * (facts->has_gpu ? 2 : 1);
    while (size > SMALLEST_BATCH && (size * FEWEST_BATCHES > plan->images ||
                                     size * extent_pixels(plan->size) > plan->pace.most_pixels))
        size /= 2;
    return size;
}

/* Works out all that follows from the size and the images. With no epochs, it takes as many as the
 * design has use for. */
static struct plan settle(const struct plan_facts *facts, struct plan plan, int images, int epochs)
{
    const struct design *design = plan.design;
    plan.images = images;
    plan.batch_size = batch_size(facts, &plan);
    int useful = CLAMP(design->wanted_steps / MAX(images / plan.batch_size, 1),
                       design->fewest_epochs, design->most_epochs);
    plan.epochs = facts->epochs ? facts->epochs : epochs ? epochs : useful;
    plan.averages = !design->is_probe && plan.epochs >= design->fewest_epochs;
    double interval =
        facts->validated * SCORING_COST * (plan.averages ? 2 : 1) / (SCORING_SHARE * images);
    plan.scoring_interval =
        design->is_probe ? 1 : (int)CLAMP(ceil(interval - 0.5), 1, MAX(plan.epochs / 2.0, 1));
    plan.seconds = facts->opening_seconds + plan.pace.starting_seconds +
                   (design->is_probe ? probe_seconds : training_seconds)(facts, &plan);
    plan.fits = plan.seconds <= PLANNED_SHARE * facts->budget;
    return plan;
}

/* To train on fewer than a quarter of what is scored would save little time. */
static int fewest_images(const struct plan_facts *facts)
{
    return (int)fmin(facts->images, fmax((double)FEWEST_A_CLASS * facts->classes,
                                         ((double)facts->validated + facts->tested) / 4));
}

/* Keeps two digits, since a person will read it. */
static int fewer(int count)
{
    int unit = 1;
    while ((count - 1) / unit >= 100)
        unit *= 10;
    return (count - 1) / unit * unit;
}

static struct plan drop_images(const struct plan_facts *facts, struct plan plan, int epochs)
{
    while (!plan.fits && plan.images > fewest_images(facts))
        plan = settle(facts, plan, MAX(fewer(plan.images), fewest_images(facts)), epochs);
    return plan;
}

static struct plan fit_probe(const struct plan_facts *facts, struct plan plan)
{
    plan.flips = !facts->is_grey;
    plan = settle(facts, plan, facts->images, 0);
    plan.flips &= plan.fits;
    return drop_images(facts, settle(facts, plan, facts->images, 0), 0);
}

/* Whoever asks for so many epochs means them to be of all the images. */
static struct plan fit_training(const struct plan_facts *facts, struct plan plan)
{
    plan.flips = !facts->is_grey;
    plan = settle(facts, plan, facts->images, 0);
    if (facts->epochs)
        return plan;
    while (!plan.fits && plan.epochs > 1)
        plan = settle(facts, plan, facts->images, plan.epochs - 1);
    return drop_images(facts, plan, 1);
}

/* An index of the design's sides. A ViT gains much from enlarged images, and a ResNet little. */
static int first_side(const struct plan_facts *facts, const struct design *design)
{
    int first = 0;
    while (!design->patch && design->sides[first + 1] &&
           design->sides[first] > MAX(facts->own.height, facts->own.width))
        first++;
    return first;
}

static int last_side(const struct design *design)
{
    int last = 0;
    while (design->sides[last + 1])
        last++;
    return last;
}

static struct extent size_at(const struct plan_facts *facts, const struct design *design, int side)
{
    struct extent own = facts->own;
    double shrinking = (double)DRAWING_SIDE / MAX(own.height, own.width);
    if (facts->size.height)
        return facts->size;
    if (!design->sides[0] && !extent_is_tiny(own))
        return (struct extent){(int)ceil(own.height * shrinking), (int)ceil(own.width * shrinking)};
    if (!design->sides[0] || (facts->keeps_aspect && own.height != own.width))
        return own;
    return (struct extent){design->sides[side], design->sides[side]};
}

static struct plan fit_at(const struct plan_facts *facts, const struct design *design,
                          struct pace pace, int side)
{
    struct plan plan = {design, size_at(facts, design, side), .pace = pace};
    return design->is_probe ? fit_probe(facts, plan) : fit_training(facts, plan);
}

bool sizing_is_ample(const struct plan_facts *facts, const struct plan *plan)
{
    return plan->fits && plan->images == facts->images &&
           (facts->epochs || plan->epochs >= plan->design->fewest_epochs);
}

struct plan sizing_smallest(const struct plan_facts *facts, const struct design *design,
                            struct pace pace)
{
    return fit_at(facts, design, pace, last_side(design));
}

static double probe_errors(const struct plan *plan, int side)
{
    return plan->design->errors[side] * pow(plan->images, -LEARNING_POWER);
}

struct plan sizing_best(const struct plan_facts *facts, const struct design *design,
                        struct pace pace)
{
    int best_side = last_side(design);
    struct plan best = fit_at(facts, design, pace, best_side);
    for (int side = best_side - 1; side >= first_side(facts, design); side--) {
        struct plan larger = fit_at(facts, design, pace, side);
        if (design->is_probe
                ? larger.fits && probe_errors(&larger, side) < probe_errors(&best, best_side)
                : sizing_is_ample(facts, &larger)) {
            best = larger;
            best_side = side;
        }
    }
    return best;
}
