#include "ui/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/durable.h"
#include "ui/theme.h"
#include "ui/ui.h"

#include <term.h> /* last, since it takes many plain words for its macros */

enum { ESCAPE_MILLISECONDS = 25 };

bool terminal_is_foreground(void)
{
    pid_t group = tcgetpgrp(STDIN_FILENO);
    return group < 0 || group == getpgrp(); /* it has no group if it is not ours to control */
}

bool ui_has_terminal(void)
{
    int found;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !terminal_is_foreground())
        return false;
    if (setupterm(NULL, STDOUT_FILENO, &found) != OK) {
        fputs("stoker: warning: TERM names no known terminal, so the workbench cannot open; try "
              "TERM=xterm-256color\n",
              stderr);
        return false;
    }
    bool can_draw = cursor_address != NULL;
    del_curterm(cur_term);
    return can_draw;
}

void ui_reset_terminal(void)
{
    int found;
    if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
        return;
    const char *const undoings[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode};
    for (int i = 0; i < COUNT_OF(undoings); i++)
        if (undoings[i])
            putp(undoings[i]);
    fflush(stdout);
    del_curterm(cur_term);
}

static void do_nothing(int number)
{
    (void)number;
}

/* curses takes over each of these signals that has no handler as it starts. It would then ignore
 * SIGTSTP around each refresh, which discards a Ctrl-Z that the signal thread has yet to take. */
static SCREEN *start_without_signals(const char *type, FILE *output, FILE *input)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction before[COUNT_OF(numbers)];
    for (int i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = do_nothing}, &before[i]);
    SCREEN *screen = newterm(type, output, input);
    for (int i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &before[i], NULL);
    return screen;
}

struct screen *terminal_start_curses(const char *type, FILE *output, FILE *input)
{
    SCREEN *screen = start_without_signals(type, output, input);
    if (!screen)
        return NULL;
    cbreak();                 /* not raw: Ctrl-C must work even if this thread is stuck */
    intrflush(stdscr, FALSE); /* or that key would drop output which curses takes to be on screen */
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    if (!getenv("ESCDELAY")) /* curses reads that, for links so slow that a key comes in pieces */
        set_escdelay(ESCAPE_MILLISECONDS);
    return screen;
}

static bool read_size(int fd, struct winsize *size)
{
    return ioctl(fd, TIOCGWINSZ, size) == 0 && size->ws_row && size->ws_col;
}

static void point_streams(int output, int error)
{
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    dup2(error, STDERR_FILENO);
}

/* Passes on what was written before there was a better place for it. */
static void flush_strays(struct terminal *terminal)
{
    char block[4096];
    off_t at = 0;
    for (ssize_t count; (count = pread(terminal->strays, block, sizeof block, at)) > 0; at += count)
        durable_write_fully(STDERR_FILENO, block, (size_t)count);
    close(terminal->strays);
    terminal->strays = -1;
}

enum status terminal_open(struct terminal *terminal, struct error *err)
{
    *terminal = (struct terminal){
        .output = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w"),
        .saved_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0),
        .strays = memfd_create("strays", MFD_CLOEXEC),
    };
    theme_choose_locale("C");
    /* LINES and COLUMNS go stale, so they count only where the terminal does not know its size. */
    if (read_size(STDOUT_FILENO, &(struct winsize){0})) {
        use_env(FALSE);
        use_tioctl(TRUE);
    }
    if (terminal->output)
        terminal->screen = terminal_start_curses(NULL, terminal->output, stdin);
    if (!terminal->screen) {
        terminal_close(terminal);
        return error_set(err, ERR_IO, "cannot use the terminal; try --headless");
    }
    terminal_follow_size(terminal); /* a SIGWINCH that came as curses started is lost */
    point_streams(terminal->strays, terminal->strays);
    return STATUS_OK;
}

void terminal_redirect_output(struct terminal *terminal, const char *log)
{
    int fd = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return;
    point_streams(fd, fd);
    close(fd);
    flush_strays(terminal);
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        if (!isendwin())
            endwin();
        delscreen(terminal->screen);
        point_streams(fileno(terminal->output), terminal->saved_error);
    }
    flush_strays(terminal);
    if (terminal->output)
        fclose(terminal->output);
    close(terminal->saved_error);
}

void terminal_follow_size(const struct terminal *terminal)
{
    struct winsize size;
    if (read_size(fileno(terminal->output), &size))
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}
