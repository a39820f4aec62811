/* The losses of kernels/math/loss.h, with each row shared among threads; and the rows of a cosine
 * head. Every thread of a block calls each of the device functions. */
#include "kernels/cuda/rows.cuh"

static __global__ void unit_rows(unit_args args, unsigned lanes)
{
    each_row(args.rows, args.columns, lanes, blockIdx.x, gridDim.x, [&](row_share mine) {
        int start = mine.row * args.columns;
        row_sums total = {};
        for (int i = start + mine.first; i < start + mine.end; i += mine.lanes)
            total.take({args.x[i] * args.x[i], args.dy ? args.x[i] * args.dy[i] : 0.0f});
        total = mine.join(total);
        unit_factors factors = unit_factors_of(&args, total.first, total.second);
        for (int i = start + mine.first; i < start + mine.end; i += mine.lanes)
            unit_element(&args, factors, (size_t)i);
    });
}

void gpu_unit_rows(cudaStream_t stream, unit_args args)
{
    unsigned lanes = lanes_for(args.columns);
    launch(stream, unit_rows, blocks_for_rows(args.rows, lanes), args, lanes);
}

struct peak {
    float logit;
    int first;     /* of the classes that have that, the largest */
    float largest; /* under the margin */

    __device__ void take(peak other)
    {
        if (other.logit > logit || (other.logit == logit && other.first < first)) {
            logit = other.logit;
            first = other.first;
        }
        largest = fmaxf(largest, other.largest);
    }
};

/* Sums over the classes, with z a logit's distance from the largest and w its target's weight. */
struct masses {
    float powers, by_power;  /* e^z, and z e^z */
    float weight, by_weight; /* w, and z w */

    __device__ void take(masses other)
    {
        powers += other.powers;
        by_power += other.by_power;
        weight += other.weight;
        by_weight += other.by_weight;
    }
};

static __device__ peak peak_of(const float *logits, row_share mine)
{
    peak top = {logits[0], 0, logits[0]};
    for (int c = mine.first; c < mine.end; c += mine.lanes)
        top.take({logits[c], c, logits[c]});
    return mine.join(top);
}

static __device__ loss_result softmax(const loss_row &row, row_share mine)
{
    const loss_args &args = *row.args;
    int label = args.labels[loss_heavier(&row)];
    float slope, margined = loss_with_margin(&args.params, row.logits[label], &slope);
    auto logit = [&](int c) { return c == label ? margined : row.logits[c]; };

    peak top = {row.logits[0], 0, margined};
    for (int c = mine.first; c < mine.end; c += mine.lanes)
        top.take({row.logits[c], c, logit(c)});
    top = mine.join(top);

    masses total = {};
    for (int c = mine.first; c < mine.end; c += mine.lanes) {
        float z = logit(c) - top.largest, power = expf(z), weight = loss_softmax_weight(&row, c);
        total.take({power, z * power, weight, z * weight});
    }
    total = mine.join(total);

    float log_total = logf(total.powers), entropy = log_total - total.by_power / total.powers;
    float penalty = args.params.confidence_penalty * args.params.row_share;
    for (int c = mine.first; c < mine.end; c += mine.lanes) {
        float logarithm = logit(c) - top.largest - log_total;
        float gradient = expf(logarithm) * (total.weight + penalty * (logarithm + entropy)) -
                         loss_softmax_weight(&row, c);
        row.gradient[c] = c == label ? gradient * slope : gradient;
    }
    return {total.weight * log_total - total.by_weight - penalty * entropy,
            (float)(top.first == label)};
}

/* `peer` and `earlier` are this row's, and both NULL but for a Bernoulli KL. */
static __device__ loss_result by_class(const loss_row &row, const float *peer, const float *earlier,
                                       row_share mine)
{
    float share = row.args->params.row_share;
    row_sums total = {};
    for (int c = mine.first; c < mine.end; c += mine.lanes) {
        float slope;
        loss_add_class(&row, peer, c, &total.first, &slope);
        row.gradient[c] = share * slope + (earlier ? earlier[c] : 0.0f);
    }
    float loss = share * mine.join(total).first;
    if (peer)
        return {loss, 0};
    return {loss, loss_has_label(row.args, loss_heavier(&row), peak_of(row.logits, mine).first)};
}

static __device__ loss_result kl(const loss_row &row, const float *peer, const float *earlier,
                                 row_share mine)
{
    float share = row.args->params.row_share;
    float largest = peak_of(row.logits, mine).logit, peers_largest = peak_of(peer, mine).logit;
    row_sums powers = {}, total = {};
    for (int c = mine.first; c < mine.end; c += mine.lanes)
        powers.take({expf(row.logits[c] - largest), expf(peer[c] - peers_largest)});
    powers = mine.join(powers);
    float log_total = logf(powers.first), peers_log_total = logf(powers.second);
    for (int c = mine.first; c < mine.end; c += mine.lanes) {
        float ours = row.logits[c] - largest - log_total;
        float theirs = peer[c] - peers_largest - peers_log_total;
        total.first += expf(theirs) * (theirs - ours);
        row.gradient[c] = share * (expf(ours) - expf(theirs)) + earlier[c];
    }
    return {share * mine.join(total).first, 0};
}

static __global__ void losses(loss_args args, unsigned lanes, sums *partials)
{
    row_sums total = {};
    each_row(args.rows, args.classes, lanes, blockIdx.x, gridDim.x, [&](row_share mine) {
        loss_row row = loss_row_of(&args, mine.row);
        const float *peer = args.peer ? args.peer + mine.row * args.classes : nullptr;
        const float *earlier = args.peer ? args.earlier + mine.row * args.classes : nullptr;
        loss_result result = args.params.rule == RULE_SOFTMAX ? softmax(row, mine)
                             : peer && args.params.rule == RULE_KL
                                 ? kl(row, peer, earlier, mine)
                                 : by_class(row, peer, earlier, mine);
        if (mine.leads())
            total.take({result.loss, result.correct});
    });
    leave_sums(total.first, total.second, partials);
}

static __global__ void report_loss(loss_args args, const sums *partials, unsigned count,
                                   step_report *report)
{
    sums total = join_partials(partials, count);
    if (threadIdx.x == 0)
        loss_report(&args, total.first, total.second, report);
}

void gpu_loss(cudaStream_t stream, loss_args args, step_report *report, void *workspace)
{
    sums *partials = static_cast<sums *>(workspace);
    unsigned lanes = lanes_for(args.classes), blocks = blocks_for_rows(args.rows, lanes);
    launch(stream, losses, blocks, args, lanes, partials);
    if (report)
        launch(stream, report_loss, 1, args, partials, blocks, report);
}
