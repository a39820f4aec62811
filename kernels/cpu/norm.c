/* Batch norm, with the residual and the activation that follow it.
 *
 * Each direction sums by channel, and then maps. The sums can be a tap on the op before, and the
 * map is a recipe, so neither need be a pass of its own. The backward pass works out the
 * activation's input again, with the forward pass's own arithmetic, so y need not be kept.
 *
 * Memory is walked along its rows, two at a time, which is the order that the processor fetches it
 * in. Sums are floats within a few dozen rows, and doubles beyond. */
#include "kernels/cpu/norm.h"

#include "kernels/cpu/patch.h"
#include "kernels/cpu/workspace.h"

enum { STRIP_ROWS = 2, SUMMED_ROWS = 64, SUMMED_CHANNELS = 1024 }; /* the last two, as floats */

/* It lies at the start of the workspace, where taps and recipes find it. */
struct job {
    struct norm_streams in;
    size_t padded;    /* channels */
    float *constants; /* [vectors][CONSTANT_COUNT][LANES] */
    double *sums;     /* [threads][2][padded] */
    bool *has_sums;   /* for each share: until then its own are not cleared */
    struct finish finish;
};

/* The operands over one chunk. Those that are absent have no data. */
struct chunk {
    const float *constants; /* from its first channel */
    struct patch x, residual, dy, more_dy, out;
    float *sums; /* [vectors][2][LANES] */
};

/* One vector of channels, down a few rows of a chunk. */
struct strip {
    int row, rows;
    int channel, lanes; /* the first is counted within the chunk */
    enum activation activation;
    vec mean, scale, beta;
};

VECTOR_INLINE vec get(struct patch patch, struct strip strip, int row)
{
    return vec_load_f32(patch_at(patch, strip.row + row, strip.channel), strip.lanes);
}

VECTOR_INLINE void put(struct patch patch, struct strip strip, int row, vec v)
{
    vec_store_f32(patch_at(patch, strip.row + row, strip.channel), strip.lanes, v);
}

VECTOR_INLINE vec before_activation(struct chunk chunk, struct strip strip, int row, vec centred)
{
    vec z = vec_fma(centred, strip.scale, strip.beta);
    return chunk.residual.data ? z + get(chunk.residual, strip, row) : z;
}

VECTOR_INLINE vec arriving_gradient(struct chunk chunk, struct strip strip, int row, vec centred)
{
    vec dy = get(chunk.dy, strip, row);
    if (chunk.more_dy.data)
        dy += get(chunk.more_dy, strip, row);
    return vec_activate_backward(strip.activation, before_activation(chunk, strip, row, centred),
                                 dy);
}

VECTOR_INLINE void output_strip(struct chunk chunk, struct strip strip)
{
    UNROLLED (row, strip.rows) {
        vec centred = get(chunk.x, strip, row) - strip.mean;
        put(chunk.out, strip, row,
            vec_activate(strip.activation, before_activation(chunk, strip, row, centred)));
    }
}

/* Leaves the gradient before the activation in `out`. */
VECTOR_INLINE void sum_gradient_strip(struct chunk chunk, struct strip strip)
{
    float *sums = chunk.sums + 2 * strip.channel;
    vec sum = vec_get(sums), moment = vec_get(sums + LANES);
    UNROLLED (row, strip.rows) {
        vec centred = patch_load(chunk.x, strip.row + row, strip.channel, strip.lanes) - strip.mean;
        vec gradient = arriving_gradient(chunk, strip, row, centred);
        sum += gradient;
        moment += gradient * centred;
        put(chunk.out, strip, row, gradient);
    }
    vec_put(sums, sum);
    vec_put(sums + LANES, moment);
}

VECTOR_INLINE void input_gradient_strip(struct chunk chunk, struct strip strip)
{
    vec offset = norm_constant(chunk.constants, CONSTANT_OFFSET, strip.channel);
    vec slope = norm_constant(chunk.constants, CONSTANT_SLOPE, strip.channel);
    UNROLLED (row, strip.rows) {
        vec centred = get(chunk.x, strip, row) - strip.mean;
        vec shared = vec_fma(centred, slope, offset);
        put(chunk.out, strip, row,
            strip.scale * (arriving_gradient(chunk, strip, row, centred) - shared));
    }
}

typedef void strip_rule(struct chunk chunk, struct strip strip);

