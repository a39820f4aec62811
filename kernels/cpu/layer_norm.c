/* Layer norm. Forwards it only finds each row's mean and deviation, and y is a recipe. Backwards a
 * few rows at a time are summed along, and then, while they are in the cache, mapped and summed
 * down. */
#include "kernels/cpu/patch.h"

enum { ROWS_AT_ONCE = 16 };

VECTOR_INLINE vec load(const struct inlet *matrix, size_t row, int channel, int lanes, bool bf16)
{
    return vec_load(matrix->data, row * (size_t)matrix->channels + (size_t)channel,
                    (struct access){lanes, bf16});
}

/* The variance is summed about the mean, which may be far the larger. */
VECTOR_INLINE void measure_rows(const struct sample_norm_streams *job, struct share rows, bool bf16)
{
    const struct inlet x = job->x;
    const int whole = x.channels / LANES * LANES, rest = x.channels - whole;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const vec last = rest ? load(&x, row, whole, rest, bf16) : vec_all(0);
        vec sum = last;
        for (int c = 0; c < whole; c += LANES)
            sum += load(&x, row, c, LANES, bf16);
        const float mean = vec_total(sum) / (float)x.channels;
        vec squares = vec_where(vec_first_lanes(rest), (last - mean) * (last - mean));
        for (int c = 0; c < whole; c += LANES) {
            vec offset = load(&x, row, c, LANES, bf16) - mean;
            squares += offset * offset;
        }
        job->saved[2 * row] = mean;
        job->saved[2 * row + 1] = vec_total(squares) / (float)x.channels + job->eps;
    }
    for (size_t row = rows.begin; row < rows.end; row++)
        job->saved[2 * row + 1] = 1 / sqrtf(job->saved[2 * row + 1]);
}

static void measure_body(const void *context, struct team team)
{
    const struct sample_norm_streams *job = context;
    if (job->x.bf16)
        measure_rows(job, team_share(team, job->samples, 1), true);
    else
        measure_rows(job, team_share(team, job->samples, 1), false);
}

VECTOR_INLINE vec standardised(const float *saved, size_t row, vec x)
{
    return (x - saved[2 * row]) * saved[2 * row + 1];
}

VECTOR_INLINE void output_strip(const struct sample_norm_streams *job, struct patch x,
                                struct patch y, int c, int lanes)
{
    const float *saved = job->saved + 2 * y.row;
    const vec gamma = vec_load_f32(job->gamma + y.channel + c, lanes);
    const vec beta = vec_load_f32(job->beta + y.channel + c, lanes);
    for (int row = 0; row < y.rows; row++)
        vec_store_f32(
            patch_at(y, row, c), lanes,
            vec_fma(standardised(saved, (size_t)row, patch_load(x, row, c, lanes)), gamma, beta));
}

static void make_y(const void *recipe, struct patch patch)
{
    const struct sample_norm_streams *job = recipe;
    for (struct patch y = {0}; patch_next_chunk(patch, &y);) {
        const struct patch x = inlet_view(&job->x, y);
        int c = 0;
        for (; c + LANES <= y.channels; c += LANES)
            output_strip(job, x, y, c, LANES);
        if (c < y.channels)
            output_strip(job, x, y, c, y.channels - c);
    }
}

static struct inlet forward(const struct sample_norm_streams *job)
{
    team_run(measure_body, job, job->samples * (size_t)job->x.channels);
    return (struct inlet){NULL, job->x.channels,         job->x.bf16, make_y,
                          job,  inlet_footprint(&job->x)};
}

struct backward_job {
    const struct sample_norm_streams *in;
    const struct outlet *dx;
    int shares; /* that have made sums */
};

/* With u the standardised value and g its gradient, dx = (g - offset - u slope) / deviation. */
struct rows {
    struct patch whole;
    float offsets[ROWS_AT_ONCE], slopes[ROWS_AT_ONCE];
    double *dgamma, *dbeta; /* a share's */
};

VECTOR_INLINE void add_terms(const struct sample_norm_streams *in, size_t row, int c,
                             struct access access, vec *sum, vec *moment)
{
    const size_t at = row * (size_t)in->x.channels + (size_t)c;
    vec gradient = vec_load(in->dy.data, at, access) * vec_load_f32(in->gamma + c, access.count);
    *sum += gradient;
    *moment += gradient * (vec_load(in->x.data, at, access) - in->saved[2 * row]);
}

