#include "base/duration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"

static const char digits[] = "0123456789";

static const struct unit {
    double seconds;
    const char *names[6];
} units[] = {
    {86400, {"d", "day", "days"}},
    {3600, {"h", "hr", "hrs", "hour", "hours"}},
    {60, {"m", "min", "mins", "minute", "minutes"}},
    {1, {"s", "sec", "secs", "second", "seconds"}},
};

static bool take_unit(const char **rest, const struct unit *unit)
{
    size_t length = strcspn(*rest, "0123456789. ");
    for (const char *const *name = unit->names; *name; name++) {
        if (strlen(*name) == length && strncasecmp(*rest, *name, length) == 0) {
            *rest += length + strspn(*rest + length, " ");
            return true;
        }
    }
    return false;
}

static double read_units(const char *rest)
{
    double seconds = 0;
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        char *end;
        double count = strtod(rest, &end);
        const char *name = end + strspn(end, " ");
        if (end > rest && end == rest + strspn(rest, "0123456789.") && take_unit(&name, unit)) {
            seconds += count * unit->seconds;
            rest = name;
        }
    }
    return *rest ? 0 : seconds;
}

static double read_clock(const char *rest)
{
    double seconds = 0;
    for (int field = 0; field < 3; field++) {
        size_t length = strspn(rest, digits);
        double count = strtod(rest, NULL);
        if (length == 0 || (field > 0 && (length != 2 || count >= 60)) ||
            rest[length] != (field < 2 ? ':' : '\0'))
            return 0;
        seconds = 60 * seconds + count;
        rest += length + 1;
    }
    return seconds;
}

bool duration_read(const char *words, double *seconds)
{
    *seconds = strchr(words, ':') ? read_clock(words) : read_units(words);
    return *seconds > 0 && isfinite(*seconds);
}

struct formatted duration_in_words(double seconds)
{
    struct formatted result;
    bool is_long = seconds >= 3599.5;
    double small = fmax(round(is_long ? seconds / 60 : seconds), 1), large = floor(small / 60);
    const char *large_unit = is_long ? "h" : "min", *small_unit = is_long ? "min" : "s";
    small = fmod(small, 60);
    if (large > 0 && small > 0)
        string_format(result.text, sizeof result.text, "%g %s %g %s", large, large_unit, small,
                      small_unit);
    else
        string_format(result.text, sizeof result.text, "%g %s", large + small,
                      large > 0 ? large_unit : small_unit);
    return result;
}
