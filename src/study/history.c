#include "study/history.h"

#include <inttypes.h>
#include <math.h>

#include "base/format.h"
#include "base/hash.h"
#include "folder/folder.h"

const char *const study_state_names[] = {"running", "waiting", "diverged", "failed",
                                         "stopped", "pruned",  "done",     NULL};

/* A record, and the trial that it is about, if it is about one. */
struct record_in_hand {
    struct study *study;
    const struct json *json;
    struct study_trial *trial;
    struct path news; /* that its reader makes of it */
};

static int number_in(const struct json *json, const char *key, int count)
{
    int64_t number = json_integer(json, key, 0);
    return number >= 1 && number <= count ? (int)number - 1 : UNSET;
}

static struct hash_text key_of(const struct study *study, const char *const *values)
{
    struct hash hash;
    hash_begin(&hash);
    for (int i = 0; i < study->design.space.count; i++)
        hash_add_string(&hash, values[i]);
    return hash_end(&hash);
}

int history_find_setting(const struct study *study, const char *const *values)
{
    return dictionary_find(&study->known, key_of(study, values).text);
}

static enum status read_study(struct record_in_hand *record, struct error *err)
{
    if (json_integer(record->json, "format", 0) > HISTORY_FORMAT)
        return error_set(err, ERR_VERSION, "its format needs a newer Stoker");
    record->study->metric = metric_read(record->json);
    record->study->trial_bytes = json_number(record->json, "trial_bytes", 0);
    return STATUS_OK;
}

static enum status read_budget(struct record_in_hand *record, struct error *err)
{
    (void)err;
    record->study->budget =
        (int)CLAMP(json_integer(record->json, "settings", 0), 0, SPEC_MOST_STUDY_TRIALS);
    record->news = path_format("the study is to try %d settings", record->study->budget);
    return STATUS_OK;
}

static enum status read_data(struct record_in_hand *record, struct error *err)
{
    struct study *study = record->study;
    study->data = pool_string(&study->pool, json_string(record->json, "path", ""));
    return study->data ? STATUS_OK : error_memory(err);
}

static enum status read_worker(struct record_in_hand *record, struct error *err)
{
    struct study *study = record->study;
    struct study_worker worker = {pool_string(&study->pool, json_string(record->json, "host", "")),
                                  (int)json_integer(record->json, "process", 0)};
    if (!worker.host || !memory_reserve(&study->workers, &study->worker_capacity,
                                        (size_t)study->worker_count + 1, sizeof worker))
        return error_memory(err);
    worker.is_alive = true;
    study->workers[study->worker_count++] = worker;
    return STATUS_OK;
}

static enum status read_values(struct study *study, const struct json *object, const char ***values,
                               struct error *err)
{
    const struct space *space = &study->design.space;
    if (!(*values = pool_alloc(&study->pool, (size_t)space->count + 1, sizeof **values)))
        return error_memory(err);
    for (int i = 0; i < space->count; i++) {
        const struct json *value = json_member(object, space->dimensions[i].key);
        if (!value)
            return error_set(err, ERR_INPUT,
                             "a setting has no %s; has " FOLDER_STUDY " been edited?",
                             space->dimensions[i].key);
        if (!((*values)[i] = json_to_pool(value, &study->pool)))
            return error_memory(err);
    }
    return STATUS_OK;
}

static enum status read_setting(struct record_in_hand *record, struct error *err)
{
    struct study *study = record->study;
    struct study_setting setting = {.is_queued = json_flag(record->json, "by_hand")};
    int seeds = study->design.seeds;
    if (study->trial_count + seeds > 2 * SPEC_MOST_STUDY_TRIALS)
        return error_set(err, ERR_INPUT, "it has more trials than a study can");
    TRY(read_values(study, json_member(record->json, "values"), &setting.values, err));
    const char *key = pool_string(&study->pool, key_of(study, setting.values).text);
    if (!key ||
        !memory_reserve(&study->settings, &study->setting_capacity,
                        (size_t)study->setting_count + 1, sizeof setting) ||
        !memory_reserve(&study->trials, &study->trial_capacity,
                        (size_t)study->trial_count + (size_t)seeds, sizeof *study->trials))
        return error_memory(err);
    if (dictionary_find(&study->known, key) < 0)
        TRY(dictionary_add(&study->known, key, study->setting_count, err));
    setting.level = setting.is_queued ? study->design.rung_count : 0;
    study->settings[study->setting_count++] = setting;
    study->chosen += !setting.is_queued;
    for (int i = 0; i < seeds; i++)
        study->trials[study->trial_count++] =
            (struct study_trial){STUDY_WAITING, .worker = UNSET, .report = report_none()};
    if (setting.is_queued)
        record->news = path_format("queued %s",
                                   space_setting_words(&study->design.space, setting.values).text);
    return STATUS_OK;
}

