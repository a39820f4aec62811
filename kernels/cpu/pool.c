/* Max and average pools, as rules for slide.h. An average over whole images is in gate.c. */
#include "kernels/cpu/slide.h"

/* One vector of one output. */
struct site {
    const struct position *position;
    struct window window;
    size_t stride;
    size_t at;       /* where its window begins in a line */
    float *out;      /* y, or dy */
    uint8_t *places; /* a max pool's, of which `lanes` are this site's */
    int lanes;
    struct window_span rows, columns; /* of the window, without the padding */
};

VECTOR_INLINE float *pixel_at(struct site site, float *const *lines, int y, int x)
{
    return lines[y] + site.at + (size_t)x * site.stride;
}

VECTOR_INLINE vec place_of(struct site site, int y, int x)
{
    return vec_all((float)(y * site.window.width + x));
}

VECTOR_INLINE void max_site(struct site site)
{
    vec best = vec_all(-INFINITY), place = place_of(site, site.rows.begin, site.columns.begin);
    for (int y = site.rows.begin; y < site.rows.end; y++) {
        for (int x = site.columns.begin; x < site.columns.end; x++) {
            vec value = vec_get(pixel_at(site, site.position->x, y, x));
            vec_mask wins = (value > best) | vec_is_nan(value);
            best = vec_select(wins, value, best);
            place = vec_select(wins, place_of(site, y, x), place);
        }
    }
    vec_store_u8(site.places, site.lanes, place);
    vec_put(site.out, best);
}

VECTOR_INLINE void max_backward_site(struct site site)
{
    vec place = vec_load_u8(site.places, site.lanes), dy = vec_get(site.out);
    for (int y = site.rows.begin; y < site.rows.end; y++) {
        for (int x = site.columns.begin; x < site.columns.end; x++) {
            float *dx = pixel_at(site, site.position->dx, y, x);
            vec_put(dx, vec_get(dx) + vec_where(place == place_of(site, y, x), dy));
        }
    }
}

VECTOR_INLINE float share_of_one(struct site site)
{
    return 1.0f / (float)(site.window.height * site.window.width);
}

VECTOR_INLINE void average_site(struct site site)
{
    vec sum = {0};
    for (int y = site.rows.begin; y < site.rows.end; y++)
        for (int x = site.columns.begin; x < site.columns.end; x++)
            sum += vec_get(pixel_at(site, site.position->x, y, x));
    vec_put(site.out, sum * share_of_one(site));
}

VECTOR_INLINE void average_backward_site(struct site site)
{
    vec part = vec_get(site.out) * share_of_one(site);
    for (int y = site.rows.begin; y < site.rows.end; y++) {
        for (int x = site.columns.begin; x < site.columns.end; x++) {
            float *dx = pixel_at(site, site.position->dx, y, x);
            vec_put(dx, vec_get(dx) + part);
        }
    }
}

static struct window_span unpadded(int output, int size, int extent, struct window window)
{
    int first = output * window.stride - window.padding;
    return (struct window_span){most(-first, 0), least(size - first, extent)};
}

VECTOR_INLINE void visit_pixel(struct site site, int x, void rule(struct site site))
{
    const struct patch out = site.position->out;
    const struct window_args *args = site.position->args;
    uint8_t *places = args->places;
    size_t index = (out.row + (size_t)x) * (size_t)args->channels + (size_t)out.channel;
    for (int c = 0; c < out.channels; c += LANES) {
        site.at = (size_t)(x * site.window.stride) * site.stride + (size_t)c;
        site.out = patch_at(out, x, c);
        site.places = places ? places + index + c : NULL;
        site.lanes = least(out.channels - c, LANES);
        rule(site);
    }
}

VECTOR_INLINE bool is_square(struct site site, int side)
{
    return site.window.width == side && site.rows.begin == 0 && site.rows.end == side &&
           site.columns.begin == 0 && site.columns.end == side;
}

VECTOR_INLINE struct site as_square(struct site site, int side)
{
    site.window.width = side;
    site.rows = site.columns = (struct window_span){0, side};
    return site;
}

/* The usual windows get copies of `rule` whose loops have constant bounds. */
VECTOR_INLINE void visit(const struct position *position, void rule(struct site site))
{
    const struct window_args *args = position->args;
    struct site site = {position, args->window, position->stride};
    site.rows = unpadded(position->y, args->height, site.window.height, site.window);
    for (int x = 0; x < args->out_width; x++) {
        site.columns = unpadded(x, args->width, site.window.width, site.window);
        if (is_square(site, 2))
            visit_pixel(as_square(site, 2), x, rule);
        else if (is_square(site, 3))
            visit_pixel(as_square(site, 3), x, rule);
        else
            visit_pixel(site, x, rule);
    }
}

static void visit_max(const void *job, const struct position *position)
{
    (void)job;
    if (position->args->is_backward)
        visit(position, max_backward_site);
    else
        visit(position, max_site);
}

static void visit_average(const void *job, const struct position *position)
{
    (void)job;
    if (position->args->is_backward)
        visit(position, average_backward_site);
    else
        visit(position, average_site);
}

static void max(const struct window_args *args)
{
    slide_run(args, visit_max, NULL);
}

static void average(const struct window_args *args)
{
    slide_run(args, visit_average, NULL);
}

const struct window_kernel FOR_ISA(max_pool_kernel) = {slide_bytes, max};
const struct window_kernel FOR_ISA(average_pool_kernel) = {slide_bytes, average};
