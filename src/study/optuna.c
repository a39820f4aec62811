/* The journal is a line of JSON for each operation, and one operation can make a whole trial. */
#include "study/optuna.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/strings.h"
#include "folder/folder.h"
#include "metrics/metric.h"
#include "study/table.h"

/* Optuna's own numbers. */
enum operation { CREATE_STUDY = 0, SET_STUDY_SYSTEM_ATTR = 3, CREATE_TRIAL = 4 };
enum direction { MINIMIZE = 1, MAXIMIZE = 2 };
enum optuna_state { RUNNING, COMPLETE, PRUNED, FAIL, WAITING };

static const enum optuna_state states[] = {
    [STUDY_RUNNING] = RUNNING, [STUDY_WAITING] = WAITING, [STUDY_DIVERGED] = FAIL,
    [STUDY_FAILED] = FAIL,     [STUDY_STOPPED] = FAIL,    [STUDY_PRUNED] = PRUNED,
    [STUDY_DONE] = COMPLETE,
};

static struct json_writer begin_line(struct text *text, enum operation operation)
{
    struct json_writer writer = {text};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "worker_id", "stoker");
    json_put_integer(&writer, "op_code", operation);
    return writer;
}

static void end_line(struct json_writer *writer)
{
    json_end_object(writer);
    text_add(writer->text, "\n");
}

bool optuna_is_ours(const char *path)
{
    static const char mark[] = "{\"worker_id\":\"stoker\",";
    struct text contents = {0};
    bool is_ours = file_has_at(path, 0, mark, strlen(mark)) &&
                   file_read(path, INT_MAX, &contents, &(struct error){0}) == STATUS_OK;
    for (char *rest = contents.data; is_ours && rest && *rest;)
        is_ours = string_after(strsep(&rest, "\n"), mark) != NULL;
    text_free(&contents);
    return is_ours;
}

/* A value as Optuna stores it: the number, or that of its choice. NaN if the key cannot have it. */
static double internal_value(const struct dimension *dimension, const char *value)
{
    if (dimension->choices) {
        int choice = string_index(dimension->choices, value);
        return choice < 0 ? (double)NAN : choice;
    }
    double number;
    bool fits = string_to_number(value, &number) && (!dimension->is_log || number > 0);
    return fits ? number : (double)NAN;
}

/* A key's list or range, grown to hold the settings that were queued by hand. */
static struct dimension widened(const struct study *study, int key, struct pool *pool,
                                bool *has_failed)
{
    struct dimension own = study->design.space.dimensions[key];
    if (own.choices) {
        size_t count = (size_t)own.choice_count;
        const char **room =
            pool_alloc(pool, count + (size_t)study->setting_count + 1, sizeof *room);
        *has_failed |= !room;
        if (!room)
            return own;
        own.choices = memcpy(room, own.choices, count * sizeof *room);
    }
    for (int i = 0; i < study->setting_count; i++) {
        const char *value = study->settings[i].values[key];
        double number = internal_value(&own, value);
        if (own.choices && isnan(number))
            own.choices[own.choice_count++] = value;
        own.low = fmin(own.low, number);
        own.high = fmax(own.high, number);
    }
    return own;
}

/* It is JSON inside a string. A choice must be a scalar, so any other is given as its text. */
static void put_distribution(struct json_writer *outer, const struct dimension *dimension)
{
    struct text json = {0};
    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "name",
                    dimension->choices      ? "CategoricalDistribution"
                    : dimension->is_integer ? "IntDistribution"
                                            : "FloatDistribution");
    json_begin_object(&writer, "attributes");
    if (dimension->choices) {
        json_begin_array(&writer, "choices");
        for (const char **choice = dimension->choices; *choice; choice++)
            (strchr("[{", **choice) ? json_put_string : json_put_raw)(&writer, NULL, *choice);
        json_end_array(&writer);
    } else {
        json_put_number(&writer, "low", dimension->low);
        json_put_number(&writer, "high", dimension->high);
        json_put_flag(&writer, "log", dimension->is_log);
    }
    json_end_object(&writer);
    json_end_object(&writer);
    json_put_string(outer, dimension->key, text_string(&json));
    outer->text->failed |= json.failed;
    text_free(&json);
}