static enum status read_start(struct record_in_hand *record, struct error *err)
{
    (void)err;
    const struct study *study = record->study;
    struct study_trial *trial = record->trial;
    int number = (int)(trial - study->trials);
    const struct study_setting *setting = study_setting_of(study, number);
    if (study->news)
        record->news = path_format("trial %d %s: %s, seed %" PRId64, number + 1,
                                   trial->worker == UNSET ? "begins" : "resumes",
                                   space_setting_words(&study->design.space, setting->values).text,
                                   study_seed_of(study, number));
    trial->resumed_at = json_number(record->json, "time", 0);
    if (trial->worker == UNSET)
        trial->began_at = trial->resumed_at;
    trial->state = STUDY_RUNNING;
    trial->is_told_to_stop = false;
    trial->worker = number_in(record->json, "worker", study->worker_count);
    trial->aim = setting->level;
    return STATUS_OK;
}

void history_end_trial(const struct study *study, struct study_trial *trial, enum study_state state)
{
    int level = study_setting_of(study, (int)(trial - study->trials))->level;
    bool is_early = trial->report.step < trial->report.total_steps;
    int reached = state == STUDY_DONE     ? (is_early ? level : study->design.rung_count) + 1
                  : state == STUDY_PRUNED ? MIN(trial->aim + 1, study->design.rung_count)
                                          : 0;
    struct study_result result = {trial->report.score, trial->report.loss};
    while (trial->passed < reached)
        trial->results[trial->passed++] = result;
    if (state == STUDY_DONE)
        trial->results[trial->passed - 1] = result;
    if (state == STUDY_PRUNED && level >= trial->passed)
        state = STUDY_WAITING; /* it was promoted meanwhile */
    trial->state = state == STUDY_WAITING && trial->is_told_to_stop ? STUDY_STOPPED : state;
}

static struct path describe_end(const struct study *study, const struct study_trial *trial)
{
    static const char *const deeds[] = {[STUDY_WAITING] = "was interrupted",
                                        [STUDY_DIVERGED] = "diverged",
                                        [STUDY_FAILED] = "failed",
                                        [STUDY_STOPPED] = "was stopped",
                                        [STUDY_PRUNED] = "rests",
                                        [STUDY_DONE] = "is done"};
    const struct trial_report *report = &trial->report;
    struct path score = path_format("%s %s", metric_table[study->metric].name,
                                    metric_format(study->metric, report->score, 2).text);
    const char *detail = trial->error ? trial->error : isfinite(report->score) ? score.text : "";
    return path_format("trial %d %s at step %s%s%s", (int)(trial - study->trials) + 1,
                       deeds[trial->state], format_count(report->step).text, *detail ? ": " : "",
                       detail);
}

static enum status read_end(struct record_in_hand *record, struct error *err)
{
    struct study_trial *trial = record->trial;
    const char *error = json_string(record->json, "error", NULL);
    int state = json_choice(record->json, "state", study_state_names);
    trial->report = report_parse(record->json);
    trial->deaths = (int)CLAMP(json_integer(record->json, "deaths", 0), 0, INT16_MAX);
    trial->ended_at = json_number(record->json, "time", 0);
    if (trial->state == STUDY_RUNNING)
        trial->seconds += fmax(trial->ended_at - trial->resumed_at, 0);
    if (!(trial->error = error ? pool_string(&record->study->pool, error) : NULL) && error)
        return error_memory(err);
    history_end_trial(record->study, trial, (enum study_state)MAX(state, STUDY_WAITING));
    if (record->study->news)
        record->news = describe_end(record->study, trial);
    return STATUS_OK;
}

