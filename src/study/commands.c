#include "study/commands.h"

#include <string.h>

#include "base/address.h"
#include "base/format.h"
#include "study/ending.h"
#include "study/schedule.h"
#include "study/standings.h"

struct order {
    struct journal_lock lock;
    struct study *study;
    char *rest; /* of the line */
    struct path *answer;
};

const char *study_standing_word(const struct study *study)
{
    return schedule_is_over(study)          ? "done"
           : study->is_paused               ? "paused"
           : study_count_workers(study) > 0 ? "running"
                                            : "stopped";
}

static enum status read_trial(const struct order *order, int *trial, struct error *err)
{
    int64_t number;
    const char *digits = string_after(order->rest, "trial-");
    if (!string_to_integer(digits ? digits : order->rest, &number) || number < 1 ||
        number > order->study->trial_count)
        return error_set(err, ERR_INPUT, "\"%s\" is not a trial's number, from 1 to %d",
                         order->rest, order->study->trial_count);
    *trial = (int)number - 1;
    return STATUS_OK;
}

static enum status on_pause(struct order *order, struct error *err)
{
    *order->answer = path_format("paused; the trials that run will save, and wait");
    return order->study->is_paused ? STATUS_OK
                                   : journal_note(&order->lock, RECORD_PAUSE, UNSET, err);
}

static enum status on_resume(struct order *order, struct error *err)
{
    *order->answer = path_format("resumed");
    return order->study->is_paused ? journal_note(&order->lock, RECORD_RESUME, UNSET, err)
                                   : STATUS_OK;
}

static enum status on_stop(struct order *order, struct error *err)
{
    int number;
    if (!*order->rest) {
        *order->answer = path_format("stopping; the trials that run will save");
        return journal_note(&order->lock, RECORD_HALT, UNSET, err);
    }
    TRY(read_trial(order, &number, err));
    enum study_state state = order->study->trials[number].state;
    if (state > STUDY_WAITING && state != STUDY_PRUNED)
        return error_set(err, ERR_INPUT, "trial %d is %s already", number + 1,
                         study_state_names[state]);
    *order->answer =
        path_format("stopped trial %d; `promote %d` would continue it", number + 1, number + 1);
    return journal_note(&order->lock, RECORD_STOP, number, err);
}

/* Its other seeds go with it, since a setting is judged by them all. */
static enum status on_promote(struct order *order, struct error *err)
{
    const struct study *study = order->study;
    int number, seeds = study->design.seeds;
    TRY(read_trial(order, &number, err));
    enum study_state state = study->trials[number].state;
    if (state == STUDY_DONE || state == STUDY_DIVERGED)
        return error_set(err, ERR_INPUT, "trial %d %s", number + 1,
                         state == STUDY_DONE ? "is done already" : "has diverged, and would again");
    for (int i = number / seeds * seeds; i < (number / seeds + 1) * seeds; i++)
        if (study->trials[i].state == STUDY_FAILED || study->trials[i].is_told_to_stop ||
            study->trials[i].state == STUDY_STOPPED)
            TRY(journal_note(&order->lock, RECORD_WAKE, i, err));
    *order->answer = path_format("trial %d%s will be trained to the end", number + 1,
                                 seeds > 1 ? " and its other seeds" : "");
    return journal_promote(&order->lock, number / seeds, study->design.rung_count, true, err);
}

/* Each value is read as a list of one. */
static enum status read_given(const struct order *order, struct space *given, struct error *err)
{
    const struct study_design *design = &order->study->design;
    struct json *scratch = json_from(design->json.data);
    enum status status = scratch ? STATUS_OK : error_memory(err);
    for (char *rest = order->rest; *rest && status == STATUS_OK;) {
        char *value = setting_cut(&rest);
        const char *key = strsep(&value, "=");
        if (!value || space_find(&design->space, key) == UNSET)
            status = error_set(err, ERR_INPUT,
                               "\"%s\" is not KEY=VALUE, with a key that the study varies", key);
        else if ((status = space_add(given, scratch, (struct setting){key, value}, err)) ==
                     STATUS_OK &&
                 given->dimensions[space_find(given, key)].choice_count != 1)
            status = error_set(err, ERR_INPUT, "%s: give it one value", key);
    }
    json_free(scratch);
    return status;
}

/* A key that is not given keeps the best setting's value. */
static enum status complete(const struct study *study, const struct space *given,
                            const char **values, struct error *err)
{
    const struct space *space = &study->design.space;
    struct standings standings = {0};
    TRY(standings_find(&standings, study, err));
    const struct study_setting *best =
        standings.count > 0 ? &study->settings[standings.items->setting] : NULL;
    standings_free(&standings);
    for (int i = 0; i < space->count; i++) {
        int place = space_find(given, space->dimensions[i].key);
        const char *const *choices = place == UNSET ? NULL : given->dimensions[place].choices;
        if (!choices && !best)
            return error_set(err, ERR_INPUT, "give %s too", space->dimensions[i].key);
        values[i] = choices ? *choices : best->values[i];
    }
    return STATUS_OK;
}

