/* `stoker compare`. */
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/runs/report.h"
#include "cli/study/study.h"
#include "ui/comparison.h"

static const char *const *folders_of(const struct arguments *arguments)
{
    return (const char *const *)arguments->operands;
}

static enum status choose_metric(const char *name, const struct overviews *runs, int *metric,
                                 struct error *err)
{
    *metric = name ? metric_named(name) : runs->items->plan.metric;
    if (!name || string_equal(name, metric_table[*metric].name))
        return STATUS_OK;
    struct text names = {0};
    for (int i = 0; metric_choice(i); i++)
        text_add_item(&names, ", ", metric_choice(i));
    error_format(err, ERR_INPUT, "--metrics: compare takes one of %s; not \"%s\"",
                 text_string(&names), name);
    text_free(&names);
    return ERR_INPUT;
}

static enum status choose_split(const char *name, const struct overviews *runs, int *split,
                                struct error *err)
{
    *split = name ? string_index(split_names, name) : SPLIT_VAL;
    for (size_t i = 0; !name && i < runs->count; i++)
        if (runs->items[i].run.samples[SPLIT_VAL] == 0 &&
            runs->items[i].run.samples[SPLIT_TEST] > 0)
            *split = SPLIT_TEST;
    if (*split == SPLIT_VAL || *split == SPLIT_TEST)
        return STATUS_OK;
    return error_set(err, ERR_INPUT, "--split: compare takes val or test; not \"%s\"", name);
}

static enum status rescore(const struct arguments *arguments, struct compare_report *report,
                           struct error *err)
{
    const struct rescoring *found = &report->rescoring;
    struct rescoring_request request = {
        folders_of(arguments),
        arguments->operand_count,
        {{.settings = arguments->settings, arguments->setting_count, &cli_progress},
         arguments->given[OPTION_DATA],
         .tuning_split = UNSET,
         arguments_batch_size(arguments)}};
    TRY(choose_metric(arguments->given[OPTION_METRICS], &report->runs, &request.metric, err));
    TRY(choose_split(arguments->given[OPTION_SPLIT], &report->runs, &request.eval.split, err));
    TRY(rescoring_take(&request, &report->rescoring, err));

    struct cohort_member *members = calloc((size_t)request.count, sizeof *members);
    if (!members)
        return error_memory(err);
    for (int i = 0; i < request.count; i++)
        members[i] = (struct cohort_member){i,
                                            found->runs[i].step,
                                            found->runs[i].value,
                                            found->runs[i].interval,
                                            found->runs[i].gap,
                                            found->runs[i].telling};
    report->rescored = (struct cohort){{request.metric, report->runs.items->run.medium,
                                        (enum split_kind)request.eval.split, found->counted.samples,
                                        found->counted.gallery, .protocol = found->protocol},
                                       members,
                                       request.count,
                                       .is_paired = true};
    return STATUS_OK;
}

static enum status gather(const struct arguments *arguments, struct compare_report *report,
                          struct error *err)
{
    struct overviews *runs = &report->runs;
    size_t count = (size_t)arguments->operand_count;
    TRY(comparison_find_differences(folders_of(arguments), (int)count, &report->differences, err));
    if (!(runs->items = calloc(count, sizeof *runs->items)))
        return error_memory(err);
    for (; runs->count < count; runs->count++)
        overview_read(arguments->operands[runs->count], &runs->items[runs->count]);
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        TRY(cohorts_find(runs, split, &report->cohorts[split], err));
    return arguments->given[OPTION_RESCORE] ? rescore(arguments, report, err) : STATUS_OK;
}

static void free_report(struct compare_report *report)
{
    overviews_free(&report->runs);
    differences_free(&report->differences);
    for (int split = 0; split < SPLIT_COUNT; split++)
        cohorts_free(&report->cohorts[split]);
    rescoring_free(&report->rescoring);
    free(report->rescored.members);
}

static enum status check_options(const struct arguments *arguments, struct error *err)
{
    const char *const *given = arguments->given;
    if (!given[OPTION_RESCORE] && (given[OPTION_DATA] || given[OPTION_DEVICE] ||
                                   given[OPTION_SPLIT] || given[OPTION_METRICS]))
        return error_set(err, ERR_INPUT,
                         "--data, --device, --split and --metrics go with --rescore");
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    struct compare_report report = {0};
    struct text text = {0};
    struct error err;
    if (check_options(arguments, &err) != STATUS_OK)
        return cli_fail(&err);
    if (arguments->operand_count == 1 && folder_is_study(arguments->operand) &&
        !arguments->given[OPTION_RESCORE])
        return cli_compare_study(arguments);
    enum status status = gather(arguments, &report, &err);
    if (status == STATUS_OK)
        (arguments->given[OPTION_JSON] ? compare_report_write_json
                                       : compare_report_write_text)(&report, &text);
    free_report(&report);
    return status == STATUS_OK ? cli_emit(&text, EXIT_DONE) : cli_fail(&err);
}

const struct subcommand subcommand_compare = {
    .name = "compare",
    .operand = "RUN...",
    .summary = "Show runs' results, and how their experiments differ",
    .details =
        "It shows [confidence intervals, and says which scores are not comparable](comparing.md). "
        "Given a [study](studies.md#results), it ranks the settings.",
    .options = OPTION_BIT(RESCORE) | OPTION_BIT(DATA) | OPTION_BIT(DEVICE) | OPTION_BIT(SPLIT) |
               OPTION_BIT(METRICS) | OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
