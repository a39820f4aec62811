/* Batch norm, with the residual and the activation that follow it.
 *
 * Each direction sums by channel, and then maps. The sums can be a tap on the op before, and the
 * map is a recipe, so neither need be a pass of its own. The backward pass works out the
 * activation's input again, with the forward pass's own arithmetic, so y need not be kept.
 *
 * A chunk is walked one strip of channels at a time, whose constants and sums stay in registers.
 * Sums are floats within a strip and doubles between strips. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/workspace.h"

/* Each channel has one of each. With z = (x - MEAN) SCALE + BETA and g its gradient,
 * dx = SCALE (g - OFFSET - (x - MEAN) SLOPE). */
enum constant { MEAN, SCALE, BETA, OFFSET, SLOPE, CONSTANT_COUNT };

/* It lies at the start of the workspace, where taps and recipes find it. */
struct job {
    struct norm_streams in;
    size_t padded;    /* channels */
    float *constants; /* [CONSTANT_COUNT][padded] */
    double *sums;     /* [threads][2][padded] */
};

/* The operands over one chunk. Those that are absent have no data. */
struct chunk {
    const struct job *job;
    struct patch x, residual, dy, more_dy, out;
    double *sums; /* a share's */
};

/* One vector of channels, down the rows of a chunk. */
struct strip {
    int channel, lanes; /* the first is counted within the chunk */
    enum activation activation;
    vec mean, scale, beta;
};

VECTOR_INLINE vec constant(struct chunk chunk, enum constant which, int channel)
{
    return vec_get(chunk.job->constants + which * chunk.job->padded + chunk.x.channel + channel);
}

VECTOR_INLINE vec get(struct patch patch, struct strip strip, int row)
{
    return patch_load(patch, row, strip.channel, strip.lanes);
}

VECTOR_INLINE void put(struct patch patch, struct strip strip, int row, vec v)
{
    vec_store_f32(patch_at(patch, row, strip.channel), strip.lanes, v);
}

VECTOR_INLINE vec centred(struct chunk chunk, struct strip strip, int row)
{
    return get(chunk.x, strip, row) - strip.mean;
}

VECTOR_INLINE vec before_activation(struct chunk chunk, struct strip strip, int row)
{
    vec z = vec_fma(centred(chunk, strip, row), strip.scale, strip.beta);
    return chunk.residual.data ? z + get(chunk.residual, strip, row) : z;
}

VECTOR_INLINE vec arriving_gradient(struct chunk chunk, struct strip strip, int row)
{
    vec dy = get(chunk.dy, strip, row);
    if (chunk.more_dy.data)
        dy += get(chunk.more_dy, strip, row);
    return vec_activate_backward(strip.activation, before_activation(chunk, strip, row), dy);
}

VECTOR_INLINE double *sums_at(struct chunk chunk, struct strip strip, size_t which)
{
    return chunk.sums + which * chunk.job->padded + chunk.x.channel + strip.channel;
}

/* Floats are summed about the first row: about zero, a large mean would cancel away the variance.
 * Doubles can afford that. */
VECTOR_INLINE void sum_strip(struct chunk chunk, struct strip strip)
{
    vec pivot = get(chunk.x, strip, 0), sum = {0}, squares = {0};
    for (int row = 1; row < chunk.x.rows; row++) {
        vec offset = get(chunk.x, strip, row) - pivot;
        sum += offset;
        squares += offset * offset;
    }
    double *sums = sums_at(chunk, strip, 0), *all_squares = sums_at(chunk, strip, 1);
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
        double total = (double)pivot[lane] * chunk.x.rows + (double)sum[lane];
        sums[lane] += total;
        all_squares[lane] +=
            (double)squares[lane] + (double)pivot[lane] * (total + (double)sum[lane]);
    }
}

VECTOR_INLINE void output_strip(struct chunk chunk, struct strip strip)
{
    for (int row = 0; row < chunk.x.rows; row++)
        put(chunk.out, strip, row,
            vec_activate(strip.activation, before_activation(chunk, strip, row)));
}

/* Leaves the gradient before the activation in `out`. */
VECTOR_INLINE void sum_gradient_strip(struct chunk chunk, struct strip strip)
{
    vec sum = {0}, moment = {0};
    for (int row = 0; row < chunk.x.rows; row++) {
        vec gradient = arriving_gradient(chunk, strip, row);
        sum += gradient;
        moment += gradient * centred(chunk, strip, row);
        put(chunk.out, strip, row, gradient);
    }
    double *sums = sums_at(chunk, strip, 0), *moments = sums_at(chunk, strip, 1);
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
        sums[lane] += (double)sum[lane];
        moments[lane] += (double)moment[lane];
    }
}

VECTOR_INLINE void input_gradient_strip(struct chunk chunk, struct strip strip)
{
    vec offset = constant(chunk, OFFSET, strip.channel);
    vec slope = constant(chunk, SLOPE, strip.channel);
    for (int row = 0; row < chunk.x.rows; row++) {
        vec shared = vec_fma(centred(chunk, strip, row), slope, offset);
        put(chunk.out, strip, row, strip.scale * (arriving_gradient(chunk, strip, row) - shared));
    }
}

