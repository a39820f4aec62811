#include "audit/pixels/likeness.h"

#include <math.h>

/* Soft enough that an image of half a glance's size has lost nothing that shows. */
static const struct mesh broad = {16, 1.5F};

/* Shares of the pictures' own detail, by which they may differ. */
static const float most_broadly = 0.2F, most_finely = 0.55F;
static const float harmless_apart = 0.7F; /* in levels, where there is little detail */

/* A change of contrast is allowed, but counts against a pair: two garments of
 * one cut often differ in little else. At `usual_gain`, it doubles the square of the misfit. */
static const float most_gain = 0.34F, usual_gain = 0.05F;

/* A picture that is blurred by more than halving it would do is like too many. */
static const float most_blur = 0.8F;

/* Compression and resampling spread their errors, while a thing that has moved is in one place. */
static const float most_worst = 7, harmless_worst = 5;

static const float least_crop = 0.022F; /* of a side */
static const float least_blur = 0.28F;  /* by which one was made small, and then large again */

/* Of the bar, since resampling errs more than compression does. */
static const float share_unless_resized = 0.48F;

static const float certain = 0.45F; /* of a limit */

struct likeness likeness_of(const struct glance *first, const struct glance *second,
                            struct warp warp)
{
    struct alignment found =
        alignment_find(glance_square(first), glance_square(second), warp, broad);
    bool is_alike = !found.has_strayed && found.apart < most_broadly * found.detail &&
                    fabsf(found.gain) < most_gain && fabsf(found.blur) < most_blur;
    return (struct likeness){
        found, is_alike ? found.apart * sqrtf(1 + fabsf(found.gain) / usual_gain) : INFINITY};
}

float likeness_bar(float rival)
{
    return MIN(0.55F * rival, 1.3F * sqrtf(rival));
}

int likeness_cropping(struct warp warp)
{
    float across = 1 - fabsf(warp.across.scale), down = 1 - warp.down.scale;
    float lost = fabsf(across) > fabsf(down) ? across : down;
    return (lost > least_crop) - (lost < -least_crop);
}

enum { TINT_CELLS = 2 * GLANCE_TINT_SIDE, TINT_VALUES = TINT_CELLS * TINT_CELLS };

static void sample_tint(const uint8_t *tint, struct warp warp, float out[TINT_VALUES])
{
    uint8_t levels[TINT_VALUES];
    for (int i = 0; i < TINT_VALUES; i++)
        levels[i] = tint[i / TINT_CELLS / 2 * GLANCE_TINT_SIDE + i % TINT_CELLS / 2];
    alignment_sample((struct square){levels, TINT_CELLS}, warp, (struct mesh){TINT_CELLS, 2}, out);
}

/* As a share of what copies' colours may differ by, which is more where those are strong. */
static float colours_apart(const struct glance *first, const struct glance *second,
                           struct warp warp)
{
    float apart = 0, worst = 0, strength = 0, a[TINT_VALUES], b[TINT_VALUES];
    for (int tint = 0; tint < GLANCE_TINTS; tint++) {
        sample_tint(first->tints[tint], warp, a);
        sample_tint(second->tints[tint], WARP_NONE, b);
        for (int i = 0; i < TINT_VALUES; i++) {
            apart += (a[i] - b[i]) * (a[i] - b[i]) / TINT_VALUES;
            worst = MAX(worst, fabsf(a[i] - b[i]));
            strength += (a[i] - 128) * (a[i] - 128) / TINT_VALUES;
        }
    }
    return MAX(sqrtf(apart), worst / 3) / (2.5F + 0.15F * sqrtf(strength));
}

/* At about the size of the smaller. */
static enum status look_closely(const struct subject *subject, const struct glance *glances,
                                int first, int second, struct image_tools *tools,
                                struct alignment *alignment, struct error *err)
{
    const struct glance *a = &glances[first], *b = &glances[second];
    struct square squares[] = {glance_square(a), glance_square(b)};
    uint8_t levels[2][ALIGNMENT_MOST_SIDE * ALIGNMENT_MOST_SIDE];
    int least = MIN(MIN(a->height, a->width), MIN(b->height, b->width)), side = GLANCE_SIDE;
    while (2 * side <= MIN(least, ALIGNMENT_MOST_SIDE))
        side *= 2;
    for (int i = 0; i < COUNT_OF(squares) && side > GLANCE_SIDE; i++) {
        TRY(glance_again(subject, i ? second : first, side, tools, levels[i], err));
        squares[i] = (struct square){levels[i], side};
    }
    *alignment = alignment_find(squares[0], squares[1], alignment->warp,
                                (struct mesh){MIN(side, ALIGNMENT_MOST_CELLS), 1});
    return STATUS_OK;
}

static bool is_resized(const struct glance *first, const struct glance *second,
                       struct alignment close)
{
    return first->height != second->height || first->width != second->width ||
           fabsf(close.blur) > least_blur;
}

/* The plainest of the ways in which they differ. */
static const char *detail_of(struct alignment close, bool was_resized)
{
    if (warp_is_mirrored(close.warp))
        return "mirrored";
    if (likeness_cropping(close.warp))
        return "cropped";
    if (was_resized)
        return "resized";
    return fabsf(close.gain) > 0.08F || fabsf(close.lift) > 5 ? "retouched" : "recompressed";
}

enum status likeness_judge(const struct subject *subject, const struct glance *glances, int first,
                           int second, struct likeness likeness, float bar,
                           struct image_tools *tools, struct verdict *verdict, struct error *err)
{
    *verdict = (struct verdict){0};
    if (!(likeness.misfit < bar))
        return STATUS_OK;
    struct alignment close = likeness.alignment;
    float colours = colours_apart(&glances[first], &glances[second], close.warp);
    TRY(look_closely(subject, glances, first, second, tools, &close, err));
    bool was_resized = is_resized(&glances[first], &glances[second], close);
    /* Each is 1 at its limit. */
    float broadly = likeness.misfit / (was_resized ? bar : share_unless_resized * bar);
    float finely = close.apart / (most_finely * close.detail + harmless_apart);
    float locally = close.worst / (most_worst * close.apart + harmless_worst);
    if (!close.has_strayed && broadly < 1 && finely < 1 && locally < 1 && colours < 1)
        *verdict = (struct verdict){detail_of(close, was_resized), 0.99F - broadly / 2,
                                    MAX(broadly, MAX(finely, colours)) < certain && locally < 0.8F};
    return STATUS_OK;
}
