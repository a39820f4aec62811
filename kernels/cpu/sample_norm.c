/* Group norms and response norms. In either direction, both sum each channel of each sample, work
 * out some constants from those sums, and leave a recipe:
 *
 *     (x - CENTRE) SLOPE + OFFSET + [dy GAIN] */
#include "kernels/cpu/patch.h"
#include "kernels/cpu/workspace.h"

enum constant { CENTRE, SLOPE, OFFSET, GAIN, CONSTANT_COUNT };

/* It lies at the start of the workspace. */
struct job {
    struct sample_norm_streams in;
    size_t padded;    /* channels */
    float *constants; /* [samples][CONSTANT_COUNT][padded] */
    double *sums;     /* [samples][2][padded] */
};

/* One sample's part of it. With d = dy, or without one x - CENTRE, its sums are of d and of
 * d (x - CENTRE). */
struct sample {
    const struct sample_norm_streams *in;
    size_t number;
    float *constants[CONSTANT_COUNT];
    double *sums, *moments;
};

static struct sample sample_of(const struct job *job, size_t number)
{
    struct sample sample = {&job->in, number, .sums = job->sums + 2 * number * job->padded};
    sample.moments = sample.sums + job->padded;
    for (size_t i = 0; i < CONSTANT_COUNT; i++)
        sample.constants[i] = job->constants + (number * CONSTANT_COUNT + i) * job->padded;
    return sample;
}

VECTOR_INLINE void sum_strip(const struct sample *sample, struct patch x, struct patch dy, int c,
                             int lanes)
{
    const vec centre = vec_get(sample->constants[CENTRE] + x.channel + c);
    vec sum = {0}, moment = {0};
    for (int row = 0; row < x.rows; row++) {
        vec centred = patch_load(x, row, c, lanes) - centre;
        vec term = dy.data ? patch_load(dy, row, c, lanes) : centred;
        sum += term;
        moment += term * centred;
    }
    vec_add_to_doubles(sample->sums + x.channel + c, sum);
    vec_add_to_doubles(sample->moments + x.channel + c, moment);
}

static void sum_channels(const struct sample *sample)
{
    const struct sample_norm_streams *in = sample->in;
    const struct patch whole = {sample->number * (size_t)in->rows, in->rows, 0, in->x.channels};
    struct chunk_workspace workspaces[2];
    memset(sample->sums, 0, 2 * (size_t)(sample->moments - sample->sums) * sizeof(double));
    for (struct patch chunk = {0}; patch_next_chunk(whole, &chunk);) {
        struct patch x = inlet_view(&in->x, patch_in(chunk, workspaces[0].floats));
        struct patch dy = inlet_view(&in->dy, patch_in(chunk, workspaces[1].floats));
        int c = 0;
        for (; c + LANES <= chunk.channels; c += LANES)
            sum_strip(sample, x, dy, c, LANES);
        if (c < chunk.channels)
            sum_strip(sample, x, dy, c, chunk.channels - c);
    }
}

/* Over one group, for each of its elements. The values may be weighted by channel. */
static double group_mean(const struct sample *sample, const double *values, const float *weights,
                         int group)
{
    const int width = sample->in->x.channels / sample->in->groups;
    double sum = 0;
    for (int c = group * width; c < (group + 1) * width; c++)
        sum += values[c] * (weights ? (double)weights[c] : 1);
    return sum / width / sample->in->rows;
}

/* The variance is summed about the mean, which may be far the larger. */
static void group_forward(const void *job, size_t number)
{
    const struct sample sample = sample_of(job, number);
    const struct sample_norm_streams *in = sample.in;
    const int width = in->x.channels / in->groups;
    float *saved = in->saved + 2 * number * (size_t)in->groups;
    sum_channels(&sample);
    for (int group = 0; group < in->groups; group++)
        saved[2 * group] = (float)group_mean(&sample, sample.sums, NULL, group);
    for (int c = 0; c < in->x.channels; c++)
        sample.constants[CENTRE][c] = saved[c / width * 2];
    sum_channels(&sample);
    for (int group = 0; group < in->groups; group++)
        saved[2 * group + 1] =
            (float)(1 / sqrt(group_mean(&sample, sample.moments, NULL, group) + (double)in->eps));
    for (int c = 0; c < in->x.channels; c++) {
        sample.constants[SLOPE][c] = in->gamma[c] * saved[c / width * 2 + 1];
        sample.constants[OFFSET][c] = in->beta[c];
    }
}

