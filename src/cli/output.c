#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/format.h"
#include "base/path.h"
#include "cli/cli.h"

/* Of the percentage that is on standard error; only the main thread ever shows one. */
static int shown_columns;

static void wipe_percentage(void)
{
    if (shown_columns > 0)
        fprintf(stderr, "%*s\r", shown_columns, "");
    shown_columns = 0;
}

/* The seconds that the activity has taken; or less than 0, if it is too soon to show it again. */
static double take_turn(const char *activity)
{
    static const char *shown;
    static double begun_at, shown_at;
    bool is_terminal = isatty(STDERR_FILENO), is_new = activity != shown;
    double now = clock_seconds();
    if (!is_new && now - shown_at < (is_terminal ? 0.1 : 5))
        return -1;
    shown = activity;
    shown_at = now;
    begun_at = is_new ? now : begun_at;
    return is_new && !is_terminal ? -1 : now - begun_at;
}

static void show_state(const char *activity, const char *state)
{
    if (isatty(STDERR_FILENO))
        shown_columns = fprintf(stderr, "%-*s\r", MAX(shown_columns - 1, 0),
                                path_format("%-24s %4s", activity, state).text);
    else
        fprintf(stderr, "stoker: %s, %s\n", activity, state);
}

static bool show_percentage(void *context, const char *activity, int done, int total)
{
    (void)context;
    if (take_turn(activity) >= 0)
        show_state(activity, path_format("%.0f%%", 100.0 * done / total).text);
    return true;
}

static bool show_count(void *context, const char *activity, int done, int total)
{
    (void)context;
    double taken = take_turn(activity);
    if (taken < 0)
        return true;
    struct path state = path_format("%s of %s", format_count(done).text, format_count(total).text);
    if (done > 0)
        state = path_format("%s, %s left", state.text,
                            format_duration(taken * (total - done) / done).text);
    show_state(activity, state.text);
    return true;
}

static void show_note(void *context, const char *line)
{
    (void)context;
    cli_print_line(stderr, "stoker: %s", line);
}

const struct progress cli_progress = {show_percentage, NULL, show_note};
const struct progress cli_counting = {show_count, NULL, show_note};

void cli_print_line(FILE *stream, const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    address_hide_secrets(line, sizeof line);

    struct text printable = {0};
    text_add_printable(&printable, line);
    wipe_percentage();
    fprintf(stream, "%s\n", printable.failed ? "stoker: out of memory" : text_string(&printable));
    fflush(stream);
    text_free(&printable);
}

static void print_lines(const char *heading, const struct text *lines)
{
    for (const char *line = text_string(lines), *end; (end = strchr(line, '\n')); line = end + 1)
        cli_print_line(stderr, "%s%.*s", heading, (int)(end - line), line);
}

void cli_tell(const struct text *lines)
{
    print_lines("", lines);
}

void cli_warn(const struct text *lines)
{
    print_lines("stoker: warning: ", lines);
}

int cli_fail(const struct error *err)
{
    cli_print_line(stderr, "stoker: %s", err->message);
    bool is_input = err->status == ERR_INPUT || err->status == ERR_VERSION ||
                    err->status == ERR_CORRUPT || err->status == ERR_INCOMPLETE;
    return is_input ? EXIT_BAD_INPUT : EXIT_FAILED;
}

enum status cli_write(struct text *text, struct error *err)
{
    TRY(text_check(text, err));
    wipe_percentage();
    if (fputs(text_string(text), stdout) == EOF || fflush(stdout) == EOF)
        return error_system(err, ERR_IO, "standard output: cannot write");
    text_clear(text);
    return STATUS_OK;
}

int cli_emit(struct text *text, int status)
{
    struct error err;
    enum status written = cli_write(text, &err);
    text_free(text);
    return written == STATUS_OK ? status : cli_fail(&err);
}
