#include "audit/checks.h"

#include <math.h>

#include "audit/labels.h"
#include "audit/leak_cost.h"
#include "audit/outliers.h"
#include "audit/pixels.h"
#include "base/strings.h"

/* A list has its best F1 when it takes each label whose doubt is about half of that F1. */
static const float listed_doubt = 0.4f;

struct checks {
    const struct subject *subject;
    struct findings *findings;
    int *originals, *labels;
    struct labelled labelled;
    bool *is_odd; /* it is an outlier or of poor quality, so its features may mislead */
    struct pool pool;
};

static enum status check_outliers(struct checks *checks, struct error *err)
{
    const struct subject *subject = checks->subject;
    float *scores = pool_alloc(&checks->pool, (size_t)subject->count, sizeof *scores);
    if (!scores)
        return error_memory(err);
    TRY(outliers_score(checks->labelled, subject->radii, scores, err));
    for (size_t i = 0; i < checks->findings->count; i++)
        checks->is_odd[checks->findings->items[i].image] |=
            checks->findings->items[i].kind == FINDING_QUALITY;
    for (int image = 0; image < subject->count; image++) {
        if (scores[image] < OUTLIERS_LISTED_SCORE || checks->is_odd[image])
            continue;
        checks->is_odd[image] = true;
        TRY(findings_add(checks->findings,
                         finding_of(FINDING_OUTLIER, image, (double)scores[image]), err));
    }
    return STATUS_OK;
}

/* To mend the labels that a model is scored by, by a model's opinion, would flatter every score. */
static struct finding finding_of_label(const struct checks *checks, int image,
                                       struct opinion opinion)
{
    struct finding finding = finding_of(FINDING_LABEL, image, fmin((double)opinion.doubt, 1));
    finding.suggested = opinion.alternative;
    finding.probability = (double)opinion.probability;
    finding.is_sure = finding.score >= FINDING_SURE_PROBABILITY &&
                      findings_agreement(checks->findings) >= FINDINGS_LEAST_AGREEMENT &&
                      !checks->is_odd[image] &&
                      dataset_image_at(checks->subject->dataset, image).kind == SPLIT_TRAIN;
    return finding;
}

/* Of two copies with different labels, the one to stay is the one whose label is believed. */
static void favour_right_labels(struct checks *checks, const struct opinion *opinions)
{
    struct findings *findings = checks->findings;
    for (struct finding *pair = findings->items; pair < findings->items + findings->count; pair++) {
        if (pair->kind != FINDING_DUPLICATE)
            continue;
        int copy = pair->image, original = pair->of;
        if (checks->labels[copy] == checks->labels[original])
            continue;
        if (opinions[original].doubt > fmaxf(opinions[copy].doubt, listed_doubt)) {
            pair->image = original;
            pair->of = copy;
        }
        pair->is_sure = string_equal(pair->detail, "exact") &&
                        opinions[pair->image].alternative == checks->labels[pair->of] &&
                        finding_of_label(checks, pair->image, opinions[pair->image]).is_sure;
    }
}

static enum status check_labels(struct checks *checks, struct error *err)
{
    const struct subject *subject = checks->subject;
    struct findings *findings = checks->findings;
    struct opinion *opinions = pool_alloc(&checks->pool, (size_t)subject->count, sizeof *opinions);
    if (!opinions)
        return error_memory(err);
    TRY(labels_judge(checks->labelled, opinions, err));
    for (int image = 0; image < subject->count; image++) {
        findings->judged += opinions[image].alternative != UNSET;
        findings->agreed += opinions[image].is_agreed;
    }
    favour_right_labels(checks, opinions);
    for (int image = 0; image < subject->count; image++)
        if (opinions[image].doubt > listed_doubt)
            TRY(findings_add(findings, finding_of_label(checks, image, opinions[image]), err));
    return leak_cost_find(subject, checks->labels, findings, err);
}

/* Its own copies would say nothing new. */
static void name_neighbours(const struct checks *checks, struct finding *finding)
{
    const struct neighbour *near = checks->subject->neighbourhoods[finding->image].items;
    for (int n = 0, count = 0; n < NEIGHBOUR_COUNT && count < FINDING_NEIGHBOURS; n++)
        if (near[n].image != UNSET &&
            checks->originals[near[n].image] != checks->originals[finding->image])
            finding->neighbours[count++] = near[n].image;
}

/* The user has seen the image and kept it, or has given it this very label. A leak makes a score
 * untrue all the same. */
static bool is_settled(const struct findings *findings, const struct finding *finding)
{
    const struct fix *fix = findings_fix(findings, &findings->dataset->fixes, finding->image);
    return fix && finding->kind != FINDING_LEAK &&
           (fix->action == FIX_KEEP || finding->kind == FINDING_LABEL);
}

static void take_labels(struct checks *checks)
{
    const struct subject *subject = checks->subject;
    const struct dataset *dataset = subject->dataset;
    int classes = dataset->labeling->is_exclusive ? dataset->class_count : 0;
    for (int image = 0; image < subject->count; image++)
        checks->labels[image] = classes > 0 && subject_can_read(subject, image)
                                    ? dataset_image_at(dataset, image).sample->label
                                    : UNSET;
    checks->labelled = (struct labelled){
        subject->vectors, subject->neighbourhoods, checks->labels,   checks->originals,
        classes,          subject->threads,        subject->progress};
}

static enum status run_all(struct checks *checks, struct error *err)
{
    struct findings *findings = checks->findings;
    take_labels(checks);
    TRY(pixels_check(checks->subject, checks->originals, findings, err));
    TRY(check_outliers(checks, err));
    if (checks->labelled.classes > 1)
        TRY(check_labels(checks, err));
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++)
        if (!is_settled(findings, &findings->items[i])) {
            findings->items[kept] = findings->items[i];
            name_neighbours(checks, &findings->items[kept++]);
        }
    findings->settled = (int)(findings->count - kept);
    findings->count = kept;
    findings_sort(findings);
    return STATUS_OK;
}

enum status checks_run(const struct subject *subject, struct findings *findings, struct error *err)
{
    struct checks checks = {subject, findings};
    size_t count = (size_t)subject->count;
    checks.originals = pool_alloc(&checks.pool, count, sizeof *checks.originals);
    checks.labels = pool_alloc(&checks.pool, count, sizeof *checks.labels);
    checks.is_odd = pool_alloc(&checks.pool, count, sizeof *checks.is_odd);
    enum status status = checks.originals && checks.labels && checks.is_odd ? run_all(&checks, err)
                                                                            : error_memory(err);
    pool_free(&checks.pool);
    return status;
}
