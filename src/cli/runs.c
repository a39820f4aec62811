/* `stoker runs`, `compare` and `plot`: several runs, from their folders. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "cli/cli.h"
#include "cli/study/study.h"
#include "folder/overview.h"
#include "ui/picture/plot.h"

static struct formatted score_of(const struct overview *run, double value)
{
    return isfinite(value) ? metric_format(run->plan.metric, value, 2) : (struct formatted){"-"};
}

static void write_table(const struct overviews *runs, bool is_numbered, struct text *text)
{
    int width = (int)strlen("metric");
    for (size_t i = 0; i < runs->count; i++)
        width = MAX(width, (int)strlen(metric_table[runs->items[i].plan.metric].name));
    text_printf(text, "%s%-10s %17s %8s %9s %8s  %-*s  %-16s %s\n", is_numbered ? "   " : "",
                "state", "steps", "best", "at step", "test", width, "metric", "last written",
                "run");
    for (const struct overview *run = runs->items; run < runs->items + runs->count; run++) {
        if (is_numbered)
            text_printf(text, "%-3d", (int)(run - runs->items) + 1);
        text_add_line(
            text, "%-10s %17s %8s %9s %8s  %-*s  %-16s %s", state_names[run->state],
            path_format("%s/%s", format_count(run->step).text,
                        format_count(run->plan.total_steps).text)
                .text,
            score_of(run, run->plan.best.step > 0 ? run->plan.best.value : (double)NAN).text,
            run->plan.best.step > 0 ? format_count(run->plan.best.step).text : "-",
            score_of(run, run->scores[SPLIT_TEST].value).text, width,
            metric_table[run->plan.metric].name,
            format_time_of_day(run->modified, "%Y-%m-%d %H:%M").text, run->run.folder.text);
    }
}

static void write_array(const struct overviews *runs, struct json_writer *writer)
{
    json_begin_array(writer, "runs");
    for (size_t i = 0; i < runs->count; i++) {
        json_begin_object(writer, NULL);
        overview_write(&runs->items[i], writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

/* `differences` may be NULL. */
static void write_json(const struct overviews *runs, const struct differences *differences,
                       struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    write_array(runs, &writer);
    if (differences) {
        json_begin_object(&writer, "differences");
        for (const struct difference *row = differences->rows;
             row < differences->rows + differences->count; row++) {
            json_begin_array(&writer, row->key);
            json_flatten(&writer);
            for (size_t i = 0; i < runs->count; i++)
                json_put_raw(&writer, NULL, row->values[i] ? row->values[i] : "null");
            json_end_array(&writer);
        }
        json_end_object(&writer);
    }
    json_end_object(&writer);
    text_add(text, "\n");
}

static int list_runs(const struct arguments *arguments)
{
    const char *parent = arguments->operand ? arguments->operand : ".";
    struct overviews runs = {0};
    struct text text = {0};
    struct error err;
    enum status status = overviews_gather(&runs, parent, &err);
    if (status == STATUS_OK && !arguments->operand && path_is_folder("runs"))
        status = overviews_gather(&runs, "runs", &err);
    if (arguments->given[OPTION_JSON])
        write_json(&runs, NULL, &text);
    else if (runs.count > 0)
        write_table(&runs, false, &text);
    else
        text_add_line(&text, "There are no runs in %s.",
                      arguments->operand ? parent : "runs/, or here");
    overviews_free(&runs);
    if (status == STATUS_OK)
        return cli_emit(&text, EXIT_DONE);
    text_free(&text);
    return cli_fail(&err);
}

static void write_differences(const struct differences *differences, int count, struct text *text)
{
    enum { WIDEST = 28 };
    int key_width = 0, width = 4;
    for (const struct difference *row = differences->rows;
         row < differences->rows + differences->count; row++) {
        key_width = MAX(key_width, (int)strlen(row->key));
        for (int i = 0; i < count; i++)
            width = CLAMP((int)strlen(difference_words(row, i).text), width, WIDEST);
    }
    text_printf(text, differences->count ? "\n%*s" : "\n%*sTheir experiments are the same.",
                key_width, "");
    for (int i = 0; differences->count > 0 && i < count; i++)
        text_printf(text, "  %-*d", i + 1 < count ? width : 0, i + 1);
    for (const struct difference *row = differences->rows;
         row < differences->rows + differences->count; row++) {
        text_printf(text, "\n%-*s", key_width, row->key);
        for (int i = 0; i < count; i++)
            text_add_printable(text, path_format("  %-*s", i + 1 < count ? width : 0,
                                                 difference_words(row, i).text)
                                         .text);
    }
    text_add(text, "\n");
}

