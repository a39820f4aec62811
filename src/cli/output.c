#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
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

static bool show_percentage(void *context, const char *activity, int done, int total)
{
    static const char *shown;
    static double shown_at;
    (void)context;
    bool is_terminal = isatty(STDERR_FILENO), is_new = activity != shown;
    double now = clock_seconds();
    if (!is_new && now - shown_at < (is_terminal ? 0.1 : 5))
        return true;
    shown = activity;
    shown_at = now;
    if (is_terminal)
        shown_columns = fprintf(stderr, "%-24s %3.0f%%\r", activity, 100.0 * done / total);
    else if (!is_new)
        fprintf(stderr, "stoker: %s, %.0f%%\n", activity, 100.0 * done / total);
    return true;
}

static void show_note(void *context, const char *line)
{
    (void)context;
    cli_print_line(stderr, "stoker: %s", line);
}

const struct progress cli_progress = {show_percentage, NULL, show_note};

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
