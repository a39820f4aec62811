#include "engine/eta.h"

#include <math.h>

enum { STEPS_REMEMBERED = 100, BATCHES_REMEMBERED = 50 };

/* The first step also pays for warming caches, so the second replaces it. */
void eta_add_step(struct eta *eta, double seconds)
{
    int64_t weight = CLAMP(eta->steps_timed, 1, STEPS_REMEMBERED);
    eta->step_seconds += (seconds - eta->step_seconds) / (double)weight;
    eta->steps_timed++;
}

void eta_add_pass(struct eta *eta, int images, double seconds)
{
    eta->pass_images += images - eta->pass_images / BATCHES_REMEMBERED;
    eta->pass_seconds += seconds - eta->pass_seconds / BATCHES_REMEMBERED;
}

double eta_pass_rate(const struct eta *eta)
{
    return eta->pass_images > 0 ? eta->pass_images / eta->pass_seconds : (double)NAN;
}

double eta_seconds_left(const struct eta *eta, const struct trainer *trainer,
                        const struct experiment *live)
{
    const struct split *splits = trainer->parts.dataset->splits;
    int64_t step = trainer->state.step, per_epoch = trainer->steps_per_epoch;
    /* An epoch is not over until its closing work is. */
    int over = trainer_epoch(trainer, step) - 1, last = live->train.epochs;
    int every = live->eval.every_epochs;
    int skipped = CLAMP(live->eval.start_epoch - 1, over, last - 1);
    int validations = 1 + (every > 0 ? (last - 1) / every - skipped / every : 0);
    int each = splits[SPLIT_VAL].count + (live->eval.show_test ? splits[SPLIT_TEST].count : 0);
    double scored =
        splits[SPLIT_TEST].count + (double)validations * each * (live->ema.enabled ? 2 : 1);
    /* A forward pass is about a third of a step. */
    double scoring = eta->scoring_seconds > 0 ? eta->scoring_seconds
                                              : eta->step_seconds / 3 / trainer->step_samples;
    double pass = trainer->pass.left > 0 ? trainer->pass.left / eta_pass_rate(eta) : 0;
    return pass + (double)(last * per_epoch - step) * eta->step_seconds + scored * scoring +
           (trainer->probe ? 1 : last - over) * eta->saving_seconds;
}
