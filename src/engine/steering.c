/* Changes to a live run. A change is in experiment.json, durably, before it takes effect. */
#include "workload/steering.h"

#include "engine/run.h"

enum status run_before_steering(const struct run *run, struct experiment *out, struct error *err)
{
    int fired = run->next_steering;
    bool has_moved = fired > 0 && run->recorded.steering.items[fired - 1].step == run_step(run);
    *out = has_moved ? run->recorded : run->live;
    return has_moved ? steering_follow(out, run->trainer, run_step(run) - 1, &(int){0}, err)
                     : STATUS_OK;
}

bool run_steering_is_due(const struct run *run, int64_t step)
{
    return !run->search && run->next_steering < run->recorded.steering.count &&
           run->recorded.steering.items[run->next_steering].step <= step;
}

/* Each change makes the whole experiment anew, so what the last one took can go. */
static void replace_pool(struct pool *kept, struct pool fresh)
{
    pool_free(kept);
    *kept = fresh;
}

enum status run_restore_steering(struct run *run, bool including_this_step, struct error *err)
{
    pool_free(&run->live_pool);
    run->next_steering = 0;
    run->live = run->recorded;
    run->live.pool = &run->live_pool;
    return steering_follow(&run->live, run->trainer, including_this_step ? run_step(run) : UNSET,
                           &run->next_steering, err);
}

enum status run_take_steering(struct run *run, struct command *command, struct error *err)
{
    return command_parse(run->recorded.steering.items[run->next_steering++].command, command, err);
}

enum status run_check_settings(const struct run *run, const struct setting *settings, int count,
                               int64_t step, struct error *err)
{
    struct pool scratch = {0};
    struct experiment copy = run->live;
    enum status status = STATUS_OK;
    copy.pool = &scratch;
    for (int i = 0; i < count && status == STATUS_OK; i++)
        status = steering_apply(&copy, settings[i], run->trainer, step, err);
    pool_free(&scratch);
    return status;
}

static enum status command_for(struct setting setting, struct command *command, struct error *err)
{
    return command_parse(path_format("set %s %s", setting.key, setting.value).text, command, err);
}

enum status run_check_given_settings(const struct run *run, bool keeps_later, struct error *err)
{
    const struct engine_options *options = &run->options;
    struct experiment recorded = run->recorded;
    if (!keeps_later)
        recorded.steering.count = run->next_steering;
    enum status status =
        run_check_settings(run, options->settings, options->setting_count, run_step(run), err);
    for (int i = 0; i < options->setting_count && status == STATUS_OK; i++) {
        struct command command;
        status = command_for(options->settings[i], &command, err);
        if (status == STATUS_OK)
            status =
                experiment_add_steering(&recorded, run_step(run), command.text, recorded.pool, err);
        if (status == STATUS_OK)
            status = steering_check(&recorded, run->trainer, err);
    }
    return status == STATUS_OK ? STATUS_OK : error_prefix(err, "--set");
}

enum status run_apply_given_settings(struct run *run, struct error *err)
{
    for (; run->options.setting_count > 0; run->options.setting_count--) {
        struct command command;
        TRY(command_for(*run->options.settings++, &command, err));
        TRY(run_steer(run, &command, false, err));
    }
    return STATUS_OK;
}

/* The entries that are still to come must work after this one too, or the file could not replay. */
static enum status record(struct run *run, const struct command *command, struct error *err)
{
    struct pool pool = {0};
    struct experiment recorded = run->recorded;
    enum status status =
        experiment_add_steering(&recorded, run_step(run), command->text, &pool, err);
    if (status == STATUS_OK && run->next_steering < run->recorded.steering.count)
        status = steering_check(&recorded, run->trainer, err);
    if (status == STATUS_OK)
        status = folder_write_experiment(run_path(run), &recorded, err);
    if (status != STATUS_OK) {
        pool_free(&pool);
        return status;
    }
    replace_pool(&run->steering_pool, pool);
    run->recorded = recorded;
    run->next_steering++;
    return STATUS_OK;
}

enum status run_steer(struct run *run, const struct command *command, bool is_recorded,
                      struct error *err)
{
    int64_t step = run_step(run);
    struct setting setting = command_setting(command);
    struct pool pool = {0};
    struct experiment changed = run->live;
    changed.pool = &pool;
    enum status status = steering_apply(&changed, setting, run->trainer, step, err);
    if (status == STATUS_OK && !is_recorded)
        status = record(run, command, err);
    if (status != STATUS_OK) {
        pool_free(&pool);
        return status;
    }

    double before = trainer_rates(run->trainer, &run->live, step + 1).lr;
    replace_pool(&run->live_pool, pool);
    run->live = changed;
    run->live.pool = &run->live_pool;
    run->live.steering = run->recorded.steering;
    run_answer(run, command, true, "%s is %.120s; the effective learning rate was %.3g and is %.3g",
               setting.key, setting.value, before,
               trainer_rates(run->trainer, &run->live, step + 1).lr);
    run_report_plan(run);
    return STATUS_OK;
}
