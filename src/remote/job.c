#include "remote/job.h"
#include "protocol/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/json.h"
#include "base/strings.h"
#include "base/system.h"

enum { MOST_OUTPUT_BYTES = 1000000, MOST_SETTINGS = 27, MOST_OTHER_WORDS = 16 };
enum { LOW_PRIORITY = 10 };

/* The words end in NULL, and point into the request or into the paths here. */
struct command_line {
    char *words[2 * MOST_SETTINGS + MOST_OTHER_WORDS];
    int count;
    struct path program, step, settings, class;
};

#define ADD(line, ...) add_words(line, (const char *const[]){__VA_ARGS__, NULL})

static void add_words(struct command_line *line, const char *const *words)
{
    for (; *words; words++) /* which posix_spawn() does not change */
        memcpy(&line->words[line->count++], words, sizeof *words);
}

static enum status add_training(struct command_line *line, const char *subcommand,
                                const char *settings, struct error *err)
{
    ADD(line, subcommand, "--detach", "--json");
    line->settings = path_format("%s", settings);
    char *rest = string_trim(line->settings.text);
    for (int i = 0; *rest && i < MOST_SETTINGS; i++)
        ADD(line, "--set", setting_cut(&rest));
    return *rest ? error_set(err, ERR_INPUT, "that is too many settings") : STATUS_OK;
}

static enum status add_model_options(struct command_line *line, const struct job_request *request,
                                     struct error *err)
{
    if (request->variant)
        ADD(line, "--variant", request->variant);
    ADD(line, "--set", request->spares_cores ? "runtime.threads=1" : "runtime.threads=0");
    for (int i = 0; request->options && request->options[i]; i++) {
        if (i == MOST_SETTINGS)
            return error_set(err, ERR_INPUT, "that is too many settings");
        ADD(line, request->options[i]);
    }
    return STATUS_OK;
}

static enum status compose(const struct job_request *request, struct command_line *line,
                           struct error *err)
{
    line->program = system_program();
    line->step = path_format("%lld", (long long)request->step);
    ADD(line, line->program.text);
    switch (request->kind) {
    case JOB_EVALUATE:
    case JOB_REVIEW:
        ADD(line, "eval", "--split", split_names[request->split]);
        if (request->kind == JOB_REVIEW)
            ADD(line, "--as-view");
        TRY(add_model_options(line, request, err));
        break;
    case JOB_EXPLAIN:
        line->class = path_format("--class=%s", request->class);
        ADD(line, "predict", "--explain", "-", "--json", line->class.text);
        TRY(add_model_options(line, request, err));
        break;
    case JOB_EXPORT:
        ADD(line, "export", "-o", request->destination);
        break;
    case JOB_LIST_BATCH:
        ADD(line, "batch");
        break;
    case JOB_FIND_CHANGES:
        ADD(line, "fork", "--dry-run", "--json");
        break;
    case JOB_TRAIN:
        TRY(add_training(line, "train", request->settings, err));
        break;
    case JOB_RESUME:
        TRY(add_training(line, "resume", request->settings, err));
        break;
    case JOB_FORK:
        TRY(add_training(line, "fork", request->settings, err));
        if (request->step != UNSET)
            ADD(line, "--step", line->step.text);
        break;
    }
    if (request->data)
        ADD(line, "--data", request->data);
    ADD(line, "--", request->subject.text);
    if (request->kind == JOB_LIST_BATCH)
        ADD(line, line->step.text);
    if (request->kind == JOB_EXPLAIN)
        ADD(line, request->input ? "/dev/stdin" : request->image);
    return STATUS_OK;
}

static bool starts_run(const struct job *job)
{
    return job->kind >= JOB_TRAIN;
}

/* In a session of its own, so that the terminal's signals do not reach it. Gives an errno. */
static int spawn(struct job *job, char **arguments, int input)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, job->streams[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, job->streams[1], STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(&job->process, arguments[0], &files, &attributes, arguments, environ);
    if (!failure && job->kind == JOB_FIND_CHANGES)
        setpriority(PRIO_PROCESS, (id_t)job->process, LOW_PRIORITY);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* -1 on failure. */
static int open_input(const struct text *input)
{
    if (!input)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd >= 0 && (durable_write_fully(fd, input->data, input->length) < input->length ||
                    lseek(fd, 0, SEEK_SET) < 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void close_streams(struct job *job)
{
    close(job->streams[0]);
    close(job->streams[1]);
    job->process = 0;
}

enum status job_start(struct job *job, const struct job_request *request, struct error *err)
{
    struct command_line line = {0};
    TRY(compose(request, &line, err));
    job_end(job);
    job->kind = request->kind;
    for (int i = 0; i < COUNT_OF(job->streams); i++)
        job->streams[i] = memfd_create("job", MFD_CLOEXEC);
    int input = open_input(request->input);
    enum status status = STATUS_OK;
    if (input < 0 || job->streams[0] < 0 || job->streams[1] < 0 ||
        (errno = spawn(job, line.words, input)) != 0) {
        status = error_system(err, ERR_IO, "cannot start a process");
        close_streams(job);
    }
    if (input >= 0)
        close(input);
    return status;
}

static void read_stream(int fd, off_t most, struct text *text)
{
    char block[4096];
    off_t at = 0;
    for (ssize_t count; at < most && (count = pread(fd, block, sizeof block, at)) > 0; at += count)
        text_append(text, block, (size_t)count);
}

/* What a command that trains has printed names its run, or its study. */
static void note_run(struct job *job)
{
    struct json *answer;
    if (json_parse(text_string(&job->output), job->output.length, JSON_STRICT, &answer,
                   &(struct error){0}) != STATUS_OK)
        return;
    job->run = path_format("%s", json_string(answer, "run", json_string(answer, "study", "")));
    json_free(answer);
}

bool job_poll(struct job *job)
{
    if (!job_is_running(job)) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        return false;
    }
    int status = -1;
    bool is_over = waitpid(job->process, &status, WNOHANG) != 0;
    struct text *output = &job->output;
    job->has_failed = is_over && status != 0;
    text_clear(output);
    bool has_result = is_over && !job->has_failed;
    read_stream(job->streams[!has_result],
                has_result && job->kind == JOB_REVIEW ? INT_MAX : MOST_OUTPUT_BYTES, output);
    const char *last =
        !is_over && output->length > 1 ? memrchr(output->data, '\n', output->length - 1) : NULL;
    if (last)
        text_consume(output, (size_t)(last + 1 - output->data));
    if (is_over)
        close_streams(job);
    if (is_over && starts_run(job) && !job->has_failed)
        note_run(job);
    return is_over;
}

void job_end(struct job *job)
{
    if (job_is_running(job) && !starts_run(job)) {
        kill(job->process, SIGKILL);
        waitpid(job->process, NULL, 0);
    }
    if (job_is_running(job))
        close_streams(job);
    text_free(&job->output);
    *job = (struct job){0};
}
