#include "train/selection.h"

#include <math.h>
#include <stdlib.h>

/* Two models are scored on the same images, so their difference is steadier than either score. A
 * margin of one and a half images lets two decide, and never one. */
static const double margin_errors = 0.5, margin_images = 1.5;

/* A loss that falls by less, as a share or in all, is only growing surer of what it knows. */
static const double least_relative_fall = 0.01, least_fall = 0.005;

enum status selection_resolve(const struct dataset *dataset, enum split_kind kind, int metric,
                              struct resolution *resolution, struct error *err)
{
    *resolution = (struct resolution){0};
    if (dataset->labeling->is_open_set || !metric_table[metric].is_mean_of_classes)
        return STATUS_OK;
    int *counts = calloc((size_t)dataset->class_count, sizeof *counts);
    if (!counts)
        return error_memory(err);
    dataset_count_classes(dataset, &dataset->splits[kind], counts);
    double present = 0, rarest = 0, variance = 0;
    for (int c = 0; c < dataset->class_count; c++) {
        double share = counts[c] > 0 ? 1.0 / counts[c] : 0;
        present += counts[c] > 0;
        rarest = fmax(rarest, share);
        variance += share;
    }
    free(counts);
    if (present > 0)
        *resolution = (struct resolution){rarest / present, present * present / variance};
    return STATUS_OK;
}

void selection_rate(struct eval_result *result, int metric, struct resolution resolution)
{
    double samples = MAX(result->scores.samples, 1), value = scores_metric(&result->scores, metric);
    if (resolution.samples == 0)
        resolution = (struct resolution){1 / samples, samples};
    result->value = value;
    result->margin = metric_table[metric].format != METRIC_SHARE
                         ? least_relative_fall * fabs(value)
                         : fmax(margin_images * resolution.one_image,
                                margin_errors * sqrt(value * (1 - value) / resolution.samples));
}

/* Equal losses mean equal weights, but mAP can tie at 100% while a model still learns. */
static bool has_lower_loss(const struct eval_result *challenger, const struct eval_result *holder)
{
    double fall = scores_tie_breaker(&holder->scores) - scores_tie_breaker(&challenger->scores);
    return fall > 0 || (fall == 0 && !scores_loss(&challenger->scores));
}

bool selection_prefers(int metric, const struct eval_result *challenger,
                       const struct eval_result *holder)
{
    if (!scores_are_sound(&challenger->scores) || !scores_are_sound(&holder->scores))
        return scores_are_sound(&challenger->scores);
    double lead = metric_lead(metric, challenger->value, holder->value);
    return fabs(lead) > fmax(challenger->margin, holder->margin)
               ? lead > 0
               : has_lower_loss(challenger, holder);
}

bool selection_take_latest(int metric, struct train_state *state)
{
    const struct eval_result *latest = &state->latest, *best = &state->best;
    if (!scores_are_sound(&latest->scores))
        return false;
    state->peak =
        best->step > 0 ? metric_better(metric, state->peak, latest->value) : latest->value;
    double bar = state->peak + (metric_table[metric].is_lower_better ? 1 : -1) * latest->margin;
    if (best->step > 0 &&
        (metric_lead(metric, latest->value, bar) < 0 ||
         (metric_lead(metric, best->value, bar) >= 0 && !has_lower_loss(latest, best))))
        return false;
    state->best = *latest;
    return true;
}

bool selection_improves(int metric, struct record *record, const struct eval_result *result)
{
    double loss = scores_tie_breaker(&result->scores),
           lead = metric_lead(metric, result->value, record->value);
    bool has_fallen = loss < record->loss - fmax(least_relative_fall * record->loss, least_fall);
    if (!scores_are_sound(&result->scores) ||
        (record->is_set && lead <= result->margin && !(lead >= -result->margin && has_fallen)))
        return false;
    *record = (struct record){
        true, record->is_set ? metric_better(metric, record->value, result->value) : result->value,
        loss};
    return true;
}
