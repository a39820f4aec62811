/* Between images, [images, pixels, channels], and one value for each image and channel: gates, and
 * pools over whole images. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/patch.h"

static size_t value_index(const struct gate_streams *job, size_t image, int channel)
{
    return image * (size_t)job->values.channels + (size_t)channel;
}

static void make_gated(const void *recipe, struct patch patch)
{
    const struct gate_streams *job = recipe;
    const size_t pixels = (size_t)job->pixels;
    for (struct patch y = {0}; patch_next_chunk(patch, &y);) {
        const struct patch x = inlet_view(&job->x, y);
        for (int first = 0, end; first < y.rows; first = end) {
            size_t image = (y.row + (size_t)first) / pixels;
            end = patch_run_end(y, first, pixels);
            for (int c = 0; c < y.channels; c += LANES) {
                int lanes = least(y.channels - c, LANES);
                vec value = vec_load(job->values.data, value_index(job, image, y.channel + c),
                                     (struct access){lanes, job->values.bf16}) *
                            job->factor;
                for (int row = first; row < end; row++)
                    vec_store_f32(patch_at(y, row, c), lanes,
                                  x.data ? patch_load(x, row, c, lanes) * value : value);
            }
        }
    }
}

static struct inlet spread(const struct gate_streams *job)
{
    return (struct inlet){NULL, job->values.channels,    job->values.bf16, make_gated,
                          job,  inlet_footprint(&job->x)};
}

/* Each addition waits for the one before, so vectors go side by side. */
VECTOR_INLINE void sum_columns(struct patch x, struct patch dy, float factor, float *totals, int c,
                               int vectors, int lanes)
{
    vec sums[ABREAST] = {{0}};
    for (int row = 0; row < x.rows; row++) {
        UNROLLED (v, vectors) {
            const int at = c + v * LANES;
            const vec term = patch_load(x, row, at, lanes);
            sums[v] += dy.data ? term * patch_load(dy, row, at, lanes) : term;
        }
    }
    UNROLLED (v, vectors) {
        float *total = totals + c + v * LANES;
        vec_put(total, vec_fma(sums[v], vec_all(factor), vec_get(total)));
    }
}

/* `whole` is one image, over no more channels than a chunk_workspace holds. Its pieces have one
 * height however many those are, and so the sums have one order. */
static void sum_image(const struct gate_streams *job, const struct outlet *sums, struct patch whole,
                      size_t image)
{
    enum { ROWS = 16 };
    struct chunk_workspace workspaces[2], totals;
    memset(totals.floats, 0, (size_t)round_up(whole.channels, LANES) * sizeof(float));
    for (struct patch piece = {0}; patch_next_piece(whole, &piece, ROWS, CHUNK_FLOATS / ROWS);) {
        struct patch x = inlet_view(&job->x, patch_in(piece, workspaces[0].floats));
        struct patch dy = inlet_view(&job->dy, patch_in(piece, workspaces[1].floats));
        float *total = totals.floats + (piece.channel - whole.channel);
        int c = 0;
        for (; c + ABREAST * LANES <= piece.channels; c += ABREAST * LANES)
            sum_columns(x, dy, job->factor, total, c, ABREAST, LANES);
        for (; c + LANES <= piece.channels; c += LANES)
            sum_columns(x, dy, job->factor, total, c, 1, LANES);
        if (c < piece.channels)
            sum_columns(x, dy, job->factor, total, c, 1, piece.channels - c);
    }
    outlet_write(
        sums, patch_in((struct patch){image, 1, whole.channel, whole.channels}, totals.floats), 0);
}

struct sum_job {
    const struct gate_streams *streams;
    const struct outlet *sums;
};

static void sum_body(const void *context, struct team team)
{
    const struct sum_job *both = context;
    const struct gate_streams *job = both->streams;
    const struct division division =
        division_choose((struct division_work){team.size, (size_t)job->images, job->x.channels,
                                               PATCH_GRAIN, .unit_cost = 4 * PATCH_GRAIN});
    if (team.rank >= division_shares(division))
        return;
    const struct share images = division_units(division, team.rank / division.slices);
    const struct span own = division_channels(division, team.rank % division.slices);
    for (size_t image = images.begin; image < images.end; image++)
        for (int c = 0; c < own.count; c += CHUNK_FLOATS)
            sum_image(job, both->sums,
                      (struct patch){image * (size_t)job->pixels, job->pixels, own.first + c,
                                     least(own.count - c, CHUNK_FLOATS)},
                      image);
}

static void sum(const struct gate_streams *job, const struct outlet *sums)
{
    team_run(sum_body, &(struct sum_job){job, sums},
             (size_t)job->images * (size_t)job->pixels * (size_t)job->x.channels);
}

const struct gate_kernels FOR_ISA(gate_kernels) = {spread, sum};
