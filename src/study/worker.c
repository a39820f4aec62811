#include "study/worker.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "folder/folder.h"
#include "study/ending.h"
#include "study/presence.h"
#include "study/process.h"
#include "study/schedule.h"

enum { MOST_RUNTIME_SETTINGS = 16 };

/* If so many settings in a row fail before their first step, the fault is the machine's. */
enum { MOST_FALSE_STARTS = 3 };

/* How often it looks for others' records. A trial's end wakes it at once. */
static const struct timespec glance = {.tv_nsec = 250000000};

struct worker {
    struct study *study;
    const struct worker_options *options;
    struct worker_outcome *outcome;
    struct text news;
    int number, halts;
    struct presence presence;
    struct trial_process *processes; /* one for each job */
    bool has_started_any;
    int false_starts, last_setting; /* that was one */
    struct error failure;           /* the first, on which it stops its trials and leaves */
};

static sigset_t taken_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGXFSZ};
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void worker_hold_signals(void)
{
    sigset_t set = taken_signals();
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the trials' statuses would be lost */
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static struct trial_process *end_of_processes(const struct worker *worker)
{
    return worker->processes + worker->options->capacity.jobs;
}

static void take_signals(struct worker *worker, struct timespec patience)
{
    sigset_t set = taken_signals();
    for (int number; (number = sigtimedwait(&set, NULL, &patience)) > 0;
         patience = (struct timespec){0}) {
        if (number == SIGINT || number == SIGTERM)
            worker->outcome->signal = number;
        for (struct trial_process *own = worker->processes; own < end_of_processes(worker); own++)
            if (number == SIGUSR1 && own->id > 0)
                kill(own->id, SIGUSR1);
    }
}

static struct trial_report report_of(const struct study *study, int trial)
{
    struct trial_report report = report_none();
    report_read(study_trial_folder(study, trial).text, study->metric, &report);
    return report;
}

static enum status enlist(struct worker *worker, struct journal_lock *lock, struct error *err)
{
    const struct study *study = worker->study;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    worker->number = study->worker_count;
    worker->halts = study->halts;
    TRY(presence_take(&worker->presence, study, worker->number, err));
    struct json_writer *writer = journal_begin(lock, RECORD_WORKER);
    json_put_printable(writer, "host", host);
    json_put_integer(writer, "process", getpid());
    TRY(journal_commit(lock, err));
    return ending_record_by_hand(lock, err);
}

static enum status count_false_start(struct worker *worker, int number, int64_t step_before,
                                     struct error *err)
{
    const struct study_trial *trial = &worker->study->trials[number];
    int setting = number / worker->study->design.seeds;
    if (trial->state != STUDY_FAILED || trial->report.step > step_before) {
        worker->false_starts = 0;
        return STATUS_OK;
    }
    worker->false_starts += worker->false_starts == 0 || setting != worker->last_setting;
    worker->last_setting = setting;
    return worker->false_starts < MOST_FALSE_STARTS
               ? STATUS_OK
               : error_set(err, ERR_IO, "no trial can begin on this machine: %s", trial->error);
}

/* A long run's records take a while to read, so that is done before the lock is taken. */
static enum status reap(struct worker *worker, struct trial_process *process, struct error *err)
{
    int status;
    struct path last_words;
    if (!process_reap(process, &status, &last_words))
        return STATUS_OK;
    struct trial_report report = report_of(worker->study, process->trial);
    int64_t step_before = worker->study->trials[process->trial].report.step;
    struct journal_lock lock;
    enum status result = journal_lock(&lock, worker->study, err);
    if (result == STATUS_OK)
        result = ending_record(&lock, process->trial, &report,
                               &(struct trial_exit){status, last_words.text}, err);
    journal_unlock(&lock);
    TRY(result);
    return count_false_start(worker, process->trial, step_before, err);
}

/* A trial whose worker has gone is about to need a job, so it counts as taking one. With one job,
 * the order of the trials is then the same however often the study is killed. */
static enum status take_over(struct worker *worker, struct journal_lock *lock, int *dying,
                             struct error *err)
{
    const struct study *study = worker->study;
    for (int i = 0; i < study->trial_count; i++) {
        if (study->trials[i].state != STUDY_RUNNING || study->trials[i].worker == worker->number)
            continue;
        enum liveness liveness = presence_of(study, study->trials[i].worker);
        *dying += liveness == WORKER_DYING;
        if (liveness != WORKER_DEAD)
            continue;
        struct trial_report report = report_of(study, i);
        TRY(ending_record(lock, i, &report, NULL, err));
    }
    return STATUS_OK;
}

/* A trial that has begun keeps its threads, on which its bits depend. */
static enum status launch(struct worker *worker, struct trial_process *process, struct error *err)
{
    const struct worker_options *options = worker->options;
    const struct worker_capacity *capacity = &options->capacity;
    struct setting runtime[MOST_RUNTIME_SETTINGS + 3];
    int count = 0, job = (int)(process - worker->processes);
    struct path threads = path_format("%d", process->threads);
    struct path device = path_format("cuda:%d", job % MAX(capacity->gpus, 1));
    struct path cache = path_format("%.0f", capacity->cache_mb);
    for (int i = MAX(options->runtime_count - MOST_RUNTIME_SETTINGS, 0); i < options->runtime_count;
         i++)
        runtime[count++] = options->runtime[i];
    bool has_begun = folder_is_run(study_trial_folder(worker->study, process->trial).text);
    runtime[count++] = (struct setting){"runtime.threads", has_begun ? "0" : threads.text};
    if (capacity->gpus > 0)
        runtime[count++] = (struct setting){"runtime.device", device.text};
    if (!isnan(capacity->cache_mb))
        runtime[count++] = (struct setting){"runtime.cache_mb", cache.text};
    worker->has_started_any = true;
    return process_start(
        process, worker->study,
        (struct process_options){runtime, count, options->deadline - clock_seconds()}, err);
}

struct load {
    int jobs, threads;
    struct trial_process *free; /* or NULL */
};

static struct load load_of(const struct worker *worker)
{
    struct load load = {0};
    for (struct trial_process *own = end_of_processes(worker); own-- > worker->processes;) {
        load.jobs += own->id > 0;
        load.threads += own->id > 0 ? own->threads : 0;
        load.free = own->id > 0 ? load.free : own;
    }
    return load;
}

static int count_threads(const struct worker *worker, int trial)
{
    const struct study *study = worker->study;
    int key = space_find(&study->design.space, "runtime.threads");
    int64_t threads = study->trials[trial].report.threads;
    if (threads == 0 && key != UNSET &&
        string_to_integer(study_setting_of(study, trial)->values[key], &threads) && threads == 0)
        return worker->options->capacity.cores;
    return threads > 0 ? (int)threads : worker->options->capacity.threads;
}

static enum status start_trials(struct worker *worker, struct journal_lock *lock, struct error *err)
{
    const struct worker_capacity *capacity = &worker->options->capacity;
    const struct study *study = worker->study;
    int dying = 0, trial;
    TRY(take_over(worker, lock, &dying, err));
    for (struct load load; !study->is_paused && study->halts == worker->halts &&
                           (load = load_of(worker)).free && load.jobs + dying < capacity->jobs;) {
        TRY(schedule_next(lock, &trial, err));
        if (trial == UNSET)
            break;
        int threads = count_threads(worker, trial);
        if (load.jobs > 0 && capacity->gpus == 0 && load.threads + threads > capacity->cores)
            break;
        struct json_writer *writer = journal_begin(lock, RECORD_START);
        json_put_integer(writer, "trial", trial + 1);
        json_put_integer(writer, "worker", worker->number + 1);
        TRY(journal_commit(lock, err));
        *load.free = (struct trial_process){.trial = trial, threads};
        TRY(launch(worker, load.free, err));
    }
    return STATUS_OK;
}

static enum status with_lock(struct worker *worker,
                             enum status (*act)(struct worker *worker, struct journal_lock *lock,
                                                struct error *err),
                             struct error *err)
{
    struct journal_lock lock;
    enum status status = journal_lock(&lock, worker->study, err);
    if (status == STATUS_OK)
        status = act(worker, &lock, err);
    journal_unlock(&lock);
    return status;
}

static bool is_sent_away(const struct worker *worker)
{
    return worker->outcome->signal || worker->study->halts > worker->halts ||
           worker->failure.status != STATUS_OK;
}

/* However short the time limit, one trial is started, so that a requeued job gets somewhere. Trials
 * keep to the limit by themselves. */
static bool is_out_of_time(const struct worker *worker)
{
    return clock_seconds() >= worker->options->deadline;
}

static bool has_no_more_to_do(const struct worker *worker)
{
    const struct study *study = worker->study;
    if (worker->options->leaves_when_idle)
        return study->is_paused || !schedule_expects_more(study);
    return schedule_is_over(study);
}

static void note_failure(struct worker *worker, enum status status, const struct error *err)
{
    if (status != STATUS_OK && worker->failure.status == STATUS_OK)
        worker->failure = *err;
}

/* False once it is to leave. */
static bool turn(struct worker *worker)
{
    struct study *study = worker->study;
    struct error err;
    for (struct trial_process *own = worker->processes; own < end_of_processes(worker); own++)
        note_failure(worker, reap(worker, own, &err), &err);
    bool may_start = !is_sent_away(worker) && load_of(worker).free &&
                     !(is_out_of_time(worker) && worker->has_started_any);
    note_failure(worker,
                 may_start ? with_lock(worker, start_trials, &err) : journal_catch_up(study, &err),
                 &err);
    for (struct trial_process *own = worker->processes; own < end_of_processes(worker); own++)
        if (own->id > 0 &&
            (is_sent_away(worker) || study->is_paused || study->trials[own->trial].is_told_to_stop))
            process_stop(own);
    if (worker->news.length > 0)
        worker->options->tell(worker->options->context, &worker->news);
    text_clear(&worker->news);
    if (load_of(worker).jobs > 0)
        return true;
    if (is_sent_away(worker) || has_no_more_to_do(worker))
        return false;
    return !(worker->outcome->is_out_of_time = is_out_of_time(worker));
}

enum status worker_work(struct study *study, const struct worker_options *options,
                        struct worker_outcome *outcome, struct error *err)
{
    struct worker worker = {study, options, outcome, .presence = {-1, -1}};
    *outcome = (struct worker_outcome){0};
    if (!(worker.processes = calloc((size_t)options->capacity.jobs, sizeof *worker.processes)))
        return error_memory(err);
    note_failure(&worker, with_lock(&worker, enlist, err), err);
    study->news = &worker.news;
    for (take_signals(&worker, (struct timespec){0}); turn(&worker);)
        take_signals(&worker, glance);
    study->news = NULL;
    presence_leave(&worker.presence, study, worker.number);
    free(worker.processes);
    text_free(&worker.news);
    *err = worker.failure;
    return worker.failure.status;
}
