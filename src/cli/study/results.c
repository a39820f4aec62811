#include "cli/study/results.h"

#include <math.h>
#include <string.h>

#include "base/format.h"
#include "cli/study/slurm.h"
#include "study/commands.h"
#include "study/standings.h"

enum { WIDEST_VALUE = 32 };

struct path results_heading(const struct study *study)
{
    struct path words = path_format(
        "%s: %s; of %s trials, %d done", study->folder.text, study_standing_word(study),
        format_count(study_planned_trials(study)).text, study_count_trials(study, STUDY_DONE));
    for (enum study_state state = 0; state < STUDY_DONE; state++)
        if (state != STUDY_WAITING && study_count_trials(study, state) > 0)
            words = path_format("%s, %d %s", words.text, study_count_trials(study, state),
                                study_state_names[state]);
    return words;
}

static void add_values(const struct study *study, const char *const *values, const int *widths,
                       struct text *line)
{
    for (int i = 0; i < study->design.space.count; i++)
        text_printf(line, "%-*s  ", widths[i],
                    values ? space_value_words(values[i]).text
                           : study->design.space.dimensions[i].key);
}

static void write_row(const struct study *study, const struct standings *standings, int place,
                      const int *widths, struct text *line)
{
    const struct standing *own = &standings->items[place];
    int seeds = study->design.seeds, first = own->setting * seeds + 1;
    add_values(study, study->settings[own->setting].values, widths, line);
    text_printf(
        line, "%-9s %-9s %9s %7s  %s",
        (seeds > 1 ? path_format("%d-%d", first, first + seeds - 1) : path_format("%d", first))
            .text,
        study_state_names[own->state],
        isfinite(own->scores.mean) ? metric_format(study->metric, own->scores.mean, 2).text : "-",
        standings_spread_words(study->metric, own->scores.deviation, false).text,
        standings_gap_words(study->metric, standings_gap(standings, place)).text);
}

static void write_table(const struct study *study, const struct standings *standings, int most_rows,
                        struct text *text)
{
    const struct space *space = &study->design.space;
    int widths[SPACE_MOST_KEYS], rows = MIN(standings->count, most_rows);
    struct text line = {0};
    for (int i = 0; i < space->count; i++) {
        widths[i] = (int)strlen(space->dimensions[i].key);
        for (int place = 0; place < rows; place++) {
            const char *value = study->settings[standings->items[place].setting].values[i];
            widths[i] =
                MAX(widths[i], MIN((int)strlen(space_value_words(value).text), WIDEST_VALUE));
        }
    }
    add_values(study, NULL, widths, &line);
    text_printf(&line, "%-9s %-9s %9s %7s  against the best%s", "trials", "state",
                metric_table[study->metric].name, "std",
                study->design.seeds > 1 ? ", with a 95% interval" : "");
    for (int place = 0; !line.failed; place++) {
        text_add_line(text, "%s", string_trim(line.data));
        text_clear(&line);
        if (place == rows)
            break;
        write_row(study, standings, place, widths, &line);
    }
    if (rows < standings->count)
        text_add_line(text, "and %d more, which `stoker compare %s` lists", standings->count - rows,
                      path_for_shell(study->folder.text).text);
    text->failed |= line.failed;
    text_free(&line);
}

static void write_importance(const struct study *study, struct text *text)
{
    struct text list = {0};
    for (int i = 0; study->design.space.count > 1 && i < study->design.space.count; i++) {
        double share = standings_importance(study, i);
        if (!isnan(share))
            text_add_item(
                &list, ", ",
                path_format("%s %.0f%%", study->design.space.dimensions[i].key, 100 * share).text);
    }
    if (list.length > 0)
        text_add_line(text, "How much of the trials' ranking each key explains: %s.", list.data);
    text_free(&list);
}

