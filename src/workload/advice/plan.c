#include "workload/advice/plan.h"

#include "workload/advice/sizing.h"

enum { LARGEST_DRAWING = 128, LEAST_PROBED = 140 };

/* A step of training takes at least this many times as long as its forward pass. */
static const double PASSES_A_STEP = 2.5;

struct chooser {
    const struct plan_facts *facts;
    const struct plan_machine *machine;
    struct plan *plan;
    struct error *err;
};

static bool can_get(struct chooser chooser, enum design_id id)
{
    return chooser.machine->can_get(chooser.machine->context, designs[id].weights);
}

/* Time does not quite go by pixels, so a size that looks right is timed in its turn. */
static enum status try_design(struct chooser chooser, enum design_id id, struct plan *plan)
{
    struct pace pace = {.most_pixels = 1e18};
    struct plan timed = sizing_smallest(chooser.facts, &designs[id], pace);
    TRY(chooser.machine->time(chooser.machine->context, &timed, &pace, chooser.err));
    *plan = sizing_best(chooser.facts, &designs[id], pace);
    if (plan->size.height == timed.size.height)
        return STATUS_OK;
    TRY(chooser.machine->time(chooser.machine->context, plan, &pace, chooser.err));
    *plan = sizing_best(chooser.facts, &designs[id], pace);
    return STATUS_OK;
}

/* Replaces the plan by one of a heavier design, if there are images and time enough for it. It is
 * not even timed unless it would have time at this many times the plan's own cost. */
static enum status try_heavier(struct chooser chooser, enum design_id id, double least_cost)
{
    const struct plan_facts *facts = chooser.facts;
    struct pace hoped = chooser.plan->pace;
    hoped.pixel_seconds *= least_cost;
    struct plan heavier = sizing_smallest(facts, &designs[id], hoped);
    if (facts->images < designs[id].fewest_images || !sizing_is_ample(facts, &heavier))
        return STATUS_OK;
    TRY(try_design(chooser, id, &heavier));
    if (sizing_is_ample(facts, &heavier))
        *chooser.plan = heavier;
    return STATUS_OK;
}

static enum status because(struct chooser chooser, const char *why)
{
    chooser.plan->why = why;
    return STATUS_OK;
}

static bool is_small_drawing(const struct plan_facts *facts)
{
    return facts->is_grey && facts->is_two_tone &&
           MAX(facts->own.height, facts->own.width) <= LARGEST_DRAWING;
}

static enum status choose_scratch(struct chooser chooser, const char *why)
{
    const struct plan_facts *facts = chooser.facts;
    bool is_small = facts->size.height ? extent_is_tiny(facts->own) || extent_is_tiny(facts->size)
                                       : extent_is_tiny(facts->own) || is_small_drawing(facts);
    TRY(try_design(chooser, is_small ? DESIGN_SMALL : DESIGN_LARGE, chooser.plan));
    if (is_small)
        TRY(try_heavier(chooser, DESIGN_WIDE, 1));
    return because(chooser, why);
}

static enum status choose_dinov2(struct chooser chooser)
{
    TRY(try_design(chooser, DESIGN_PROBE, chooser.plan));
    TRY(try_heavier(chooser, DESIGN_TUNED_VIT, PASSES_A_STEP));
    if (!chooser.plan->design->is_probe)
        return because(chooser, "there are images and time enough for all its layers to learn");
    if (chooser.facts->images < designs[DESIGN_TUNED_VIT].fewest_images)
        return because(chooser, "with so few images, fine-tuning would overfit");
    return because(chooser, "there is no time to fine-tune it, and a probe reads each image once");
}

static enum status try_lighter(struct chooser chooser)
{
    if (!can_get(chooser, DESIGN_TUNED_RESNET))
        return STATUS_OK;
    struct plan lighter;
    TRY(try_design(chooser, DESIGN_TUNED_RESNET, &lighter));
    if (lighter.seconds >= chooser.plan->seconds)
        return STATUS_OK;
    *chooser.plan = lighter;
    return because(chooser, "there is no time for DINOv2-S to read enough of the images");
}

/* Each of these gives NULL if there is nothing. */

static const char *against_weights(const struct plan_facts *facts)
{
    if (facts->from_scratch)
        return "--from-scratch was given";
    if (facts->is_generated || is_small_drawing(facts) ||
        (facts->is_grey && extent_is_tiny(facts->own)))
        return "weights from photographs are of little help with small grey or drawn images";
    return NULL;
}

static const char *against_dinov2(struct chooser chooser)
{
    const struct design *probe = &designs[DESIGN_PROBE];
    struct extent size = chooser.facts->size;
    if (chooser.facts->must_learn_features)
        return "this task must learn features of its own, which a probe cannot";
    if (size.height % probe->patch || size.width % probe->patch ||
        (size.height && extent_pixels(size) < LEAST_PROBED * LEAST_PROBED))
        return "DINOv2-S would need a data.size of 140 or more, and a multiple of 14";
    return can_get(chooser, DESIGN_PROBE) ? NULL : "DINOv2-S's weights could not be had";
}

enum status plan_choose(const struct plan_facts *facts, const struct plan_machine *machine,
                        struct plan *plan, struct error *err)
{
    struct chooser chooser = {facts, machine, plan, err};
    const char *obstacle = against_weights(facts);
    if (obstacle)
        return choose_scratch(chooser, obstacle);
    obstacle = against_dinov2(chooser);
    if (!obstacle) {
        TRY(choose_dinov2(chooser));
        return plan->fits ? STATUS_OK : try_lighter(chooser);
    }
    if (!can_get(chooser, DESIGN_TUNED_RESNET))
        return choose_scratch(chooser, "the weights that would do far better could not be had");
    TRY(try_design(chooser, DESIGN_TUNED_RESNET, plan));
    return because(chooser, obstacle);
}
