/* Kernels in which each output depends on one element of each input. */
#include "kernels/cpu/team.h"
#include "kernels/cpu/vector.h"

enum { MOST_CHANNELS = 3, GRAIN = MOST_CHANNELS * 64 };

struct map_job {
    struct map_args args;
    union {
        struct {
            vec scale[MOST_CHANNELS], shift[MOST_CHANNELS];
        } pixels;
        bool x_is_bf16;
        struct {
            struct dropout_params params;
            uint64_t step;
        } dropout;
        struct {
            size_t rows, columns;
        } matrix;
    };
};

/* Runs `rule` on each vector of this thread's share. Inlined, so the rule is too. */
VECTOR_INLINE void map(const void *context, struct team team,
                       vec (*rule)(const struct map_job *job, size_t i, struct access access))
{
    const struct map_job job = *(const struct map_job *)context;
    struct share share = team_share(team, job.args.count, GRAIN);
    for (size_t i = share.begin; i < share.end; i += LANES) {
        struct access access = vec_access(share.end - i, job.args.bf16);
        vec_store(job.args.y, i, access, rule(&job, i, access));
    }
}

static inline vec normalize_rule(const struct map_job *job, size_t i, struct access access)
{
    size_t phase = i / LANES % MOST_CHANNELS;
    return vec_fma(vec_load_u8((const uint8_t *)job->args.x + i, access.count),
                   job->pixels.scale[phase], job->pixels.shift[phase]);
}

static void normalize_body(const void *job, struct team team)
{
    map(job, team, normalize_rule);
}

static void normalize(struct map_args args, int channels, const float *scale, const float *shift)
{
    /* Three vectors hold a whole number of pixels of one or three channels. */
    struct map_job job = {.args = args};
    for (int i = 0; i < MOST_CHANNELS * LANES; i++) {
        job.pixels.scale[i / LANES][i % LANES] = scale[i % channels];
        job.pixels.shift[i / LANES][i % LANES] = shift[i % channels];
    }
    team_run(normalize_body, &job, args.count);
}

static inline vec convert_rule(const struct map_job *job, size_t i, struct access access)
{
    return vec_load(job->args.x, i, (struct access){access.count, job->x_is_bf16});
}

static void convert_body(const void *job, struct team team)
{
    map(job, team, convert_rule);
}

static void convert(struct map_args args, bool x_is_bf16)
{
    team_run(convert_body, &(struct map_job){.args = args, .x_is_bf16 = x_is_bf16}, args.count);
}

static inline vec add_rule(const struct map_job *job, size_t i, struct access access)
{
    return vec_load(job->args.x, i, access) + vec_load(job->args.other, i, access);
}

static void add_body(const void *job, struct team team)
{
    map(job, team, add_rule);
}

static void add(struct map_args args)
{
    team_run(add_body, &(struct map_job){.args = args}, args.count);
}

static inline vec mask_rule(const struct map_job *job, size_t i, struct access access)
{
    return vec_select(vec_load(job->args.other, i, access) != 0, vec_load(job->args.x, i, access),
                      vec_all(0));
}

static void mask_body(const void *job, struct team team)
{
    map(job, team, mask_rule);
}

static void mask(struct map_args args)
{
    team_run(mask_body, &(struct map_job){.args = args}, args.count);
}

static inline vec dropout_rule(const struct map_job *job, size_t i, struct access access)
{
    const struct dropout_params *params = &job->dropout.params;
    size_t run = i / params->span, within = i % params->span;
    struct philox_block draw = dropout_draw(params->key, job->dropout.step, run);
    vec factors = vec_all(dropout_factor(draw, run, params->probability));
    for (size_t lane = params->span - within; lane < LANES; lane++) {
        if ((lane + within) % params->span == 0 && ++run % DROPOUT_GROUP == 0)
            draw = dropout_draw(params->key, job->dropout.step, run);
        factors[lane] = dropout_factor(draw, run, params->probability);
    }
    return vec_load(job->args.x, i, access) * factors;
}

static void dropout_body(const void *job, struct team team)
{
    map(job, team, dropout_rule);
}

/* Where each element has its own fate, a grain's are drawn together, by a loop that the compiler
 * turns into vectors. */
static void drop_elements_body(const void *context, struct team team)
{
    const struct map_job job = *(const struct map_job *)context;
    const struct dropout_params params = job.dropout.params;
    const vec kept = vec_all(1 / (1 - params.probability));
    const struct share share = team_share(team, job.args.count, GRAIN);
    for (size_t first = share.begin; first < share.end; first += GRAIN) {
        float draws[GRAIN];
        for (size_t group = 0; group < GRAIN / DROPOUT_GROUP; group++) {
            const struct philox_block draw =
                philox(params.key, first / DROPOUT_GROUP + group, job.dropout.step);
            UNROLLED (i, DROPOUT_GROUP)
                draws[group * DROPOUT_GROUP + (size_t)i] = philox_unit(draw.word[i]);
        }
        for (size_t i = first; i < first + GRAIN && i < share.end; i += LANES) {
            const struct access access = vec_access(share.end - i, job.args.bf16);
            vec_store(job.args.y, i, access,
                      vec_load(job.args.x, i, access) *
                          vec_where(vec_get(draws + (i - first)) >= params.probability, kept));
        }
    }
}

static void dropout(struct map_args args, struct dropout_params params, uint64_t step)
{
    team_run(params.span == 1 ? drop_elements_body : dropout_body,
             &(struct map_job){.args = args, .dropout = {params, step}}, args.count);
}

static void transpose_body(const void *context, struct team team)
{
    const struct map_job *job = context;
    const struct map_args args = job->args;
    size_t rows = job->matrix.rows, columns = job->matrix.columns;
    struct share share = team_share(team, args.count, rows * columns);
    for (size_t matrix = share.begin; matrix < share.end; matrix += rows * columns) {
        for (size_t row = 0; row < rows; row++) {
            for (size_t column = 0; column < columns; column++) {
                size_t from = matrix + row * columns + column, to = matrix + column * rows + row;
                if (args.bf16)
                    ((uint16_t *)args.y)[to] = ((const uint16_t *)args.x)[from];
                else
                    ((float *)args.y)[to] = ((const float *)args.x)[from];
            }
        }
    }
}

static void transpose(struct map_args args, size_t rows, size_t columns)
{
    team_run(transpose_body, &(struct map_job){.args = args, .matrix = {rows, columns}},
             args.count);
}

static void mix_body(const void *context, struct team team)
{
    const struct mix_args args = *(const struct mix_args *)context;
    struct share images = team_share(team, (size_t)args.images, 1);
    size_t at = images.begin * (size_t)args.pixels * (size_t)args.channels;
    for (size_t image = images.begin; image < images.end; image++) {
        for (int pixel = 0; pixel < args.pixels; pixel++) {
            for (int channel = 0; channel < args.channels; channel++, at++) {
                float value = mix_element(&args, (int)image, pixel, channel);
                if (args.bf16)
                    ((uint16_t *)args.y)[at] = bf16_from_float(value);
                else
                    ((float *)args.y)[at] = value;
            }
        }
    }
}

static void mix(struct mix_args args)
{
    team_run(mix_body, &args, (size_t)args.images * (size_t)args.pixels * (size_t)args.channels);
}

const struct map_kernels FOR_ISA(map_kernels) = {
    normalize, convert, add, mask, dropout, transpose, mix,
};
