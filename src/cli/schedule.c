#include <inttypes.h>

#include "cli/cli.h"
#include "workload/steering.h"
#include "workload/workload.h"

static void put_number(struct text *text, double value)
{
    text_add(text, ",");
    json_put_number(&(struct json_writer){text}, NULL, value);
}

/* A run may have more steps than fit in memory, so the rows go out as they are made. */
static enum status print_rows(struct trainer *trainer, struct error *err)
{
    struct experiment live = *trainer->parts.experiment;
    struct train_state *state = &trainer->state;
    struct text row = {0};
    int next = 0;
    TRY(steering_check(&live, trainer, err));
    TRY(steering_follow(&live, trainer, 0, &next, err));
    enum status status = STATUS_OK;
    puts("step,epoch,lr,momentum");
    while (status == STATUS_OK && state->step < live.train.epochs * trainer->steps_per_epoch &&
           !ferror(stdout)) {
        struct rates rates = trainer_rates(trainer, &live, ++state->step);
        text_clear(&row);
        text_printf(&row, "%" PRId64 ",%d", state->step, trainer_epoch(trainer, state->step));
        put_number(&row, rates.lr);
        put_number(&row, rates.momentum);
        puts(text_string(&row));
        if (state->step % trainer->steps_per_epoch == 0)
            stopping_close_epoch(state, &live, false);
        status = steering_follow(&live, trainer, state->step, &next, err);
    }
    text_free(&row);
    return status;
}

static int run(const struct arguments *arguments)
{
    struct experiment *experiment = NULL;
    struct workload workload = {0};
    struct error err;
    /* The schedule is the same on any device, and this one is always there. */
    bool printed =
        arguments_load_experiment(arguments, arguments->operand, &experiment, &err) == STATUS_OK &&
        experiment_set(experiment, (struct setting){"runtime.device", "ref"}, &err) == STATUS_OK &&
        workload_open(&workload, experiment, &cli_progress, &err) == STATUS_OK &&
        print_rows(workload.trainer, &err) == STATUS_OK;
    if (printed && schedule_plateau((struct scheduler){experiment}))
        cli_print_line(stderr, "stoker: warning: a plateau schedule depends on training results, "
                               "so only its forced reduction (force_at) is shown");
    workload_close(&workload);
    experiment_free(experiment);
    return printed ? cli_emit(&(struct text){0}, EXIT_DONE) : cli_fail(&err);
}

const struct subcommand subcommand_schedule = {
    .name = "schedule",
    .operand = "EXP",
    .summary = "Print each step's learning rate and momentum, as CSV",
    .details = "The columns are `step,epoch,lr,momentum`. The commands in the experiment's "
               "`steering` are applied. A `plateau` schedule depends on training results, so only "
               "its forced reduction (`force_at`) is shown.",
    .options = OPTION_BIT(SET) | OPTION_BIT(DATA),
    .run = run,
};
