/* Calibration and the bootstrap: against scikit-learn and SciPy, and against a known truth. */
#include <math.h>
#include <stdlib.h>

#include "metrics/ledger.h"
#include "tests/support/support.h"

/* With a ledger, unless `name` is NULL. */
static struct accumulator begin(const char *name, struct accumulator_options options)
{
    struct accumulator accumulator;
    struct error err;
    int k = 1, metric = name ? metric_parse(name, &k) : METRIC_NONE;
    options.statistics = ~(unsigned)STATISTIC_QUERY_AP;
    options.ledger = name ? ledger_new(metric, k, options) : NULL;
    assert_ok(accumulator_open(&accumulator, options, &err));
    accumulator_count_tops(&accumulator, &k, 1);
    return accumulator;
}

static struct interval end(struct accumulator *accumulator)
{
    struct interval interval;
    struct error err;
    accumulator_finish(accumulator, NULL);
    assert_ok(ledger_interval(accumulator, &interval, &err));
    ledger_free(accumulator->options.ledger);
    accumulator_close(accumulator);
    return interval;
}

static struct accumulator of_fixture(const struct tensor_set *set, const char *name, bool is_binary)
{
    const struct named_tensor *logits = must_find(set, "", "logits"),
                              *labels = must_find(set, "", "labels");
    int samples = logits->desc.shape.dims[0], classes = logits->desc.shape.dims[1];
    struct accumulator accumulator =
        begin(name, (struct accumulator_options){samples, classes, .is_binary = is_binary});
    for (int i = 0; i < samples; i++) {
        ptrdiff_t row = (ptrdiff_t)i * classes;
        accumulator_begin_unit(&accumulator, (uint64_t)i);
        if (labels->desc.dtype == DTYPE_U8)
            accumulator_add_labels(&accumulator, (const float *)logits->data + row,
                                   (const uint8_t *)labels->data + row);
        else
            accumulator_add_label(&accumulator, (const float *)logits->data + row,
                                  ((const int32_t *)labels->data)[i]);
    }
    return accumulator;
}

static void check_ece(const char *name, const struct tensor_set *set, const struct json *metadata,
                      const void *context)
{
    (void)metadata;
    (void)context;
    for (int is_binary = 0; is_binary < 2; is_binary++) {
        struct accumulator accumulator = of_fixture(set, NULL, is_binary);
        assert_near(name, metric_compute(metric_parse("ece", &(int){0}), 1, &accumulator),
                    ((const double *)must_find(set, "", "ece")->data)[is_binary], 1e-9);
        accumulator_close(&accumulator);
    }
}

TEST(ece_matches_scikit_learn)
{
    each_fixture("trust-", check_ece, NULL);
}

/* The draws are not SciPy's, which alone moves an end by 3% of the width. */
static void check_intervals(const char *name, const struct tensor_set *set,
                            const struct json *metadata, const void *context)
{
    (void)metadata;
    (void)context;
    static const char *const names[] = {
        "loss", "top1", "top3", "mean_class_top1", "macro_f1", "map", "precision", "recall", "f1"};
    const struct named_tensor *wanted = must_find(set, "", "intervals");
    for (int i = 0; i < MIN(wanted->desc.shape.dims[0], COUNT_OF(names)); i++) {
        struct accumulator accumulator = of_fixture(set, names[i], false);
        struct interval got = end(&accumulator), want = ((const struct interval *)wanted->data)[i];
        struct path what = path_format("%s: %s", name, names[i]);
        assert_near(what.text, got.low, want.low, 0.1 * (want.high - want.low));
        assert_near(what.text, got.high, want.high, 0.1 * (want.high - want.low));
    }
}

TEST(intervals_match_scipy)
{
    each_fixture("trust-single", check_intervals, NULL);
    each_fixture("trust-multiple", check_intervals, NULL);
}

static const double accuracy = 0.7;

/* Each unit's samples are all right or all wrong. The classes come in order, as folders give them.
 */
static struct interval simulate(const char *name, int units, int each, int classes,
                                struct random *random)
{
    struct accumulator accumulator = begin(
        name, (struct accumulator_options){units * each, classes, .omitted = STATISTICS_LARGE});
    float *logits = must_allocate((size_t)classes * sizeof(float));
    for (int unit = 0; unit < units; unit++) {
        int label = (int)((int64_t)unit * classes / units);
        int predicted = (label + (random_uniform(random, 0, 1) > accuracy)) % classes;
        logits[predicted] = 1;
        for (int i = 0; i < each; i++) {
            accumulator_begin_unit(&accumulator, (uint64_t)unit);
            accumulator_add_label(&accumulator, logits, label);
        }
        logits[predicted] = 0;
    }
    free(logits);
    return end(&accumulator);
}

TEST(an_interval_holds_the_truth_nineteen_times_in_twenty)
{
    enum { TRIALS = 200 };
    const struct {
        const char *name;
        int units, each, classes;
        double truth;
    } cases[] = {{"top1", 200, 1, 2, accuracy},
                 {"loss", 100, 8, 2, log1p(M_E) - accuracy},
                 {"macro_f1", 200, 1, 5, accuracy},

                 {"mean_class_top1", 300, 1, 100, accuracy}};
    struct random random = test_random(1);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double held = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct interval interval =
                simulate(cases[i].name, cases[i].units, cases[i].each, cases[i].classes, &random);
            held += interval.low <= cases[i].truth && cases[i].truth <= interval.high;
        }
        print_message("%s: %.1f%%\n", cases[i].name, 100 * held / TRIALS);
        assert_near(cases[i].name, held / TRIALS, 0.95, 0.04);
    }
}

TEST(lots_leave_the_width_as_it_should_be)
{
    enum { UNITS = 100000 };
    struct random random = test_random(2);
    double width = 2 * 1.96 * sqrt(accuracy * (1 - accuracy) / UNITS);
    for (int of_classes = 0; of_classes < 2; of_classes++) {
        struct interval got =
            simulate(of_classes ? "mean_class_top1" : "top1", UNITS, 1, 4, &random);
        assert_near("width", got.high - got.low, width, 0.1 * width);
    }
}

TEST(one_unit_has_no_interval)
{
    struct random random = test_random(4);
    struct interval got = simulate("top1", 1, 50, 2, &random);
    assert_true(isnan(got.low) && isnan(got.high));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ece_matches_scikit_learn),
        cmocka_unit_test(intervals_match_scipy),
        cmocka_unit_test(an_interval_holds_the_truth_nineteen_times_in_twenty),
        cmocka_unit_test(lots_leave_the_width_as_it_should_be),
        cmocka_unit_test(one_unit_has_no_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
