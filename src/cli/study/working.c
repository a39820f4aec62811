#include "cli/study/working.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/format.h"
#include "cli/session/recorded.h"
#include "cli/study/capacity.h"
#include "folder/folder.h"
#include "study/schedule.h"

/* Nobody may be reading, and then the study goes on all the same. */
static void tell(void *stream, const struct text *lines)
{
    fputs(text_string(lines), stream);
    fflush(stream);
}

static int exit_status_of(const struct study *study, struct worker_outcome outcome)
{
    if (outcome.signal)
        return EXIT_SIGNALLED + outcome.signal;
    if (outcome.is_out_of_time)
        return EXIT_OUT_OF_TIME;
    bool is_in_vain = schedule_is_over(study) && study_count_trials(study, STUDY_DONE) == 0;
    return is_in_vain ? EXIT_FAILED : EXIT_DONE;
}

/* A trial is alone, even where a launcher has started several workers. */
static int work(struct working working, struct worker_capacity capacity)
{
    const struct arguments *arguments = working.arguments;
    struct setting runtime[MOST_SETTINGS];
    struct worker_options options = {capacity,
                                     runtime,
                                     .deadline = arguments->deadline,
                                     getenv("SLURM_ARRAY_TASK_ID") != NULL,
                                     tell,
                                     arguments->given[OPTION_JSON] ? stderr : stdout};
    struct worker_outcome outcome;
    struct error err;
    for (int i = 0; i < arguments->setting_count; i++)
        if (setting_is_runtime(arguments->settings[i]))
            runtime[options.runtime_count++] = arguments->settings[i];
    setenv("STOKER_MPI", "0", true);
    cli_print_line(options.context, "%s: %s at a time, on %s with %s each",
                   working.study->folder.text, format_plural(capacity.jobs, "trial").text,
                   capacity.gpus > 0 ? format_plural(capacity.gpus, "GPU").text : "this machine",
                   format_plural(capacity.threads, "thread").text);
    return worker_work(working.study, &options, &outcome, &err) == STATUS_OK
               ? exit_status_of(working.study, outcome)
               : cli_fail(&err);
}

int working_run(struct working working)
{
    worker_hold_signals();
    return work(working, capacity_find(working.study, working.given));
}

static void send_number(int pipe, int number)
{
    durable_write_fully(pipe, &number, sizeof number);
}

static int receive_number(int pipe, int otherwise)
{
    int number;
    return read(pipe, &number, sizeof number) == sizeof number ? number : otherwise;
}

static _Noreturn void work_apart(struct working working, int pipe)
{
    worker_hold_signals();
    struct worker_capacity capacity = capacity_find(working.study, working.given);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int log = open(path_join(working.study->folder.text, FOLDER_LOG).text,
                   O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    setsid();
    dup2(null, STDIN_FILENO);
    dup2(log >= 0 ? log : null, STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    send_number(pipe, getpid());
    send_number(pipe, work(working, capacity));
    _exit(EXIT_DONE);
}

static bool has_ended(struct detached_worker worker, int milliseconds)
{
    return poll(&(struct pollfd){worker.pipe, POLLIN}, 1, milliseconds) != 0;
}

static bool has_joined(const struct study *study, int earlier, pid_t process)
{
    for (int i = earlier; i < study->worker_count; i++)
        if (study->workers[i].process == process)
            return true;
    return false;
}

enum status working_detach(struct working working, struct detached_worker *worker,
                           struct error *err)
{
    int ends[2], earlier = working.study->worker_count;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(err, ERR_IO, "cannot start a process");
    fflush(NULL);
    pid_t between = fork();
    if (between == 0 && close(ends[0]) == 0 && fork() == 0)
        work_apart(working, ends[1]);
    if (between == 0)
        _exit(EXIT_DONE);
    close(ends[1]);
    if (between > 0)
        waitpid(between, NULL, 0);
    *worker = (struct detached_worker){receive_number(ends[0], 0), ends[0]};
    if (worker->process == 0) {
        close(worker->pipe);
        return error_set(err, ERR_IO, "cannot start a process");
    }
    while (!has_joined(working.study, earlier, worker->process) && !has_ended(*worker, 5))
        TRY(study_look(working.study, err));
    return STATUS_OK;
}

bool working_has_ended(struct detached_worker worker)
{
    return has_ended(worker, 0);
}

/* Being asked to stop is no failure. */
int working_stop(struct detached_worker worker)
{
    bool is_asked = !working_has_ended(worker);
    if (is_asked)
        kill(worker.process, SIGTERM);
    int status = receive_number(worker.pipe, EXIT_SIGNALLED + SIGKILL);
    close(worker.pipe);
    return is_asked && status == EXIT_SIGNALLED + SIGTERM ? EXIT_DONE : status;
}