/* This and response_backward() leave the sample's part of dgamma in its moments. */
static void group_backward(const void *job, size_t number)
{
    const struct sample sample = sample_of(job, number);
    const struct sample_norm_streams *in = sample.in;
    const int width = in->x.channels / in->groups;
    const float *saved = in->saved + 2 * number * (size_t)in->groups;
    for (int c = 0; c < in->x.channels; c++)
        sample.constants[CENTRE][c] = saved[c / width * 2];
    sum_channels(&sample);
    for (int group = 0; group < in->groups; group++) {
        const double inverse = (double)saved[2 * group + 1];
        const double offset = group_mean(&sample, sample.sums, in->gamma, group);
        const double slope = group_mean(&sample, sample.moments, in->gamma, group);
        for (int c = group * width; c < (group + 1) * width; c++) {
            sample.constants[GAIN][c] = in->gamma[c] * saved[2 * group + 1];
            sample.constants[OFFSET][c] = (float)(-offset * inverse);
            sample.constants[SLOPE][c] = (float)(-slope * inverse * inverse * inverse);
            sample.moments[c] *= inverse;
        }
    }
}

static double response_divisor(const struct sample_norm_streams *in, const float *lengths)
{
    double sum = 0;
    for (int c = 0; c < in->x.channels; c++)
        sum += (double)lengths[c];
    return sum / in->x.channels + (double)in->eps;
}

static float response_gain(float gamma, float length, double divisor)
{
    return (float)(1 + (double)gamma * (double)length / divisor);
}

static void response_forward(const void *job, size_t number)
{
    const struct sample sample = sample_of(job, number);
    const struct sample_norm_streams *in = sample.in;
    float *lengths = in->saved + number * (size_t)in->x.channels;
    sum_channels(&sample);
    for (int c = 0; c < in->x.channels; c++)
        lengths[c] = (float)sqrt(sample.moments[c]);
    const double divisor = response_divisor(in, lengths);
    for (int c = 0; c < in->x.channels; c++) {
        sample.constants[SLOPE][c] = response_gain(in->gamma[c], lengths[c], divisor);
        sample.constants[OFFSET][c] = in->beta[c];
    }
}

static void response_backward(const void *job, size_t number)
{
    const struct sample sample = sample_of(job, number);
    const struct sample_norm_streams *in = sample.in;
    const float *lengths = in->saved + number * (size_t)in->x.channels;
    const double divisor = response_divisor(in, lengths);
    double shared = 0;
    sum_channels(&sample);
    for (int c = 0; c < in->x.channels; c++)
        shared += sample.moments[c] * (double)lengths[c] * (double)in->gamma[c];
    shared /= divisor * in->x.channels;
    for (int c = 0; c < in->x.channels; c++) {
        const double dlength = ((double)in->gamma[c] * sample.moments[c] - shared) / divisor;
        sample.constants[GAIN][c] = response_gain(in->gamma[c], lengths[c], divisor);
        sample.constants[SLOPE][c] = lengths[c] > 0 ? (float)(dlength / (double)lengths[c]) : 0;
        sample.moments[c] *= (double)lengths[c] / divisor;
    }
}

