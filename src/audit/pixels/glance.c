#include "audit/pixels/glance.h"

#include <math.h>

#include "base/crew.h"

enum { MOST_VIEW = 224, LEVELS = 256 }; /* few models see more of an image */

struct work {
    const struct subject *subject;
    struct glance *glances;
    int view; /* the side at which measures are measured */
    struct image_tools tools[CREW_MOST_WORKERS];
};

static struct framing stretch_to(const struct subject *subject, struct image_shape shape)
{
    return (struct framing){shape, RESIZE_STRETCH, 1, .interpolation = INTERPOLATION_BICUBIC,
                            .rendering = subject->dataset->framing.rendering};
}

static enum status decode(const struct subject *subject, int image, int side,
                          struct image_tools *tools, struct error *err)
{
    struct dataset_image found = dataset_image_at(subject->dataset, image);
    struct framing framing = stretch_to(subject, (struct image_shape){side, side, 1});
    text_clear(&tools->file);
    return source_read(found.split->source, found.sample, &framing, true, tools, err);
}

static enum status shrink(const struct subject *subject, struct image_shape shape,
                          struct image_tools *tools, uint8_t *out, struct error *err)
{
    struct framing framing = stretch_to(subject, shape);
    return framing_apply(&framing, &tools->decoded, tools, out, err);
}

enum status glance_again(const struct subject *subject, int image, int side,
                         struct image_tools *tools, uint8_t *levels, struct error *err)
{
    TRY(decode(subject, image, side, tools, err));
    return shrink(subject, (struct image_shape){side, side, 1}, tools, levels, err);
}

/* Its contrast is the range of its levels, and its light the level that a hundredth reach. */
static void measure_levels(const uint8_t *levels, int count, float measures[MEASURES])
{
    int counts[LEVELS] = {0}, least = 0, most = LEVELS - 1;
    for (int i = 0; i < count; i++)
        counts[levels[i]]++;
    while (counts[least] == 0)
        least++;
    while (counts[most] == 0)
        most--;
    int light = most;
    for (int above = counts[most]; 100 * above < count;)
        above += counts[--light];
    measures[MEASURE_CONTRAST] = (float)(most - least);
    measures[MEASURE_LIGHT] = (float)light;
}

/* How much its levels bend, for how much they slope. Fourth powers leave that to the strongest
 * edges, so that neither noise nor a soft background counts. */
static float sharpness_of(const uint8_t *levels, int height, int width)
{
    int64_t bends = 0, slopes = 0;
    for (int y = 1; y + 1 < height; y++) {
        for (const uint8_t *at = &levels[y * width + 1]; at < &levels[(y + 1) * width - 1]; at++) {
            int across = at[1] - at[-1], down = at[width] - at[-width];
            int bend_across = at[1] + at[-1] - 2 * *at,
                bend_down = at[width] + at[-width] - 2 * *at;
            int64_t slope = across * across + down * down;
            int64_t bend = bend_across * bend_across + bend_down * bend_down;
            slopes += slope * slope;
            bends += bend * bend;
        }
    }
    return slopes > 0 ? sqrtf(sqrtf((float)bends / (float)slopes)) : 1;
}

static enum status take_measures(const struct work *work, struct image_tools *tools,
                                 float measures[MEASURES], struct error *err)
{
    uint8_t levels[MOST_VIEW * MOST_VIEW];
    struct image_shape own = tools->stored;
    struct image_shape view = {MIN(own.height, work->view), MIN(own.width, work->view), 1};
    TRY(shrink(work->subject, view, tools, levels, err));
    measure_levels(levels, view.height * view.width, measures);
    measures[MEASURE_SIZE] = MIN(sqrtf((float)own.height * (float)own.width), MOST_VIEW);
    measures[MEASURE_SHARPNESS] = sharpness_of(levels, view.height, view.width);
    return STATUS_OK;
}

static enum status take_tints(const struct subject *subject, struct image_tools *tools,
                              struct glance *glance, struct error *err)
{
    uint8_t colours[GLANCE_TINT_SIDE * GLANCE_TINT_SIDE][3];
    TRY(shrink(subject, (struct image_shape){GLANCE_TINT_SIDE, GLANCE_TINT_SIDE, 3}, tools,
               (uint8_t *)colours, err));
    for (int i = 0; i < COUNT_OF(colours); i++) {
        glance->tints[0][i] = (uint8_t)(128 + (colours[i][2] - image_luma(colours[i])) / 2);
        glance->tints[1][i] = (uint8_t)(128 + (colours[i][0] - image_luma(colours[i])) / 2);
    }
    return STATUS_OK;
}

static enum status take(void *context, int image, int worker, struct error *err)
{
    struct work *work = context;
    const struct subject *subject = work->subject;
    struct image_tools *tools = &work->tools[worker];
    struct glance *glance = &work->glances[image];
    if (!subject_can_read(subject, image))
        return STATUS_OK;
    TRY(decode(subject, image, MAX(work->view, GLANCE_SIDE), tools, err));
    glance->height = tools->stored.height;
    glance->width = tools->stored.width;
    glance->file_bytes = (int)tools->file.length;
    TRY(shrink(subject, (struct image_shape){GLANCE_SIDE, GLANCE_SIDE, 1}, tools, glance->levels,
               err));
    TRY(take_tints(subject, tools, glance, err));
    return take_measures(work, tools, glance->measures, err);
}

/* The median of the images' longer sides, up to MOST_VIEW. */
static int usual_side(const struct subject *subject)
{
    int counts[MOST_VIEW + 1] = {0}, side = 1;
    for (int image = 0; image < subject->count; image++) {
        struct dataset_image found = dataset_image_at(subject->dataset, image);
        struct image_shape own =
            dataset_digest(subject->dataset, found.split, found.position)->shape;
        counts[MIN(MAX(own.height, own.width), MOST_VIEW)]++;
    }
    for (int below = counts[1]; 2 * below < subject->count - counts[0];)
        below += counts[++side];
    return side;
}

enum status glances_take(const struct subject *subject, struct glance *glances, struct error *err)
{
    struct work work = {subject, glances, usual_side(subject)};
    enum status status = crew_run((struct crew_work){take, &work, subject->count, subject->threads,
                                                     subject->progress, "looking at the pixels"},
                                  err);
    for (int worker = 0; worker < CREW_MOST_WORKERS; worker++)
        image_tools_free(&work.tools[worker]);
    return status;
}
