#include "cli/subcommands.h"

#include "base/strings.h"
#include "cli/help/help.h"

extern const struct subcommand subcommand_demo, subcommand_init, subcommand_check, subcommand_audit,
    subcommand_train, subcommand_resume, subcommand_fork, subcommand_replay, subcommand_study,
    subcommand_attach, subcommand_ctl, subcommand_runs, subcommand_compare, subcommand_note,
    subcommand_plot, subcommand_batch, subcommand_schedule, subcommand_lr_find, subcommand_bench,
    subcommand_selftest, subcommand_eval, subcommand_predict, subcommand_generate,
    subcommand_export, subcommand_inspect, subcommand_clean, subcommand_schema;

static int run_manual(const struct arguments *arguments)
{
    return help_print_manual(subcommands, &subcommand_workbench,
                             arguments->given[OPTION_MARKDOWN] ? MARKUP_MARKDOWN : MARKUP_ROFF);
}

static const struct subcommand subcommand_manual = {
    .name = "manual",
    .summary = "Print the man page",
    .details = "If the man page is not installed, pipe this to `man -l -`.",
    .options = OPTION_BIT(MARKDOWN),
    .run = run_manual,
};

static int run_completion(const struct arguments *arguments)
{
    return help_print_completion(subcommands, arguments->operand);
}

static const struct subcommand subcommand_completion = {
    .name = "completion",
    .operand = "SHELL",
    .summary = "Print the completion script for bash or zsh",
    .details = "If the script is not installed, use `source <(stoker completion bash)`.",
    .run = run_completion,
};

const struct subcommand *const subcommands[] = {
    &subcommand_demo,    &subcommand_init,       &subcommand_check,
    &subcommand_audit,   &subcommand_train,      &subcommand_resume,
    &subcommand_fork,    &subcommand_replay,     &subcommand_study,
    &subcommand_attach,  &subcommand_ctl,        &subcommand_runs,
    &subcommand_compare, &subcommand_note,       &subcommand_plot,
    &subcommand_batch,   &subcommand_schedule,   &subcommand_lr_find,
    &subcommand_bench,   &subcommand_selftest,   &subcommand_eval,
    &subcommand_predict, &subcommand_generate,   &subcommand_export,
    &subcommand_inspect, &subcommand_clean,      &subcommand_schema,
    &subcommand_manual,  &subcommand_completion, NULL,
};

enum status subcommands_find(const char *name, const struct subcommand **subcommand,
                             struct error *err)
{
    struct nearest nearest = {name};
    for (int i = 0; (*subcommand = subcommands[i]); i++) {
        if (string_equal(subcommands[i]->name, name))
            return STATUS_OK;
        nearest_offer(&nearest, subcommands[i]->name);
    }
    if (nearest_is_close(&nearest))
        return error_set(err, ERR_INPUT, "unknown command \"%s\"; did you mean \"%s\"?", name,
                         nearest.best);
    return error_set(err, ERR_INPUT, "unknown command \"%s\"; see `stoker --help`", name);
}