VECTOR_INLINE void map_strip(const struct sample *sample, const struct patch operands[2],
                             struct patch out, int c, int lanes)
{
    const struct patch x = operands[0], dy = operands[1];
    vec constants[CONSTANT_COUNT];
    UNROLLED (i, CONSTANT_COUNT)
        constants[i] = vec_get(sample->constants[i] + out.channel + c);
    for (int row = 0; row < out.rows; row++) {
        vec v = vec_fma(patch_load(x, row, c, lanes) - constants[CENTRE], constants[SLOPE],
                        constants[OFFSET]);
        vec_store_f32(patch_at(out, row, c), lanes,
                      dy.data ? vec_fma(patch_load(dy, row, c, lanes), constants[GAIN], v) : v);
    }
}

/* The patch lies within one sample. */
static void map_sample(const struct sample *sample, struct patch patch)
{
    struct chunk_workspace workspace;
    for (struct patch out = {0}; patch_next_chunk(patch, &out);) {
        const struct patch operands[] = {
            inlet_view(&sample->in->x, out),
            inlet_view(&sample->in->dy, patch_in(out, workspace.floats))};
        int c = 0;
        for (; c + LANES <= out.channels; c += LANES)
            map_strip(sample, operands, out, c, LANES);
        if (c < out.channels)
            map_strip(sample, operands, out, c, out.channels - c);
    }
}

static void make(const void *recipe, struct patch patch)
{
    const struct job *job = recipe;
    for (int first = 0, end; first < patch.rows; first = end) {
        end = patch_run_end(patch, first, (size_t)job->in.rows);
        const struct sample sample =
            sample_of(job, (patch.row + (size_t)first) / (size_t)job->in.rows);
        map_sample(&sample, patch_rows(patch, first, end));
    }
}

/* Fills in `job`, and returns its own place. */
static struct job *lay_out(struct job *job, size_t samples, int channels,
                           struct workspace *workspace)
{
    struct job *place = workspace_take(workspace, 1, sizeof *place);
    job->padded = (size_t)round_up(channels, PATCH_GRAIN);
    job->constants = workspace_floats(workspace, samples * CONSTANT_COUNT * job->padded);
    job->sums = workspace_take(workspace, samples * 2 * job->padded, sizeof *job->sums);
    return place;
}

static size_t workspace_bytes(size_t samples, int channels)
{
    struct workspace workspace = {0};
    lay_out(&(struct job){0}, samples, channels, &workspace);
    return workspace.used;
}

static struct inlet run(const struct sample_norm_streams *in,
                        void (*rule)(const void *job, size_t sample))
{
    struct workspace workspace = {in->workspace};
    struct job job = {*in}, *place = lay_out(&job, in->samples, in->x.channels, &workspace);
    memset(place, 0, workspace.used);
    *place = job;
    team_rows(rule, place, in->samples, (size_t)in->rows * (size_t)in->x.channels);
    for (size_t sample = 1; in->dgamma && sample < in->samples; sample++)
        for (size_t i = 0; i < 2 * job.padded; i++)
            job.sums[i] += job.sums[2 * sample * job.padded + i];
    for (size_t c = 0; in->dgamma && c < (size_t)in->x.channels; c++) {
        in->dgamma[c] = (float)job.sums[job.padded + c];
        if (in->dbeta)
            in->dbeta[c] = (float)job.sums[c];
    }
    return (struct inlet){NULL,       in->x.channels,
                          in->x.bf16, make,
                          place,      footprint_with_inlet(inlet_footprint(&in->x), &in->dy)};
}

static struct inlet forward(const struct sample_norm_streams *in)
{
    return run(in, in->groups ? group_forward : response_forward);
}

static struct inlet backward(const struct sample_norm_streams *in)
{
    return run(in, in->groups ? group_backward : response_backward);
}

static void only_sum(const void *job, size_t number)
{
    const struct sample sample = sample_of(job, number);
    sum_channels(&sample);
}

static void scale_backward(const struct sample_norm_streams *in)
{
    run(in, only_sum);
}

const struct sample_norm_kernels FOR_ISA(sample_norm_kernels) = {workspace_bytes, forward, backward,
                                                                 scale_backward};
