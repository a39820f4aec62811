#include "workload/steering.h"

#include <inttypes.h>

#include "base/strings.h"
#include "protocol/command.h"
#include "train/compression.h"
#include "train/fit.h"
#include "workload/validate.h"

static bool plateau_is_new(struct scheduler before, struct scheduler after)
{
    const struct schedule_spec *was = schedule_plateau(before), *is = schedule_plateau(after);
    return !was || !is || was->plateau.metric != is->plateau.metric || was->param != is->param;
}

enum status steering_apply(struct experiment *experiment, struct setting setting,
                           const struct trainer *trainer, int64_t step, struct error *err)
{
    struct experiment changed = *experiment;
    struct scheduler table = {&changed, trainer->steps_per_epoch};
    TRY(experiment_steer(&changed, setting, err));
    TRY(validate_schedules(&changed, trainer->parts.dataset, err));
    int64_t total = table.steps_per_epoch * changed.train.epochs;
    if (changed.train.epochs != experiment->train.epochs && total <= step)
        return error_set(err, ERR_INPUT,
                         "train.epochs %d ends at step %" PRId64 ", and the run has passed that: "
                         "it is at step %" PRId64,
                         changed.train.epochs, total, step);
    TRY(compression_check_length(trainer, changed.train.epochs, err));
    TRY(fit_check_length(trainer, changed.train.epochs, err));
    if (step < total && !schedule_still_learns(table, step))
        return error_set(err, ERR_INPUT,
                         "with %s %s the learning rate would be zero to the end; %s", setting.key,
                         setting.value,
                         changed.optimizer.lr > 0 ? "set a new schedule first" : "pause instead");
    if (string_equal(setting.key, "optimizer.momentum") && schedule_cycles_momentum(table))
        return error_set(err, ERR_INPUT,
                         "optimizer.momentum: the schedule's cycle_momentum replaces it");

    if (string_equal(setting.key, "train.epochs"))
        changed.steered_at.length = step;
    for (; table.learner <= changed.aux_models.count; table.learner++)
        if (plateau_is_new((struct scheduler){experiment, .learner = table.learner}, table))
            changed.steered_at.plateaus[table.learner] = step;
    *experiment = changed;
    return STATUS_OK;
}

enum status steering_follow(struct experiment *experiment, const struct trainer *trainer,
                            int64_t step, int *next, struct error *err)
{
    for (; *next < experiment->steering.count && experiment->steering.items[*next].step <= step;
         ++*next) {
        const struct steering_spec *entry = &experiment->steering.items[*next];
        struct command command;
        if (command_parse(entry->command, &command, err) != STATUS_OK ||
            (command.type == COMMAND_SET && steering_apply(experiment, command_setting(&command),
                                                           trainer, entry->step, err) != STATUS_OK))
            return error_prefix(err, "%s: steering.%d.do", experiment->origin, *next);
    }
    return STATUS_OK;
}

enum status steering_check(const struct experiment *experiment, const struct trainer *trainer,
                           struct error *err)
{
    struct pool scratch = {0};
    struct experiment copy = *experiment;
    copy.pool = &scratch;
    enum status status = steering_follow(&copy, trainer, INT64_MAX, &(int){0}, err);
    pool_free(&scratch);
    return status;
}
