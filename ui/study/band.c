#include "ui/study/band.h"

#include <math.h>

#include "ui/series.h"

static struct band band_of_one(const struct trial_report *report)
{
    struct band band = {report->total_steps > 0 ? report->point_count : 0};
    for (int i = 0; i < band.count; i++) {
        double score = report->points[i].score;
        band.points[i] = (struct band_point){
            (double)report->points[i].step / (double)report->total_steps, score, score, score};
    }
    return band;
}

struct band band_of(const struct study_trial *trials, int count)
{
    struct band band = {0};
    struct summary scores[REPORT_MOST_POINTS] = {0};
    for (int i = 0; i < count; i++) {
        struct band own = band_of_one(&trials[i].report);
        if (band_reach(&own) > band_reach(&band))
            band = own;
    }
    for (int i = 0; i < count; i++) {
        struct band own = band_of_one(&trials[i].report);
        for (int at = 0; at < band.count; at++)
            summary_add(&scores[at], band_at(&own, band.points[at].share));
    }
    for (int at = 0; at < band.count; at++)
        if (scores[at].count > 0)
            band.points[at] = (struct band_point){band.points[at].share,
                                                  scores[at].sum / (double)scores[at].count,
                                                  scores[at].low, scores[at].high};
    return band;
}

double band_at(const struct band *band, double share)
{
    for (int i = 0; i < band->count; i++) {
        struct band_point to = band->points[i], from = band->points[MAX(i - 1, 0)];
        if (share == to.share)
            return to.mean;
        if (share > from.share && share < to.share)
            return from.mean +
                   (to.mean - from.mean) * (share - from.share) / (to.share - from.share);
    }
    return (double)NAN;
}
