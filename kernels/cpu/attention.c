/* Attention. A thread takes one head of one sample at a time, packs its keys and values, and goes
 * through its queries a block at a time. Only that block's scores exist, and the backward pass
 * makes them again. If it is causal, a block's products stop at the key of its last query. */
#include <assert.h>

#include "kernels/cpu/activation.h"
#include "kernels/cpu/multiply.h"
#include "kernels/cpu/queue.h"

/* In a block. A causal one wastes half of a square of that side. */
enum { MOST_QUERIES = 12 * USUAL_ROWS, CAUSAL_QUERIES = 4 * USUAL_ROWS };

enum part { QUERIES, KEYS, VALUES };

/* A thread's buffers, and the head that it is at. */
struct head {
    const struct attention_args *args;
    size_t first_row;
    int first_channel;
    int reach; /* how many keys the block meets */
    float *sums;
    float scale;
    struct prefetch prefetch;
    size_t row, score_row;       /* strides: of a head's channels, and of a query's scores */
    float *keys, *values;        /* [tokens, channels] */
    struct panels turned_keys;   /* [channels, tokens], scaled */
    float *queries, *out;        /* [block, channels] */
    float *scores;               /* [block, tokens] */
    struct panels turned_values; /* this and the rest are for the backward pass */
    float *dkeys, *dvalues, *dy, *dscores;
};

static int block_queries(const struct attention_args *args)
{
    if (args->is_causal)
        return CAUSAL_QUERIES;
    return round_up(divide_up(args->tokens, divide_up(args->tokens, MOST_QUERIES)), USUAL_ROWS);
}

static int count_keys(const struct attention_args *args, int query)
{
    return args->is_causal ? query + 1 : args->tokens;
}

static struct panels take_turned(const struct attention_args *args, struct workspace *workspace)
{
    const size_t panel = (size_t)round_up(args->channels, LANES) * PANEL;
    return (struct panels){
        workspace_floats(workspace, (size_t)divide_up(args->tokens, PANEL) * panel), PANEL, panel};
}

static struct head lay_out(const struct attention_args *args, struct workspace *workspace)
{
    const size_t tokens = (size_t)round_up(args->tokens, LANES),
                 block = (size_t)block_queries(args);
    /* A panel of a plain matrix should fall in all the sets of a cache. */
    struct head head = {args, .scale = 1 / sqrtf((float)args->channels),
                        .row = (size_t)(divide_up(args->channels, PATCH_GRAIN) | 1) * PATCH_GRAIN,
                        .score_row = row_stride(tokens)};
    head.keys = workspace_floats(workspace, tokens * head.row);
    head.values = workspace_floats(workspace, tokens * head.row);
    head.turned_keys = take_turned(args, workspace);
    head.queries = workspace_floats(workspace, block * head.row);
    head.out = workspace_floats(workspace, block * head.row);
    head.scores = workspace_floats(workspace, block * head.score_row);
    if (!args->is_backward)
        return head;
    head.turned_values = take_turned(args, workspace);
    head.dkeys = workspace_floats(workspace, tokens * head.row);
    head.dvalues = workspace_floats(workspace, tokens * head.row);
    head.dy = workspace_floats(workspace, block * head.row);
    head.dscores = workspace_floats(workspace, block * head.score_row);
    return head;
}

/* Some tokens of this head. y is laid out as the queries are. */
static struct patch patch_of(const struct head *head, enum part part, struct span tokens,
                             float *data)
{
    const struct attention_args *args = head->args;
    return (struct patch){head->first_row + (size_t)tokens.first,
                          tokens.count,
                          (int)part * args->heads * args->channels + head->first_channel,
                          args->channels,
                          data,
                          head->row};
}

static struct panels plain(float *data, size_t row)
{
    return (struct panels){data, row, PANEL};
}

/* `from` has whole squares of vectors. */
static void turn(const struct head *head, const float *from, float factor, struct panels to)
{
    for (int token = 0; token < head->args->tokens; token += LANES) {
        float *columns = to.data + (size_t)(token / PANEL) * to.panel + token % PANEL;
        for (int c = 0; c < head->args->channels; c += LANES) {
            vec square[LANES];
            UNROLLED (i, LANES)
                square[i] = vec_get(from + (size_t)(token + i) * head->row + c) * factor;
            vecs_transpose(square);
            UNROLLED (i, LANES)
                vec_put(columns + (c + i) * PANEL, square[i]);
        }
    }
}

/* scores[query, token] = rows[query, channel] turned[channel, token] */
static void score(struct head *head, int queries, const float *rows, struct panels turned,
                  float *scores)
{
    multiply(&(struct multiplication){queries, head->args->channels, head->reach, rows, head->row,
                                      1, turned, plain(scores, head->score_row),
                                      .prefetch = &head->prefetch});
}

/* out[query, channel] = scores[query, token] rows[token, channel] */
static void mix(struct head *head, int queries, const float *scores, float *rows)
{
    multiply(&(struct multiplication){queries, head->reach, head->args->channels, scores,
                                      head->score_row, 1, plain(rows, head->row),
                                      plain(head->out, head->row), .prefetch = &head->prefetch});
}

