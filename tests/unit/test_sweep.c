/* The range sweep on made-up curves, and the one schedule that PyTorch does not have. */
#include <math.h>

#include "state/sweep.h"
#include "tests/support/support.h"

/* Level, then falling between rates of 1e-3 and 0.1, then exploding past 1. */
static double usual(double rate)
{
    return 2.3 - 1.5 * fmin(fmax((log10(rate) + 3) / 2, 0), 1) + (rate > 1 ? 20 * (rate - 1) : 0);
}

static double flat(double rate)
{
    (void)rate;
    return 2.3;
}

static double rising(double rate)
{
    return 2.3 + 0.2 * (log10(rate) + 6);
}

static double broken(double rate)
{
    return rate < 3e-6 ? 2.3 : (double)NAN;
}

static struct sweep sweep_over(double (*curve)(double rate), int spike_at)
{
    struct sweep sweep = {{1e-6, 10, .steps = 100}};
    struct random random = test_random(7);
    for (bool more = true; more;) {
        double loss = curve(sweep_rate(&sweep, sweep.count)) + 0.03 * random_normal(&random);
        more = sweep_add(&sweep, (float)(sweep.count == spike_at ? 50 : loss));
    }
    sweep_conclude(&sweep);
    return sweep;
}

TEST(the_suggestion_lies_on_the_descent)
{
    struct sweep sweep = sweep_over(usual, -1);
    assert_near("the first rate", sweep_rate(&sweep, 0), 1e-6, 1e-18);
    assert_near("the last rate", sweep_rate(&sweep, 99), 10, 1e-9);
    assert_near("the suggestion's power", log10(sweep.marks[sweep.recommended]), -2, 1.1);
}

TEST(an_early_spike_does_not_move_the_answer)
{
    struct sweep calm = sweep_over(usual, -1);
    for (int at = 0; at < 25; at++) {
        struct sweep spiked = sweep_over(usual, at);
        assert_near("the suggestion's power", log10(spiked.marks[spiked.recommended]),
                    log10(calm.marks[calm.recommended]), 0.08);
    }
}

TEST(a_useless_curve_gets_a_reason)
{
    assert_contains(sweep_over(flat, -1).reason, "flat");
    assert_contains(sweep_over(rising, -1).reason, "only rises");
    assert_contains(sweep_over(broken, -1).reason, "too short");
    assert_near("a mark", sweep_over(flat, -1).marks[MARK_VALLEY], 0, 0);
}

TEST(a_quadratic_warm_up_is_squares)
{
    static const double want[] = {0.002, 0.008, 0.018, 0.032, 0.05, 0.05};
    struct experiment *experiment = must_parse(
        "{\"data\": {\"dataset\": \"shapes\"}, \"model\": {\"arch\": \"resnet20\"}, \"optimizer\": "
        "{\"lr\": 0.05},"
        " \"schedule\": [{\"type\": \"quadratic_warmup\", \"unit\": \"step\", \"end\": 5}]}");
    for (int i = 0; i < COUNT_OF(want); i++)
        assert_near("the rate", schedule_rates((struct scheduler){experiment, 100}, i + 1).lr,
                    want[i], 1e-15);
    experiment_free(experiment);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_suggestion_lies_on_the_descent),
        cmocka_unit_test(an_early_spike_does_not_move_the_answer),
        cmocka_unit_test(a_useless_curve_gets_a_reason),
        cmocka_unit_test(a_quadratic_warm_up_is_squares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
