/* The norms that take each sample by itself. */
#include "backends/ref/ops.h"

/* Elements that are taken together: `width` channels from `channel`, in `rows` rows from `row`. */
struct group {
    size_t row, rows, channel, width, channels;
};

static size_t group_size(struct group group)
{
    return group.rows * group.width;
}

static size_t channel_at(struct group group, size_t member)
{
    return group.channel + member % group.width;
}

static size_t index_at(struct group group, size_t member)
{
    return (group.row + member / group.width) * group.channels + channel_at(group, member);
}

static struct group group_of(const struct tensor_desc *x, size_t rows, size_t groups, size_t number)
{
    size_t channels = (size_t)tensor_channels(x), width = channels / groups;
    return (struct group){number / groups * rows, rows, number % groups * width, width, channels};
}

static size_t rows_of_a_sample(const struct tensor_desc *x)
{
    return tensor_rows(x) / (size_t)x->shape.dims[0];
}

static struct group standardised_group(const struct op *op, size_t number)
{
    const struct tensor_desc *x = &op->inputs[NORM_X];
    return op->kind == OP_LAYER_NORM || op->kind == OP_LAYER_NORM_BACKWARD
               ? group_of(x, 1, 1, number)
               : group_of(x, rows_of_a_sample(x), (size_t)op->params.norm.groups, number);
}

void ref_standardise(const struct call *call)
{
    for (size_t number = 0; number < tensor_rows(&call->op->outputs[NORM_SAVED]); number++) {
        struct group group = standardised_group(call->op, number);
        size_t count = group_size(group);
        double mean = 0, variance = 0;
        for (size_t i = 0; i < count; i++)
            mean += ref_get(call, NORM_X, index_at(group, i)) / (double)count;
        for (size_t i = 0; i < count; i++)
            variance += pow(ref_get(call, NORM_X, index_at(group, i)) - mean, 2) / (double)count;
        double inverse_deviation = 1 / sqrt(variance + (double)call->op->params.norm.eps);
        ref_put(call, NORM_SAVED, 2 * number, mean);
        ref_put(call, NORM_SAVED, 2 * number + 1, inverse_deviation);
        for (size_t i = 0; i < count; i++) {
            size_t at = index_at(group, i), c = channel_at(group, i);
            double unit = (ref_get(call, NORM_X, at) - mean) * inverse_deviation;
            ref_put(call, NORM_Y, at,
                    unit * ref_get(call, NORM_GAMMA, c) + ref_get(call, NORM_BETA, c));
        }
    }
}

static double standardised(const struct call *call, size_t number, size_t at)
{
    return (ref_get(call, NORM_X, at) - ref_get(call, SAMPLE_NORM_SAVED, 2 * number)) *
           ref_get(call, SAMPLE_NORM_SAVED, 2 * number + 1);
}

/* The gradient of the standardised value. */
static double arriving(const struct call *call, struct group group, size_t member)
{
    return ref_get(call, SAMPLE_NORM_DY, index_at(group, member)) *
           ref_get(call, NORM_GAMMA, channel_at(group, member));
}

void ref_standardise_backward(const struct call *call)
{
    double *dgamma = ref_sums(call, NORM_GAMMA), *dbeta = ref_sums(call, NORM_BETA);
    for (size_t number = 0; number < tensor_rows(&call->op->inputs[SAMPLE_NORM_SAVED]); number++) {
        struct group group = standardised_group(call->op, number);
        size_t count = group_size(group);
        double mean = 0, along = 0;
        for (size_t i = 0; i < count; i++) {
            size_t at = index_at(group, i);
            double unit = standardised(call, number, at), dy = ref_get(call, SAMPLE_NORM_DY, at);
            dgamma[channel_at(group, i)] += dy * unit;
            dbeta[channel_at(group, i)] += dy;
            mean += arriving(call, group, i) / (double)count;
            along += arriving(call, group, i) * unit / (double)count;
        }
        for (size_t i = 0; i < count; i++) {
            size_t at = index_at(group, i);
            ref_put(call, NORM_X, at,
                    (arriving(call, group, i) - mean - along * standardised(call, number, at)) *
                        ref_get(call, SAMPLE_NORM_SAVED, 2 * number + 1));
        }
    }
}

