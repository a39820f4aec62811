#include "cli/runs/report.h"

#include <string.h>

#include "cli/runs/remedy.h"
#include "cli/runs/tabular.h"
#include "folder/lineage.h"
#include "folder/note.h"
#include "folder/starting_weights.h"

/* By its number, if it is among them. */
static struct path describe_parent(const struct overviews *runs, const char *folder)
{
    struct lineage lineage;
    if (!lineage_read(folder, &lineage))
        return (struct path){""};
    struct path name = path_from_here(lineage.parent.text);
    for (size_t i = runs->count; i-- > 0;)
        if (file_is_same(runs->items[i].run.folder.text, lineage.parent.text))
            name = path_format("run %zu", 1 + i);
    return path_format("%s, step %s", name.text, format_count(lineage.step).text);
}

static void write_runs(const struct overviews *runs, struct text *text)
{
    static const char *const headings[] = {"", "run", "state", "steps", "time", "parent"};
    struct tabular table = {"<<<>><"};
    for (int i = 0; i < COUNT_OF(headings); i++)
        tabular_add(&table, "%s", headings[i]);
    tabular_end_row(&table, "");
    for (const struct overview *run = runs->items; run < runs->items + runs->count; run++) {
        const char *folder = run->run.folder.text;
        tabular_add(&table, "%d", 1 + (int)(run - runs->items));
        tabular_add(&table, "%s", folder);
        tabular_add(&table, "%s", state_names[run->state]);
        tabular_add(&table, "%s/%s", format_count(run->step).text,
                    format_count(run->plan.total_steps).text);
        tabular_add(&table, "%s", format_duration(overview_find_seconds(folder)).text);
        tabular_add(&table, "%s", describe_parent(runs, folder).text);
        tabular_end_row(&table, note_read(folder).text);
    }
    tabular_finish(&table, text);
}

static void write_stored(const struct compare_report *report, enum split_kind split,
                         struct text *text)
{
    const struct cohorts *cohorts = &report->cohorts[split];
    int count = (int)cohorts->footings.count;
    struct text reasons = {0};
    for (int i = 0; i < count; i++) {
        cohort_write_text(&cohorts->items[i],
                          path_format("%s on %s:", split == SPLIT_VAL ? "Best score" : "Score",
                                      footings_describe(&cohorts->footings, i).text)
                              .text,
                          text);
        if (i > 0)
            text_printf(&reasons, "%s ",
                        cohort_tell_apart(cohorts->items, &cohorts->items[i]).text);
    }
    if (count > 1) {
        text_add(&reasons, "So those scores cannot be compared.");
        text_add(text, "\n");
        tabular_add_prose(text, 0, text_string(&reasons));
    }
    if (!report->rescored.members || report->rescored.footing.split != split)
        remedy_write(&report->runs, cohorts, text);
    text_free(&reasons);
}

static void write_rescored(const struct compare_report *report, struct text *text)
{
    const struct rescoring *rescoring = &report->rescoring;
    int fewest = 0, most = 0;
    cohort_write_text(&report->rescored,
                      path_format("Scored again in f32, on the %s that they share:",
                                  footing_describe(&report->rescored.footing).text)
                          .text,
                      text);
    for (int i = 0; i < report->rescored.count; i++) {
        fewest = rescoring->runs[i].classes < rescoring->runs[fewest].classes ? i : fewest;
        most = rescoring->runs[i].classes > rescoring->runs[most].classes ? i : most;
    }
    if (fewest != most && report->rescored.footing.gallery == 0)
        tabular_add_prose(text, 0,
                          path_format("Run %d chooses among %s classes, and run %d among only %s.",
                                      1 + most, format_count(rescoring->runs[most].classes).text,
                                      1 + fewest,
                                      format_count(rescoring->runs[fewest].classes).text)
                              .text);
    if (rescoring->relabelled > 0)
        tabular_add_prose(text, 0,
                          path_format("That leaves out %s on whose labels their data disagrees.",
                                      format_plural(rescoring->relabelled, "image").text)
                              .text);
}

/* The name of the file that a fork starts from would tell the reader nothing. */
static struct path describe_value(const struct difference *row, int index)
{
    struct path words = difference_words(row, index);
    const char *name = path_name(words.text);
    return starting_weights_are_own(path_format("%.*s", (int)strcspn(name, "?\""), name).text)
               ? path_format("an ancestor's")
               : words;
}

