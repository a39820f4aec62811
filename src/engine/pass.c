/* A probe's pass inside a run. It goes a batch at a time, between steps and between commands. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/format.h"
#include "engine/run.h"
#include "train/pass.h"

/* A pass has at most so many early scores, each on at least so many images if there are those. */
enum { MOST_EARLY_SCORES = 40, FEWEST_SCORED = 50 };

static const double seconds_between_reports = 0.1;

bool run_pass_is_due(const struct run *run, int64_t step)
{
    return pass_is_due(run->trainer, step, run_total_steps(run));
}

static void announce(struct run *run)
{
    int total = run->trainer->pass.total;
    run->pass.scored_at = total;
    if (total > 0)
        run_notice(run, NOTICE_INFO, "features: %s to compute, once, for the cache in %s",
                   format_count(total).text, feature_folder().text);
    else
        run_notice(run, NOTICE_INFO, "features: all are in the cache");
}

static void report(struct run *run)
{
    struct pass_tally tally = run->trainer->pass;
    if (tally.left > 0 && clock_seconds() - run->pass.reported_at < seconds_between_reports)
        return;
    run->pass.reported_at = clock_seconds();
    struct pass_event event = {tally.total - tally.left, tally.total, eta_pass_rate(&run->eta),
                               eta_seconds_left(&run->eta, run->trainer, &run->live)};
    run_emit(run, &(struct event){EVENT_PASS, .pass = event});
    run_report_usage(run);
}

static void warn_of_losses(struct run *run)
{
    const struct probe *probe = run->trainer->probe;
    const struct error *failure = probe_disk_failure(probe);
    if (failure && !run->pass.told_failure)
        run_notice(run, NOTICE_WARNING, "%s; the next run will compute some features again",
                   failure->message);
    if (probe->overflows && !run->pass.told_overflow)
        run_notice(run, NOTICE_WARNING,
                   "some features fit neither in runtime.cache_mb nor on disk, and are computed at "
                   "each use");
    run->pass.told_failure = failure != NULL;
    run->pass.told_overflow = probe->overflows;
}

enum status run_advance_pass(struct run *run, struct error *err)
{
    struct trainer *trainer = run->trainer;
    bool was_listed = pass_is_listed(trainer, run_step(run) + 1, run_total_steps(run));
    int left = trainer->pass.left;
    double start = clock_seconds();
    TRY(pass_advance(trainer, run_step(run) + 1, run_total_steps(run), err));
    if (was_listed) {
        eta_add_pass(&run->eta, left - trainer->pass.left, clock_seconds() - start);
        run->pass.seconds += run->search ? 0 : clock_seconds() - start;
    } else {
        announce(run);
    }
    if (trainer->pass.total > 0 || left > 0)
        report(run);
    warn_of_losses(run);
    return STATUS_OK;
}

enum status run_begin_pass(struct run *run, struct error *err)
{
    if (*run->trainer->why_uncached)
        run_notice(run, NOTICE_INFO, "features: not cached, since %s", run->trainer->why_uncached);
    return run->trainer->probe ? run_advance_pass(run, err) : STATUS_OK;
}

/* A ranking among a part of its gallery would say nothing of the whole. */
static bool early_score_is_due(const struct run *run)
{
    const struct trainer *trainer = run->trainer;
    return trainer->pass.left > 0 && trainer->state.latest.step == 0 &&
           run_has_split(run, SPLIT_VAL) && !run->workload.dataset->labeling->is_open_set &&
           run->pass.scored_at - trainer->pass.left > trainer->pass.total / MOST_EARLY_SCORES;
}

static enum status score_early(struct run *run, struct error *err)
{
    struct event event = {EVENT_EARLY_EVAL, .eval = {SPLIT_VAL, run->live.eval.metric,
                                                     .weights_step = run_step(run)}};
    struct accumulator accumulator = {0};
    enum status status = trainer_evaluate(
        run->trainer, (struct trainer_evaluation){0, SPLIT_VAL, VARIANT_RAW, .is_early = true},
        &accumulator, err);
    if (status == STATUS_OK)
        event.eval.scores[VARIANT_RAW] = scores_of(&accumulator);
    accumulator_close(&accumulator);
    int enough = CLAMP(run->workload.dataset->splits[SPLIT_VAL].count / 4, 1, FEWEST_SCORED);
    if (event.eval.scores[VARIANT_RAW].samples >= enough) {
        run->pass.scored_at = run->trainer->pass.left;
        run_emit(run, &event);
    }
    return status == ERR_BACKEND ? status : STATUS_OK;
}

/* A step or an evaluation may have filled its own batch from the pass, and so have ended that. */
enum status run_follow_pass(struct run *run, struct error *err)
{
    const struct probe *probe = run->trainer->probe;
    if (!probe)
        return STATUS_OK;
    if (run->trainer->pass.left > 0 && probe->pass.done == probe->pass.count)
        TRY(run_advance_pass(run, err));
    warn_of_losses(run);
    return early_score_is_due(run) ? score_early(run, err) : STATUS_OK;
}

void run_report_computed(struct run *run)
{
    if (!run->trainer->probe)
        return;
    warn_of_losses(run);
    run_notice(run, NOTICE_INFO, "features: %s computed in all%s",
               format_count(run->trainer->probe->computed).text,
               comm_ranks().count > 1 ? ", by rank 0" : "");
}
