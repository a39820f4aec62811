#include "cli/session/supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "cli/cli.h"
#include "ui/ui.h"

enum { SIGNAL_RELEASE = SIGUSR2 };

struct supervisor {
    pid_t child;
    bool has_terminal;
    struct termios modes; /* as the shell left them */
};

static void interrupt(int number)
{
    (void)number;
}

/* From now on, a call that a frozen terminal blocks fails within a second. */
static void lose_patience(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{1}, {1}}, NULL);
}

/* Modes that the child did not put back show that it did not leave the workbench either. */
static void restore_terminal(const struct supervisor *supervisor)
{
    struct termios modes;
    if (!supervisor->has_terminal || tcgetattr(STDIN_FILENO, &modes) != 0 ||
        modes.c_lflag == supervisor->modes.c_lflag || tcgetpgrp(STDIN_FILENO) != getpgrp())
        return;
    tcflush(STDIN_FILENO, TCIFLUSH);
    tcsetattr(STDIN_FILENO, TCSANOW, &supervisor->modes);
    ui_reset_terminal();
}

/* The shell must see its own child stop, and the two go on together. */
static void stop_too(const struct supervisor *supervisor)
{
    raise(SIGSTOP);
    kill(supervisor->child, SIGCONT);
}

static void follow_child(const struct supervisor *supervisor)
{
    int status;
    if (waitpid(supervisor->child, &status, WNOHANG | WUNTRACED) != supervisor->child)
        return;
    if (WIFSTOPPED(status)) {
        stop_too(supervisor);
        return;
    }
    lose_patience();
    restore_terminal(supervisor);
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    cli_print_line(stderr, "stoker: ended by signal %d (%s); all that was saved is intact",
                   WTERMSIG(status), strsignal(WTERMSIG(status)));
    _exit(EXIT_SIGNALLED + WTERMSIG(status));
}

/* What the terminal sends reaches the whole group, so the child has that already. A hang-up is the
 * exception: it may go to the Unix session's leader alone. */
static _Noreturn void keep(const struct supervisor *supervisor, const sigset_t *awaited)
{
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        if (number == SIGCHLD)
            follow_child(supervisor);
        else if (number == SIGNAL_RELEASE && info.si_pid == supervisor->child)
            _exit(EXIT_DONE);
        else if (number > 0 && (number == SIGHUP || info.si_code != SI_KERNEL))
            kill(supervisor->child, number);
    }
}

enum status supervisor_fork(struct error *err)
{
    static const int numbers[] = {SIGCHLD, SIGNAL_RELEASE, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1,        SIGTSTP, SIGWINCH};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    for (int i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&awaited, numbers[i]);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the child's status would be lost */
    sigprocmask(SIG_BLOCK, &awaited, &before);

    struct supervisor supervisor;
    supervisor.has_terminal = tcgetattr(STDIN_FILENO, &supervisor.modes) == 0;
    pid_t parent = getpid();
    supervisor.child = fork();
    if (supervisor.child > 0)
        keep(&supervisor, &awaited);
    sigaddset(&before, SIGHUP); /* it waits for whoever takes the signals */
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (supervisor.child < 0)
        return error_system(err, ERR_IO, "cannot start a process");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    return STATUS_OK;
}

static void redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags | O_CLOEXEC);
    if (opened < 0)
        opened = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(opened, fd);
    close(opened);
}

void supervisor_release(const char *log)
{
    prctl(PR_SET_PDEATHSIG, 0);
    setsid();
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, log ? log : "/dev/null", O_WRONLY | O_APPEND);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    kill(getppid(), SIGNAL_RELEASE);
}
