#include "audit/leak_cost.h"

#include <math.h>

#include "audit/discriminant.h"
#include "kernels/math/loss.h"

struct tally {
    const struct subject *subject;
    const int *labels;
    bool *is_leaked;
    struct count {
        int images, right;
    } counts[SPLIT_COUNT][2]; /* of the others, and of the leaked */
    struct discriminant probe;
    struct pool pool;
};

static void hear(void *context, int image, const float *logits)
{
    struct tally *tally = context;
    const struct dataset *dataset = tally->subject->dataset;
    struct count *count =
        &tally->counts[dataset_image_at(dataset, image).kind][tally->is_leaked[image]];
    count->images++;
    count->right += loss_argmax(logits, dataset->class_count) == tally->labels[image];
}

static enum status score(struct tally *tally, const struct findings *findings, struct error *err)
{
    const struct subject *subject = tally->subject;
    size_t images = (size_t)subject->count;
    float *weights = pool_alloc(&tally->pool, images, sizeof *weights);
    int *scored = pool_alloc(&tally->pool, images, sizeof *scored), count = 0;
    tally->is_leaked = pool_alloc(&tally->pool, images, sizeof *tally->is_leaked);
    if (!weights || !scored || !tally->is_leaked)
        return error_memory(err);
    for (size_t i = 0; i < findings->count; i++)
        tally->is_leaked[findings->items[i].image] |= findings->items[i].kind == FINDING_LEAK;
    for (int image = 0; image < subject->count; image++) {
        if (image < subject->dataset->splits[SPLIT_TRAIN].count)
            weights[image] = tally->labels[image] != UNSET;
        else if (tally->labels[image] != UNSET)
            scored[count++] = image;
    }
    TRY(discriminant_fit(
        &tally->probe,
        (struct examples){subject->vectors, tally->labels, weights, subject->dataset->class_count},
        err));
    return discriminant_apply(&tally->probe, subject->vectors, scored, count, hear, tally, err);
}

enum status leak_cost_find(const struct subject *subject, const int *labels,
                           struct findings *findings, struct error *err)
{
    if (findings_count(findings, FINDING_LEAK) == 0)
        return STATUS_OK;
    struct tally tally = {subject, labels};
    enum status status = score(&tally, findings, err);
    for (enum split_kind kind = SPLIT_VAL; kind < SPLIT_COUNT; kind++) {
        struct count others = tally.counts[kind][false], leaked = tally.counts[kind][true];
        int images = others.images + leaked.images;
        if (leaked.images > 0)
            findings->leak_costs[kind] = (struct leak_cost){
                images, leaked.images, (double)(others.right + leaked.right) / images,
                others.images ? (double)others.right / others.images : (double)NAN};
    }
    discriminant_free(&tally.probe);
    pool_free(&tally.pool);
    return status;
}