typedef void strip_rule(struct chunk chunk, struct strip strip);

VECTOR_INLINE void visit_strip(struct chunk chunk, strip_rule *rule, int channel, int lanes,
                               enum activation activation)
{
    rule(chunk, (struct strip){channel, lanes, activation, constant(chunk, MEAN, channel),
                               constant(chunk, SCALE, channel), constant(chunk, BETA, channel)});
}

VECTOR_INLINE void visit_whole_strips(struct chunk chunk, strip_rule *rule,
                                      enum activation activation)
{
    for (int c = 0; c + LANES <= chunk.x.channels; c += LANES)
        visit_strip(chunk, rule, c, LANES, activation);
}

/* The usual cases get copies of `rule` with nothing left to test. */
VECTOR_INLINE void visit(struct chunk chunk, strip_rule *rule, enum activation activation)
{
    int done = chunk.x.channels / LANES * LANES;
    if (activation == ACTIVATION_NONE)
        visit_whole_strips(chunk, rule, ACTIVATION_NONE);
    else if (activation == ACTIVATION_RELU)
        visit_whole_strips(chunk, rule, ACTIVATION_RELU);
    else if (activation == ACTIVATION_RELU6)
        visit_whole_strips(chunk, rule, ACTIVATION_RELU6);
    else if (activation == ACTIVATION_SILU)
        visit_whole_strips(chunk, rule, ACTIVATION_SILU);
    else if (activation == ACTIVATION_HARDSWISH)
        visit_whole_strips(chunk, rule, ACTIVATION_HARDSWISH);
    else
        done = 0;
    for (int c = done; c < chunk.x.channels; c += LANES)
        visit_strip(chunk, rule, c, least(chunk.x.channels - c, LANES), activation);
}

static double *sums_of(const struct job *job, int share)
{
    return job->sums + 2 * (size_t)share * job->padded;
}

static struct patch view(const struct inlet *inlet, struct patch chunk,
                         struct chunk_workspace *workspace)
{
    return inlet_view(inlet, patch_in(chunk, workspace->floats));
}

static void tap_x(const void *context, struct patch patch, int share)
{
    const struct job *job = context;
    for (struct patch x = {0}; patch_next_chunk(patch, &x);)
        visit((struct chunk){job, x, .sums = sums_of(job, share)}, sum_strip, ACTIVATION_NONE);
}

static void make_y(const void *context, struct patch patch)
{
    const struct job *job = context;
    struct chunk_workspace workspace;
    for (struct patch y = {0}; patch_next_chunk(patch, &y);)
        visit((struct chunk){job, inlet_view(&job->in.x, y), view(&job->in.residual, y, &workspace),
                             .out = y},
              output_strip, job->in.activation);
}

/* `dy` is one of the two gradients that arrive, and `out` may lie where it does. */
static void sum_gradient(const struct job *job, struct patch dy, struct patch out, int share)
{
    const struct norm_streams *in = &job->in;
    struct chunk_workspace workspaces[3];
    visit((struct chunk){job, view(&in->x, dy, &workspaces[0]),
                         view(&in->residual, dy, &workspaces[1]), dy,
                         view(&in->more_dy, dy, &workspaces[2]), out, sums_of(job, share)},
          sum_gradient_strip, in->activation);
    outlet_write(&(struct outlet){in->kept, in->x.channels, in->x.bf16}, out, share);
}

static void tap_dy(const void *job, struct patch patch, int share)
{
    for (struct patch dy = {0}; patch_next_chunk(patch, &dy);)
        sum_gradient(job, dy, dy, share);
}

static void make_dx(const void *context, struct patch patch)
{
    const struct job *job = context;
    const struct norm_streams *in = &job->in;
    struct chunk_workspace workspaces[3];
    for (struct patch dx = {0}; patch_next_chunk(patch, &dx);)
        visit((struct chunk){job, view(&in->x, dx, &workspaces[0]),
                             view(&in->residual, dx, &workspaces[1]), inlet_view(&in->dy, dx),
                             view(&in->more_dy, dx, &workspaces[2]), dx},
              input_gradient_strip, in->activation);
}

static void sum_x_body(const void *context, struct team team)
{
    const struct job *job = context;
    struct patch whole = patch_of_share(team, job->in.rows, job->in.x.channels);
    struct chunk_workspace workspace;
    for (struct patch chunk = {0}; patch_next_chunk(whole, &chunk);)
        tap_x(job, view(&job->in.x, chunk, &workspace), team.rank);
}

static void sum_dy_body(const void *context, struct team team)
{
    const struct job *job = context;
    struct patch whole = patch_of_share(team, job->in.rows, job->in.x.channels);
    struct chunk_workspace workspace;
    for (struct patch chunk = {0}; patch_next_chunk(whole, &chunk);)
        sum_gradient(job, view(&job->in.dy, chunk, &workspace), patch_in(chunk, workspace.floats),
                     team.rank);
}