static int widest_value(const struct difference *row, int count)
{
    int width = 0;
    for (int i = 0; i < count; i++)
        width = MAX(width, (int)strlen(describe_value(row, i).text));
    return width;
}

static void write_side_by_side(const struct difference *row, int count, int key_width, int width,
                               struct text *text)
{
    text_add_printable(text, path_format("%-*s", key_width, row->key).text);
    for (int i = 0; i < count; i++) {
        struct path value = describe_value(row, i);
        text_add_printable(text, path_format("  %-*s", i + 1 < count ? width : 0, value.text).text);
    }
    text_add(text, "\n");
}

/* The keys whose values are too long to stand side by side come last, with a line for each run. */
static void write_differences(const struct differences *differences, int count, struct text *text)
{
    enum { NARROWEST = 4 };
    if (differences->count == 0) {
        text_add(text, "\nTheir experiments are the same.\n");
        return;
    }
    const struct difference *first = differences->rows, *end = first + differences->count;
    int key_width = 0, width = 0;
    for (const struct difference *row = first; row < end; row++)
        key_width = MAX(key_width, (int)strlen(row->key));
    int room = MAX((TABULAR_WIDTH - key_width) / count - 2, NARROWEST);
    for (const struct difference *row = first; row < end; row++)
        if (widest_value(row, count) <= room)
            width = MAX(MAX(widest_value(row, count), NARROWEST), width);

    text_add(text, "\nTheir experiments differ:\n");
    if (width > 0) {
        text_printf(text, "%*s", key_width, "");
        for (int i = 0; i < count; i++)
            text_printf(text, "  %-*d", i + 1 < count ? width : 0, i + 1);
        text_add(text, "\n");
    }
    for (const struct difference *row = first; row < end; row++)
        if (widest_value(row, count) <= room)
            write_side_by_side(row, count, key_width, width, text);
    for (const struct difference *row = first; row < end; row++) {
        if (widest_value(row, count) <= room)
            continue;
        text_add_line(text, "%s", row->key);
        for (int i = 0; i < count; i++)
            text_add_line(text, "  %-2d %s", i + 1, describe_value(row, i).text);
    }
}

void compare_report_write_text(const struct compare_report *report, struct text *text)
{
    write_runs(&report->runs, text);
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++) {
        write_stored(report, split, text);
        if (report->rescored.members && report->rescored.footing.split == split)
            write_rescored(report, text);
    }
    if (report->runs.count > 1)
        write_differences(&report->differences, (int)report->runs.count, text);
}

static void put_rescored(const struct compare_report *report, struct json_writer *writer)
{
    const struct cohort *cohort = &report->rescored;
    json_begin_object(writer, "rescored");
    cohort_write_json(cohort, writer);
    json_put_integer(writer, "relabelled", report->rescoring.relabelled);
    json_begin_array(writer, "scores");
    for (const struct cohort_member *member = cohort->members;
         member < cohort->members + cohort->count; member++) {
        json_begin_object(writer, NULL);
        json_put_integer(writer, "step", member->step);
        json_put_number(writer, "value", member->value);
        interval_write(member->interval, "interval", writer);
        interval_write(member->gap, "gap_interval", writer);
        json_end_object(writer);
    }
    json_end_array(writer);
    json_end_object(writer);
}

void compare_report_write_json(const struct compare_report *report, struct text *text)
{
    const struct differences *differences = &report->differences;
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    overviews_write(&report->runs, &writer);
    json_begin_array(&writer, "comparable");
    for (enum split_kind split = SPLIT_VAL; split < SPLIT_COUNT; split++) {
        for (size_t i = 0; i < report->cohorts[split].footings.count; i++) {
            json_begin_object(&writer, NULL);
            cohort_write_json(&report->cohorts[split].items[i], &writer);
            json_end_object(&writer);
        }
    }
    json_end_array(&writer);
    if (report->rescored.members)
        put_rescored(report, &writer);
    json_begin_object(&writer, "differences");
    for (const struct difference *row = differences->rows;
         row < differences->rows + differences->count; row++) {
        json_begin_array(&writer, row->key);
        json_flatten(&writer);
        for (size_t i = 0; i < report->runs.count; i++)
            json_put_raw(&writer, NULL, row->values[i] ? row->values[i] : "null");
        json_end_array(&writer);
    }
    json_end_object(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
}
