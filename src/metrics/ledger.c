#include "metrics/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

/* There are fewer lots where each has counts for many classes. With the fewest, the luck of the
 * deal moves an interval's width by about 4%, and with the most by 1%. */
enum { MOST_LOTS = 4096, FEWEST_LOTS = 256, MOST_CELLS = 1 << 20 };

struct lot {
    int samples;
    double loss, hits, average_precisions;
};

/* One lot's counts for one class. */
struct cell {
    int lot, c;
    int samples, predicted, right;
};

/* A sample in a class's ranking. */
struct rung {
    int held; /* the negatives since the last rung, which every resample has once */
    uint16_t lot;
    bool is_positive;
    enum { RUNG_WITHIN, RUNG_ENDS_THRESHOLD, RUNG_ENDS_CLASS } end : 8;
};

struct ledger {
    int metric, k, classes;
    int lot_count, open_lot;
    struct lot lots[MOST_LOTS], entered; /* the second has the sums of them all */
    /* Each of the first two is there only if the metric needs it. */
    int *cell_numbers;     /* [lot, class], from 1 */
    uint16_t *sample_lots; /* in the order in which the samples were added */
    struct cell *cells;
    struct rung *rungs;
    size_t cell_count, cell_capacity, rung_count, rung_capacity;
    bool has_failed;
};

struct ledger *ledger_new(int metric, int k, struct accumulator_options options)
{
    unsigned from = metric_table[metric].from & options.statistics;
    struct ledger *ledger = calloc(1, sizeof *ledger);
    if (!ledger)
        return NULL;
    ledger->metric = metric;
    ledger->k = k;
    ledger->classes = options.classes;
    ledger->lot_count = MOST_LOTS;
    if (from & (STATISTIC_CLASSES | STATISTIC_THRESHOLDS)) {
        ledger->lot_count = CLAMP(MOST_CELLS / options.classes, FEWEST_LOTS, MOST_LOTS);
        ledger->cell_numbers =
            calloc((size_t)ledger->lot_count * (size_t)options.classes, sizeof(int));
        ledger->has_failed = !ledger->cell_numbers;
    } else if (from & STATISTIC_CLASS_AP) {
        ledger->sample_lots = calloc((size_t)options.samples + 1, sizeof(uint16_t));
        ledger->has_failed = !ledger->sample_lots;
    }
    if (!ledger->has_failed)
        return ledger;
    free(ledger);
    return NULL;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    free(ledger->cell_numbers);
    free(ledger->sample_lots);
    free(ledger->cells);
    free(ledger->rungs);
    free(ledger);
}

static void add_lot(struct lot *sum, struct lot lot, int weight)
{
    sum->samples += weight * lot.samples;
    sum->loss += weight * lot.loss;
    sum->hits += weight * lot.hits;
    sum->average_precisions += weight * lot.average_precisions;
}

void ledger_begin_unit(struct ledger *ledger, const struct accumulator *accumulator, uint64_t key)
{
    const struct sample_sums *sums = &accumulator->sums;
    struct lot all = {sums->samples, sums->loss, sample_sums_hits(sums, ledger->k),
                      accumulator->average_precisions};
    for (int i = ledger->entered.samples; ledger->sample_lots && i < all.samples; i++)
        ledger->sample_lots[i] = (uint16_t)ledger->open_lot;
    struct lot gained = all;
    add_lot(&gained, ledger->entered, -1);
    if (gained.samples > 0) {
        add_lot(&ledger->lots[ledger->open_lot], gained, 1);
        ledger->entered = all;
    }
    ledger->open_lot = (int)(random_key(1, RANDOM_BOOTSTRAP, key) % (uint64_t)ledger->lot_count);
}

