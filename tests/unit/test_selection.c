/* Which validation is the better, where chance and a single image must not decide. */
#include <math.h>

#include "tests/support/support.h"
#include "train/selection.h"

static struct eval_result rated(int step, int right, int samples, double loss)
{
    struct eval_result result = {
        step, .scores = {samples, .loss = loss, .top1 = (double)right / samples}};
    selection_rate(&result, METRIC_TOP1, (struct resolution){0});
    return result;
}

static bool take(struct train_state *training, struct eval_result result)
{
    training->latest = result;
    return selection_take_latest(training);
}

TEST(a_tie_or_one_image_leaves_it_to_the_loss)
{
    struct random random = test_random(15);
    for (int round = 0; round < 2000; round++) {
        int samples = 2 + random_below(&random, round % 2 ? 30 : 50000),
            right = 1 + random_below(&random, samples - 1);
        struct eval_result lower = rated(2, right + random_below(&random, 3) - 1, samples, 0.5);
        struct eval_result higher = rated(1, right, samples, 0.6);
        assert_true(selection_prefers(&lower, &higher));
        assert_false(selection_prefers(&higher, &lower));
        struct train_state training = {0};
        assert_true(take(&training, higher));
        assert_true(take(&training, lower));
        assert_false(take(&training, higher));
    }
}

TEST(a_clear_lead_wins_whatever_the_loss)
{
    struct eval_result ahead = rated(2, 2830, 3000, 0.9), behind = rated(1, 2790, 3000, 0.2);
    assert_true(selection_prefers(&ahead, &behind));
    assert_false(selection_prefers(&behind, &ahead));
    struct eval_result broken = rated(3, 3000, 3000, (double)NAN);
    assert_false(selection_prefers(&broken, &behind));
    assert_true(selection_prefers(&behind, &broken));
    assert_false(take(&(struct train_state){0}, broken));
}

TEST(small_falls_do_not_add_up)
{
    struct train_state training = {0};
    for (int step = 1; step <= 10; step++)
        take(&training, rated(step, 21 - step, 20, 1.0 / step));
    assert_int_equal(training.best.step, 2);
}

TEST(the_rarest_class_sets_the_margin_of_a_mean_over_classes)
{
    struct sample samples[41] = {[40] = {.label = 2}};
    for (int i = 0; i < 40; i++)
        samples[i].label = i % 2;
    struct dataset dataset = {.class_count = 3, .splits[SPLIT_VAL] = {.samples = samples, 41}};
    struct resolution resolution;
    struct error err;
    assert_ok(selection_resolve(&dataset, SPLIT_VAL, METRIC_MEAN_CLASS_TOP1, &resolution, &err));
    struct eval_result lucky = {
        .scores = {41, .loss = 0.7, .mean_class_top1 = (0.6 + 0.6 + 1) / 3}};
    struct eval_result better = {
        .scores = {41, .loss = 0.5, .mean_class_top1 = (0.7 + 0.7 + 0) / 3}};
    selection_rate(&lucky, METRIC_MEAN_CLASS_TOP1, resolution);
    selection_rate(&better, METRIC_MEAN_CLASS_TOP1, resolution);
    assert_true(selection_prefers(&better, &lucky));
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
        assert_int_equal(selection_improves(&record, &result), rows[i].improves);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tie_or_one_image_leaves_it_to_the_loss),
        cmocka_unit_test(a_clear_lead_wins_whatever_the_loss),
        cmocka_unit_test(small_falls_do_not_add_up),
        cmocka_unit_test(the_rarest_class_sets_the_margin_of_a_mean_over_classes),
        cmocka_unit_test(only_a_clear_gain_renews_patience),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
