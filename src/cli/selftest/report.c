#include <stdarg.h>

#include "base/durable.h"
#include "base/strings.h"
#include "cli/selftest/selftest.h"

void selftest_say(struct selftest *selftest, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    string_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    cli_print_line(stdout, "%s", line);
    fflush(stdout);
    text_add_line(&selftest->report, "%s", line);
    durable_save(selftest->path, &selftest->report, &(struct error){0}); /* the last is checked */
}

void selftest_tell(struct selftest *selftest, const char *test, enum selftest_result result,
                   const char *detail)
{
    static const char *const words[] = {"passed", "FAILED", "skipped"};
    selftest->counts[result]++;
    selftest_say(selftest, "  %-32s %s%s%s", test, words[result], *detail ? ": " : "", detail);
}
