/* Maps that stream: each is a recipe for the op after it, or a tap on the one before. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/patch.h"

/* The operands over one chunk. `y` may lie where `x` does. */
struct chunk {
    struct patch x, other, y;
    enum activation activation;
    float factor;
};

/* Turns some vectors of x into y. It may spoil the others. */
typedef void element_rule(const struct chunk *chunk, vec *x, vec *other, int count);

VECTOR_INLINE void add_rule(const struct chunk *chunk, vec *x, vec *other, int count)
{
    (void)chunk;
    UNROLLED (i, count)
        x[i] += other[i];
}

VECTOR_INLINE void multiply_rule(const struct chunk *chunk, vec *x, vec *other, int count)
{
    (void)chunk;
    UNROLLED (i, count)
        x[i] *= other[i];
}

VECTOR_INLINE void factor_rule(const struct chunk *chunk, vec *x, vec *other, int count)
{
    (void)other;
    UNROLLED (i, count)
        x[i] *= chunk->factor;
}

VECTOR_INLINE void activate_rule(const struct chunk *chunk, vec *x, vec *other, int count)
{
    (void)other;
    if (chunk->activation == ACTIVATION_GELU)
        vecs_gelu(x, count);
    else
        UNROLLED (i, count)
            x[i] = vec_activate(chunk->activation, x[i]);
}

VECTOR_INLINE void activate_backward_rule(const struct chunk *chunk, vec *x, vec *other, int count)
{
    if (chunk->activation == ACTIVATION_GELU) {
        vecs_gelu_slope(other, count);
        multiply_rule(chunk, x, other, count);
    } else {
        UNROLLED (i, count)
            x[i] = vec_activate_backward(chunk->activation, other[i], x[i]);
    }
}

VECTOR_INLINE void visit_vectors(const struct chunk *chunk, element_rule *rule, int row, int at,
                                 int count, int lanes)
{
    vec x[ABREAST], other[ABREAST] = {{0}};
    UNROLLED (i, count) {
        x[i] = vec_load_f32(patch_at(chunk->x, row, at + i * LANES), lanes);
        if (chunk->other.data)
            other[i] = vec_load_f32(patch_at(chunk->other, row, at + i * LANES), lanes);
    }
    rule(chunk, x, other, count);
    UNROLLED (i, count)
        vec_store_f32(patch_at(chunk->y, row, at + i * LANES), lanes, x[i]);
}

/* Rows with nothing between them are taken as one. */
VECTOR_INLINE void visit(struct chunk chunk, element_rule *rule)
{
    const size_t width = (size_t)chunk.y.channels;
    const bool is_solid = chunk.x.stride == width && chunk.y.stride == width &&
                          (!chunk.other.data || chunk.other.stride == width);
    const int run = chunk.y.channels * (is_solid ? chunk.y.rows : 1);
    for (int row = 0; row < (is_solid ? 1 : chunk.y.rows); row++) {
        int at = 0;
        for (; at + ABREAST * LANES <= run; at += ABREAST * LANES)
            visit_vectors(&chunk, rule, row, at, ABREAST, LANES);
        for (; at < run; at += LANES)
            visit_vectors(&chunk, rule, row, at, 1, least(run - at, LANES));
    }
}

/* GELU gets a copy of the loop with nothing left to test. */
VECTOR_INLINE void visit_activation(struct chunk chunk, element_rule *rule)
{
    if (chunk.activation == ACTIVATION_GELU)
        visit((struct chunk){chunk.x, chunk.other, chunk.y, ACTIVATION_GELU}, rule);
    else
        visit(chunk, rule);
}

static void drop(const struct element_streams *job, struct chunk whole)
{
    const size_t rows = job->dropout.span / (size_t)job->x.channels;
    for (int first = 0, end; first < whole.y.rows; first = end) {
        size_t sample = (whole.y.row + (size_t)first) / rows;
        end = patch_run_end(whole.y, first, rows);
        visit((struct chunk){patch_rows(whole.x, first, end), .y = patch_rows(whole.y, first, end),
                             .factor =
                                 dropout_factor(dropout_draw(job->dropout.key, job->step, sample),
                                                sample, job->dropout.probability)},
              factor_rule);
    }
}

static void apply(const struct element_streams *job, struct patch x, struct patch y)
{
    struct chunk_workspace workspace;
    struct chunk chunk = {x, inlet_view(&job->other, patch_in(y, workspace.floats)), y,
                          job->activation};
    switch (job->rule) {
    case ELEMENT_ADD:
        visit(chunk, add_rule);
        break;
    case ELEMENT_SCALE:
        chunk.other = (struct patch){.data = (float *)(uintptr_t)job->gamma + y.channel};
        visit(chunk, multiply_rule);
        break;
    case ELEMENT_DROP:
        drop(job, chunk);
        break;
    case ELEMENT_ACTIVATE:
        visit_activation(chunk, activate_rule);
        break;
    case ELEMENT_ACTIVATE_BACKWARD:
        visit_activation(chunk, activate_backward_rule);
        break;
    }
}

static void make_y(const void *recipe, struct patch patch)
{
    const struct element_streams *job = recipe;
    for (struct patch y = {0}; patch_next_part(patch, &y, inlet_is_direct(&job->other));) {
        apply(job, inlet_view(&job->x, y), y);
        if (job->x.bf16)
            patch_round(y);
    }
}

static void tap_x(const void *context, struct patch patch, int share)
{
    const struct element_streams *job = context;
    for (struct patch x = {0}; patch_next_part(patch, &x, inlet_is_direct(&job->other));) {
        if (job->x.bf16)
            patch_round(x);
        if (outlet_is_plain(&job->y)) {
            apply(job, x, outlet_place(&job->y, x));
            outlet_placed(&job->y, outlet_place(&job->y, x), share);
        } else {
            apply(job, x, x);
            outlet_write(&job->y, x, share);
        }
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
        x,           job->x.channels,
        job->x.bf16, tap_x,
        job,         footprint_with_inlet(outlet_footprint(&job->y), &job->other),
        job->y.sums};
}

const struct element_kernels FOR_ISA(element_kernels) = {map, tap};
