/* The searches by grid and by TPE, on made-up scores. */
#include <math.h>

#include "state/trials.h"
#include "tests/support/support.h"

static const struct lr_search_spec logarithmic = {1e-6, 10, (double)NAN, .trials = 30};

/* Its peak is at 0.01. */
static double score_of(double rate)
{
    return 1 / (1 + pow(log10(rate) + 2, 2));
}

/* By grid if the seed is 0. */
static struct trials search(const struct lr_search_spec *spec, uint64_t seed)
{
    struct trials trials;
    trials_begin(&trials, spec, metric_named("top1"), 1);
    while (trials.count < trials.planned) {
        if (seed)
            trials_add_by_tpe(&trials, spec, seed);
        else
            trials_add_by_grid(&trials, spec);
        const struct trial *last = &trials.items[trials.count - 1];
        assert_true(last->lr >= spec->min && last->lr <= spec->max * (1 + 1e-12));
        for (const struct trial *other = trials.items; other < last; other++)
            assert_true(other->lr != last->lr);
        trials_look(&trials, score_of(last->lr), 1);
    }
    return trials;
}

TEST(a_grid_spans_the_range)
{
    struct trials trials = search(&(struct lr_search_spec){1e-6, 10, (double)NAN, .trials = 8}, 0);
    for (int i = 0; i < 8; i++)
        assert_near("the power", log10(trials.items[i].lr), i - 6, 1e-12);
    assert_int_equal(trials_best(&trials), 4);
}

TEST(a_linear_grid_runs_out_before_a_rate_is_repeated)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct trials trials = search(&(struct lr_search_spec){0.1, 0.8, 0.1, .trials = 15}, seed);
        assert_int_equal(trials.count, 8);
        for (int i = 0; i < trials.count; i++)
            assert_near("off the grid", remainder(trials.items[i].lr, 0.1), 0, 1e-12);
    }
}

/* By chance, one trial in seven would lie within half a decade of the peak. */
TEST(tpe_gathers_at_the_peak)
{
    enum { SEARCHES = 30, LATER = 20 };
    int near = 0;
    for (uint64_t seed = 1; seed <= SEARCHES; seed++) {
        struct trials trials = search(&logarithmic, seed);
        for (int i = trials.count - LATER; i < trials.count; i++)
            near += fabs(log10(trials.items[i].lr) + 2) < 0.5;
    }
    assert_in_range(near, SEARCHES * LATER / 2, SEARCHES * LATER);
}

TEST(pruning_needs_five_complete_trials_and_goes_by_their_median)
{
    static const struct {
        double scores[3];
        enum trial_state state;
        int looks;
    } rows[] = {
        {{0.5, 0.6, 0.7}, TRIAL_COMPLETE, 3}, {{0.4, 0.5, 0.6}, TRIAL_COMPLETE, 3},
        {{0.3, 0.4, 0.5}, TRIAL_COMPLETE, 3}, {{0.2, 0.3, 0.4}, TRIAL_COMPLETE, 3},
        {{0.1, 0.2, 0.3}, TRIAL_COMPLETE, 3}, {{0.29, 0.9, 0.9}, TRIAL_PRUNED, 1},
        {{0.3, 0.39, 0.9}, TRIAL_PRUNED, 2},  {{0.45, 0.1, 0.1}, TRIAL_COMPLETE, 3},
    };
    for (int is_loss = 0; is_loss < 2; is_loss++) { /* which is the same scores, upside down */
        struct trials trials;
        trials_begin(&trials, &logarithmic, metric_named(is_loss ? "loss" : "top1"), 3);
        for (int i = 0; i < COUNT_OF(rows); i++) {
            trials_add_by_grid(&trials, &logarithmic);
            const struct trial *trial = &trials.items[i];
            while (trial->state == TRIAL_RUNNING)
                trials_look(&trials, fabs(is_loss - rows[i].scores[trial->looks]), 1);
            assert_int_equal(trial->state, rows[i].state);
            assert_int_equal(trial->looks, rows[i].looks);
        }
        assert_int_equal(trials_best(&trials), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_spans_the_range),
        cmocka_unit_test(a_linear_grid_runs_out_before_a_rate_is_repeated),
        cmocka_unit_test(tpe_gathers_at_the_peak),
        cmocka_unit_test(pruning_needs_five_complete_trials_and_goes_by_their_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
