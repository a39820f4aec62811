/* Loops that do nothing but multiply, or read, to learn how fast that can go. */
#include "kernels/cpu/team.h"
#include "kernels/cpu/vector.h"
#ifdef KERNELS_AVX512
#include "kernels/cpu/amx.h"
#endif

enum { CHAINS = 12 }; /* of sums, none of which waits for another */

struct job {
    const float *values;
    size_t count;
    struct sums *partials; /* they keep the compiler from dropping the work */
};

VECTOR_INLINE void keep(const struct job *job, struct team team, const vec *sums)
{
    UNROLLED (chain, CHAINS)
        job->partials[team.rank].first += vec_sum(sums[chain]);
}

static void multiply_body(const void *context, struct team team)
{
    const struct job *job = context;
    struct share share = team_share(team, job->count, CHAINS * LANES);
    vec sums[CHAINS], factor = vec_all(1.0f / (float)(team.size + 1));
    UNROLLED (chain, CHAINS)
        sums[chain] = vec_all((float)chain);
    for (size_t i = share.begin; i < share.end; i += CHAINS * LANES)
        UNROLLED (chain, CHAINS)
            sums[chain] = vec_fma(sums[chain], factor, factor);
    keep(job, team, sums);
}

static void pairs_body(const void *context, struct team team)
{
    const struct job *job = context;
    struct share share = team_share(team, job->count, 2 * CHAINS * LANES);
    vec sums[CHAINS] = {{0}}, factors = vec_pair(vec_all(0.3f), vec_all(0.7f));
    for (size_t i = share.begin; i < share.end; i += 2 * CHAINS * LANES)
        UNROLLED (chain, CHAINS)
            sums[chain] = vec_accumulate_pairs(sums[chain], factors, factors);
    keep(job, team, sums);
}

#ifdef KERNELS_AVX512
static void tiles_body(const void *context, struct team team)
{
    enum { AT_ONCE = 4 * 16 * 32 * 16 };
    const struct job *job = context;
    struct share share = team_share(team, job->count, AT_ONCE);
    const vec factors = vec_pair(vec_all(0.3f), vec_all(0.7f));
    amx_begin();
    AMX_LOAD(4, &factors, 0);
    AMX_LOAD(6, &factors, 0);
    for (size_t i = share.begin; i < share.end; i += AT_ONCE) {
        AMX_MULTIPLY(0, 4, 6);
        AMX_MULTIPLY(1, 4, 6);
        AMX_MULTIPLY(2, 4, 6);
        AMX_MULTIPLY(3, 4, 6);
    }
    amx_end();
}
#endif

static void read_body(const void *context, struct team team)
{
    const struct job *job = context;
    struct share share = team_share(team, job->count, CHAINS * LANES);
    vec sums[CHAINS] = {{0}};
    for (size_t i = share.begin; i + CHAINS * LANES <= share.end; i += CHAINS * LANES)
        UNROLLED (chain, CHAINS)
            sums[chain] += vec_get(job->values + i + chain * LANES);
    keep(job, team, sums);
}

void FOR_ISA(exercise)(const float *values, size_t count, enum multiplier multiplier,
                       struct sums *partials)
{
    static void (*const bodies[])(const void *context, struct team team) = {
        [MULTIPLIER_FLOATS] = multiply_body,
        [MULTIPLIER_PAIRS] = pairs_body,
#ifdef KERNELS_AVX512
        [MULTIPLIER_AMX] = tiles_body,
#endif
    };
    team_run(values ? read_body : bodies[multiplier], &(struct job){values, count, partials},
             count);
}
