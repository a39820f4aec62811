#include "base/format.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/strings.h"

#define FORMAT(result, ...) string_format((result).text, sizeof(result).text, __VA_ARGS__)

struct formatted format_count(int64_t count)
{
    struct formatted digits, result = {{0}};
    FORMAT(digits, "%" PRId64, count);
    int length = (int)strlen(digits.text);
    for (int from = 0, to = 0; from < length; from++) {
        if (from > (count < 0) && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits.text[from];
    }
    return result;
}

struct counted format_plural(int64_t count, const char *noun)
{
    struct counted result;
    FORMAT(result, "%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
    return result;
}

struct counted format_phrase(int64_t count, const char *of_one, const char *of_several)
{
    struct counted result;
    FORMAT(result, "%s %s", format_count(count).text, count == 1 ? of_one : of_several);
    return result;
}

/* Divides by thousands until three digits are left, and returns the prefix that stands for them. */
static const char *scale_down(double *value)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    int prefix = 0;
    for (; *value >= 999.5 && prefix < COUNT_OF(prefixes) - 1; prefix++)
        *value /= 1000;
    return prefixes[prefix];
}

struct formatted format_short(double count)
{
    struct formatted result;
    const char *prefix = scale_down(&count);
    FORMAT(result, "%.3g%s", count, prefix);
    return result;
}

struct formatted format_bytes(double bytes)
{
    struct formatted result;
    const char *prefix = scale_down(&bytes);
    FORMAT(result, "%.*f %sB", *prefix && bytes < 99.95 ? 1 : 0, bytes, prefix);
    return result;
}

struct formatted format_duration(double seconds)
{
    struct formatted result = {"-:--"};
    if (!(seconds >= 0 && seconds < 2e9))
        return result;
    int whole = (int)lround(seconds), minutes = whole / 60, hours = minutes / 60;
    if (hours >= 24)
        FORMAT(result, "%dd %02d:%02d", hours / 24, hours % 24, minutes % 60);
    else if (hours > 0)
        FORMAT(result, "%d:%02d:%02d", hours, minutes % 60, whole % 60);
    else
        FORMAT(result, "%d:%02d", minutes, whole % 60);
    return result;
}

struct formatted format_interval(double seconds)
{
    struct formatted result;
    if (seconds >= 1)
        FORMAT(result, "%.2f s", seconds);
    else
        FORMAT(result, "%.*f ms", seconds < 0.00995 ? 1 : 0, seconds * 1000);
    return result;
}

struct formatted format_percent(double share)
{
    struct formatted result;
    if (!isfinite(share))
        return (struct formatted){"-"};
    FORMAT(result, "%.*f%%", share < 0.0995 ? 1 : 0, 100 * share);
    return result;
}

struct formatted format_loss(double loss)
{
    struct formatted result;
    if (isnan(loss))
        return (struct formatted){"NaN"};
    if (loss != 0 && (fabs(loss) >= 1e6 || fabs(loss) < 0.001))
        FORMAT(result, "%.1e", loss);
    else
        FORMAT(result, "%.*f", fabs(loss) >= 1000 ? 0 : 3, loss);
    return result;
}

struct formatted format_time_of_day(double unix_time, const char *pattern)
{
    struct formatted result = {{0}};
    time_t whole = (time_t)fmin(fmax(unix_time, 0), 0x1p53);
    struct tm local;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (localtime_r(&whole, &local))
        strftime(result.text, sizeof result.text, pattern, &local);
#pragma GCC diagnostic pop
    return result;
}
