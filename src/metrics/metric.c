#include "metrics/metric.h"

#include <limits.h>
#include <math.h>

#include "base/strings.h"

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double precision_of(struct class_counts own)
{
    return ratio(own.right, own.predicted);
}

static double recall_of(struct class_counts own)
{
    return ratio(own.right, own.samples);
}

static double f1_of(struct class_counts own)
{
    return ratio(2.0 * own.right, own.samples + own.predicted);
}

/* Over the classes that have samples, and perhaps also those that were only predicted. */
static double mean_of_classes(const struct accumulator *accumulator,
                              double (*score)(struct class_counts own), bool counts_predicted)
{
    double sum = 0, count = 0;
    for (int c = 0; c < accumulator->options.classes; c++) {
        struct class_counts own = accumulator->by_class[c];
        sum += score(own);
        count += own.samples > 0 || (counts_predicted && own.predicted > 0);
    }
    return accumulator->sums.samples > 0 ? ratio(sum, count) : (double)NAN;
}

static struct class_counts pooled(const struct accumulator *accumulator)
{
    struct class_counts all = {0};
    for (int c = 0; c < accumulator->options.classes; c++) {
        all.samples += accumulator->by_class[c].samples;
        all.predicted += accumulator->by_class[c].predicted;
        all.right += accumulator->by_class[c].right;
    }
    return all;
}

static double loss(const struct accumulator *accumulator)
{
    return accumulator->sums.loss / accumulator->sums.samples;
}

static double perplexity(const struct accumulator *accumulator)
{
    return exp(loss(accumulator));
}

static double mean_class_top1(const struct accumulator *accumulator)
{
    return mean_of_classes(accumulator, recall_of, false);
}

static double macro_f1(const struct accumulator *accumulator)
{
    return mean_of_classes(accumulator, f1_of, !accumulator->options.skips_absent);
}

static double mean_average_precision(const struct accumulator *accumulator)
{
    return accumulator->sums.samples > 0
               ? ratio(accumulator->average_precisions, accumulator->averaged)
               : (double)NAN;
}

static double precision(const struct accumulator *accumulator)
{
    return precision_of(pooled(accumulator));
}

static double recall(const struct accumulator *accumulator)
{
    return recall_of(pooled(accumulator));
}

static double f1(const struct accumulator *accumulator)
{
    return f1_of(pooled(accumulator));
}

/* The expected calibration error (Naeini, Cooper and Hauskrecht, 2015). */
static double ece(const struct accumulator *accumulator)
{
    double sum = 0;
    for (int bin = 0; bin < ACCUMULATOR_CONFIDENCE_BINS; bin++)
        sum += fabs(accumulator->overconfidence[bin]);
    return sum / accumulator->sums.samples;
}

static void write_per_class(const struct accumulator *accumulator, struct json_writer *writer)
{
    const float *thresholds = accumulator->options.thresholds;
    for (int c = 0; c < accumulator->options.classes; c++) {
        struct class_counts own = accumulator->by_class[c];
        json_begin_object(writer, NULL);
        json_flatten(writer);
        json_put_integer(writer, "samples", own.samples);
        json_put_number(writer, "precision", precision_of(own));
        json_put_number(writer, "recall", recall_of(own));
        json_put_number(writer, "f1", f1_of(own));
        json_put_number(writer, "ap", own.average_precision);
        if (thresholds)
            json_put_number(writer, "threshold", 1 / (1 + exp(-(double)thresholds[c])));
        json_end_object(writer);
    }
}

static void write_confusion(const struct accumulator *accumulator, struct json_writer *writer)
{
    int classes = accumulator->options.classes;
    for (int truth = 0; truth < classes; truth++) {
        json_begin_array(writer, NULL);
        json_flatten(writer);
        for (int predicted = 0; predicted < classes; predicted++)
            json_put_integer(writer, NULL, accumulator->confusion[truth * classes + predicted]);
        json_end_array(writer);
    }
}

