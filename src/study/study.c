#include "study/study.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"
#include "study/journal.h"
#include "study/presence.h"

/* A start that was cut short leaves a journal with no more than its first record. */
static bool has_false_start(const char *journal)
{
    static const char first[] = "{\"type\":\"study\",";
    struct stat info;
    return stat(journal, &info) == 0 &&
           (info.st_size == 0 || file_has_at(journal, 0, first, strlen(first)));
}

enum status study_expect_free(const char *folder, struct error *err)
{
    static const char *const names[] = {FOLDER_STUDY_JOURNAL, FOLDER_STUDY, FOLDER_STUDY_BEST,
                                        FOLDER_EXPERIMENT, "trial-1"};
    for (int i = has_false_start(path_join(folder, *names).text); i < COUNT_OF(names); i++)
        if (path_exists(path_join(folder, names[i]).text) && !folder_is_study(folder))
            return error_set(err, ERR_INPUT, "%s: it holds %s already; choose another --out",
                             folder, names[i]);
    return STATUS_OK;
}

/* study.json comes last, and makes the folder a study. */
static enum status write_first(struct journal_lock *lock, const struct study_design *design,
                               struct study_findings findings, struct error *err)
{
    const char *folder = lock->study->folder.text;
    if (folder_is_study(folder))
        return STATUS_OK;
    TRY(fixes_copy_write(folder, &design->experiment->data, err));
    struct json_writer *writer = journal_begin(lock, RECORD_STUDY);
    json_put_string(writer, "metric", metric_table[findings.metric].name);
    json_put_number(writer, "trial_bytes", findings.trial_bytes);
    TRY(journal_commit(lock, err));
    return durable_save(path_join(folder, FOLDER_STUDY).text, &design->json, err);
}

enum status study_create(const char *folder, const struct study_design *design,
                         struct study_findings findings, struct error *err)
{
    TRY(study_expect_free(folder, err));
    TRY(durable_make_folder(folder, err));
    struct path journal = path_join(folder, FOLDER_STUDY_JOURNAL);
    int fd = open(journal.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(err, ERR_IO, "%s: cannot write", journal.text);
    close(fd);

    struct study blank = {path_format("%s", folder)};
    struct journal_lock lock;
    enum status status = journal_lock(&lock, &blank, err);
    if (status == STATUS_OK)
        status = write_first(&lock, design, findings, err);
    journal_unlock(&lock);
    study_close(&blank);
    return status;
}

enum status study_open(struct study *study, const char *folder, struct error *err)
{
    *study = (struct study){path_format("%s", folder)};
    for (size_t end = strlen(study->folder.text); end > 1 && study->folder.text[end - 1] == '/';)
        study->folder.text[--end] = '\0';
    if (!folder_is_study(folder))
        return error_set(err, ERR_INPUT, "%s: not a study: it has no " FOLDER_STUDY " and journal",
                         folder);
    TRY(design_read(&study->design, path_join(folder, FOLDER_STUDY).text, err));
    study->budget = study->design.experiment->study.trials;
    return journal_catch_up(study, err);
}

void study_close(struct study *study)
{
    design_free(&study->design);
    free(study->settings);
    free(study->trials);
    free(study->workers);
    dictionary_free(&study->known);
    pool_free(&study->pool);
    *study = (struct study){0};
}

static void look_at(struct study *study, int number)
{
    struct study_trial *trial = &study->trials[number];
    struct path run = study_trial_folder(study, number);
    bool is_running = trial->state == STUDY_RUNNING;
    if (!is_running && (trial->worker == UNSET || !report_is_behind(run.text, &trial->report)))
        return;
    report_read(run.text, study->metric, &trial->report);
    if (is_running && trial->worker != UNSET && study->workers[trial->worker].is_alive)
        return;
    if (trial->report.state == STATE_DONE)
        history_end_trial(study, trial, STUDY_DONE);
    else if (is_running)
        history_end_trial(study, trial, STUDY_WAITING);
}

/* Who is alive is asked first, so that the last records of one who has gone cannot be missed. */
enum status study_look(struct study *study, struct error *err)
{
    for (int i = 0; i < study->worker_count; i++)
        study->workers[i].is_alive =
            study->workers[i].is_alive && presence_of(study, i) != WORKER_DEAD;
    TRY(journal_catch_up(study, err));
    for (int i = 0; i < study->trial_count; i++)
        look_at(study, i);
    return STATUS_OK;
}

int study_count_workers(const struct study *study)
{
    int count = 0;
    for (int i = 0; i < study->worker_count; i++)
        count += study->workers[i].is_alive;
    return count;
}
