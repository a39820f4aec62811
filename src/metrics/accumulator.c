#include "metrics/accumulator.h"

#include <assert.h>
#include <math.h>

#include "kernels/math/loss.h"
#include "metrics/ledger.h"

unsigned accumulator_can_keep(unsigned statistics, int classes)
{
    return classes > ACCUMULATOR_MOST_DETAILED_CLASSES ? statistics & ~(unsigned)STATISTICS_LARGE
                                                       : statistics;
}

static unsigned kept_by(struct accumulator_options options)
{
    return accumulator_can_keep(options.statistics & ~options.omitted, options.classes);
}

size_t accumulator_bytes(struct accumulator_options options)
{
    size_t classes = (size_t)options.classes;
    unsigned kept = kept_by(options);
    return classes * sizeof(struct class_counts) +
           (kept & STATISTIC_CONFUSION ? classes * classes * sizeof(int) : 0) +
           (kept & STATISTIC_CLASS_AP ? class_rankings_bytes(options.samples, options.classes) : 0);
}

enum status accumulator_open(struct accumulator *accumulator, struct accumulator_options options,
                             struct error *err)
{
    size_t classes = (size_t)options.classes;
    struct pool *pool = &accumulator->pool;
    *accumulator = (struct accumulator){options, kept_by(options), {.draws = 1, 1, {{1}}}};
    if (!(accumulator->by_class = pool_alloc(pool, classes, sizeof *accumulator->by_class)))
        return error_memory(err);
    if (accumulator->kept & STATISTIC_CONFUSION &&
        !(accumulator->confusion = pool_alloc(pool, classes * classes, sizeof(int))))
        return error_memory(err);
    if (accumulator->kept & STATISTIC_CLASS_AP &&
        !(accumulator->rankings = class_rankings_new(options.samples, options.classes)))
        return error_memory(err);
    return STATUS_OK;
}

void accumulator_close(struct accumulator *accumulator)
{
    class_rankings_free(accumulator->rankings);
    pool_free(&accumulator->pool);
    *accumulator = (struct accumulator){0};
}

void accumulator_count_tops(struct accumulator *accumulator, const int *ks, int count)
{
    struct sample_sums *sums = &accumulator->sums;
    assert(sums->top_count + count <= COUNT_OF(sums->tops));
    for (int i = 0; i < count; i++) {
        int place = 0;
        while (place < sums->top_count && sums->tops[place].k != ks[i])
            place++;
        sums->tops[place].k = ks[i];
        sums->top_count = MAX(sums->top_count, place + 1);
    }
}

void accumulator_begin_unit(struct accumulator *accumulator, uint64_t key)
{
    if (accumulator->options.ledger)
        ledger_begin_unit(accumulator->options.ledger, accumulator, key);
}

void accumulator_add_rank(struct accumulator *accumulator, int ahead)
{
    struct sample_sums *sums = &accumulator->sums;
    for (int i = 0; i < sums->top_count; i++)
        sums->tops[i].hits += ahead < sums->tops[i].k;
}

static int classes_ahead(const float *logits, int classes, int label)
{
    int ahead = 0;
    for (int c = 0; c < classes; c++)
        ahead += logits[c] > logits[label] || (logits[c] == logits[label] && c < label);
    return ahead;
}

static void count_class(struct accumulator *accumulator, int c, bool is_true, bool is_predicted)
{
    struct class_counts *own = &accumulator->by_class[c];
    own->samples += is_true;
    own->predicted += is_predicted;
    own->right += is_true && is_predicted;
    if (accumulator->options.ledger && (is_true || is_predicted))
        ledger_add_class(accumulator->options.ledger, c, is_true, is_predicted);
}

/* The probability is one in `total`, by which a tie of three or five falls exactly on an edge. */
static void count_confidence(struct accumulator *accumulator, double total, bool is_right)
{
    int bin = (int)fmax(ceil(ACCUMULATOR_CONFIDENCE_BINS / total) - 1, 0);
    accumulator->overconfidence[bin] += 1 / total - is_right;
}

