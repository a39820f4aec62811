/* `stoker runs`: a line for each run in a folder. */
#include "cli/cli.h"
#include "cli/runs/tabular.h"
#include "folder/note.h"
#include "folder/overview.h"

/* Where scores cannot all be compared, each has the letter of its footing. */
static void add_score(const struct overview_score *score, const struct footings *footings,
                      struct tabular *table)
{
    int place = footings_clash(footings) ? footings_find(footings, &score->footing) : UNSET;
    tabular_add(table, "%s%s%s",
                isfinite(score->value) ? metric_format(score->footing.metric, score->value, 2).text
                                       : "-",
                place == UNSET ? "" : " ", place == UNSET ? "" : footings_letter(place).text);
}

static void add_run(const struct overview *run, const struct footings *footings,
                    struct tabular *table)
{
    const char *folder = run->run.folder.text;
    tabular_add(table, "%s", folder);
    tabular_add(table, "%s", state_names[run->state]);
    tabular_add(table, "%s/%s", format_count(run->step).text,
                format_count(run->plan.total_steps).text);
    add_score(&run->scores[SPLIT_VAL], footings, table);
    add_score(&run->scores[SPLIT_TEST], footings, table);
    tabular_add(table, "%s", metric_table[run->plan.metric].name);
    tabular_add(table, "%s", format_duration(overview_find_seconds(folder)).text);
    tabular_add(table, "%s", format_time_of_day(run->modified, "%b %d %H:%M").text);
    tabular_end_row(table, note_read(folder).text);
}

static void write_table(const struct overviews *runs, struct text *text)
{
    static const char *const headings[] = {"run",  "state",  "steps", "best",
                                           "test", "metric", "time",  "last written"};
    struct footings footings = {0};
    struct tabular table = {"<<>>><><"};
    overviews_list_footings(runs, &footings);
    for (int i = 0; i < COUNT_OF(headings); i++)
        tabular_add(&table, "%s", headings[i]);
    tabular_end_row(&table, "");
    for (size_t i = 0; i < runs->count; i++)
        add_run(&runs->items[i], &footings, &table);
    tabular_finish(&table, text);
    if (footings_clash(&footings)) {
        text_add(text, "\nOnly scores with the same letter can be compared:\n");
        for (int place = 0; place < (int)footings.count; place++)
            text_add_line(text, "%-3s%s on %s", footings_letter(place).text,
                          metric_table[footings.items[place].metric].name,
                          footings_describe(&footings, place).text);
    }
    footings_free(&footings);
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
    if (arguments->given[OPTION_JSON]) {
        struct json_writer writer = {&text, .pretty = true};
        json_begin_object(&writer, NULL);
        overviews_write(&runs, &writer);
        json_end_object(&writer);
        text_add(&text, "\n");
    } else if (runs.count > 0) {
        write_table(&runs, &text);
    } else {
        text_add_line(&text, "There are no runs in %s.",
                      arguments->operand ? parent : "runs/, or here");
    }
    overviews_free(&runs);
    if (status == STATUS_OK)
        return cli_emit(&text, EXIT_DONE);
    text_free(&text);
    return cli_fail(&err);
}

const struct subcommand subcommand_runs = {
    .name = "runs",
    .operand = "[DIR]",
    .summary = "List the runs here and in runs/, or in DIR",
    .details = "It shows each run's [state, best score and note](comparing.md#listing-runs).",
    .options = OPTION_BIT(JSON),
    .run = list_runs,
};
