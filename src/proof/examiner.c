#include "proof/examiner.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/strings.h"
#include "base/system.h"
#include "proof/verdicts.h"

/* The child's own alarm keeps these, so a child that is orphaned does not hang on. The first is for
 * work on one op on the GPU, in which the driver may have to compile a kernel. */
enum { MOST_SECONDS = 60, MOST_SECONDS_ON_CPU = 1200 };

void examiner_serve(struct backend *backend, const struct error *refusal)
{
    struct answerer answerer = {backend};
    struct inquiry inquiry;
    struct reply reply = {.is_lost = !backend}; /* the first is its greeting */
    if (!backend)
        string_copy(reply.error.message, sizeof reply.error.message, refusal->message);
    while (send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL) > 0 && !reply.is_lost &&
           recv(STDIN_FILENO, &inquiry, sizeof inquiry, 0) == sizeof inquiry) {
        memset(&reply, 0, sizeof reply);
        alarm(inquiry.kind == ASK_SPECIMEN || inquiry.kind == ASK_CONFORMANCE ? MOST_SECONDS_ON_CPU
                                                                              : MOST_SECONDS);
        answerer_answer(&answerer, &inquiry, &reply);
        alarm(0);
    }
    answerer_close(&answerer);
}

/* It has a process group of its own, lest Ctrl-C seem to be an engine's doing. */
static int spawn(struct examiner *examiner, int socket)
{
    char word[] = EXAMINER_WORD, threads[16];
    struct path program = system_program();
    char *words[] = {program.text, word, examiner->backend->name, threads, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    string_format(threads, sizeof threads, "%d", examiner->backend->threads);
    sigemptyset(&none);
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the status would be lost */
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, examiner->words, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, examiner->words, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int failure =
        posix_spawn(&examiner->process, program.text, &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* Gives the child's status, and the last line that it printed. */
static int reap(struct examiner *examiner, char *last_line, size_t size)
{
    char tail[400] = "";
    int status = 0;
    close(examiner->socket);
    while (waitpid(examiner->process, &status, 0) < 0 && errno == EINTR)
        continue;
    off_t end = lseek(examiner->words, 0, SEEK_END);
    if (pread(examiner->words, tail, sizeof tail - 1, MAX(end - (off_t)sizeof tail + 1, 0)) < 0)
        tail[0] = '\0';
    close(examiner->words);
    examiner->process = 0;
    const char *lines = string_trim(tail), *line = strrchr(lines, '\n');
    string_copy(last_line, size, line ? line + 1 : lines);
    return status;
}

void examiner_dismiss(struct examiner *examiner)
{
    char unused[1];
    if (examiner->process) {
        kill(examiner->process, SIGKILL);
        reap(examiner, unused, sizeof unused);
    }
    answerer_close(&examiner->stand_in);
}

/* A signal that somebody has sent, as when memory runs short, says nothing of the backend. */
static enum status explain_death(struct examiner *examiner, struct reply *reply, struct error *err)
{
    char said[300];
    int status = reap(examiner, said, sizeof said),
        signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP)
        return error_set(err, ERR_IO, "the process that checks it was ended by SIG%s",
                         signal == SIGKILL   ? "KILL; is memory short?"
                         : signal == SIGTERM ? "TERM"
                         : signal == SIGINT  ? "INT"
                                             : "HUP");
    *reply = (struct reply){.is_lost = true};
    if (signal == SIGALRM)
        error_format(&reply->error, ERR_BACKEND, "%s", VERDICT_OF_A_HANG);
    else
        error_format(&reply->error, ERR_BACKEND, "it crashed (%s)%s%s",
                     signal ? strsignal(signal) : "it exited", *said ? ": " : "", said);
    return STATUS_OK;
}

static enum status await(struct examiner *examiner, struct reply *reply, struct error *err)
{
    enum { MILLISECONDS = 100 };
    do {
        if (progress_report(&examiner->backend->progress, examiner->activity, examiner->done,
                            examiner->total, err) != STATUS_OK) {
            examiner_dismiss(examiner);
            return err->status;
        }
    } while (poll(&(struct pollfd){examiner->socket, POLLIN}, 1, MILLISECONDS) <= 0);
    if (recv(examiner->socket, reply, sizeof *reply, 0) != sizeof *reply)
        return explain_death(examiner, reply, err);
    if (reply->is_lost)
        examiner_dismiss(examiner);
    return STATUS_OK;
}

static void stand_in(struct examiner *examiner, const struct error *reason)
{
    examiner_dismiss(examiner);
    examiner->stand_in.backend = examiner->backend;
    progress_note(&examiner->backend->progress,
                  "the self-check runs in this process, since a second one cannot use the GPU: %s",
                  reason->message);
}

static enum status start(struct examiner *examiner, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, ERR_IO, "cannot start a process to check it");
    examiner->socket = ends[0];
    examiner->words = memfd_create("words", MFD_CLOEXEC);
    int failure = examiner->words < 0 ? errno : spawn(examiner, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        if (examiner->words >= 0)
            close(examiner->words);
        examiner->process = 0;
        return error_set(err, ERR_IO, "cannot start a process to check it: %s", strerror(failure));
    }
    struct reply greeting = {0};
    TRY(await(examiner, &greeting, err));
    if (greeting.is_lost && examiner->has_no_stand_in)
        return error_set(err, ERR_IO, "%s", greeting.error.message);
    if (greeting.is_lost)
        stand_in(examiner, &greeting.error);
    return STATUS_OK;
}

enum status examiner_ask(struct examiner *examiner, struct inquiry inquiry, struct reply *reply,
                         struct error *err)
{
    if (!examiner->process && !examiner->stand_in.backend)
        TRY(start(examiner, err));
    if (examiner->process) {
        send(examiner->socket, &inquiry, sizeof inquiry, MSG_NOSIGNAL); /* its death shows next */
        TRY(await(examiner, reply, err));
        if (inquiry.kind != ASK_VERDICT || reply->error.status != ERR_MEMORY ||
            examiner->has_no_stand_in)
            return STATUS_OK;
        stand_in(examiner, &reply->error); /* which frees what the child's context took */
    }
    *reply = (struct reply){0};
    TRY(progress_report(&examiner->backend->progress, examiner->activity, examiner->done,
                        examiner->total, err));
    answerer_answer(&examiner->stand_in, &inquiry, reply);
    return STATUS_OK;
}