VECTOR_INLINE void visit_strip(struct chunk chunk, strip_rule *rule, struct strip strip)
{
    strip.mean = norm_constant(chunk.constants, CONSTANT_MEAN, strip.channel);
    strip.scale = norm_constant(chunk.constants, CONSTANT_SCALE, strip.channel);
    strip.beta = norm_constant(chunk.constants, CONSTANT_BETA, strip.channel);
    rule(chunk, strip);
}

VECTOR_INLINE void visit_whole_strips(struct chunk chunk, strip_rule *rule,
                                      enum activation activation)
{
    int row = 0;
    for (; row + STRIP_ROWS <= chunk.x.rows; row += STRIP_ROWS)
        for (int c = 0; c + LANES <= chunk.x.channels; c += LANES)
            visit_strip(chunk, rule, (struct strip){row, STRIP_ROWS, c, LANES, activation});
    for (; row < chunk.x.rows; row++)
        for (int c = 0; c + LANES <= chunk.x.channels; c += LANES)
            visit_strip(chunk, rule, (struct strip){row, 1, c, LANES, activation});
}

/* The usual cases get copies of `rule` with nothing left to test. */
VECTOR_INLINE void visit(struct chunk chunk, strip_rule *rule, enum activation activation)
{
    int done = chunk.x.channels / LANES * LANES;
    const bool is_alone = !chunk.residual.data && !chunk.more_dy.data;
    struct chunk alone = chunk;
    alone.residual.data = alone.more_dy.data = NULL;
    if (activation == ACTIVATION_NONE && is_alone)
        visit_whole_strips(alone, rule, ACTIVATION_NONE);
    else if (activation == ACTIVATION_NONE)
        visit_whole_strips(chunk, rule, ACTIVATION_NONE);
    else if (activation == ACTIVATION_RELU && is_alone)
        visit_whole_strips(alone, rule, ACTIVATION_RELU);
    else if (activation == ACTIVATION_RELU)
        visit_whole_strips(chunk, rule, ACTIVATION_RELU);
    else if (activation == ACTIVATION_RELU6 && is_alone)
        visit_whole_strips(alone, rule, ACTIVATION_RELU6);
    else if (activation == ACTIVATION_SILU && is_alone)
        visit_whole_strips(alone, rule, ACTIVATION_SILU);
    else if (activation == ACTIVATION_HARDSWISH && is_alone)
        visit_whole_strips(alone, rule, ACTIVATION_HARDSWISH);
    else
        done = 0;
    for (int c = done; c < chunk.x.channels; c += LANES)
        for (int row = 0; row < chunk.x.rows; row++)
            visit_strip(chunk, rule,
                        (struct strip){row, 1, c, least(chunk.x.channels - c, LANES), activation});
}

/* Floats are summed about the first row: about zero, a large mean would cancel away the variance.
 * Doubles can afford that. Each addition waits for the one before, so vectors go side by side. */
VECTOR_INLINE void sum_columns(struct patch x, double *sums, double *all_squares, int c,
                               int vectors, int lanes)
{
    vec pivots[ABREAST], offsets[ABREAST] = {{0}}, squares[ABREAST] = {{0}};
    UNROLLED (v, vectors)
        pivots[v] = vec_load_f32(patch_at(x, 0, c + v * LANES), lanes);
    for (int row = 1; row < x.rows; row++) {
        UNROLLED (v, vectors) {
            vec offset = vec_load_f32(patch_at(x, row, c + v * LANES), lanes) - pivots[v];
            offsets[v] += offset;
            squares[v] += offset * offset;
        }
    }
    UNROLLED (v, vectors) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            double pivot = (double)pivots[v][lane], sum = (double)offsets[v][lane];
            double total = pivot * x.rows + sum;
            sums[c + v * LANES + lane] += total;
            all_squares[c + v * LANES + lane] += (double)squares[v][lane] + pivot * (total + sum);
        }
    }
}

static double *sums_of(const struct job *job, int share)
{
    double *sums = job->sums + 2 * (size_t)share * job->padded;
    if (!job->has_sums[share]) {
        memset(sums, 0, 2 * job->padded * sizeof *sums);
        job->has_sums[share] = true;
    }
    return sums;
}

static struct patch view(const struct inlet *inlet, struct patch chunk,
                         struct chunk_workspace *workspace)
{
    return inlet_view(inlet, patch_in(chunk, workspace->floats));
}