void ledger_add_class(struct ledger *ledger, int c, bool is_true, bool is_predicted)
{
    if (!ledger->cell_numbers || ledger->has_failed)
        return;
    int *number =
        &ledger->cell_numbers[(size_t)ledger->open_lot * (size_t)ledger->classes + (size_t)c];
    if (*number == 0) {
        ledger->has_failed = !memory_reserve(&ledger->cells, &ledger->cell_capacity,
                                             ledger->cell_count + 1, sizeof *ledger->cells);
        if (ledger->has_failed)
            return;
        ledger->cells[ledger->cell_count++] = (struct cell){ledger->open_lot, c};
        *number = (int)ledger->cell_count;
    }
    struct cell *cell = &ledger->cells[*number - 1];
    cell->samples += is_true;
    cell->predicted += is_predicted;
    cell->right += is_true && is_predicted;
}

/* Keeps the positives, and the first negatives: four for each positive, and a few more. The later
 * ones are held still. They are so many that their count would hardly vary: it makes at most a
 * sixteenth of the variance that the positives' does. */
void ledger_add_ranking(struct ledger *ledger, const struct ranked_label *ranking, int length)
{
    if (!ledger->sample_lots || ledger->has_failed)
        return;
    int positives = 0;
    for (int i = 0; i < length; i++)
        positives += ranking[i].is_positive;
    const int64_t drawn = 4 * (int64_t)positives + 256;
    for (int i = 0, hits = 0, counted = 0, held = 0; counted < positives; i++) {
        hits += ranking[i].is_positive;
        bool ends = hits > counted && (i + 1 == length || ranking[i + 1].score != ranking[i].score);
        if (!ranking[i].is_positive && !ends && i - hits >= drawn) {
            held++;
            continue;
        }
        ledger->has_failed = !memory_reserve(&ledger->rungs, &ledger->rung_capacity,
                                             ledger->rung_count + 1, sizeof *ledger->rungs);
        if (ledger->has_failed)
            return;
        ledger->rungs[ledger->rung_count++] =
            (struct rung){held, ledger->sample_lots[ranking[i].sample], ranking[i].is_positive,
                          !ends              ? RUNG_WITHIN
                          : hits < positives ? RUNG_ENDS_THRESHOLD
                                             : RUNG_ENDS_CLASS};
        held = 0;
        counted = ends ? hits : counted;
    }
}

/* An accumulator as a resample would have left it, as far as the metric reads it. */
struct resample {
    const struct ledger *ledger;
    struct accumulator accumulator;
    int unit_count;
    uint16_t units[MOST_LOTS]; /* the lots that have samples */
    int weights[MOST_LOTS];    /* by lot */
};

static void count_classes(struct resample *resample)
{
    const struct ledger *ledger = resample->ledger;
    struct class_counts *by_class = resample->accumulator.by_class;
    memset(by_class, 0, (size_t)ledger->classes * sizeof *by_class);
    for (const struct cell *cell = ledger->cells; cell < ledger->cells + ledger->cell_count;
         cell++) {
        int weight = resample->weights[cell->lot];
        by_class[cell->c].samples += weight * cell->samples;
        by_class[cell->c].predicted += weight * cell->predicted;
        by_class[cell->c].right += weight * cell->right;
    }
}

static void average_precisions(struct resample *resample)
{
    const struct ledger *ledger = resample->ledger;
    double total = 0, sum = 0;
    int classes = 0, rank = 0, hits = 0, counted = 0;
    for (const struct rung *rung = ledger->rungs; rung < ledger->rungs + ledger->rung_count;
         rung++) {
        int weight = resample->weights[rung->lot];
        rank += rung->held + weight;
        hits += rung->is_positive * weight;
        if (rung->end == RUNG_WITHIN)
            continue;
        sum += (hits - counted) * ((double)hits / MAX(rank, 1));
        counted = hits;
        if (rung->end == RUNG_ENDS_CLASS) {
            total += sum / MAX(hits, 1);
            classes += hits > 0;
            sum = rank = hits = counted = 0;
        }
    }
    resample->accumulator.average_precisions = total;
    resample->accumulator.averaged = classes;
}

