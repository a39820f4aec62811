/* Between images, [images, pixels, channels], and one value for each image and channel: gates, and
 * pools over whole images. */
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

VECTOR_INLINE vec column_sum(struct patch x, struct patch dy, int c, int lanes)
{
    vec sum = {0};
    for (int row = 0; row < x.rows; row++) {
        vec term = patch_load(x, row, c, lanes);
        sum += dy.data ? term * vec_load_f32(patch_at(dy, row, c), lanes) : term;
    }
    return sum;
}

/* `whole` is one image, over no more channels than a chunk_workspace holds. */
static void sum_image(const struct gate_streams *job, const struct outlet *sums, struct patch whole,
                      size_t image)
{
    struct chunk_workspace workspaces[2], totals;
    memset(totals.floats, 0, (size_t)round_up(whole.channels, LANES) * sizeof(float));
    for (struct patch chunk = {0}; patch_next_chunk(whole, &chunk);) {
        struct patch x = inlet_view(&job->x, patch_in(chunk, workspaces[0].floats));
        struct patch dy = inlet_view(&job->dy, patch_in(chunk, workspaces[1].floats));
        float *total = totals.floats + (chunk.channel - whole.channel);
        for (int c = 0; c < chunk.channels; c += LANES) {
            vec sum = chunk.channels - c >= LANES ? column_sum(x, dy, c, LANES)
                                                  : column_sum(x, dy, c, chunk.channels - c);
            vec_put(total + c, vec_fma(sum, vec_all(job->factor), vec_get(total + c)));
        }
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
    const int channels = job->x.channels;
    struct share images = team_share(team, (size_t)job->images, 1);
    for (size_t image = images.begin; image < images.end; image++)
        for (int c = 0; c < channels; c += CHUNK_FLOATS)
            sum_image(job, both->sums,
                      (struct patch){image * (size_t)job->pixels, job->pixels, c,
                                     least(channels - c, CHUNK_FLOATS)},
                      image);
}

static void sum(const struct gate_streams *job, const struct outlet *sums)
{
    team_run(sum_body, &(struct sum_job){job, sums},
             (size_t)job->images * (size_t)job->pixels * (size_t)job->x.channels);
}

const struct gate_kernels FOR_ISA(gate_kernels) = {spread, sum};