/* Of the vector that begins at this channel. */
static float *constant_at(const struct job *job, enum norm_constant which, int channel)
{
    return job->constants + (size_t)channel * CONSTANT_COUNT + which * LANES;
}

static const float *constants_of(const struct job *job, struct patch patch)
{
    return constant_at(job, CONSTANT_MEAN, patch.channel);
}

static void tap_x(const void *context, struct patch patch, int share)
{
    const struct job *job = context;
    double *sums = sums_of(job, share) + patch.channel, *squares = sums + job->padded;
    for (int first = 0; first < patch.rows; first += SUMMED_ROWS) {
        const struct patch x = patch_rows(patch, first, least(first + SUMMED_ROWS, patch.rows));
        int c = 0;
        for (; c + ABREAST * LANES <= x.channels; c += ABREAST * LANES)
            sum_columns(x, sums, squares, c, ABREAST, LANES);
        for (; c + 2 * LANES <= x.channels; c += 2 * LANES)
            sum_columns(x, sums, squares, c, 2, LANES);
        for (; c < x.channels; c += LANES)
            sum_columns(x, sums, squares, c, 1, least(x.channels - c, LANES));
    }
}

static void make_y(const void *context, struct patch patch)
{
    const struct job *job = context;
    const struct norm_streams *in = &job->in;
    struct chunk_workspace workspace;
    for (struct patch y = {0}; patch_next_part(patch, &y, inlet_is_direct(&in->residual));)
        visit((struct chunk){constants_of(job, y), inlet_view(&in->x, y),
                             view(&in->residual, y, &workspace), .out = y},
              output_strip, in->activation);
}

/* The whole of an inference norm's work, on x as it is written. */
static void tap_to_y(const void *context, struct patch patch, int share)
{
    const struct job *job = context;
    const struct norm_streams *in = &job->in;
    const bool is_in_place = outlet_is_plain(&in->y);
    struct chunk_workspace workspace;
    for (struct patch x = {0}; patch_next_part(patch, &x, inlet_is_direct(&in->residual));) {
        const struct patch y = is_in_place ? outlet_place(&in->y, x) : x;
        if (in->x.bf16)
            patch_round(x);
        visit((struct chunk){constants_of(job, x), x, view(&in->residual, x, &workspace), .out = y},
              output_strip, in->activation);
        (is_in_place ? outlet_placed : outlet_write)(&in->y, y, share);
    }
}

static bool are_direct(const struct norm_streams *in)
{
    return inlet_is_direct(&in->x) && inlet_is_direct(&in->residual) &&
           inlet_is_direct(&in->more_dy);
}

/* Of `whole`, as much as sum_gradient() takes. */
static bool next_to_sum(struct patch whole, struct patch *dy, bool is_direct)
{
    return is_direct ? patch_next_piece(whole, dy, SUMMED_ROWS, SUMMED_CHANNELS)
                     : patch_next_chunk(whole, dy);
}

/* `dy` is one of the two gradients that arrive, and `spare` may lie where it does. */
static void sum_gradient(const struct job *job, struct patch dy, struct patch spare, int share)
{
    const struct norm_streams *in = &job->in;
    const struct outlet kept = {in->kept, in->x.channels, in->x.bf16};
    const bool is_in_place = in->kept && outlet_is_plain(&kept);
    const int padded = round_up(dy.channels, LANES);
    struct chunk_workspace workspaces[3];
    _Alignas(64) float floats[2 * SUMMED_CHANNELS];
    memset(floats, 0, 2 * (size_t)padded * sizeof *floats);
    visit((struct chunk){constants_of(job, dy), view(&in->x, dy, &workspaces[0]),
                         view(&in->residual, dy, &workspaces[1]), dy,
                         view(&in->more_dy, dy, &workspaces[2]),
                         is_in_place ? outlet_place(&kept, dy) : spare, floats},
          sum_gradient_strip, in->activation);
    double *sums = sums_of(job, share) + dy.channel;
    for (int c = 0; c < padded; c += LANES) {
        vec_add_to_doubles(sums + c, vec_get(floats + 2 * c));
        vec_add_to_doubles(sums + job->padded + c, vec_get(floats + 2 * c + LANES));
    }
    if (!is_in_place)
        outlet_write(&kept, spare, share);
}

