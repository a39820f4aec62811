/* Maps that stream: each is a recipe for the op after it, or a tap on the one before. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/patch.h"

/* One row of a chunk. `factor` is dropout's. */
struct run {
    const float *x, *other;
    float *y;
    int count;
    float factor;
};

typedef vec element_rule(struct run run, int at, int lanes, enum activation activation);

VECTOR_INLINE vec add_rule(struct run run, int at, int lanes, enum activation activation)
{
    (void)activation;
    return vec_load_f32(run.x + at, lanes) + vec_load_f32(run.other + at, lanes);
}

VECTOR_INLINE vec scale_rule(struct run run, int at, int lanes, enum activation activation)
{
    (void)activation;
    return vec_load_f32(run.x + at, lanes) * vec_load_f32(run.other + at, lanes);
}

VECTOR_INLINE vec drop_rule(struct run run, int at, int lanes, enum activation activation)
{
    (void)activation;
    return vec_load_f32(run.x + at, lanes) * run.factor;
}

VECTOR_INLINE vec activate_rule(struct run run, int at, int lanes, enum activation activation)
{
    return vec_activate(activation, vec_load_f32(run.x + at, lanes));
}

VECTOR_INLINE vec activate_backward_rule(struct run run, int at, int lanes,
                                         enum activation activation)
{
    return vec_activate_backward(activation, vec_load_f32(run.other + at, lanes),
                                 vec_load_f32(run.x + at, lanes));
}

/* The operands over one chunk. `y` may lie where `x` does. */
struct chunk {
    struct patch x, other, y;
    float factor;
};

/* Rows with nothing between them are taken as one. Vectors go four at a time, since the steps of
 * one activation all wait for each other. */
VECTOR_INLINE void visit(struct chunk chunk, element_rule *rule, enum activation activation)
{
    enum { ABREAST = 4 };
    const size_t width = (size_t)chunk.y.channels;
    const bool is_solid = chunk.x.stride == width && chunk.y.stride == width &&
                          (!chunk.other.data || chunk.other.stride == width);
    for (int row = 0; row < (is_solid ? 1 : chunk.y.rows); row++) {
        const struct run run = {patch_at(chunk.x, row, 0),
                                chunk.other.data ? patch_at(chunk.other, row, 0) : NULL,
                                patch_at(chunk.y, row, 0),
                                chunk.y.channels * (is_solid ? chunk.y.rows : 1), chunk.factor};
        int at = 0;
        for (; at + ABREAST * LANES <= run.count; at += ABREAST * LANES) {
            vec results[ABREAST];
            UNROLLED (i, ABREAST)
                results[i] = rule(run, at + i * LANES, LANES, activation);
            UNROLLED (i, ABREAST)
                vec_put(run.y + at + i * LANES, results[i]);
        }
        for (; at < run.count; at += LANES) {
            int lanes = least(run.count - at, LANES);
            vec_store_f32(run.y + at, lanes, rule(run, at, lanes, activation));
        }
    }
}

VECTOR_INLINE void visit_activation(struct chunk chunk, element_rule *rule,
                                    enum activation activation)
{
    if (activation == ACTIVATION_GELU)
        visit(chunk, rule, ACTIVATION_GELU);
    else
        visit(chunk, rule, activation);
}

static void drop(const struct element_streams *job, struct chunk whole)
{
    const size_t rows = job->dropout.span / (size_t)job->x.channels;
    for (int first = 0, end; first < whole.y.rows; first = end) {
        size_t sample = (whole.y.row + (size_t)first) / rows;
        end = patch_run_end(whole.y, first, rows);
        visit((struct chunk){patch_rows(whole.x, first, end), .y = patch_rows(whole.y, first, end),
                             dropout_factor(dropout_draw(job->dropout.key, job->step, sample),
                                            sample, job->dropout.probability)},
              drop_rule, ACTIVATION_NONE);
    }
}

VECTOR_INLINE vec round_rule(struct run run, int at, int lanes, enum activation activation)
{
    (void)activation;
    return vec_as_bf16(vec_load_f32(run.x + at, lanes));
}

static void round_patch(struct patch patch)
{
    visit((struct chunk){patch, .y = patch}, round_rule, ACTIVATION_NONE);
}

static void apply(const struct element_streams *job, struct patch x, struct patch y)
{
    struct chunk_workspace workspace;
    struct chunk chunk = {x, inlet_view(&job->other, patch_in(y, workspace.floats)), y};
    switch (job->rule) {
    case ELEMENT_ADD:
        visit(chunk, add_rule, ACTIVATION_NONE);
        break;
    case ELEMENT_SCALE:
        chunk.other = (struct patch){.data = (float *)(uintptr_t)job->gamma + y.channel};
        visit(chunk, scale_rule, ACTIVATION_NONE);
        break;
    case ELEMENT_DROP:
        drop(job, chunk);
        break;
    case ELEMENT_ACTIVATE:
        visit_activation(chunk, activate_rule, job->activation);
        break;
    case ELEMENT_ACTIVATE_BACKWARD:
        visit_activation(chunk, activate_backward_rule, job->activation);
        break;
    }
}

static void make_y(const void *recipe, struct patch patch)
{
    const struct element_streams *job = recipe;
    for (struct patch y = {0}; patch_next_chunk(patch, &y);) {
        apply(job, inlet_view(&job->x, y), y);
        if (job->x.bf16)
            round_patch(y);
    }
}

static void tap_x(const void *context, struct patch patch, int share)
{
    const struct element_streams *job = context;
    for (struct patch x = {0}; patch_next_chunk(patch, &x);) {
        if (job->x.bf16)
            round_patch(x);
        apply(job, x, x);
        outlet_write(&job->y, x, share);
    }
}

static struct inlet map(const struct element_streams *job)
{
    return (struct inlet){NULL,        job->x.channels,
                          job->x.bf16, make_y,
                          job,         footprint_with_inlet(inlet_footprint(&job->x), &job->other)};
}

static struct outlet tap(const struct element_streams *job, void *x)
{
    return (struct outlet){
        x,
        job->x.channels,
        job->x.bf16,
        tap_x,
        job,
        footprint_with_inlet(footprint_with(job->y.footprint, job->y.data), &job->other)};
}

const struct element_kernels FOR_ISA(element_kernels) = {map, tap};