static enum status queue(struct order *order, struct space *given, struct error *err)
{
    const struct study *study = order->study;
    const char *values[SPACE_MOST_KEYS];
    struct experiment *experiment;
    TRY(read_given(order, given, err));
    TRY(complete(study, given, values, err));
    struct path words = space_setting_words(&study->design.space, values);
    int known = history_find_setting(study, values);
    if (known != UNSET)
        return error_set(err, ERR_INPUT, "trial %d has %s already", known * study->design.seeds + 1,
                         words.text);
    if (study_planned_trials(study) + study->design.seeds > SPEC_MOST_STUDY_TRIALS)
        return error_set(err, ERR_INPUT, "a study may have at most %s trials",
                         format_count(SPEC_MOST_STUDY_TRIALS).text);
    for (int i = 0; i < study->design.space.count; i++)
        if (path_is_url(space_value_words(values[i]).text) &&
            address_has_secrets(space_value_words(values[i]).text))
            return error_set(err, ERR_INPUT,
                             "an address with a password or a signature cannot be stored");
    TRY(design_try(&study->design, values, &experiment, err));
    experiment_free(experiment);
    *order->answer = path_format("queued %s as trial %d", words.text, study->trial_count + 1);
    return journal_add_setting(&order->lock, values, true, err);
}

static enum status on_queue(struct order *order, struct error *err)
{
    struct space given = {0};
    enum status status = queue(order, &given, err);
    space_free(&given);
    return status;
}

const struct command_help study_command_helps[] = {
    {"pause", "", "Save a checkpoint of every trial, and pause"},
    {"resume", "", "Resume after a pause"},
    {"stop", "[TRIAL]", "Stop one trial, or all workers if none is named"},
    {"promote", "TRIAL", "Train this trial's setting to the end"},
    {"queue", "KEY=VALUE...", "Try one more setting"},
    {NULL},
};

static enum status (*const handlers[COUNT_OF(study_command_helps) - 1])(struct order *order,
                                                                        struct error *err) = {
    on_pause, on_resume, on_stop, on_promote, on_queue};

enum status study_command(struct study *study, const char *line, struct path *answer,
                          struct error *err)
{
    struct path words = path_format("%s", line);
    struct order order = {.study = study, string_trim(words.text), answer};
    const char *name = string_take_word(&order.rest);
    const struct command_help *help = study_command_helps;
    while (help->name && !string_equal(help->name, name))
        help++;
    if (!help->name)
        return error_set(
            err, ERR_INPUT,
            "unknown command \"%s\"; a study takes pause, resume, stop, promote and queue", name);
    if (*order.rest ? !*help->arguments : *help->arguments && *help->arguments != '[')
        return error_set(err, ERR_INPUT, "usage: %s %s", help->name, help->arguments);
    enum status status = journal_lock(&order.lock, study, err);
    if (status == STATUS_OK)
        status = handlers[help - study_command_helps](&order, err);
    journal_unlock(&order.lock);
    return status;
}

enum status study_settle(struct study *study, struct error *err)
{
    struct journal_lock lock;
    enum status status = journal_lock(&lock, study, err);
    if (status == STATUS_OK)
        status = ending_record_by_hand(&lock, err);
    journal_unlock(&lock);
    return status;
}

static enum status move_data(struct journal_lock *lock, const char *path, struct error *err)
{
    const struct study_design *design = &lock->study->design;
    const char *key = media[design->experiment->data.medium].whole_key;
    if (space_find(&design->space, path_format("data.%s", key).text) != UNSET)
        return error_set(err, ERR_INPUT, "--data: this study varies data.%s", key);
    if (!path_exists(path))
        return error_system(err, ERR_INPUT, "--data: %s", path);
    json_put_string(journal_begin(lock, RECORD_DATA), "path", path_resolve(NULL, path).text);
    return journal_commit(lock, err);
}

static enum status amend(struct journal_lock *lock, struct study_amendment amendment,
                         struct error *err)
{
    const struct study *study = lock->study;
    if (amendment.data)
        TRY(move_data(lock, amendment.data, err));
    if (amendment.settings > MAX(study->budget, study->design.experiment->study.trials))
        TRY(journal_set_budget(lock, amendment.settings, err));
    if (amendment.revives && study->is_paused)
        TRY(journal_note(lock, RECORD_RESUME, UNSET, err));
    for (int i = 0; amendment.revives && i < study->trial_count; i++)
        if (study->trials[i].state == STUDY_FAILED)
            TRY(journal_note(lock, RECORD_WAKE, i, err));
    return STATUS_OK;
}

enum status study_amend(struct study *study, struct study_amendment amendment, struct error *err)
{
    struct journal_lock lock;
    enum status status = journal_lock(&lock, study, err);
    if (status == STATUS_OK)
        status = amend(&lock, amendment, err);
    journal_unlock(&lock);
    return status;
}