static void put_parameters(struct json_writer *writer, const struct space *space,
                           const char *const *values)
{
    double numbers[SPACE_MOST_KEYS];
    json_begin_object(writer, "params");
    for (int i = 0; i < space->count; i++)
        if (!isnan(numbers[i] = internal_value(&space->dimensions[i], values[i])))
            json_put_number(writer, space->dimensions[i].key, numbers[i]);
    json_end_object(writer);
    json_begin_object(writer, "distributions");
    for (int i = 0; i < space->count; i++)
        if (!isnan(numbers[i]))
            put_distribution(writer, &space->dimensions[i]);
    json_end_object(writer);
}

/* Optuna wants both of any trial that is over, even one that was stopped before it began. */
static void put_times(struct json_writer *writer, const struct study *study,
                      const struct study_trial *trial)
{
    double ended = trial->ended_at > 0
                       ? trial->ended_at
                       : file_modified(path_join(study->folder.text, FOLDER_STUDY_JOURNAL).text);
    double began = trial->began_at > 0 ? trial->began_at : ended;
    json_put_string(writer, "datetime_start",
                    trial->state == STUDY_WAITING ? NULL : table_timestamp(began).text);
    if (trial->state > STUDY_WAITING)
        json_put_string(writer, "datetime_complete", table_timestamp(fmax(began, ended)).text);
}

static void put_scores(struct json_writer *writer, const struct study_trial *trial)
{
    const struct trial_report *report = &trial->report;
    enum optuna_state state = states[trial->state];
    json_put_integer(writer, "state", state == COMPLETE && !isfinite(report->score) ? FAIL : state);
    if (state == COMPLETE || state == PRUNED)
        json_put_number(writer, "value", report->score);
    json_begin_object(writer, "intermediate_values");
    for (const struct report_point *point = report->points;
         point < report->points + report->point_count; point++)
        if (isfinite(point->score))
            json_put_number(writer, path_format("%" PRId64, point->step).text, point->score);
    json_end_object(writer);
}

static void write_trial(const struct study *study, const struct space *space, int number,
                        struct text *text)
{
    const struct study_trial *trial = &study->trials[number];
    const char *const *values = study_setting_of(study, number)->values;
    struct json_writer writer = begin_line(text, CREATE_TRIAL);
    json_put_integer(&writer, "study_id", 0);
    put_parameters(&writer, space, values);
    put_scores(&writer, trial);
    put_times(&writer, study, trial);
    json_begin_object(&writer, "user_attrs");
    json_put_printable(&writer, "run", study_trial_folder(study, number).text);
    json_put_printable(&writer, "setting", space_setting_words(space, values).text);
    json_put_integer(&writer, "seed", study_seed_of(study, number));
    json_put_string(&writer, "state", study_state_names[trial->state]);
    if (trial->error)
        json_put_printable(&writer, "error", trial->error);
    json_end_object(&writer);
    end_line(&writer);
}

void optuna_write(const struct study *study, struct text *text)
{
    const struct metric *metric = &metric_table[study->metric];
    struct json_writer writer = begin_line(text, CREATE_STUDY);
    json_put_printable(&writer, "study_name",
                       path_name(path_resolve(NULL, study->folder.text).text));
    json_put_numbers(&writer, "directions",
                     &(double){metric->is_lower_better ? MINIMIZE : MAXIMIZE}, 1);
    end_line(&writer);

    writer = begin_line(text, SET_STUDY_SYSTEM_ATTR);
    json_put_integer(&writer, "study_id", 0);
    json_begin_object(&writer, "system_attr");
    json_put_strings(&writer, "study:metric_names", &metric->name, 1);
    json_end_object(&writer);
    end_line(&writer);

    struct space space = {.count = study->design.space.count};
    for (int key = 0; key < space.count; key++)
        space.dimensions[key] = widened(study, key, &space.pool, &text->failed);
    for (int i = 0; i < study->trial_count; i++)
        write_trial(study, &space, i, text);
    space_free(&space);
}