/* Fills in `job`, and returns its own place. */
static struct job *lay_out(struct job *job, int channels, int threads, struct workspace *workspace)
{
    struct job *place = workspace_take(workspace, 1, sizeof *place);
    job->padded = (size_t)round_up(channels, PATCH_GRAIN);
    job->constants = workspace_floats(workspace, CONSTANT_COUNT * job->padded);
    job->sums = workspace_take(workspace, 2 * (size_t)threads * job->padded, sizeof *job->sums);
    return place;
}

static size_t workspace_bytes(int channels, int threads)
{
    struct workspace workspace = {0};
    lay_out(&(struct job){0}, channels, threads, &workspace);
    return workspace.used;
}

static struct job *begin(const struct norm_streams *in)
{
    struct workspace workspace = {in->workspace};
    struct job job = {*in}, *place = lay_out(&job, in->x.channels, in->threads, &workspace);
    memset(place, 0, workspace.used);
    *place = job;
    return place;
}

static void set_affine(const struct job *job, size_t c, float mean, float inverse_deviation)
{
    job->constants[MEAN * job->padded + c] = mean;
    job->constants[SCALE * job->padded + c] = job->in.gamma[c] * inverse_deviation;
    job->constants[BETA * job->padded + c] = job->in.beta[c];
}

static struct job *begin_backward(const struct norm_streams *in)
{
    struct job *job = begin(in);
    for (size_t c = 0, channels = (size_t)in->x.channels; c < channels; c++)
        set_affine(job, c, in->saved[c], in->saved[channels + c]);
    return job;
}

/* Leaves the totals where the first share's sums were. */
static void total(const struct job *job)
{
    for (int share = 1; share < job->in.threads; share++)
        for (size_t i = 0; i < 2 * job->padded; i++)
            job->sums[i] += sums_of(job, share)[i];
}

static struct footprint footprint_of(const struct norm_streams *in)
{
    struct footprint footprint = inlet_footprint(&in->x);
    footprint = footprint_with_inlet(footprint, &in->dy);
    footprint = footprint_with_inlet(footprint, &in->more_dy);
    return footprint_with_inlet(footprint, &in->residual);
}

static struct inlet recipe(const struct job *job, void (*make)(const void *job, struct patch))
{
    return (struct inlet){NULL, job->in.x.channels,    job->in.x.bf16, make,
                          job,  footprint_of(&job->in)};
}

static struct outlet tap(const struct norm_streams *in, void *x)
{
    if (!in->saved)
        return (struct outlet){x, in->x.channels, in->x.bf16, tap_x, begin(in)};
    struct norm_streams touched = *in;
    touched.dy = (struct inlet){in->kept};
    return (struct outlet){NULL,   in->x.channels,     in->x.bf16,
                           tap_dy, begin_backward(in), footprint_of(&touched)};
}

static struct inlet train(const struct norm_streams *in, struct norm_statistics out)
{
    const size_t channels = (size_t)in->x.channels;
    const struct job *job = in->was_tapped ? in->workspace : begin(in);
    if (!in->was_tapped)
        team_run(sum_x_body, job, in->rows * channels);
    total(job);
    for (size_t c = 0; c < channels; c++) {
        double rows = (double)in->rows, mean = job->sums[c] / rows;
        double variance = job->sums[job->padded + c] / rows - mean * mean;
        variance = variance < 0 ? 0 : variance;
        out.saved[c] = out.mean[c] = (float)mean;
        out.saved[channels + c] = (float)(1 / sqrt(variance + (double)in->eps));
        out.variance[c] = (float)(variance * rows / (rows - 1));
        set_affine(job, c, out.saved[c], out.saved[channels + c]);
    }
    return recipe(job, make_y);
}

static struct inlet infer(const struct norm_streams *in, const float *mean, const float *variance)
{
    const struct job *job = begin(in);
    for (size_t c = 0; c < (size_t)in->x.channels; c++)
        set_affine(job, c, mean[c], 1 / sqrtf(variance[c] + in->eps));
    return recipe(job, make_y);
}

static struct inlet backward(const struct norm_streams *in, float *dgamma, float *dbeta)
{
    const size_t channels = (size_t)in->x.channels;
    struct job *job = in->was_tapped ? in->workspace : begin_backward(in);
    if (!in->was_tapped)
        team_run(sum_dy_body, job, in->rows * channels);
    total(job);
    for (size_t c = 0; c < channels; c++) {
        double rows = (double)in->rows, inverse = (double)in->saved[channels + c];
        double sum = job->sums[c], moment = job->sums[job->padded + c] * inverse;
        dbeta[c] = (float)sum;
        dgamma[c] = (float)moment;
        job->constants[OFFSET * job->padded + c] = (float)(sum / rows);
        job->constants[SLOPE * job->padded + c] = (float)(moment * inverse / rows);
    }
    if (in->kept) {
        job->in.dy = (struct inlet){in->kept, in->x.channels, in->x.bf16};
        job->in.residual = job->in.more_dy = (struct inlet){0};
        job->in.activation = ACTIVATION_NONE;
    }
    return recipe(job, make_dx);
}

const struct norm_kernels FOR_ISA(norm_kernels) = {workspace_bytes, tap, train, infer, backward};
