#include "cli/session/signals.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"

/* One SIGINT can come twice: to the process group, and again from the supervisor. */
static const double echo_seconds = 0.1;

/* Once all is saved, this is how long the terminal has to take the last words. */
static const double grace_seconds = 3;

/* Signals belong to the process, so this does too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct signals *receiver;

static sigset_t taken_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGTSTP, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

static void post(const struct signals *signals, enum command_type type, int number)
{
    struct command command = command_of(type);
    command.signal = number;
    channel_post(signals->channel, &command);
}

static void act(struct signals *signals, int number)
{
    struct ui_signals *ui = &signals->for_ui;
    if (signals->is_unheeded && (number == SIGINT || number == SIGTERM || number == SIGHUP))
        _exit(EXIT_SIGNALLED + number);
    if (number == SIGINT || number == SIGTERM) {
        post(signals, COMMAND_STOP, number);
        ui->told_to_end = number;
    } else if (number == SIGUSR1) {
        post(signals, COMMAND_CHECKPOINT, number);
    } else if (number == SIGHUP) {
        ui->hung_up = true;
    } else if (number == SIGWINCH) {
        ui->resized = true;
    } else if (ui->holds_terminal) {
        ui->suspended = true;
    } else {
        raise(SIGSTOP);
    }
    channel_wake(signals->channel);
}

/* Passes on the signal, if there is one. Returns whether an engine is still at work. */
static bool deliver(int number)
{
    pthread_mutex_lock(&lock);
    if (receiver && number > 0)
        act(receiver, number);
    bool is_working = receiver && receiver->has_engine && !channel_is_finished(receiver->channel);
    pthread_mutex_unlock(&lock);
    return is_working;
}

static void *take_signals(void *context)
{
    static const struct timespec glance = {.tv_nsec = 100000000};
    sigset_t set = taken_signals();
    double interrupted_at = 0, needed_at = 0;
    for (int ending = 0;;) {
        int number = sigtimedwait(&set, NULL, ending ? &glance : NULL);
        if (number == SIGINT && interrupted_at == 0)
            interrupted_at = clock_seconds();
        else if (number == SIGINT && clock_seconds() - interrupted_at > echo_seconds)
            _exit(EXIT_SIGNALLED + SIGINT);
        if (deliver(number) || !ending)
            needed_at = clock_seconds();
        if (ending && clock_seconds() - needed_at > grace_seconds)
            _exit(EXIT_SIGNALLED + ending);
        if (number == SIGINT || number == SIGTERM)
            ending = number;
    }
    return context;
}

enum status signals_start(struct signals *signals, struct error *err)
{
    /* A reader that has gone, or a file past its size limit, must be an error and not the end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t set = taken_signals();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    receiver = signals;
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_signals, NULL) != 0)
        return error_set(err, ERR_MEMORY, "cannot start a thread");
    pthread_detach(thread);
    return STATUS_OK;
}

void signals_stop(void)
{
    pthread_mutex_lock(&lock);
    receiver = NULL;
    pthread_mutex_unlock(&lock);
}