/* One channel of one sample, which are numbered together. */
static struct group response_group(const struct call *call, size_t number)
{
    const struct tensor_desc *x = &call->op->inputs[NORM_X];
    return group_of(x, rows_of_a_sample(x), (size_t)tensor_channels(x), number);
}

/* The sum over the group of x times another input. */
static double along_x(const struct call *call, struct group group, int input)
{
    double sum = 0;
    for (size_t i = 0; i < group_size(group); i++)
        sum += ref_get(call, NORM_X, index_at(group, i)) * ref_get(call, input, index_at(group, i));
    return sum;
}

static double response_divisor(const struct call *call, const float *lengths, size_t channels)
{
    double sum = 0;
    for (size_t c = 0; c < channels; c++)
        sum += (double)lengths[c];
    return sum / (double)channels + (double)call->op->params.norm.eps;
}

void ref_response_norm(const struct call *call)
{
    size_t channels = tensor_count(&call->op->inputs[NORM_GAMMA]);
    size_t count = tensor_count(&call->op->outputs[NORM_SAVED]);
    float *lengths = call->out[NORM_SAVED];
    for (size_t number = 0; number < count; number++)
        lengths[number] = (float)sqrt(along_x(call, response_group(call, number), NORM_X));
    for (size_t first = 0; first < count; first += channels) {
        double divisor = response_divisor(call, lengths + first, channels);
        for (size_t c = 0; c < channels; c++) {
            struct group group = response_group(call, first + c);
            double gain = 1 + ref_get(call, NORM_GAMMA, c) * (double)lengths[first + c] / divisor;
            for (size_t i = 0; i < group_size(group); i++)
                ref_put(call, NORM_Y, index_at(group, i),
                        ref_get(call, NORM_X, index_at(group, i)) * gain +
                            ref_get(call, NORM_BETA, c));
        }
    }
}

/* A channel of no length passes nothing back through that length, as in PyTorch. */
void ref_response_norm_backward(const struct call *call)
{
    double *dgamma = ref_sums(call, NORM_GAMMA), *dbeta = ref_sums(call, NORM_BETA);
    size_t channels = tensor_count(&call->op->inputs[NORM_GAMMA]);
    size_t count = tensor_count(&call->op->inputs[SAMPLE_NORM_SAVED]);
    for (size_t first = 0; first < count; first += channels) {
        const float *lengths = (const float *)call->in[SAMPLE_NORM_SAVED] + first;
        double divisor = response_divisor(call, lengths, channels), shared = 0;
        for (size_t c = 0; c < channels; c++) {
            double part = along_x(call, response_group(call, first + c), SAMPLE_NORM_DY) *
                          (double)lengths[c] / divisor;
            dgamma[c] += part;
            shared += part * ref_get(call, NORM_GAMMA, c) / (double)channels;
        }
        for (size_t c = 0; c < channels; c++) {
            struct group group = response_group(call, first + c);
            double gamma = ref_get(call, NORM_GAMMA, c), length = (double)lengths[c];
            double dlength = (gamma * along_x(call, group, SAMPLE_NORM_DY) - shared) / divisor;
            for (size_t i = 0; i < group_size(group); i++) {
                size_t at = index_at(group, i);
                double dy = ref_get(call, SAMPLE_NORM_DY, at);
                dbeta[c] += dy;
                ref_put(call, NORM_X, at,
                        dy * (1 + gamma * length / divisor) +
                            (length > 0 ? dlength * ref_get(call, NORM_X, at) / length : 0));
            }
        }
    }
}
