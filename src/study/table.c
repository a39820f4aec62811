#include "study/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/strings.h"
#include "metrics/metric.h"

static const char heading[] = "trial,setting,seed,state,step,metric,score,began,ended,run,error";

bool table_is_ours(const char *path)
{
    return file_has_at(path, 0, heading, strlen(heading));
}

struct formatted table_timestamp(double unix_time)
{
    const double last_of_9999 = 253402300799;
    int64_t milliseconds = llround(1000 * fmin(fmax(unix_time, 0), last_of_9999));
    struct formatted stamp;
    struct tm parts;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%FT%T",
                             gmtime_r(&(time_t){milliseconds / 1000}, &parts));
    string_format(stamp.text + length, sizeof stamp.text - length, ".%03d+00:00",
                  (int)(milliseconds % 1000));
    return stamp;
}

static void add_words(struct text *text, const char *words)
{
    text_add(text, ",");
    text_add_cell(text, words);
}

/* A negative number is no formula, and must stay a number. */
static void add_value(struct text *text, const char *value)
{
    if (string_to_number(value, &(double){0}))
        text_printf(text, ",%s", value);
    else
        add_words(text, space_value_words(value).text);
}

/* `seed` is the key that has a fixed column already, if it is varied. */
static void write_row(const struct study *study, int number, int seed, struct text *text)
{
    const struct study_trial *trial = &study->trials[number];
    bool has_ended = trial->state > STUDY_WAITING && trial->ended_at > 0;
    text_printf(text, "%d,%d,%" PRId64 ",%s,%" PRId64 ",%s,%s,%s,%s", number + 1,
                number / study->design.seeds + 1, study_seed_of(study, number),
                study_state_names[trial->state], trial->report.step,
                metric_table[study->metric].name,
                isfinite(trial->report.score) ? space_number(trial->report.score).text : "",
                trial->began_at > 0 ? table_timestamp(trial->began_at).text : "",
                has_ended ? table_timestamp(trial->ended_at).text : "");
    add_words(text, study_trial_folder(study, number).text);
    add_words(text, trial->error ? trial->error : "");
    for (int key = 0; key < study->design.space.count; key++)
        if (key != seed)
            add_value(text, study_setting_of(study, number)->values[key]);
    text_add(text, "\n");
}

void table_write(const struct study *study, struct text *text)
{
    const struct space *space = &study->design.space;
    int seed = space_find(space, "seed");
    text_add(text, heading);
    for (int key = 0; key < space->count; key++)
        if (key != seed)
            add_words(text, space->dimensions[key].key);
    text_add(text, "\n");
    for (int i = 0; i < study->trial_count; i++)
        write_row(study, i, seed, text);
}