struct first_answer accumulator_add_label(struct accumulator *accumulator, const float *logits,
                                          int label)
{
    int classes = accumulator->options.classes, sample = accumulator->sums.samples++;
    int predicted = loss_argmax(logits, classes);
    double total = 0, largest = (double)logits[predicted];
    for (int c = 0; c < classes; c++)
        total += exp((double)logits[c] - largest);
    double log_total = largest + log(total);
    bool is_sound = isfinite(log_total);
    accumulator->sums.loss += log_total - (double)logits[label];
    count_class(accumulator, label, true, is_sound && predicted == label);
    double one_in = accumulator->options.is_binary && is_sound ? 1 + exp(-largest) : total;
    count_confidence(accumulator, one_in, predicted == label);
    for (int c = 0; accumulator->rankings && c < classes; c++)
        class_rankings_put(accumulator->rankings, sample, c,
                           is_sound ? (float)((double)logits[c] - log_total) : -INFINITY,
                           c == label);
    if (!is_sound) /* such logits predict nothing, and the sample counts as wrong */
        return (struct first_answer){-1, (double)NAN};

    count_class(accumulator, predicted, false, predicted != label);
    accumulator_add_rank(accumulator, classes_ahead(logits, classes, label));
    if (accumulator->confusion)
        accumulator->confusion[label * classes + predicted]++;
    return (struct first_answer){predicted, 1 / one_in};
}

void accumulator_add_labels(struct accumulator *accumulator, const float *logits,
                            const uint8_t *hot)
{
    const float *thresholds = accumulator->options.thresholds;
    int classes = accumulator->options.classes, sample = accumulator->sums.samples++;
    int likeliest = -1; /* of its own classes */
    for (int c = 0; c < classes; c++) {
        double z = (double)logits[c];
        bool is_predicted = logits[c] >= (thresholds ? thresholds[c] : 0);
        accumulator->sums.loss += fmax(z, 0) - z * hot[c] + log1p(exp(-fabs(z)));
        count_class(accumulator, c, hot[c], is_predicted);
        if (accumulator->rankings)
            class_rankings_put(accumulator->rankings, sample, c, isnan(z) ? -INFINITY : logits[c],
                               hot[c]);
        if (hot[c] && !isnan(z) && (likeliest < 0 || logits[c] > logits[likeliest]))
            likeliest = c;
    }
    int first = loss_argmax(logits, classes);
    count_confidence(accumulator, 1 + exp(-(double)logits[first]), hot[first]);
    if (likeliest >= 0)
        accumulator_add_rank(accumulator, classes_ahead(logits, classes, likeliest));
}

void accumulator_finish(struct accumulator *accumulator, float *best_thresholds)
{
    accumulator_begin_unit(accumulator, 0); /* which ends the last */
    for (int c = 0; c < accumulator->options.classes; c++) {
        struct class_counts *own = &accumulator->by_class[c];
        struct class_summary summary = {(double)NAN};
        if (accumulator->rankings && own->samples > 0) {
            summary = class_rankings_summarise(accumulator->rankings, c, accumulator->sums.samples);
            accumulator->average_precisions += summary.average_precision;
            accumulator->averaged++;
            if (accumulator->options.ledger)
                ledger_add_ranking(accumulator->options.ledger, summary.ranking, summary.length);
        }
        own->average_precision = summary.average_precision;
        if (best_thresholds)
            best_thresholds[c] = summary.best_threshold;
    }
    class_rankings_free(accumulator->rankings);
    accumulator->rankings = NULL;
}

struct sample_sums sample_sums_since(struct sample_sums sums, struct sample_sums earlier)
{
    sums.samples -= earlier.samples;
    sums.loss -= earlier.loss;
    for (int i = 0; i < sums.top_count; i++)
        sums.tops[i].hits -= earlier.tops[i].hits;
    return sums;
}
