#include "train/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/strings.h"

enum { USUAL_SWEEP_STEPS = 100, FEWEST_LOOKS = 3 };
enum { LENGTHENING = 4, MOST_IMAGES_A_POINT = 128 };

/* A trial is scored after each epoch, but often enough that it can be pruned. */
static void plan_trials(struct search *search, const struct trainer *trainer, int metric)
{
    const struct lr_search_spec *spec = &search->spec;
    search->trial_steps = spec->epochs == UNSET && spec->steps != UNSET
                              ? spec->steps
                              : MAX(spec->epochs, 1) * trainer->steps_per_epoch;
    int looks = (int)MIN(CLAMP(spec->epochs, FEWEST_LOOKS, TRIAL_MOST_LOOKS), search->trial_steps);
    trials_begin(&search->result.trials, spec, metric, looks);
}

enum status search_new(struct trainer *trainer, const struct experiment *live,
                       enum search_mode mode, struct search **out, struct error *err)
{
    *out = NULL;
    if (mode != SEARCH_RANGE && trainer->parts.dataset->splits[SPLIT_VAL].count == 0)
        return error_set(
            err, ERR_INPUT,
            "trials are scored on validation data, and there is none: see data.val_fraction");
    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return error_memory(err);
    search->spec = live->lr_search;
    search->point_batches = 1;
    search->seed = random_key((uint64_t)live->seed, RANDOM_TRIAL, (uint64_t)trainer->state.step);
    search->result.mode = mode;
    search->result.sweep.range = live->lr_search;
    search->result.sweep.least_loss = -live->loss.confidence_penalty * log(live->model.classes);
    if (live->lr_search.steps == UNSET)
        search->result.sweep.range.steps = USUAL_SWEEP_STEPS;
    if (mode != SEARCH_RANGE)
        plan_trials(search, trainer, live->eval.metric);

    enum status status = trainer_capture(trainer, &search->start, err);
    if (status == STATUS_OK)
        *out = search;
    else
        search_free(search);
    return status;
}

void search_free(struct search *search)
{
    if (search)
        snapshot_free(&search->start);
    free(search);
}

/* The phase stays the one that the search began in, so that all of it is about one problem. */
static enum status step_at(const struct search *search, struct trainer *trainer,
                           const struct experiment *live, double rate, struct step_result *result,
                           struct error *err)
{
    struct step_options options = {live, rate,
                                   trainer_epoch(trainer, search->start.state.step + 1)};
    return trainer_step(trainer, options, result, err);
}

/* Small batches learn little in a hundred steps, and their noise hides what they do. So a sweep
 * that shows no descent begins again, with more batches at each rate, unless the user gave its
 * length. */
static enum status end_or_lengthen(struct search *search, struct trainer *trainer,
                                   enum search_news *news, struct error *err)
{
    struct sweep *sweep = &search->result.sweep;
    sweep_conclude(sweep);
    *news = SEARCH_IS_OVER;
    if (!*sweep->reason || search->spec.steps != UNSET ||
        search->point_batches * LENGTHENING * (int64_t)trainer->step_samples > MOST_IMAGES_A_POINT)
        return STATUS_OK;
    *sweep = (struct sweep){sweep->range, .least_loss = sweep->least_loss};
    search->point_batches *= LENGTHENING;
    search->point_loss = 0;
    *news = SEARCH_WORKING;
    return trainer_restore(trainer, &search->start, err);
}

static enum status advance_sweep(struct search *search, struct trainer *trainer,
                                 const struct experiment *live, enum search_news *news,
                                 struct error *err)
{
    struct sweep *sweep = &search->result.sweep;
    struct step_result result;
    enum status status =
        step_at(search, trainer, live, sweep_rate(sweep, sweep->count), &result, err);
    if (status == ERR_DIVERGED)
        return end_or_lengthen(search, trainer, news, err);
    TRY(status);
    search->point_loss += result.reports[0].loss / (float)search->point_batches;
    if ((trainer->state.step - search->start.state.step) % search->point_batches != 0) {
        *news = SEARCH_WORKING;
        return STATUS_OK;
    }
    bool goes_on = sweep_add(sweep, search->point_loss);
    search->point_loss = 0;
    return goes_on ? STATUS_OK : end_or_lengthen(search, trainer, news, err);
}

static enum status begin_trial(struct search *search, struct trainer *trainer, struct error *err)
{
    if (search->result.mode == SEARCH_GRID)
        trials_add_by_grid(&search->result.trials, &search->spec);
    else
        trials_add_by_tpe(&search->result.trials, &search->spec, search->seed);
    return trainer_restore(trainer, &search->start, err);
}

static enum status score_trial(struct search_result *result, struct trainer *trainer,
                               const struct progress *progress, struct error *err)
{
    struct scores scores;
    TRY(trainer_validate(trainer, progress, &scores, err));
    trials_look(&result->trials, scores_metric(&scores, result->trials.metric),
                scores_tie_breaker(&scores));
    return STATUS_OK;
}

enum status search_advance(struct search *search, struct trainer *trainer,
                           const struct experiment *live, const struct progress *progress,
                           enum search_news *news, struct error *err)
{
    struct trials *trials = &search->result.trials;
    struct trial *trial = &trials->items[MAX(trials->count - 1, 0)];
    *news = SEARCH_HAS_NEWS;
    if (search->result.mode == SEARCH_RANGE)
        return advance_sweep(search, trainer, live, news, err);
    if (trial->state != TRIAL_RUNNING && trials->count == trials->planned) {
        *news = SEARCH_IS_OVER;
        return STATUS_OK;
    }
    if (trials->count == 0 || trial->state != TRIAL_RUNNING)
        return begin_trial(search, trainer, err);

    int64_t done = trainer->state.step - search->start.state.step;
    if (done >= search->trial_steps * (trial->looks + 1) / trials->looks)
        return score_trial(&search->result, trainer, progress, err);
    TRY(progress_report(progress, "on trial", (int)(1 + 99 * done / search->trial_steps), 100,
                        err));
    enum status status = step_at(search, trainer, live, trial->lr, &(struct step_result){0}, err);
    if (status != ERR_DIVERGED) {
        *news = SEARCH_WORKING;
        return status;
    }
    trial->state = TRIAL_DIVERGED;
    return STATUS_OK;
}

enum status search_end(struct search *search, struct trainer *trainer, const char *why,
                       struct error *err)
{
    struct search_result *result = &search->result;
    struct trials *trials = &result->trials;
    TRY(trainer_restore(trainer, &search->start, err));
    result->cancelled = why != NULL;
    if (trials->count > 0 && trials->items[trials->count - 1].state == TRIAL_RUNNING)
        trials->items[trials->count - 1].state = TRIAL_CANCELLED;
    if (why || result->mode != SEARCH_RANGE)
        string_copy(result->sweep.reason, sizeof result->sweep.reason,
                    why ? why : "every trial diverged: lower lr_search.min");
    return STATUS_OK;
}
