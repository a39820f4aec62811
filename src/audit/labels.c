/* Each fold is judged by a probe that was fitted to the other folds, and by its images' neighbours.
 * All that is then done again, with each image counting only as far as its label is believed. */
#include "audit/labels.h"

#include <math.h>
#include <stdlib.h>

#include "audit/discriminant.h"
#include "audit/noise.h"
#include "base/crew.h"
#include "base/memory.h"
#include "experiment/spec.h"

enum { FOLDS = 5, ROUNDS = 3, FEWEST_PICTURES = 5 };

/* A neighbour's vote falls by a factor of e for each `vote_reach` of similarity. A class that gets
 * none is unlikely, and not impossible. */
static const float vote_reach = 0.1f, least_vote = 0.02f;

/* So that no class can lose all its examples. */
static const float least_belief = 1e-3f;

struct trial {
    struct labelled set;
    struct inquiry *inquiries;
    struct opinion *opinions;
    int *folds;     /* of each image */
    int *pictures;  /* in each class, with copies counted once */
    float *beliefs; /* in each label; 0 where there is none */
};

/* Each class is dealt out in turn, and copies go where their picture has gone. */
static void deal_folds(const struct trial *trial)
{
    const struct labelled *set = &trial->set;
    for (int i = 0; i < set->vectors.rows; i++)
        if (set->originals[i] == i && set->labels[i] != UNSET)
            trial->folds[i] = (set->labels[i] + trial->pictures[set->labels[i]]++) % FOLDS;
    for (int i = 0; i < set->vectors.rows; i++) {
        trial->folds[i] = trial->folds[set->originals[i]];
        trial->beliefs[i] = set->labels[i] != UNSET;
    }
}

/* Its label, and then the classes that the probe likes best. */
static void name_hypotheses(const struct trial *trial, int label, const float *logits,
                            struct inquiry *inquiry)
{
    struct hypothesis *hypotheses = inquiry->hypotheses;
    *inquiry = (struct inquiry){1, {{label, {logits[label]}}}};
    for (int c = 0; c < trial->set.classes; c++) {
        bool is_full = inquiry->count == MOST_HYPOTHESES;
        if (c == label || trial->pictures[c] < FEWEST_PICTURES ||
            (is_full && logits[c] <= hypotheses[MOST_HYPOTHESES - 1].clues[CLUE_PROBE]))
            continue;
        int at = is_full ? MOST_HYPOTHESES - 1 : inquiry->count++;
        for (; at > 1 && hypotheses[at - 1].clues[CLUE_PROBE] < logits[c]; at--)
            hypotheses[at] = hypotheses[at - 1];
        hypotheses[at] = (struct hypothesis){c, {logits[c]}};
    }
}

static void count_votes(const struct trial *trial, int image, struct inquiry *inquiry)
{
    const struct labelled *set = &trial->set;
    const struct neighbour *neighbours = set->neighbourhoods[image].items;
    float votes[MOST_HYPOTHESES] = {0}, total = 0;
    for (int n = 0; n < NEIGHBOUR_COUNT && neighbours[n].image != UNSET; n++) {
        int voter = neighbours[n].image;
        if (set->labels[voter] == UNSET || set->originals[voter] == set->originals[image])
            continue;
        float vote = expf(neighbours[n].similarity / vote_reach);
        total += vote;
        for (int i = 0; i < inquiry->count; i++)
            if (inquiry->hypotheses[i].class == set->labels[voter])
                votes[i] += vote * trial->beliefs[voter];
    }
    for (int i = 0; i < inquiry->count; i++)
        inquiry->hypotheses[i].clues[CLUE_VOTES] =
            logf((total > 0 ? votes[i] / total : 0) + least_vote);
}

static void gather_clues(void *context, int image, const float *logits)
{
    const struct trial *trial = context;
    struct inquiry *inquiry = &trial->inquiries[image];
    name_hypotheses(trial, trial->set.labels[image], logits, inquiry);
    count_votes(trial, image, inquiry);
}

static enum status hear_fold(void *context, int fold, int worker, struct error *err)
{
    struct trial *trial = context;
    const struct labelled *set = &trial->set;
    float *weights = calloc((size_t)set->vectors.rows, sizeof *weights);
    int *judged = calloc((size_t)set->vectors.rows, sizeof *judged), count = 0;
    struct discriminant probe = {0};
    (void)worker;
    for (int i = 0; weights && judged && i < set->vectors.rows; i++) {
        if (trial->folds[i] != fold)
            weights[i] = trial->beliefs[i];
        else if (set->labels[i] != UNSET && trial->pictures[set->labels[i]] >= FEWEST_PICTURES)
            judged[count++] = i;
    }
    enum status status =
        weights && judged
            ? discriminant_fit(
                  &probe, (struct examples){set->vectors, set->labels, weights, set->classes}, err)
            : error_memory(err);
    if (status == STATUS_OK)
        status = discriminant_apply(&probe, set->vectors, judged, count, gather_clues, trial, err);
    discriminant_free(&probe);
    free(weights);
    free(judged);
    return status;
}

static struct opinion opinion_of(const struct inquiry *inquiry)
{
    const struct hypothesis *own = inquiry->hypotheses;
    struct opinion opinion = {.alternative = UNSET};
    for (const struct hypothesis *other = own + 1; other < own + inquiry->count; other++) {
        opinion.doubt += other->probability;
        if (opinion.alternative == UNSET || other->probability > opinion.probability) {
            opinion.alternative = other->class;
            opinion.probability = other->probability;
        }
    }
    opinion.is_agreed = inquiry->count > 1 && own->clues[CLUE_PROBE] >= own[1].clues[CLUE_PROBE];
    return opinion;
}

static enum status hold_trial(struct trial *trial, struct error *err)
{
    const struct labelled *set = &trial->set;
    deal_folds(trial);
    for (int round = 0; round < ROUNDS; round++) {
        TRY(progress_report(set->progress, "judging the labels", round, ROUNDS, err));
        TRY(crew_run((struct crew_work){hear_fold, trial, FOLDS, set->threads}, err));
        TRY(noise_infer(trial->inquiries, set->vectors.rows, set->classes, err));
        for (int i = 0; i < set->vectors.rows; i++)
            if (trial->inquiries[i].count > 0)
                trial->beliefs[i] =
                    fmaxf(trial->inquiries[i].hypotheses->probability, least_belief);
    }
    for (int i = 0; i < set->vectors.rows; i++)
        trial->opinions[i] = opinion_of(&trial->inquiries[i]);
    return STATUS_OK;
}

enum status labels_judge(struct labelled set, struct opinion *opinions, struct error *err)
{
    struct pool pool = {0};
    size_t count = (size_t)set.vectors.rows;
    struct trial trial = {set,
                          pool_alloc(&pool, count, sizeof *trial.inquiries),
                          opinions,
                          pool_alloc(&pool, count, sizeof *trial.folds),
                          pool_alloc(&pool, (size_t)set.classes, sizeof *trial.pictures),
                          pool_alloc(&pool, count, sizeof *trial.beliefs)};
    enum status status = trial.inquiries && trial.folds && trial.pictures && trial.beliefs
                             ? hold_trial(&trial, err)
                             : error_memory(err);
    pool_free(&pool);
    return status;
}