/* sums[token, channel] += scores[query, token] rows[query, channel] */
static void mix_back(struct head *head, struct span block, const float *scores, float *rows,
                     float *sums)
{
    multiply(&(struct multiplication){head->reach, block.count, head->args->channels, scores, 1,
                                      head->score_row, plain(rows, head->row),
                                      plain(sums, head->row),
                                      block.first > 0 || head->args->is_causal, &head->prefetch});
}

/* exp(score - top), which is at most 1. It stops short of the denormals, even once it has been
 * multiplied. */
VECTOR_INLINE void exponentials(const float *scores, float top, vec *results, int count)
{
    UNROLLED (i, count)
        results[i] = vec_at_least((vec_get(scores + i * LANES) - top) * (float)M_LOG2E, -58);
    vecs_exp2_plus(results, count, 0);
}

VECTOR_INLINE vec put_exponentials(float *scores, float top, int count)
{
    vec results[ABREAST], sum = {0};
    exponentials(scores, top, results, count);
    UNROLLED (i, count) {
        vec_put(scores + i * LANES, results[i]);
        sum += results[i];
    }
    return sum;
}

static float highest_score(const float *scores, int tokens)
{
    const int last = (tokens - 1) / LANES * LANES;
    vec even =
        vec_select(vec_first_lanes(tokens - last), vec_get(scores + last), vec_all(-INFINITY));
    vec odd = last ? vec_get(scores + last - LANES) : even;
    for (int i = 0; i + LANES < last; i += 2 * LANES) {
        even = vec_larger(even, vec_get(scores + i));
        odd = vec_larger(odd, vec_get(scores + i + LANES));
    }
    return vec_largest(vec_larger(even, odd));
}

/* Turns a query's scores into the softmax's numerators, and returns its denominator. */
static float exponentiate(float *scores, int tokens, float top)
{
    vec sum = {0};
    int at = 0;
    for (; at + ABREAST * LANES <= tokens; at += ABREAST * LANES)
        sum += put_exponentials(scores + at, top, ABREAST);
    for (; at < tokens; at += LANES)
        sum += vec_where(vec_first_lanes(tokens - at), put_exponentials(scores + at, top, 1));
    return vec_total(sum);
}

/* Keys that the block meets, but this query does not, count for nothing. */
static void mask(const struct head *head, float *scores, int keys)
{
    for (int at = keys / LANES * LANES; keys < head->reach && at < head->reach; at += LANES)
        vec_put(scores + at, vec_where(vec_first_lanes(keys - at), vec_get(scores + at)));
}

static void forward_block(struct head *head, struct span block)
{
    const struct attention_args *args = head->args;
    float denominators[MOST_QUERIES], *sums = head->sums + block.first;
    score(head, block.count, head->queries, head->turned_keys, head->scores);
    for (int query = 0; query < block.count; query++)
        sums[query] = highest_score(head->scores + (size_t)query * head->score_row,
                                    count_keys(args, block.first + query));
    for (int query = 0; query < block.count; query++) {
        float *scores = head->scores + (size_t)query * head->score_row;
        const int keys = count_keys(args, block.first + query);
        denominators[query] = exponentiate(scores, keys, sums[query]);
        mask(head, scores, keys);
    }
    mix(head, block.count, head->scores, head->values);
    for (int query = 0; query < block.count; query++) {
        float *y = head->out + (size_t)query * head->row, inverse = 1 / denominators[query];
        for (int c = 0; c < args->channels; c += LANES)
            vec_put(y + c, vec_get(y + c) * inverse);
        sums[query] += logf(denominators[query]);
    }
}

/* Turns a query's scores into probabilities, and their gradient into that of the unscaled scores.
 * `out` holds y. */
static void differentiate(const struct head *head, size_t query, int keys, float logarithm)
{
    const float *y = head->out + query * head->row, *dy = head->dy + query * head->row;
    float *scores = head->scores + query * head->score_row;
    float *dscores = head->dscores + query * head->score_row;
    vec products = {0};
    for (int c = 0; c < head->args->channels; c += LANES) {
        int lanes = least(head->args->channels - c, LANES);
        products = vec_fma(vec_load_f32(y + c, lanes), vec_load_f32(dy + c, lanes), products);
    }
    const float shared = vec_total(products), scale = head->scale;
    exponentiate(scores, keys, logarithm);
    mask(head, scores, keys);
    for (int i = 0, reach = head->reach; i < reach; i += LANES)
        vec_put(dscores + i, vec_get(scores + i) * ((vec_get(dscores + i) - shared) * scale));
}