VECTOR_INLINE void sum_along(const struct sample_norm_streams *in, struct rows *rows, bool bf16)
{
    const int channels = in->x.channels;
    for (int i = 0; i < rows->whole.rows; i++) {
        const size_t row = rows->whole.row + (size_t)i;
        vec sum = {0}, moment = {0};
        int c = 0;
        for (; c + LANES <= channels; c += LANES)
            add_terms(in, row, c, (struct access){LANES, bf16}, &sum, &moment);
        if (c < channels)
            add_terms(in, row, c, (struct access){channels - c, bf16}, &sum, &moment);
        rows->offsets[i] = vec_total(sum) / (float)channels;
        rows->slopes[i] = vec_total(moment) * in->saved[2 * row + 1] / (float)channels;
    }
}

VECTOR_INLINE void gradient_strip(const struct sample_norm_streams *in, const struct rows *rows,
                                  const struct patch operands[2], struct patch dx, int c, int lanes)
{
    const struct patch x = operands[0], dy = operands[1];
    const float *saved = in->saved + 2 * dx.row;
    const vec gamma = vec_load_f32(in->gamma + dx.channel + c, lanes);
    vec sum = {0}, moment = {0};
    for (int row = 0; row < dx.rows; row++) {
        vec unit = standardised(saved, (size_t)row, patch_load(x, row, c, lanes));
        vec gradient = patch_load(dy, row, c, lanes);
        sum += gradient;
        moment += gradient * unit;
        vec shared = vec_fma(unit, vec_all(rows->slopes[row]), vec_all(rows->offsets[row]));
        vec_put(patch_at(dx, row, c), (gradient * gamma - shared) * saved[2 * row + 1]);
    }
    vec_add_to_doubles(rows->dbeta + dx.channel + c, sum);
    vec_add_to_doubles(rows->dgamma + dx.channel + c, moment);
}

static size_t share_doubles(int channels)
{
    return 2 * (size_t)round_up(channels, PATCH_GRAIN);
}

static void backward_body(const void *context, struct team team)
{
    _Static_assert(ROWS_AT_ONCE * CHUNK_MOST_CHANNELS <= CHUNK_FLOATS, "a chunk has all the rows");
    const struct backward_job *job = context;
    const struct sample_norm_streams *in = job->in;
    const size_t doubles = share_doubles(in->x.channels);
    const struct patch share = patch_of_share(team, in->samples, in->x.channels);
    struct chunk_workspace workspaces[3];
    struct rows rows = {share, .dgamma = (double *)in->workspace + (size_t)team.rank * doubles};
    rows.dbeta = rows.dgamma + doubles / 2;
    memset(rows.dgamma, 0, doubles * sizeof(double));
    for (int done = 0; done < share.rows; done += ROWS_AT_ONCE) {
        rows.whole.row = share.row + (size_t)done;
        rows.whole.rows = least(share.rows - done, ROWS_AT_ONCE);
        if (in->x.bf16)
            sum_along(in, &rows, true);
        else
            sum_along(in, &rows, false);
        for (struct patch chunk = {0}; patch_next_chunk(rows.whole, &chunk);) {
            const struct patch dx = patch_in(chunk, workspaces[2].floats);
            const struct patch operands[] = {
                inlet_view(&in->x, patch_in(chunk, workspaces[0].floats)),
                inlet_view(&in->dy, patch_in(chunk, workspaces[1].floats))};
            int c = 0;
            for (; c + LANES <= dx.channels; c += LANES)
                gradient_strip(in, &rows, operands, dx, c, LANES);
            if (c < dx.channels)
                gradient_strip(in, &rows, operands, dx, c, dx.channels - c);
            outlet_write(job->dx, dx, team.rank);
        }
    }
}

static void total_body(const void *context, struct team team)
{
    const struct backward_job *job = context;
    const struct sample_norm_streams *in = job->in;
    const size_t doubles = share_doubles(in->x.channels);
    const struct share own = team_share(team, (size_t)in->x.channels, PATCH_GRAIN);
    double *dgamma = in->workspace, *dbeta = dgamma + doubles / 2;
    for (size_t at = doubles; at < (size_t)job->shares * doubles; at += doubles) {
        for (size_t c = own.begin; c < own.end; c++) {
            dgamma[c] += dgamma[at + c];
            dbeta[c] += dbeta[at + c];
        }
    }
    for (size_t c = own.begin; c < own.end; c++) {
        in->dgamma[c] = (float)dgamma[c];
        in->dbeta[c] = (float)dbeta[c];
    }
}

static void backward(const struct sample_norm_streams *in, const struct outlet *dx)
{
    struct backward_job job = {in, dx};
    job.shares = team_run(backward_body, &job, in->samples * (size_t)in->x.channels);
    team_run(total_body, &job, (size_t)job.shares * share_doubles(in->x.channels));
}

static size_t workspace_bytes(int channels, int threads)
{
    return (size_t)threads * share_doubles(channels) * sizeof(double);
}

const struct layer_norm_kernels FOR_ISA(layer_norm_kernels) = {workspace_bytes, forward, backward};
