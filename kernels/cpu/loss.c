/* The losses, and the unit rows of a cosine head: kernels/math's rules, a row at a time.
 * Text has a row for every token, so its softmax is also here in vectors. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/team.h"

struct loss_job {
    const struct loss_args *args;
    struct loss_result (*of_row)(const struct loss_args *args, int index);
    struct sums *partials;
};

static float largest_of(const float *logits, int classes)
{
    vec largest = vec_all(logits[0]);
    for (int c = 0; c < classes; c += LANES) {
        const int lanes = least(classes - c, LANES);
        largest = vec_larger(
            largest, vec_select(vec_first_lanes(lanes), vec_load_f32(logits + c, lanes), largest));
    }
    return vec_largest(largest);
}

struct softmax_sums {
    vec powers, distances;
};

/* Stores exp(logit - top), which stops short of the denormals. Only one vector may be cut short. */
VECTOR_INLINE void put_powers(const float *logits, float top, float *powers, int vectors, int lanes,
                              struct softmax_sums *sums)
{
    vec v[ABREAST];
    UNROLLED (i, vectors) {
        v[i] = vec_load_f32(logits + i * LANES, lanes) - top;
        v[i] = vec_where(vec_first_lanes(lanes), v[i]);
        sums->distances += v[i];
        v[i] = vec_at_least(v[i] * (float)M_LOG2E, -58);
    }
    vecs_exp2_plus(v, vectors, 0);
    UNROLLED (i, vectors) {
        vec_store_f32(powers + i * LANES, lanes, v[i]);
        sums->powers += vec_where(vec_first_lanes(lanes), v[i]);
    }
}

/* loss_of_row(), where is_plain_softmax(). */
static struct loss_result softmax_of_row(const struct loss_args *args, int index)
{
    const int classes = args->classes, label = args->labels[args->params.first_row + index];
    const float *logits = args->logits + (size_t)index * (size_t)classes;
    float *gradient = args->gradient + (size_t)index * (size_t)classes;
    const float top = largest_of(logits, classes);
    struct softmax_sums sums = {{0}};
    int c = 0;
    for (; c + ABREAST * LANES <= classes; c += ABREAST * LANES)
        put_powers(logits + c, top, gradient + c, ABREAST, LANES, &sums);
    for (; c < classes; c += LANES)
        put_powers(logits + c, top, gradient + c, 1, least(classes - c, LANES), &sums);

    const float share = args->scalars->target_share, smoothing = args->scalars->label_smoothing;
    const float own = share * (1 - smoothing), each = share * smoothing / (float)classes;
    const float total = vec_total(sums.powers), factor = share / total;
    for (c = 0; c < classes; c += LANES) {
        const int lanes = least(classes - c, LANES);
        vec_store_f32(gradient + c, lanes, vec_load_f32(gradient + c, lanes) * factor - each);
    }
    gradient[label] -= own;
    return (struct loss_result){share * logf(total) - own * (logits[label] - top) -
                                    each * vec_total(sums.distances),
                                logits[label] == top && loss_argmax(logits, label + 1) == label};
}

static bool is_plain_softmax(const struct loss_args *args)
{
    const struct loss_params *params = &args->params;
    return params->rule == RULE_SOFTMAX && params->margin == 0 && !params->arc &&
           params->confidence_penalty == 0 && !args->partners && !args->class_weights;
}

static void loss_body(const void *context, struct team team)
{
    const struct loss_job *job = context;
    struct share rows = team_share(team, (size_t)job->args->rows, 1);
    struct sums sums = {0};
    for (size_t row = rows.begin; row < rows.end; row++) {
        struct loss_result result = job->of_row(job->args, (int)row);
        sums.first += (double)result.loss;
        sums.second += (double)result.correct;
    }
    job->partials[team.rank] = sums;
}

static struct sums loss(struct loss_args args, bool of_tokens, struct sums *partials)
{
    struct loss_job job = {
        &args, of_tokens && is_plain_softmax(&args) ? softmax_of_row : loss_of_row, partials};
    return sums_join(partials, team_run(loss_body, &job, (size_t)args.rows * (size_t)args.classes));
}

static void unit_body(const void *args, size_t row)
{
    unit_row(args, (int)row);
}

static void unit_rows(struct unit_args args)
{
    team_rows(unit_body, &args, (size_t)args.rows, (size_t)args.columns);
}

static void triplet_body(const void *args, size_t row)
{
    triplet_row(args, (int)row);
}

static void triplet(struct triplet_args args)
{
    team_rows(triplet_body, &args, (size_t)args.rows, (size_t)args.rows * (size_t)args.columns);
}

const struct loss_kernels FOR_ISA(loss_kernels) = {loss, unit_rows, triplet};
