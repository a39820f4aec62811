#include "study/ending.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/durable.h"
#include "folder/folder.h"
#include "protocol/exit.h"
#include "study/standings.h"

/* A crash would likely come again. A kill is more often somebody's doing, but may be the kernel's,
 * for want of memory. */
enum { MOST_CRASHES = 2, MOST_KILLS = 20 };

struct ending {
    enum study_state state;
    int deaths;
    struct path error;
};

static bool was_interrupted(int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_SIGNALLED;
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
           (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_OUT_OF_TIME);
}

static struct ending of_death(const struct study_trial *trial, const struct trial_report *report,
                              int signal)
{
    int deaths = report->saved_step > trial->report.saved_step ? 1 : trial->deaths + 1;
    return (struct ending){
        deaths < (signal == SIGKILL ? MOST_KILLS : MOST_CRASHES) ? STUDY_WAITING : STUDY_FAILED,
        deaths, path_format("it was ended by signal %d (%s)", signal, strsignal(signal))};
}

static struct ending judge(const struct study *study, int number, const struct trial_report *report,
                           const struct trial_exit *exit)
{
    const struct study_trial *trial = &study->trials[number];
    if (report->state == STATE_DONE && isnan(report->score))
        return (struct ending){STUDY_FAILED, .error = path_format("it has no validation score")};
    if (report->state == STATE_DONE)
        return (struct ending){STUDY_DONE};
    if (report->state == STATE_DIVERGED)
        return (struct ending){STUDY_DIVERGED, .error = path_format("%s", report->error)};
    if (!exit || was_interrupted(exit->status) ||
        folder_find_use(study_trial_folder(study, number).text) == FOLDER_IN_USE)
        return (struct ending){STUDY_WAITING, trial->deaths};
    if (WIFSIGNALED(exit->status))
        return of_death(trial, report, WTERMSIG(exit->status));
    if (WEXITSTATUS(exit->status) != 0)
        return (struct ending){STUDY_FAILED, .error = *exit->last_words
                                                          ? path_format("%s", exit->last_words)
                                                          : path_format("its exit status was %d",
                                                                        WEXITSTATUS(exit->status))};
    bool is_at_rung =
        trial->aim < study->design.rung_count && report->reading.latest_step == report->step &&
        report->step >= state_step_at_percent(report->total_steps, study->design.rungs[trial->aim]);
    return (struct ending){is_at_rung ? STUDY_PRUNED : STUDY_STOPPED};
}

/* The lock keeps an older choice from coming last. */
static enum status link_best(const struct journal_lock *lock, struct error *err)
{
    const struct study *study = lock->study;
    struct standings standings = {0};
    TRY(standings_find(&standings, study, err));
    int best = standings.best_trial;
    standings_free(&standings);
    if (best == UNSET)
        return STATUS_OK;
    struct path link = path_join(study->folder.text, FOLDER_STUDY_BEST), was = {""};
    struct path run = study_trial_folder(study, best);
    bool is_link = readlink(link.text, was.text, sizeof was.text - 1) >= 0;
    if (!is_link && path_exists(link.text))
        return error_set(err, ERR_INPUT,
                         "%s: it should be a link to the best run; remove it, and resume",
                         link.text);
    return string_equal(was.text, path_name(run.text))
               ? STATUS_OK
               : durable_link(link.text, path_name(run.text), err);
}

enum status ending_record(struct journal_lock *lock, int trial, const struct trial_report *report,
                          const struct trial_exit *exit, struct error *err)
{
    struct ending ending = judge(lock->study, trial, report, exit);
    struct json_writer *writer = journal_begin(lock, RECORD_END);
    json_put_integer(writer, "trial", trial + 1);
    json_put_string(writer, "state", study_state_names[ending.state]);
    json_put_integer(writer, "deaths", ending.deaths);
    if (*ending.error.text)
        json_put_printable(writer, "error", ending.error.text);
    report_write(report, writer);
    TRY(journal_commit(lock, err));
    return link_best(lock, err);
}

enum status ending_record_by_hand(struct journal_lock *lock, struct error *err)
{
    const struct study *study = lock->study;
    for (int i = 0; i < study->trial_count; i++) {
        struct path run = study_trial_folder(study, i);
        struct trial_report report = report_none();
        if (study->trials[i].state != STUDY_RUNNING &&
            report_is_behind(run.text, &study->trials[i].report))
            report_read(run.text, study->metric, &report);
        if (report.state == STATE_DONE)
            TRY(ending_record(lock, i, &report, NULL, err));
    }
    return link_best(lock, err);
}
