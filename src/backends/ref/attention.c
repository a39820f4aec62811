#include "backends/ref/ops.h"

enum part { QUERIES, KEYS, VALUES, PARTS };

/* One head of one sample. */
struct head {
    size_t sample, first; /* of its channels */
    size_t tokens, channels, width;
    double scale;
};

static struct head head_of(const struct call *call, size_t number)
{
    const int *dims = call->op->inputs[ATTENTION_QKV].shape.dims;
    size_t heads = (size_t)call->op->params.attention.heads, width = (size_t)dims[2] / PARTS;
    size_t channels = width / heads;
    return (struct head){number / heads, number % heads * channels, (size_t)dims[1], channels,
                         width,          1 / sqrt((double)channels)};
}

/* Where a token's first channel is, in QKV and in y. */
static size_t in_qkv(const struct head *head, enum part part, size_t token)
{
    return ((head->sample * head->tokens + token) * PARTS + part) * head->width + head->first;
}

static size_t in_y(const struct head *head, size_t token)
{
    return (head->sample * head->tokens + token) * head->width + head->first;
}

static double dot(const struct call *call, const struct head *head, int a, size_t a_at, int b,
                  size_t b_at)
{
    double sum = 0;
    for (size_t c = 0; c < head->channels; c++)
        sum += ref_get(call, a, a_at + c) * ref_get(call, b, b_at + c);
    return sum;
}

static double score(const struct call *call, const struct head *head, size_t query, size_t key)
{
    return head->scale * dot(call, head, ATTENTION_QKV, in_qkv(head, QUERIES, query), ATTENTION_QKV,
                             in_qkv(head, KEYS, key));
}

static void add_row(const struct call *call, const struct head *head, size_t to, double factor,
                    int input, size_t from)
{
    double *sums = ref_sums(call, 0);
    for (size_t c = 0; c < head->channels; c++)
        sums[to + c] += factor * ref_get(call, input, from + c);
}

static size_t count_keys(const struct call *call, const struct head *head, size_t query)
{
    return call->op->params.attention.is_causal ? query + 1 : head->tokens;
}

static double log_denominator(const struct call *call, const struct head *head, size_t query)
{
    double most = score(call, head, query, 0), sum = 0;
    for (size_t key = 0; key < count_keys(call, head, query); key++) {
        double own = score(call, head, query, key), higher = fmax(most, own);
        sum = sum * exp(most - higher) + exp(own - higher);
        most = higher;
    }
    return most + log(sum);
}

void ref_attention(const struct call *call)
{
    for (size_t number = 0; number < tensor_rows(&call->op->outputs[1]); number++) {
        struct head head = head_of(call, number);
        for (size_t query = 0; query < head.tokens; query++) {
            double logarithm = log_denominator(call, &head, query);
            ref_put(call, 1, number * head.tokens + query, logarithm);
            for (size_t key = 0; key < count_keys(call, &head, query); key++)
                add_row(call, &head, in_y(&head, query),
                        exp(score(call, &head, query, key) - logarithm), ATTENTION_QKV,
                        in_qkv(&head, VALUES, key));
        }
    }
}

void ref_attention_backward(const struct call *call)
{
    for (size_t number = 0; number < tensor_rows(&call->op->inputs[ATTENTION_SUMS]); number++) {
        struct head head = head_of(call, number);
        for (size_t query = 0; query < head.tokens; query++) {
            size_t y = in_y(&head, query), q = in_qkv(&head, QUERIES, query);
            double logarithm = ref_get(call, ATTENTION_SUMS, number * head.tokens + query);
            double shared = dot(call, &head, ATTENTION_DY, y, ATTENTION_Y, y);
            for (size_t key = 0; key < count_keys(call, &head, query); key++) {
                size_t k = in_qkv(&head, KEYS, key), v = in_qkv(&head, VALUES, key);
                double probability = exp(score(call, &head, query, key) - logarithm);
                double dscore = head.scale * probability *
                                (dot(call, &head, ATTENTION_DY, y, ATTENTION_QKV, v) - shared);
                add_row(call, &head, v, probability, ATTENTION_DY, y);
                add_row(call, &head, q, dscore, ATTENTION_QKV, k);
                add_row(call, &head, k, dscore, ATTENTION_QKV, q);
            }
        }
    }
}
