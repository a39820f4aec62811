/* Which validation is the better, where chance and a single image must not decide. */
#include <math.h>

#include "tests/support/support.h"
#include "train/selection.h"

#define TOP1 metric_named("top1")

static struct eval_result scored(int metric, int samples, double value, double loss)
{
    return (struct eval_result){
        .scores = {samples, .count = 2, {{metric_named("loss"), 1, loss}, {metric, 1, value}}}};
}

static struct eval_result rated(int step, int right, int samples, double loss)
{
    struct eval_result result = scored(TOP1, samples, (double)right / samples, loss);
    result.step = step;
    selection_rate(&result, TOP1, (struct resolution){0});
    return result;
}

static bool take(struct train_state *training, struct eval_result result)
{
    training->latest = result;
    return selection_take_latest(TOP1, training);
}

TEST(a_tie_or_one_image_leaves_it_to_the_loss)
{
    struct random random = test_random(15);
    for (int round = 0; round < 2000; round++) {
        int samples = 2 + random_below(&random, round % 2 ? 30 : 50000),
            right = 1 + random_below(&random, samples - 1);
        struct eval_result lower = rated(2, right + random_below(&random, 3) - 1, samples, 0.5);
        struct eval_result higher = rated(1, right, samples, 0.6);
        assert_true(selection_prefers(TOP1, &lower, &higher));
        assert_false(selection_prefers(TOP1, &higher, &lower));
        struct train_state training = {0};
        assert_true(take(&training, higher));
        assert_true(take(&training, lower));
        assert_false(take(&training, higher));
    }
}

TEST(a_clear_lead_wins_whatever_the_loss)
{
    struct eval_result ahead = rated(2, 2830, 3000, 0.9), behind = rated(1, 2790, 3000, 0.2);
    assert_true(selection_prefers(TOP1, &ahead, &behind));
    assert_false(selection_prefers(TOP1, &behind, &ahead));
    struct eval_result broken = rated(3, 3000, 3000, (double)NAN);
    assert_false(selection_prefers(TOP1, &broken, &behind));
    assert_true(selection_prefers(TOP1, &behind, &broken));
    assert_false(take(&(struct train_state){0}, broken));
}

TEST(small_falls_do_not_add_up)
{
    struct train_state training = {0};
    for (int step = 1; step <= 10; step++)
        take(&training, rated(step, 21 - step, 20, 1.0 / step));
    assert_int_equal(training.best.step, 2);
}

static int class_of(const struct dataset *dataset, const struct split *split, int position, int n)
{
    (void)dataset;
    return n == 0 ? split->samples[position].label : UNSET;
}

TEST(the_rarest_class_sets_the_margin_of_a_mean_over_classes)
{
    struct sample samples[41] = {[40] = {.label = 2}};
    for (int i = 0; i < 40; i++)
        samples[i].label = i % 2;
    struct dataset dataset = {.class_count = 3,
                              &(struct labeling){0},
                              .type = &(struct dataset_type){.class_of = class_of},
                              .splits[SPLIT_VAL] = {.samples = samples, 41}};
    int metric = metric_named("mean_class_top1");
    struct resolution resolution;
    struct error err;
    assert_ok(selection_resolve(&dataset, SPLIT_VAL, metric, &resolution, &err));
    struct eval_result lucky = scored(metric, 41, (0.6 + 0.6 + 1) / 3, 0.7);
    struct eval_result better = scored(metric, 41, (0.7 + 0.7 + 0) / 3, 0.5);
    selection_rate(&lucky, metric, resolution);
    selection_rate(&better, metric, resolution);
    assert_true(selection_prefers(metric, &better, &lucky));
}

/* The losses run the other way, so that only the metric's own direction can pass. */
TEST(the_lowest_perplexity_is_the_best)
{
    static const struct {
        double value;
        bool is_best;
    } rows[] = {{9, true}, {5, true}, {7, false}, {4, true}, {30, false}, {4.5, false}};
    int metric = metric_named("perplexity");
    struct train_state training = {0};
    struct record record = {0};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct eval_result *latest = &training.latest;
        *latest = scored(metric, 100, rows[i].value, 1 / rows[i].value);
        latest->step = i + 1;
        selection_rate(latest, metric, (struct resolution){0});
        if (i > 0)
            assert_int_equal(selection_prefers(metric, latest, &training.best), rows[i].is_best);
        assert_int_equal(selection_take_latest(metric, &training), rows[i].is_best);
        assert_int_equal(selection_improves(metric, &record, latest), rows[i].is_best);
    }
}

TEST(only_a_clear_gain_renews_patience)
{
    static const struct {
        int right;
        double loss;
        bool improves;
    } rows[] = {
        {15, 1.0, true},  {16, 1.0, false}, {15, 0.995, false}, {14, 0.9, true},
        {12, 0.1, false}, {17, 2.0, true},  {17, 0.004, true},  {17, 0.001, false},
    };
    struct record record = {0};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct eval_result result = rated(i + 1, rows[i].right, 20, rows[i].loss);
        assert_int_equal(selection_improves(TOP1, &record, &result), rows[i].improves);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tie_or_one_image_leaves_it_to_the_loss),
        cmocka_unit_test(a_clear_lead_wins_whatever_the_loss),
        cmocka_unit_test(small_falls_do_not_add_up),
        cmocka_unit_test(the_rarest_class_sets_the_margin_of_a_mean_over_classes),
        cmocka_unit_test(the_lowest_perplexity_is_the_best),
        cmocka_unit_test(only_a_clear_gain_renews_patience),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
