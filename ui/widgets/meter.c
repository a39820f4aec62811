#include "ui/widgets/meter.h"

/* Anything that is not a share, NaN too, counts as the nearer end or as none. */
static int portion(double share, int whole)
{
    return share > 0 ? (int)(MIN(share, 1) * whole) : 0;
}

void meter_bar(struct pen *pen, enum style style, int width, double share)
{
    int filled = portion(share, width);
    pen_repeat(pen, style, "━", filled);
    pen_repeat(pen, STYLE_FRAME, "─", width - filled);
}

void meter_column(struct pen *pen, enum style style, double share)
{
    static const char *const heights[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    pen_write(pen, style, heights[MIN(portion(share, COUNT_OF(heights)), COUNT_OF(heights) - 1)]);
}

void meter_sparkline(struct pen *pen, enum style style, int width, const struct series *series,
                     int64_t after, double top)
{
    int64_t steps = MAX(series->steps - after, width);
    for (int column = 0; column < width; column++) {
        struct summary part = series_summary(series, after + steps * column / width,
                                             after + steps * (column + 1) / width);
        if (part.count > 0)
            meter_column(pen, style, part.high / top);
        else
            pen_write(pen, style, " ");
    }
}
