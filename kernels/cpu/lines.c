#include "kernels/cpu/lines.h"

static size_t line_floats(const struct lines *lines)
{
    return row_stride((size_t)lines->length * lines->stride);
}

struct lines lines_place(struct lines lines, const struct window_args *args,
                         struct workspace *workspace)
{
    lines.args = args;
    lines.length = most(lines.length, args->window.padding + args->width);
    lines.ring = workspace_floats(workspace, (size_t)(lines.count + 1) * line_floats(&lines));
    lines.under = workspace_take(workspace, (size_t)lines.count, sizeof *lines.under);
    return lines;
}

void lines_begin(struct lines *lines, size_t image, int share)
{
    memset(lines->ring, 0, (size_t)(lines->count + 1) * line_floats(lines) * sizeof(float));
    lines->first = lines->next = image * (size_t)lines->args->height;
    lines->share = share;
}

static float *line_at(const struct lines *lines, size_t line)
{
    return lines->ring + line % (size_t)lines->count * line_floats(lines);
}

static struct patch pixels_of(const struct lines *lines, size_t line)
{
    const struct window_args *args = lines->args;
    return (struct patch){line * (size_t)args->width,
                          args->width,
                          lines->channels.first,
                          lines->channels.count,
                          line_at(lines, line) + (size_t)args->window.padding * lines->stride,
                          lines->stride};
}

/* Calls `arrive` for each line that the window covers. */
static float *const *slide(struct lines *lines, size_t image, int top,
                           void (*arrive)(struct lines *lines, size_t line))
{
    int height = lines->args->height;
    for (int i = 0; i < lines->count; i++) {
        lines->under[i] = lines->ring + (size_t)lines->count * line_floats(lines);
        if (top + i >= 0 && top + i < height) {
            size_t line = image * (size_t)height + (size_t)(top + i);
            arrive(lines, line);
            lines->under[i] = line_at(lines, line);
        }
    }
    return lines->under;
}

static void read_if_new(struct lines *lines, size_t line)
{
    if (line < lines->next)
        return;
    inlet_read(&lines->args->x, pixels_of(lines, line));
    lines->next = line + 1;
}

float *const *lines_read(struct lines *lines, size_t image, int top)
{
    const size_t first = image * (size_t)lines->args->height + (size_t)most(top, 0);
    if (first < lines->first || first > lines->next)
        lines->next = first;
    lines->first = first;
    return slide(lines, image, top, read_if_new);
}

static void write_next(struct lines *lines)
{
    outlet_write(&lines->args->dx, pixels_of(lines, lines->next), lines->share);
    memset(line_at(lines, lines->next++), 0, line_floats(lines) * sizeof(float));
}

static void make_way(struct lines *lines, size_t line)
{
    while (lines->next + (size_t)lines->count <= line)
        write_next(lines);
}

float *const *lines_add(struct lines *lines, size_t image, int top)
{
    return slide(lines, image, top, make_way);
}

void lines_finish(struct lines *lines, size_t image)
{
    while (lines->next < image * (size_t)lines->args->height)
        write_next(lines);
}