/* clang-format off */
const struct metric metric_table[] = {
    {"loss", METRIC_NUMBER, STATISTIC_LOSS, loss, .is_lower_better = true, .breaks_ties = true, .is_mean_of_samples = true},
    {"perplexity", METRIC_NUMBER, STATISTIC_LOSS, perplexity, .is_lower_better = true, .is_derived = true},
    {"top1", METRIC_SHARE, STATISTIC_TOP, .stem = "top", .is_mean_of_samples = true},
    {"rank1", METRIC_SHARE, STATISTIC_CMC, .stem = "rank", .label = "rank-1", .is_mean_of_samples = true},
    {"mean_class_top1", METRIC_SHARE, STATISTIC_CLASSES, mean_class_top1, .is_mean_of_classes = true},
    {"macro_f1", METRIC_SHARE, STATISTIC_CLASSES, macro_f1, .is_mean_of_classes = true},
    {"map", METRIC_SHARE, STATISTIC_CLASS_AP | STATISTIC_QUERY_AP, mean_average_precision, .label = "mAP", .breaks_ties = true, .is_mean_of_classes = true},
    {"precision", METRIC_SHARE, STATISTIC_THRESHOLDS, precision},
    {"recall", METRIC_SHARE, STATISTIC_THRESHOLDS, recall},
    {"f1", METRIC_SHARE, STATISTIC_THRESHOLDS, f1},
    {"ece", METRIC_SHARE, STATISTIC_TOP, ece, .is_lower_better = true, .is_diagnostic = true},
    {"per_class", METRIC_TABLE, STATISTIC_CLASSES, .write_rows = write_per_class, .also = STATISTIC_CLASS_AP},
    {"confusion", METRIC_TABLE, STATISTIC_CONFUSION, .write_rows = write_confusion},
    {0},
};
/* clang-format on */

int metric_parse(const char *name, int *k)
{
    for (int metric = 0; metric_table[metric].name; metric++) {
        const char *digits =
            metric_table[metric].stem ? string_after(name, metric_table[metric].stem) : NULL;
        int64_t number = 1;
        if (digits ? *digits > '0' && string_to_integer(digits, &number) && number <= INT_MAX
                   : string_equal(name, metric_table[metric].name)) {
            *k = (int)number;
            return metric;
        }
    }
    return METRIC_NONE;
}

struct formatted metric_name(int metric, int k)
{
    struct formatted name;
    if (metric_table[metric].stem)
        string_format(name.text, sizeof name.text, "%s%d", metric_table[metric].stem, k);
    else
        string_copy(name.text, sizeof name.text, metric_table[metric].name);
    return name;
}

const char *metric_choice(int metric)
{
    const struct metric *row = &metric_table[metric];
    return row->format == METRIC_TABLE || row->is_diagnostic ? NULL : row->name;
}

int metric_named(const char *name)
{
    for (int metric = 0; metric_choice(metric); metric++)
        if (string_equal(name, metric_table[metric].name))
            return metric;
    return metric_parse("top1", &(int){0});
}

int metric_read(const struct json *object)
{
    return metric_named(json_string(object, "metric", ""));
}

double metric_compute(int metric, int k, const struct accumulator *accumulator)
{
    const struct sample_sums *sums = &accumulator->sums;
    if (!metric_table[metric].stem)
        return metric_table[metric].compute(accumulator);
    return sample_sums_hits(sums, k) / ((double)sums->samples * sums->draws);
}

struct formatted metric_format(int metric, double value, int decimals)
{
    struct formatted share;
    if (metric_table[metric].format != METRIC_SHARE)
        return format_loss(value);
    string_format(share.text, sizeof share.text, "%.*f%%", decimals, 100 * value);
    return share;
}

struct formatted metric_format_difference(int metric, double difference)
{
    struct formatted points;
    if (metric_table[metric].format != METRIC_SHARE)
        return format_loss(difference);
    string_format(points.text, sizeof points.text, "%.2f points", 100 * difference);
    return points;
}