static void tap_dy(const void *context, struct patch patch, int share)
{
    const struct job *job = context;
    for (struct patch dy = {0}; next_to_sum(patch, &dy, are_direct(&job->in));)
        sum_gradient(job, dy, dy, share);
}

static void make_dx(const void *context, struct patch patch)
{
    const struct job *job = context;
    const struct norm_streams *in = &job->in;
    struct chunk_workspace workspaces[3];
    for (struct patch dx = {0}; patch_next_part(patch, &dx, are_direct(in));)
        visit((struct chunk){constants_of(job, dx), view(&in->x, dx, &workspaces[0]),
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
    const bool is_direct = are_direct(&job->in) && inlet_is_direct(&job->in.dy);
    for (struct patch chunk = {0}; next_to_sum(whole, &chunk, is_direct);) {
        /* What is not kept may all go to one row. */
        struct patch spare = patch_in(chunk, workspace.floats);
        spare.stride = is_direct ? 0 : spare.stride;
        sum_gradient(job, view(&job->in.dy, chunk, &workspace), spare, team.rank);
    }
}

/* Fills in `job`, and returns its own place. */
static struct job *lay_out(struct job *job, int channels, int threads, struct workspace *workspace)
{
    struct job *place = workspace_take(workspace, 1, sizeof *place);
    job->padded = (size_t)round_up(channels, PATCH_GRAIN);
    job->constants = workspace_floats(workspace, CONSTANT_COUNT * job->padded);
    job->has_sums = workspace_take(workspace, (size_t)threads, sizeof *job->has_sums);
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
    memset(job.has_sums, 0, (size_t)in->threads * sizeof *job.has_sums);
    *place = job;
    return place;
}

/* Of the vector that begins at channel c. Lanes past the last channel get a scale of zero. */
VECTOR_INLINE void set_affine(const struct job *job, int c, vec mean, vec inverse_deviation)
{
    const int lanes = least(job->in.x.channels - c, LANES);
    vec_put(constant_at(job, CONSTANT_MEAN, c), mean);
    vec_put(constant_at(job, CONSTANT_SCALE, c),
            vec_load_f32(job->in.gamma + c, lanes) * inverse_deviation);
    vec_put(constant_at(job, CONSTANT_BETA, c), vec_load_f32(job->in.beta + c, lanes));
}

static struct job *begin_inference(const struct norm_streams *in)
{
    struct job *job = begin(in);
    for (int c = 0; c < in->x.channels; c += LANES) {
        const int lanes = least(in->x.channels - c, LANES);
        vec deviation = vec_load_f32(in->variance + c, lanes) + in->eps;
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            deviation[lane] = sqrtf(deviation[lane]);
        set_affine(job, c, vec_load_f32(in->mean + c, lanes), 1 / deviation);
    }
    return job;
}

static struct job *begin_backward(const struct norm_streams *in)
{
    struct job *job = begin(in);
    for (int c = 0; c < in->x.channels; c += LANES) {
        const int lanes = least(in->x.channels - c, LANES);
        set_affine(job, c, vec_load_f32(in->saved + c, lanes),
                   vec_load_f32(in->saved + in->x.channels + c, lanes));
    }
    return job;
}

/* What follows from the sums. Threads take the channels, a vector at a time. */
struct conclusion {
    const struct job *job;
    struct norm_statistics statistics; /* forwards */
    float *dgamma, *dbeta;             /* backwards */
};

static void conclude(void (*rule)(const void *conclusion, size_t vector),
                     struct conclusion conclusion)
{
    const struct norm_streams *in = &conclusion.job->in;
    team_rows(rule, &conclusion, (size_t)divide_up(in->x.channels, LANES),
              4 * LANES * (size_t)in->threads);
}

struct totals {
    double first[LANES], second[LANES];
};

static struct totals total(const struct job *job, int c)
{
    struct totals totals = {{0}};
    for (int share = 0; share < job->in.threads; share++) {
        if (!job->has_sums[share])
            continue;
        const double *sums = sums_of(job, share) + c;
        for (int lane = 0; lane < LANES; lane++) {
            totals.first[lane] += sums[lane];
            totals.second[lane] += sums[job->padded + (size_t)lane];
        }
    }
    return totals;
}

static void conclude_forward(const void *context, size_t vector)
{
    const struct conclusion *conclusion = context;
    const struct job *job = conclusion->job;
    const struct norm_statistics out = conclusion->statistics;
    const int first = (int)vector * LANES, channels = job->in.x.channels;
    const struct totals totals = total(job, first);
    const double rows = (double)job->in.rows;
    vec means = {0}, inverses = {0};
    for (int lane = 0, c = first; lane < LANES && c < channels; lane++, c++) {
        const double mean = totals.first[lane] / rows;
        double variance = totals.second[lane] / rows - mean * mean;
        variance = variance < 0 ? 0 : variance;
        means[lane] = out.saved[c] = out.mean[c] = (float)mean;
        inverses[lane] = out.saved[channels + c] =
            (float)(1 / sqrt(variance + (double)job->in.eps));
        out.variance[c] = (float)(variance * rows / (rows - 1));
    }
    set_affine(job, first, means, inverses);
}

static void conclude_backward(const void *context, size_t vector)
{
    const struct conclusion *conclusion = context;
    const struct job *job = conclusion->job;
    const int first = (int)vector * LANES, channels = job->in.x.channels;
    const struct totals totals = total(job, first);
    const double rows = (double)job->in.rows;
    vec offsets = {0}, slopes = {0};
    for (int lane = 0, c = first; lane < LANES && c < channels; lane++, c++) {
        const double inverse = (double)job->in.saved[channels + c];
        const double sum = totals.first[lane], moment = totals.second[lane] * inverse;
        conclusion->dbeta[c] = (float)sum;
        conclusion->dgamma[c] = (float)moment;
        offsets[lane] = (float)(sum / rows);
        slopes[lane] = (float)(moment * inverse / rows);
    }
    vec_put(constant_at(job, CONSTANT_OFFSET, first), offsets);
    vec_put(constant_at(job, CONSTANT_SLOPE, first), slopes);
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

static struct outlet inference_tap(const struct norm_streams *in, void *x)
{
    struct job *job = begin_inference(in);
    const bool is_simple = !x && !inlet_exists(&in->residual) && finish_takes(in->activation);
    job->finish = (struct finish){job->constants, in->activation, in->x.bf16, &job->in.y};
    return (struct outlet){x,
                           in->x.channels,
                           in->x.bf16,
                           tap_to_y,
                           job,
                           footprint_with_inlet(outlet_footprint(&in->y), &in->residual),
                           .finish = is_simple ? &job->finish : NULL};
}

static struct outlet tap(const struct norm_streams *in, void *x)
{
    if (in->mean)
        return inference_tap(in, x);
    if (!in->saved)
        return (struct outlet){x,         in->x.channels, in->x.bf16,        tap_x,
                               begin(in), .sums = true,   .only_looks = true};
    struct norm_streams touched = *in;
    touched.dy = (struct inlet){in->kept};
    return (struct outlet){NULL,        in->x.channels,     in->x.bf16,
                           tap_dy,      begin_backward(in), footprint_of(&touched),
                           .sums = true};
}

static struct inlet train(const struct norm_streams *in, struct norm_statistics out)
{
    const size_t channels = (size_t)in->x.channels;
    const struct job *job = in->was_tapped ? in->workspace : begin(in);
    if (!in->was_tapped)
        team_run(sum_x_body, job, in->rows * channels);
    conclude(conclude_forward, (struct conclusion){job, out});
    return recipe(job, make_y);
}

static struct inlet infer(const struct norm_streams *in)
{
    return recipe(begin_inference(in), make_y);
}

static struct inlet backward(const struct norm_streams *in, float *dgamma, float *dbeta)
{
    const size_t channels = (size_t)in->x.channels;
    struct job *job = in->was_tapped ? in->workspace : begin_backward(in);
    if (!in->was_tapped)
        team_run(sum_dy_body, job, in->rows * channels);
    conclude(conclude_backward, (struct conclusion){job, .dgamma = dgamma, dbeta});
    if (in->kept) {
        job->in.dy = (struct inlet){in->kept, in->x.channels, in->x.bf16};
        job->in.residual = job->in.more_dy = (struct inlet){0};
        job->in.activation = ACTIVATION_NONE;
    }
    return recipe(job, make_dx);
}

const struct norm_kernels FOR_ISA(norm_kernels) = {workspace_bytes, tap, train, infer, backward};
