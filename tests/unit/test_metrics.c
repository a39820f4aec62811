/* The table of metrics and the accumulator. tests/conformance holds their values to scikit-learn's.
 */
#include <math.h>
#include <string.h>

#include "metrics/class_rankings.h"
#include "tests/support/support.h"

enum { MOST_SAMPLES = 40 };

struct column {
    int samples;
    float scores[MOST_SAMPLES];
    bool is_positive[MOST_SAMPLES];
};

/* Of those that a threshold takes. */
static struct class_counts counts_from(const struct column *column, float threshold)
{
    struct class_counts counts = {0};
    for (int i = 0; i < column->samples; i++) {
        counts.samples += column->is_positive[i];
        counts.predicted += column->scores[i] >= threshold;
        counts.right += column->is_positive[i] && column->scores[i] >= threshold;
    }
    return counts;
}

static double f1_from(const struct column *column, float threshold)
{
    struct class_counts counts = counts_from(column, threshold);
    return 2.0 * counts.right / (counts.samples + counts.predicted);
}

TEST(a_class_summary_is_what_trying_every_threshold_gives)
{
    struct random random = test_random(16);
    for (int round = 0; round < 2000; round++) {
        struct column column = {1 + random_below(&random, MOST_SAMPLES)};
        struct class_rankings *rankings = class_rankings_new(MOST_SAMPLES, 3);
        assert_non_null(rankings);
        for (int i = 0; i < column.samples; i++) {
            int level = random_below(&random, 2 + round % 30); /* few levels make many ties */
            column.scores[i] = level ? (float)level : -INFINITY;
            column.is_positive[i] = i == 0 || random_below(&random, 4) == 0;
            for (int c = 0; c < 3; c++)
                class_rankings_put(rankings, i, c, c == 1 ? column.scores[i] : 99,
                                   c != 1 || column.is_positive[i]);
        }
        double average_precision = 0, best_f1 = 0;
        for (int i = 0; i < column.samples; i++) {
            struct class_counts counts = counts_from(&column, column.scores[i]);
            average_precision +=
                (double)(column.is_positive[i] * counts.right) / counts.predicted / counts.samples;
            best_f1 = fmax(best_f1, f1_from(&column, column.scores[i]));
        }
        struct class_summary summary = class_rankings_summarise(rankings, 1, column.samples);
        assert_near("AP", summary.average_precision, average_precision, 1e-12);
        assert_near("F1", f1_from(&column, summary.best_threshold), best_f1, 1e-12);
        class_rankings_free(rankings);
    }
}

TEST(only_average_precision_grows_with_the_samples)
{
    struct accumulator_options few = {10, 2000, ~0U, STATISTIC_CLASS_AP}, many = few;
    many.samples = 100000000;
    assert_int_equal(accumulator_bytes(many), accumulator_bytes(few));
    struct accumulator accumulator;
    struct error err;
    assert_ok(accumulator_open(&accumulator, many, &err));
    assert_null(accumulator.rankings);
    accumulator_close(&accumulator);
    many.omitted = 0;
    assert_true(accumulator_bytes(many) > (size_t)many.samples * 2000 * sizeof(float));
}

TEST(validation_that_would_crowd_the_memory_keeps_only_what_chooses_the_model)
{
    struct workload workload;
    struct error err;
    struct experiment *experiment =
        must_parse("{\"data\": {\"dataset\": \"shapes\", \"size\": 8, \"limit\": 200},"
                   " \"model\": {\"layers\": [{\"type\": \"flatten\"}, {\"type\": \"linear\"}]},"
                   " \"runtime\": {\"device\": \"ref\"}}");
    assert_ok(workload_open(&workload, experiment, NULL, &err));
    assert_int_equal(workload.trainer->omitted, 0);
    workload.backend->available_bytes = 5000; /* of the 10,000 that every score would take */
    for (int needs_them = 0; needs_them < 2; needs_them++) {
        struct trainer *trainer;
        experiment->eval.metric = metric_named(needs_them ? "map" : "top1");
        assert_ok(trainer_new(workload.trainer->parts, &trainer, &err));
        if (needs_them) {
            assert_refused(trainer_check_scoring(trainer, &err), "another eval.metric");
        } else {
            assert_ok(trainer_check_scoring(trainer, &err));
            assert_true(trainer_bytes(trainer) < trainer_bytes(workload.trainer));
        }
        trainer_free(trainer);
    }
    workload_close(&workload);
    experiment_free(experiment);
}

TEST(every_row_is_whole_and_is_found_by_its_name)
{
    int scores = 0;
    for (int metric = 0; metric_table[metric].name; metric++) {
        const struct metric *row = &metric_table[metric];
        int k;
        assert_int_equal(!!row->compute + !!row->stem + !!row->write_rows, 1);
        assert_int_equal(row->format == METRIC_TABLE, !!row->write_rows);
        assert_true(metric == 0 || !metric_choice(metric) || metric_choice(metric - 1));
        assert_int_equal(metric_parse(row->name, &k), metric);
        assert_int_equal(metric_parse(metric_name(metric, 7).text, &k), metric);
        assert_int_equal(k, row->stem ? 7 : 1);
        scores += row->stem ? 1 + ACCUMULATOR_MOST_KS : !row->write_rows;
    }
    assert_true(scores <= SCORES_MOST);
    static const char *const strangers[] = {"top",   "top0",          "top05", "top-1",
                                            "top5x", "top9999999999", "Loss",  ""};
    for (int i = 0; i < COUNT_OF(strangers); i++)
        assert_int_equal(metric_parse(strangers[i], &(int){0}), METRIC_NONE);
}

TEST(scores_come_back_from_json)
{
    struct accumulator accumulator;
    struct error err;
    assert_ok(accumulator_open(&accumulator,
                               (struct accumulator_options){2, 3, ~0U, STATISTIC_CONFUSION}, &err));
    accumulator_count_tops(&accumulator, (const int[]){2, 1, 2}, 3);
    accumulator_add_label(&accumulator, (const float[]){1, 2, 3}, 1);
    accumulator_add_label(&accumulator, (const float[]){3, 0, 1}, 0);
    accumulator_finish(&accumulator, NULL);
    struct scores scores = scores_of(&accumulator);
    assert_string_equal(scores_describe(&scores, metric_named("top1")).text,
                        "top1 50.00%, loss 0.789");
    assert_string_equal(scores_describe(&scores, metric_named("perplexity")).text,
                        "perplexity 2.201, loss 0.789");

    struct text text = {0};
    struct json_writer writer = {&text};
    struct json *tree;
    json_begin_object(&writer, NULL);
    scores_write(&scores, &writer);
    scores_write_tables(&accumulator, NULL, 0, &writer);
    json_end_object(&writer);
    assert_contains(text.data, "\"top1\":0.5,\"top2\":1,");
    assert_contains(text.data, "\"confusion\":null");
    assert_ok(json_parse(text.data, text.length, JSON_STRICT, &tree, &err));
    struct scores again = scores_read(tree);
    assert_int_equal(again.count, scores.count);
    assert_memory_equal(again.items, scores.items, (size_t)scores.count * sizeof *scores.items);
    json_free(tree);
    text_free(&text);
    accumulator_close(&accumulator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_class_summary_is_what_trying_every_threshold_gives),
        cmocka_unit_test(only_average_precision_grows_with_the_samples),
        cmocka_unit_test(validation_that_would_crowd_the_memory_keeps_only_what_chooses_the_model),
        cmocka_unit_test(every_row_is_whole_and_is_found_by_its_name),
        cmocka_unit_test(scores_come_back_from_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