static double score_resample(void *context, const int *weights)
{
    struct resample *resample = context;
    const struct ledger *ledger = resample->ledger;
    struct accumulator *accumulator = &resample->accumulator;
    struct lot all = {0};
    for (int unit = 0; unit < resample->unit_count; unit++) {
        int lot = resample->units[unit];
        add_lot(&all, ledger->lots[lot], resample->weights[lot] = weights[unit]);
    }
    accumulator->sums = (struct sample_sums){
        all.samples, all.loss, accumulator->sums.draws, 1, {{ledger->k, all.hits}}};
    accumulator->average_precisions = all.average_precisions;
    accumulator->averaged = all.samples;
    if (ledger->cell_count > 0)
        count_classes(resample);
    if (ledger->rung_count > 0)
        average_precisions(resample);
    return metric_compute(ledger->metric, ledger->k, accumulator);
}

/* Free its accumulator's `by_class` whatever the result. */
static enum status resample_begin(struct resample *resample, const struct accumulator *accumulator,
                                  struct error *err)
{
    const struct ledger *ledger = accumulator->options.ledger;
    bool was_taken = metric_table[ledger->metric].from & accumulator->kept;
    *resample = (struct resample){ledger, {accumulator->options, .sums = accumulator->sums}};
    for (int lot = 0; was_taken && lot < ledger->lot_count; lot++)
        if (ledger->lots[lot].samples > 0)
            resample->units[resample->unit_count++] = (uint16_t)lot;
    resample->accumulator.by_class =
        calloc((size_t)ledger->classes + 1, sizeof(struct class_counts));
    return ledger->has_failed || !resample->accumulator.by_class ? error_memory(err) : STATUS_OK;
}

enum status ledger_interval(const struct accumulator *accumulator, struct interval *interval,
                            struct error *err)
{
    struct resample resample;
    enum status status = resample_begin(&resample, accumulator, err);
    if (status == STATUS_OK)
        status = bootstrap_interval(resample.unit_count, score_resample, &resample, interval, err);
    free(resample.accumulator.by_class);
    TRY(status);
    if (interval->low < 0)
        interval->low = 0;
    if (interval->high > 1 && metric_table[resample.ledger->metric].format == METRIC_SHARE)
        interval->high = 1;
    return STATUS_OK;
}

static double score_difference(void *context, const int *weights)
{
    struct resample *pair = context;
    return score_resample(&pair[0], weights) - score_resample(&pair[1], weights);
}

enum status ledger_interval_of_difference(const struct accumulator *first,
                                          const struct accumulator *second,
                                          struct interval *interval, struct error *err)
{
    struct resample pair[2] = {{0}};
    enum status status = resample_begin(&pair[0], first, err);
    if (status == STATUS_OK)
        status = resample_begin(&pair[1], second, err);
    int units = pair[0].unit_count == pair[1].unit_count ? pair[0].unit_count : 0;
    if (status == STATUS_OK)
        status = bootstrap_interval(units, score_difference, pair, interval, err);
    free(pair[0].accumulator.by_class);
    free(pair[1].accumulator.by_class);
    return status;
}

/* By totals, since two models may number their classes differently. */
static struct class_counts count_answers(const struct ledger *ledger, int lot)
{
    struct class_counts all = {0};
    const int *numbers = ledger->cell_numbers + (size_t)lot * (size_t)ledger->classes;
    for (int c = 0; c < ledger->classes; c++) {
        if (numbers[c] == 0)
            continue;
        all.predicted += ledger->cells[numbers[c] - 1].predicted;
        all.right += ledger->cells[numbers[c] - 1].right;
    }
    return all;
}

int ledger_count_telling(const struct ledger *first, const struct ledger *second)
{
    int count = 0;
    for (int lot = 0; lot < first->lot_count; lot++) {
        if (!first->cell_numbers || !second->cell_numbers) {
            count += first->lots[lot].samples > 0;
            continue;
        }
        struct class_counts one = count_answers(first, lot), other = count_answers(second, lot);
        count += one.right != other.right || one.predicted != other.predicted;
    }
    return count;
}
