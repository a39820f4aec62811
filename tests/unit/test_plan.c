/* What init chooses, on machines whose speeds are made up. */
#include <math.h>

#include "tests/support/support.h"
#include "workload/advice/plan.h"

enum { HAS_DINOV2 = 1 << STOCK_DINOV2, HAS_RESNET = 1 << STOCK_RESNET, HAS_BOTH = 3 };

struct machine {
    double speed; /* 1 is two cores */
    unsigned supplies;
    double most_pixels;
    unsigned asked, timed; /* a bit for each of the stock, and for each design */
    int timings;
};

static bool can_get(void *context, const struct stock_weights *weights)
{
    struct machine *machine = context;
    machine->asked |= 1U << (weights - stock);
    return machine->supplies >> (weights - stock) & 1;
}

static enum status time_plan(void *context, const struct plan *plan, struct pace *pace,
                             struct error *err)
{
    static const double microseconds[DESIGN_COUNT] = {
        [DESIGN_PROBE] = 1.6, [DESIGN_TUNED_VIT] = 5.5, [DESIGN_TUNED_RESNET] = 1.2,
        [DESIGN_LARGE] = 1.2, [DESIGN_WIDE] = 11,       [DESIGN_SMALL] = 1.4};
    struct machine *machine = context;
    if (machine->speed == 0)
        return error_set(err, ERR_BACKEND, "it is broken");
    machine->timed |= 1U << (plan->design - designs);
    machine->timings++;
    *pace = (struct pace){1e-6 * microseconds[plan->design - designs] / machine->speed, 1,
                          machine->most_pixels > 0 ? machine->most_pixels : 1e9};
    return STATUS_OK;
}

static struct plan choose(struct plan_facts facts, struct machine *machine)
{
    struct plan plan;
    struct error err;
    assert_ok(
        plan_choose(&facts, &(struct plan_machine){can_get, time_plan, machine}, &plan, &err));
    return plan;
}

#define DATA(count, held, side) \
    .images = (count), .classes = 10, .validated = (held), .own = {side, side}
#define SMALL_PHOTOS DATA(10000, 2000, 32)
#define FASHION DATA(54000, 6000, 28), .tested = 10000, .is_grey = true
#define PEOPLE \
    .images = 12936, .classes = 751, .validated = 19281, .tested = 19281, .own = {128, 64}, \
    .keeps_aspect = true, .must_learn_features = true

TEST(the_design_follows_the_images_the_time_and_the_weights)
{
    /* clang-format off */
    static const struct {
        struct plan_facts facts;
        struct machine machine;
        enum design_id design;
        struct extent size;
        const char *why;
    } cases[] = {
        {{SMALL_PHOTOS, .budget = 600}, {1, HAS_BOTH}, DESIGN_PROBE, {224, 224}, "no time to fine-tune"},
        {{SMALL_PHOTOS, .budget = 60}, {1, HAS_BOTH}, DESIGN_TUNED_RESNET, {64, 64}, "no time for DINOv2-S"},
        {{SMALL_PHOTOS, .budget = 86400}, {1, HAS_BOTH}, DESIGN_TUNED_VIT, {224, 224}, "time enough"},
        {{SMALL_PHOTOS, .budget = 600, .has_gpu = true}, {200, HAS_BOTH}, DESIGN_TUNED_VIT, {224, 224}, "time enough"},
        {{DATA(50, 5, 224), .budget = 86400}, {1, HAS_BOTH}, DESIGN_PROBE, {224, 224}, "so few images"},
        {{SMALL_PHOTOS, .budget = 600}, {1, HAS_RESNET}, DESIGN_TUNED_RESNET, {64, 64}, "could not be had"},
        {{SMALL_PHOTOS, .budget = 600}, {1, 0}, DESIGN_SMALL, {32, 32}, "could not be had"},
        {{DATA(300, 30, 224), .budget = 600}, {1, 0}, DESIGN_LARGE, {224, 224}, "could not be had"},
        {{SMALL_PHOTOS, .budget = 86400, .from_scratch = true}, {1, HAS_BOTH}, DESIGN_WIDE, {32, 32}, "--from-scratch"},
        {{FASHION, .budget = 600}, {1, HAS_BOTH}, DESIGN_SMALL, {28, 28}, "small grey"},
        {{DATA(700, 70, 105), .is_grey = true, .is_two_tone = true, .budget = 600}, {1, HAS_BOTH}, DESIGN_SMALL, {32, 32}, "drawn"},
        {{DATA(700, 70, 105), .is_grey = true, .budget = 600}, {1, HAS_BOTH}, DESIGN_PROBE, {224, 224}, "so few images"},
        {{DATA(700, 70, 224), .is_grey = true, .is_two_tone = true, .budget = 600}, {1, HAS_BOTH}, DESIGN_PROBE, {224, 224}, "so few images"},
        {{PEOPLE, .budget = 7200}, {1, HAS_BOTH}, DESIGN_TUNED_RESNET, {128, 64}, "features of its own"},
        {{SMALL_PHOTOS, .budget = 600, .size = {168, 224}}, {1, HAS_BOTH}, DESIGN_PROBE, {168, 224}, "no time to fine-tune"},
        {{SMALL_PHOTOS, .budget = 600, .size = {160, 160}}, {1, HAS_BOTH}, DESIGN_TUNED_RESNET, {160, 160}, "multiple of 14"},
    };
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct machine machine = cases[i].machine;
        struct plan plan = choose(cases[i].facts, &machine);
        if (plan.design != &designs[cases[i].design] || plan.size.height != cases[i].size.height ||
            plan.size.width != cases[i].size.width || !plan.fits)
            fail_with("case %d: %s at %dx%d, in %g s", i, plan.design->words, plan.size.width,
                      plan.size.height, plan.seconds);
        assert_contains(plan.why, cases[i].why);
    }
}