static enum status read_promote(struct record_in_hand *record, struct error *err)
{
    (void)err;
    const struct study *study = record->study;
    int number = number_in(record->json, "setting", study->setting_count);
    if (number == UNSET)
        return STATUS_OK;
    struct study_setting *setting = &study->settings[number];
    struct study_trial *trials = study_trials_of(study, number);
    setting->level = (int)CLAMP(json_integer(record->json, "level", 0), setting->level,
                                study->design.rung_count);
    setting->is_promoted |= json_flag(record->json, "by_hand");
    for (struct study_trial *trial = trials; trial < trials + study->design.seeds; trial++) {
        if (trial->state == STUDY_PRUNED && setting->level >= trial->passed)
            trial->state = STUDY_WAITING;
        else if (trial->state == STUDY_DONE)
            history_end_trial(study, trial, STUDY_DONE);
    }
    if (study->news)
        record->news = path_format("promoted %s",
                                   space_setting_words(&study->design.space, setting->values).text);
    return STATUS_OK;
}

static enum status read_stop(struct record_in_hand *record, struct error *err)
{
    (void)err;
    struct study_trial *trial = record->trial;
    trial->is_told_to_stop = true;
    if (trial->state == STUDY_WAITING || trial->state == STUDY_PRUNED)
        trial->state = STUDY_STOPPED;
    return STATUS_OK;
}

static enum status read_wake(struct record_in_hand *record, struct error *err)
{
    (void)err;
    const struct study *study = record->study;
    struct study_trial *trial = record->trial;
    bool has_arrived = trial->passed > study_setting_of(study, (int)(trial - study->trials))->level;
    trial->is_told_to_stop = false;
    trial->deaths = 0;
    trial->error = NULL;
    if (trial->state == STUDY_FAILED || trial->state == STUDY_STOPPED)
        trial->state = has_arrived ? STUDY_PRUNED : STUDY_WAITING;
    return STATUS_OK;
}

static enum status read_pause(struct record_in_hand *record, struct error *err)
{
    (void)err;
    record->study->is_paused = string_equal(json_string(record->json, "type", ""), "pause");
    record->news = path_format("the study %s", record->study->is_paused ? "is paused" : "resumes");
    return STATUS_OK;
}

static enum status read_halt(struct record_in_hand *record, struct error *err)
{
    (void)err;
    record->study->halts++;
    record->news = path_format("the study is told to stop");
    return STATUS_OK;
}

static const struct {
    const char *name;
    enum status (*read)(struct record_in_hand *record, struct error *err);
    bool is_of_trial;
} types[RECORD_TYPE_COUNT] = {
    [RECORD_STUDY] = {"study", read_study},       [RECORD_BUDGET] = {"budget", read_budget},
    [RECORD_WORKER] = {"worker", read_worker},    [RECORD_SETTING] = {"setting", read_setting},
    [RECORD_START] = {"start", read_start, true}, [RECORD_END] = {"end", read_end, true},
    [RECORD_PROMOTE] = {"promote", read_promote}, [RECORD_STOP] = {"stop", read_stop, true},
    [RECORD_WAKE] = {"wake", read_wake, true},    [RECORD_PAUSE] = {"pause", read_pause},
    [RECORD_RESUME] = {"resume", read_pause},     [RECORD_HALT] = {"halt", read_halt},
    [RECORD_DATA] = {"data", read_data},
};

const char *history_type_name(enum record_type type)
{
    return types[type].name;
}

enum status history_add(struct study *study, const struct json *json, struct error *err)
{
    int type = 0, trial = number_in(json, "trial", study->trial_count);
    while (type < RECORD_TYPE_COUNT &&
           !string_equal(types[type].name, json_string(json, "type", "")))
        type++;
    if (type == RECORD_TYPE_COUNT || (types[type].is_of_trial && trial == UNSET))
        return STATUS_OK;
    struct record_in_hand record = {study, json, trial == UNSET ? NULL : &study->trials[trial]};
    TRY(types[type].read(&record, err));
    if (study->news && *record.news.text)
        text_add_line(study->news, "%s  %s",
                      format_time_of_day(json_number(json, "time", 0), "%Y-%m-%d %H:%M:%S").text,
                      record.news.text);
    return STATUS_OK;
}