static void write_words(const struct study *study, const struct standings *standings, int most_rows,
                        struct text *text)
{
    text_add_line(text, "%s", results_heading(study).text);
    if (standings->count == 0)
        return;
    text_add(text, "\n");
    write_table(study, standings, most_rows, text);
    text_add(text, "\n");
    if (standings->done_count > 0)
        text_add_line(text, "%s", standings_conclusion(standings, study).text);
    write_importance(study, text);
    if (standings->best_trial != UNSET)
        text_add_line(text, "The best run is %s.",
                      study_trial_folder(study, standings->best_trial).text);
}

static void write_trials(const struct study *study, int setting, struct json_writer *writer)
{
    int first = setting * study->design.seeds, end = first + study->design.seeds;
    json_begin_array(writer, "runs");
    json_flatten(writer);
    for (int i = first; i < end; i++)
        json_put_printable(writer, NULL, study_trial_folder(study, i).text);
    json_end_array(writer);
    json_begin_array(writer, "trials");
    for (int i = first; i < end; i++) {
        const struct study_trial *trial = &study->trials[i];
        json_begin_object(writer, NULL);
        json_flatten(writer);
        json_put_integer(writer, "trial", i + 1);
        json_put_integer(writer, "seed", study_seed_of(study, i));
        json_put_string(writer, "state", study_state_names[trial->state]);
        json_put_integer(writer, "step", trial->report.step);
        json_put_number(writer, "score", trial->report.score);
        json_put_string(writer, "error", trial->error);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_setting(const struct study *study, const struct standings *standings, int place,
                          struct json_writer *writer)
{
    const struct standing *own = &standings->items[place];
    struct gap gap = standings_gap(standings, place);
    json_begin_object(writer, NULL);
    space_write_setting(&study->design.space, "values", study->settings[own->setting].values,
                        writer);
    json_put_string(writer, "state", study_state_names[own->state]);
    json_put_flag(writer, "is_steered", own->is_steered);
    json_put_number(writer, "mean", own->scores.mean);
    json_put_number(writer, "std", own->scores.deviation);
    json_put_number(writer, "difference", gap.difference);
    if (gap.verdict >= VERDICT_UNCLEAR) {
        json_put_numbers(writer, "interval", (const double[]){gap.low, gap.high}, 2);
        json_put_flag(writer, "is_real", gap.verdict == VERDICT_REAL);
    } else {
        json_put_null(writer, "interval");
        json_put_null(writer, "is_real");
    }
    write_trials(study, own->setting, writer);
    json_end_object(writer);
}

static void write_json(const struct study *study, const struct standings *standings,
                       struct text *text)
{
    struct json_writer writer = {text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "study", study->folder.text);
    json_put_string(&writer, "state", study_standing_word(study));
    json_put_string(&writer, "metric", metric_table[study->metric].name);
    json_put_integer(&writer, "planned_trials", study_planned_trials(study));
    json_put_integer(&writer, "workers", study_count_workers(study));
    if (standings->best_trial == UNSET)
        json_put_null(&writer, "best");
    else
        json_put_printable(&writer, "best", study_trial_folder(study, standings->best_trial).text);
    json_begin_object(&writer, "importance");
    for (int i = 0; i < study->design.space.count; i++)
        json_put_number(&writer, study->design.space.dimensions[i].key,
                        standings_importance(study, i));
    json_end_object(&writer);
    json_begin_array(&writer, "settings");
    for (int place = 0; place < standings->count; place++)
        write_setting(study, standings, place, &writer);
    json_end_array(&writer);
    json_end_object(&writer);
    text_add(text, "\n");
}

enum status results_write(struct study *study, bool as_json, int most_rows, struct text *text,
                          struct error *err)
{
    struct standings standings = {0};
    TRY(study_look(study, err));
    TRY(standings_find(&standings, study, err));
    if (as_json)
        write_json(study, &standings, text);
    else
        write_words(study, &standings, most_rows, text);
    standings_free(&standings);
    return STATUS_OK;
}

struct path results_resume_command(const struct study *study)
{
    bool is_submitted = path_exists(path_join(study->folder.text, SLURM_SCRIPT).text);
    return path_format("stoker %s %s", is_submitted ? "study --slurm --resume --out" : "resume",
                       path_for_shell(study->folder.text).text);
}