TEST(a_probe_gives_up_its_flip_and_then_its_images_before_its_size)
{
    struct machine machine = {1, HAS_BOTH};
    struct plan_facts facts = {DATA(900, 100, 224), .budget = 600};
    struct plan plan = choose(facts, &machine);
    assert_true(plan.flips && plan.images == 900 && plan.size.height == 224);
    facts.budget = 150;
    plan = choose(facts, &machine);
    assert_true(!plan.flips && plan.images == 900 && plan.size.height == 224);
    facts.budget = 60;
    plan = choose(facts, &machine);
    assert_true(plan.design->is_probe && plan.images < 900 && plan.size.height >= 168);
}

TEST(only_what_the_choice_turns_on_is_asked_or_timed)
{
    struct machine machine = {1, HAS_BOTH};
    choose((struct plan_facts){SMALL_PHOTOS, .budget = 600}, &machine);
    assert_int_equal(machine.asked, HAS_DINOV2);
    assert_int_equal(machine.timed, 1 << DESIGN_PROBE);
    machine = (struct machine){1, HAS_BOTH};
    choose((struct plan_facts){SMALL_PHOTOS, .budget = 600, .from_scratch = true}, &machine);
    assert_int_equal(machine.asked, 0);
}

TEST(where_nothing_fits_it_still_learns_something)
{
    struct plan plan =
        choose((struct plan_facts){SMALL_PHOTOS, .budget = 1}, &(struct machine){1, HAS_BOTH});
    assert_false(plan.fits);
    assert_ptr_equal(plan.design, &designs[DESIGN_TUNED_RESNET]);
    assert_int_equal(plan.images, 500);
    assert_int_equal(plan.epochs, 1);
}

TEST(a_batch_shrinks_to_the_memory)
{
    struct plan plan = choose((struct plan_facts){SMALL_PHOTOS, .budget = 86400},
                              &(struct machine){1, HAS_BOTH, .most_pixels = 20 * 224 * 224});
    assert_int_equal(plan.batch_size, 16);
}

TEST(a_timing_that_fails_is_an_error)
{
    struct error err;
    assert_refused(plan_choose(&(struct plan_facts){SMALL_PHOTOS, .budget = 600},
                               &(struct plan_machine){can_get, time_plan, &(struct machine){0}},
                               &(struct plan){0}, &err),
                   "it is broken");
}

static double spread(struct random *random, double least, double most)
{
    return exp(random_uniform(random, log(least), log(most)));
}

static struct plan_facts random_facts(struct random *random)
{
    struct plan_facts facts = {(int)spread(random, 2, 2e7)};
    facts.classes = (int)spread(random, 2, fmin(facts.images, 1e5) + 1);
    facts.validated = (int)(facts.images * spread(random, 0.001, 1));
    facts.tested = random_below(random, 2) * facts.validated;
    facts.own = (struct extent){(int)spread(random, 1, 225), (int)spread(random, 1, 225)};
    facts.is_grey = random_below(random, 4) == 0;
    facts.is_two_tone = random_below(random, 4) == 0;
    facts.keeps_aspect = facts.must_learn_features = random_below(random, 5) == 0;
    facts.has_gpu = random_below(random, 2);
    facts.budget = spread(random, 1, 1e6);
    facts.from_scratch = random_below(random, 5) == 0;
    if (random_below(random, 5) == 0)
        facts.size = (struct extent){7 + 7 * random_below(random, 40), 224};
    if (random_below(random, 5) == 0)
        facts.epochs = (int)spread(random, 1, 1000);
    return facts;
}

TEST(any_plan_keeps_to_the_wishes_and_to_the_budget_or_says_that_it_does_not)
{
    struct random random = test_random(17);
    for (int round = 0; round < 2000; round++) {
        struct plan_facts facts = random_facts(&random);
        struct machine machine = {spread(&random, 0.1, 1000), (unsigned)random_below(&random, 4)};
        struct plan plan = choose(facts, &machine);
        const struct design *design = plan.design;
        assert_true(machine.timings <= 4 && machine.timed >> (design - designs) & 1);
        assert_true(!design->weights ||
                    (!facts.from_scratch && can_get(&machine, design->weights)));
        assert_false(design->is_probe && facts.must_learn_features);
        assert_in_range(plan.images, MIN(facts.images, facts.classes), facts.images);
        assert_in_range(plan.scoring_interval, 1, plan.epochs);
        assert_true(plan.batch_size >= 8 && plan.batch_size % 8 == 0);
        assert_true(plan.size.height > 0 && plan.size.height % MAX(design->patch, 1) == 0);
        assert_true(!facts.epochs || plan.epochs == facts.epochs);
        assert_true(!facts.size.height || plan.size.height == facts.size.height);

        double passes = design->is_probe ? 1 + plan.flips : plan.epochs;
        double work = passes * plan.images * extent_pixels(plan.size) * plan.pace.pixel_seconds;
        assert_true(plan.seconds > work);
        assert_true(!plan.fits || plan.seconds < facts.budget);
        facts.budget *= 2;
        assert_true(choose(facts, &machine).fits || !plan.fits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_design_follows_the_images_the_time_and_the_weights),
        cmocka_unit_test(a_probe_gives_up_its_flip_and_then_its_images_before_its_size),
        cmocka_unit_test(only_what_the_choice_turns_on_is_asked_or_timed),
        cmocka_unit_test(where_nothing_fits_it_still_learns_something),
        cmocka_unit_test(a_batch_shrinks_to_the_memory),
        cmocka_unit_test(a_timing_that_fails_is_an_error),
        cmocka_unit_test(any_plan_keeps_to_the_wishes_and_to_the_budget_or_says_that_it_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