static int compare_runs(const struct arguments *arguments)
{
    const char *const *folders = (const char *const *)arguments->operands;
    int count = arguments->operand_count;
    if (count == 1 && folder_is_study(*folders))
        return cli_compare_study(arguments);
    struct overviews runs = {calloc((size_t)count, sizeof *runs.items)};
    struct differences differences = {0};
    struct text text = {0};
    struct error err;
    enum status status = runs.items
                             ? comparison_find_differences(folders, count, &differences, &err)
                             : error_memory(&err);
    for (; status == STATUS_OK && runs.count < (size_t)count; runs.count++)
        overview_read(folders[runs.count], &runs.items[runs.count]);
    if (status == STATUS_OK && arguments->given[OPTION_JSON]) {
        write_json(&runs, &differences, &text);
    } else if (status == STATUS_OK) {
        write_table(&runs, true, &text);
        write_differences(&differences, count, &text);
    }
    differences_free(&differences);
    overviews_free(&runs);
    return status == STATUS_OK ? cli_emit(&text, EXIT_DONE) : cli_fail(&err);
}

static enum status read_plot_options(const struct arguments *arguments,
                                     struct plot_options *options, struct error *err)
{
    const char *const *given = arguments->given;
    struct path names =
        path_format("%s", given[OPTION_CHARTS] ? given[OPTION_CHARTS] : "loss,accuracy");
    if (!given[OPTION_OUTPUT] || !string_ends_with(given[OPTION_OUTPUT], ".png"))
        return error_set(err, ERR_INPUT, "plot needs -o FILE.png");
    *options = (struct plot_options){.logarithmic = given[OPTION_LOG_SCALE]};
    for (char *rest = names.text; rest;) {
        const char *name = string_trim(strsep(&rest, ","));
        enum track track = 0;
        while (track < TRACK_PEER_LOSS && !string_equal(track_kinds[track].name, name))
            track++;
        if (track == TRACK_PEER_LOSS || options->track_count == COUNT_OF(options->tracks))
            return error_set(
                err, ERR_INPUT,
                "--charts: cannot add \"%s\"; name each at most once, from loss, accuracy, lr, "
                "gradient_norm, ema_distance, step_seconds and data_seconds",
                name);
        options->tracks[options->track_count++] = track;
    }
    return STATUS_OK;
}

static int plot_runs(const struct arguments *arguments)
{
    const char *const *folders = (const char *const *)arguments->operands;
    struct comparison runs = {0};
    struct plot_options options;
    struct error err;
    enum status status = read_plot_options(arguments, &options, &err);
    if (status == STATUS_OK)
        status = comparison_open(&runs, folders, arguments->operand_count, &err);
    if (status == STATUS_OK)
        status = plot_write(&runs, options, arguments->given[OPTION_OUTPUT], &err);
    comparison_free(&runs);
    return status == STATUS_OK ? EXIT_DONE : cli_fail(&err);
}

const struct subcommand subcommand_runs = {
    .name = "runs",
    .operand = "[DIR]",
    .summary = "List the runs here and in runs/, or in DIR",
    .details = "Each has its [state and best score](runs.md#looking-at-several).",
    .options = OPTION_BIT(JSON),
    .run = list_runs,
};

const struct subcommand subcommand_compare = {
    .name = "compare",
    .operand = "RUN...",
    .summary = "Show runs' results, and how their experiments differ",
    .details = "Given a [study](studies.md#results), it ranks the settings.",
    .options = OPTION_BIT(JSON),
    .run = compare_runs,
    .takes_more = true,
};

const struct subcommand subcommand_plot = {
    .name = "plot",
    .operand = "RUN...",
    .summary = "Draw runs' curves to -o FILE.png",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(CHARTS) | OPTION_BIT(LOG_SCALE),
    .run = plot_runs,
    .takes_more = true,
};
