#include "base/format.h"
#include "base/strings.h"
#include "cli/cli.h"
#include "train/search.h"
#include "workload/workload.h"

/* Prints the row of a point that has been added, or of a trial that has ended. */
static void print_news(const struct search_result *result, FILE *stream)
{
    const struct sweep *sweep = &result->sweep;
    const struct trials *trials = &result->trials;
    if (result->mode == SEARCH_RANGE) {
        int last = sweep->count - 1;
        if (last == 0)
            cli_print_line(stream, "%5s  %8s  %8s  %8s", "batch", "lr", "loss", "smoothed");
        cli_print_line(stream, "%5d  %8.2e  %8s  %8s", sweep->count, sweep_rate(sweep, last),
                       format_loss((double)sweep->loss[last]).text,
                       format_loss((double)sweep->smoothed[last]).text);
        return;
    }
    const struct trial *trial = &trials->items[trials->count - 1];
    if (trial->state == TRIAL_RUNNING)
        return;
    if (trials->count == 1)
        cli_print_line(stream, "%5s  %8s  %7s  %s", "trial", "lr",
                       metric_table[trials->metric].name, "state");
    cli_print_line(
        stream, "%5d  %8.2e  %7s  %s", trials->count, trial->lr,
        trial->looks > 0 ? metric_format(trials->metric, trial_score(trials, trial), 2).text : "",
        trial_state_names[trial->state]);
}

static enum status find(struct workload *workload, const struct arguments *arguments,
                        struct search **search, struct error *err)
{
    struct text report = {0};
    enum status status = workload_initialise(workload, &report, err);
    fputs(text_string(&report), stderr);
    text_free(&report);
    TRY(status);
    cli_warn(&workload->dataset->warnings);
    TRY(search_new(workload->trainer, workload->experiment, (enum search_mode)arguments->mode,
                   search, err));
    for (enum search_news news = SEARCH_WORKING; news != SEARCH_IS_OVER;) {
        TRY(search_advance(*search, workload->trainer, workload->experiment, NULL, &news, err));
        cli_tell_corrupt(workload->dataset);
        if (news == SEARCH_HAS_NEWS)
            print_news(&(*search)->result, arguments->given[OPTION_JSON] ? stderr : stdout);
    }
    return search_end(*search, workload->trainer, NULL, err);
}

static void write_result(const struct search_result *result, bool as_json, struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    if (as_json) {
        json_begin_object(&writer, NULL);
        search_result_write(result, &writer);
        json_end_object(&writer);
    } else {
        for (int mark = 0; mark < MARK_COUNT && result->sweep.marks[mark] > 0; mark++)
            text_printf(text, "%-11s%.2e\n", sweep_mark_names[mark], result->sweep.marks[mark]);
        search_result_describe(result, text);
    }
    text_add(text, "\n");
}

static int run(const struct arguments *arguments)
{
    struct experiment *experiment = NULL;
    struct workload workload = {0};
    struct search *search = NULL;
    struct text text = {0};
    struct error err;
    bool ended =
        arguments_load_experiment(arguments, arguments->operand, &experiment, &err) == STATUS_OK &&
        workload_open(&workload, experiment, &cli_progress, &err) == STATUS_OK &&
        find(&workload, arguments, &search, &err) == STATUS_OK;
    if (ended)
        write_result(&search->result, arguments->given[OPTION_JSON], &text);
    search_free(search);
    workload_close(&workload);
    experiment_free(experiment);
    return ended ? cli_emit(&text, EXIT_DONE) : cli_fail(&err);
}

const struct subcommand subcommand_lr_find = {
    .name = "lr-find",
    .operand = "EXP",
    .summary = "Search for a learning rate",
    .details =
        "It prints each batch or trial of the [search](training.md#finding-a-learning-rate), "
        "and writes no files. With `--json`, the suggested learning rate is in the field "
        "`suggestion`, which is `null` if there is none.",
    .options = EXPERIMENT_OPTIONS | OPTION_BIT(MODE),
    .run = run,
    .ranks = RANKS_LED,
};
