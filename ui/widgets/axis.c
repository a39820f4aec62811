#include "ui/widgets/axis.h"

#include <math.h>

#include "base/strings.h"

/* Forgives rounding, so that 0.3 / 0.1 counts as three. */
static const double slack = 1e-6;

/* Well inside what a double holds, so that ticks neither overflow nor vanish. */
static const double vast = 1e100, tiny = 1e-100;

/* From a row's middle to its outer dots, in rows. */
static const double outer_dots = 3.0 / 8;

/* The least of `mantissas` times a power of ten that reaches `value`; the list ends in 10. */
static double round_up(double value, const double *mantissas)
{
    double power = pow(10, floor(log10(value)));
    while (*mantissas < 10 && *mantissas * power < value * (1 - slack))
        mantissas++;
    return *mantissas * power;
}

static double round_tick(double span, int ticks)
{
    return round_up(span / MAX(ticks, 1), (const double[]){1, 2, 5, 10});
}

/* The axis whose rows are `unit` apart and start at or below `low`. Each row's middle is a multiple
 * of the unit, and the axis runs on to the outer dots of the outer rows. */
static struct axis of_rows(double low, int rows, double unit, double tick)
{
    double first = floor(low / unit + slack) * unit, beyond = unit * outer_dots;
    return (struct axis){false, first - beyond, first + (rows - 1) * unit + beyond, tick,
                         (double)INFINITY};
}

struct axis axis_linear(double low, double high, int rows)
{
    enum { MOST_ROWS_A_TICK = 5 };
    low = fmin(fmax(low, -vast), vast);
    high = fmin(high, vast);
    if (!(high - low > fmax(fabs(high) * 1e-4, tiny)))
        high = low + (fabs(low) > tiny ? fabs(low) / 10 : 1);
    rows = MAX(rows, 3);
    struct axis best = {.high = (double)INFINITY};
    for (int apart = rows > 6 ? 2 : 1; apart <= MIN(MOST_ROWS_A_TICK, (rows - 1) / 2); apart++) {
        double tick = round_tick((high - low) * apart, rows);
        while (of_rows(low, rows, tick / apart, tick).high < high)
            tick = round_tick(tick * 1.1, 1);
        struct axis axis = of_rows(low, rows, tick / apart, tick);
        if (axis.high - axis.low < (best.high - best.low) * (1 - slack))
            best = axis;
    }
    return best;
}

/* It slides down to fit. Only where that would take it below 0 do its ticks fall unevenly. */
struct axis axis_of_percent(double low, double high, int rows)
{
    struct axis axis = axis_linear(fmax(fmin(low, 100), 0), fmin(high, 100), rows);
    rows = MAX(rows, 3);
    double unit = (axis.high - axis.low) / (rows - 1 + 2 * outer_dots);
    if (axis.high - outer_dots * unit <= 100 + slack)
        return axis;
    unit = fmin(unit, 100.0 / (rows - 1));
    return (struct axis){false, 100 - (rows - 1 + outer_dots) * unit, 100 + outer_dots * unit,
                         fmin(axis.tick, 50), 100};
}

struct axis axis_logarithmic(double low, double high, int ticks)
{
    low = fmin(fmax(low, tiny), vast);
    high = fmin(fmax(high, tiny), vast);
    struct axis axis = {true, floor(log10(low) + slack), ceil(log10(high) - slack),
                        .last_tick = (double)INFINITY};
    axis.high = fmax(axis.high, axis.low + 1);
    axis.tick = ceil((axis.high - axis.low) / MAX(ticks, 1));
    return axis;
}

struct axis axis_of_steps(int64_t step, int64_t total, int ticks)
{
    static const double ends[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    double high = fmin(round_up((double)MAX(step, 50), ends), (double)MAX(MAX(total, step), 1));
    return (struct axis){false, 0, high, fmax(round_tick(high, ticks), 1), high};
}

struct axis axis_of_window(int64_t after, int64_t last, int ticks)
{
    return (struct axis){false, (double)after, (double)last,
                         fmax(round_tick((double)(last - after), ticks), 1), (double)last};
}

struct axis axis_of_range(double low, double high, int ticks)
{
    low = fmin(fmax(low, -vast), vast);
    high = fmin(high, vast);
    double span = fmax(high - low, fmax(fabs(high) * 1e-9, tiny));
    return (struct axis){false, low - span / 40, high + span / 40, round_tick(span, ticks),
                         (double)INFINITY};
}

struct axis axis_of_names(const struct formatted *names, int count)
{
    return (struct axis){false, -0.5, count - 0.5, 1, count - 1, names};
}

double axis_share(const struct axis *axis, double value)
{
    double share =
        ((axis->logarithmic ? log10(value) : value) - axis->low) / (axis->high - axis->low);
    return fmin(fmax(share, 0), 1); /* which also makes NaN 0 */
}

bool axis_meets(const struct axis *axis, double value, double other)
{
    if (axis->logarithmic) /* what is too small for it, such as zero, lies along its foot */
        return !(log10(fmin(value, other)) > axis->high);
    return !(fmax(value, other) < axis->low || fmin(value, other) > axis->high);
}

bool axis_tick(const struct axis *axis, int index, double *value, struct formatted *label)
{
    double place = (ceil(axis->low / axis->tick - slack) + index) * axis->tick;
    int decimals = (int)fmax(0, -floor(log10(axis->tick) + slack));
    *value = axis->logarithmic ? pow(10, place) : place;
    if (axis->names)
        *label = axis->names[MIN(index, (int)axis->last_tick)];
    else if (axis->logarithmic && fabs(place) > 3)
        string_format(label->text, sizeof label->text, "1e%.0f", place);
    else if (axis->logarithmic)
        string_format(label->text, sizeof label->text, "%g", *value);
    else if (axis->high >= 1e5 && axis->high < 1e15 && axis->tick >= axis->high / 100)
        *label = format_short(place);
    else if (decimals > 4 || axis->high >= 1e15)
        string_format(label->text, sizeof label->text, "%.2g", place);
    else
        string_format(label->text, sizeof label->text, "%.*f", decimals, place + 0.0);
    return place <= fmin(axis->high, axis->last_tick) + axis->tick * slack;
}