static void backward_block(struct head *head, struct span block)
{
    inlet_read(&head->args->y, patch_of(head, QUERIES, block, head->out));
    inlet_read(&head->args->dy, patch_of(head, QUERIES, block, head->dy));
    score(head, block.count, head->queries, head->turned_keys, head->scores);
    score(head, block.count, head->dy, head->turned_values, head->dscores);
    for (int query = 0; query < block.count; query++)
        differentiate(head, (size_t)query, count_keys(head->args, block.first + query),
                      head->sums[block.first + query]);
    mix_back(head, block, head->scores, head->dy, head->dvalues);
    mix_back(head, block, head->dscores, head->queries, head->dkeys);
    mix(head, block.count, head->dscores, head->keys);
}

static void run_head(struct head *head)
{
    const struct attention_args *args = head->args;
    const struct span all = {0, args->tokens};
    inlet_read(&args->qkv, patch_of(head, KEYS, all, head->keys));
    inlet_read(&args->qkv, patch_of(head, VALUES, all, head->values));
    turn(head, head->keys, head->scale, head->turned_keys);
    if (args->is_backward)
        turn(head, head->values, 1, head->turned_values);
    if (args->is_backward && args->is_causal) { /* the first block does not reach them all */
        memset(head->dkeys, 0, (size_t)all.count * head->row * sizeof(float));
        memset(head->dvalues, 0, (size_t)all.count * head->row * sizeof(float));
    }
    for (struct span block = {0}; block.first < all.count; block.first += block.count) {
        block.count = least(block_queries(args), all.count - block.first);
        head->reach = count_keys(args, block.first + block.count - 1);
        inlet_read(&args->qkv, patch_of(head, QUERIES, block, head->queries));
        (args->is_backward ? backward_block : forward_block)(head, block);
        outlet_write(&args->out, patch_of(head, QUERIES, block, head->out), 0);
    }
    if (args->is_backward) {
        outlet_write(&args->out, patch_of(head, KEYS, all, head->dkeys), 0);
        outlet_write(&args->out, patch_of(head, VALUES, all, head->dvalues), 0);
    }
}

struct plan {
    const struct attention_args *args;
    struct queue queue; /* of heads */
    char *buffers;
    size_t share_bytes, bytes;
};

static struct plan plan_for(const struct attention_args *args)
{
    const int heads = args->batch * args->heads, shares = least(heads, args->threads);
    struct plan plan = {args, {{(size_t)heads, shares, .slices = 1}, 1, 1, .allows_help = true}};
    struct workspace counted = {0}, workspace = {args->workspace};
    lay_out(args, &counted);
    plan.share_bytes = counted.used;
    queue_place(&plan.queue, &workspace);
    plan.buffers = workspace_take(&workspace, (size_t)shares, plan.share_bytes);
    plan.bytes = workspace.used;
    return plan;
}

/* While it is at one sample, each head fetches its share of the next one's rows. */
static void foresee(struct head *head, size_t sample, size_t turn)
{
    const struct attention_args *args = head->args;
    const struct share rows =
        team_share((struct team){(int)turn, args->heads}, (size_t)args->tokens, 1);
    const size_t row = sample * (size_t)args->tokens + rows.begin, count = rows.end - rows.begin;
    const size_t bytes = (size_t)(args->heads * args->channels) * (args->qkv.bf16 ? 2 : 4);
    head->prefetch.count = 0;
    if (sample == (size_t)args->batch)
        return;
    prefetch_add(&head->prefetch, inlet_footprint(&args->qkv), 3 * bytes, row, count);
    prefetch_add(&head->prefetch, footprint_with_inlet(inlet_footprint(&args->y), &args->dy), bytes,
                 row, count);
    prefetch_add(&head->prefetch, footprint_with((struct footprint){0}, args->out.data),
                 (args->is_backward ? 3 : 1) * bytes, row, count);
    prefetch_spread(&head->prefetch,
                    (args->is_backward ? 5 : 2) *
                        multiply_steps(args->tokens, args->channels, args->tokens));
}

static void run_share(const void *job, int share)
{
    const struct plan *plan = job;
    const struct attention_args *args = plan->args;
    const size_t tokens = (size_t)args->tokens, heads = (size_t)args->heads;
    assert(plan->buffers);
    struct workspace workspace = {plan->buffers + (size_t)share * plan->share_bytes};
    struct head head = lay_out(args, &workspace);
    /* Lanes past the last column reach no result, but stale bits there might be slow denormals. */
    memset(workspace.base, 0, workspace.used);
    struct queue_turn turn = {&plan->queue, share};
    for (struct share taken; queue_take(&turn, &taken);) {
        const size_t number = taken.begin;
        head.first_row = number / heads * tokens;
        head.first_channel = (int)(number % heads) * args->channels;
        head.sums = args->sums + number * tokens;
        foresee(&head, number / heads + 1, number % heads);
        run_head(&head);
    }
}

static size_t workspace_bytes(const struct attention_args *args)
{
    return plan_for(args).bytes;
}

static void run(const struct attention_args *args)
{
    const struct plan plan = plan_for(args);
    queue_fill(&plan.queue);
    team_each(run_share, &plan, division_shares(plan.queue.division));
}

const struct attention_kernel FOR_ISA(attention_kernel) = {workspace_bytes, run};
