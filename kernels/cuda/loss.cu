/* The losses, and the ops beside them that go row by row. */
#include "kernels/cuda/reduce.cuh"

constexpr unsigned WARP = 32;

/* A row is one thread's work. It has a warp to itself, which spreads the rows over the GPU and
 * keeps one load from touching 32 of them. */
template <class Visit> static __device__ void each_row(int rows, Visit visit)
{
    for (unsigned row = thread_number() / WARP; threadIdx.x % WARP == 0 && (int)row < rows;
         row += thread_count() / WARP)
        visit((int)row);
}

static unsigned blocks_for_rows(int rows)
{
    return blocks_for((size_t)rows, THREADS / WARP, MOST_PARTIALS<sums>);
}

static __global__ void unit_rows(unit_args args)
{
    each_row(args.rows, [&](int row) { unit_row(&args, row); });
}

void gpu_unit_rows(cudaStream_t stream, unit_args args)
{
    launch(stream, unit_rows, blocks_for_rows(args.rows), args);
}

static __global__ void triplet(triplet_args args)
{
    each_row(args.rows, [&](int row) { triplet_row(&args, row); });
}

void gpu_triplet(cudaStream_t stream, triplet_args args)
{
    launch(stream, triplet, blocks_for_rows(args.rows), args);
}

static __global__ void losses(loss_args args, sums *partials)
{
    float loss = 0, correct = 0;
    each_row(args.rows, [&](int row) {
        loss_result result = loss_of_row(&args, row);
        loss += result.loss;
        correct += result.correct;
    });
    leave_sums(loss, correct, partials);
}

/* The softmax is loss_softmax() of kernels/math/loss.h, but a text has thousands of rows of
 * thousands of classes, so each row is shared among neighbouring threads: `lanes`, a power of two.
 */
static unsigned lanes_for(int classes)
{
    constexpr unsigned CLASSES_A_LANE = 8;
    unsigned lanes = 1;
    while (lanes < THREADS && lanes * CLASSES_A_LANE < (unsigned)classes)
        lanes *= 2;
    return lanes;
}

/* Every thread of the block must call it, and all of a row's get the same. It is ready for another
 * call once a barrier has been passed. */
template <class Value> static __device__ Value join_lanes(Value mine, unsigned lanes)
{
    __shared__ Value values[THREADS];
    unsigned lane = threadIdx.x % lanes;
    values[threadIdx.x] = mine;
    __syncthreads();
    for (unsigned half = lanes / 2; half > 0; half /= 2) {
        if (lane < half)
            values[threadIdx.x].take(values[threadIdx.x + half]);
        __syncthreads();
    }
    return values[threadIdx.x - lane];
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

/* This thread has the row's classes from `lane` on, below `end`. Every thread must call it. */
static __device__ loss_result softmax(const loss_row &row, int lane, int lanes, int end)
{
    const loss_args &args = *row.args;
    int label = args.labels[loss_heavier(&row)];
    float slope, margined = loss_with_margin(&args.params, row.logits[label], &slope);
    auto logit = [&](int c) { return c == label ? margined : row.logits[c]; };

    peak top = {row.logits[0], 0, margined};
    for (int c = lane; c < end; c += lanes)
        top.take({row.logits[c], c, logit(c)});
    top = join_lanes(top, (unsigned)lanes);

    masses total = {};
    for (int c = lane; c < end; c += lanes) {
        float z = logit(c) - top.largest, power = expf(z), weight = loss_softmax_weight(&row, c);
        total.take({power, z * power, weight, z * weight});
    }
    total = join_lanes(total, (unsigned)lanes);

    float log_total = logf(total.powers), entropy = log_total - total.by_power / total.powers;
    float penalty = args.params.confidence_penalty * args.params.row_share;
    for (int c = lane; c < end; c += lanes) {
        float logarithm = logit(c) - top.largest - log_total;
        float gradient = expf(logarithm) * (total.weight + penalty * (logarithm + entropy)) -
                         loss_softmax_weight(&row, c);
        row.gradient[c] = c == label ? gradient * slope : gradient;
    }
    return {total.weight * log_total - total.by_weight - penalty * entropy,
            (float)(top.first == label)};
}

/* Threads that are past the last row go through the motions on the first, with no classes. */
static __global__ void softmax_losses(loss_args args, unsigned lanes, sums *partials)
{
    unsigned lane = threadIdx.x % lanes, band = THREADS / lanes, rows = (unsigned)args.rows;
    float loss = 0, correct = 0;
    for (unsigned first = blockIdx.x * band; first < rows; first += gridDim.x * band) {
        unsigned index = first + threadIdx.x / lanes;
        bool exists = index < rows;
        loss_result result = softmax(loss_row_of(&args, exists ? (int)index : 0), (int)lane,
                                     (int)lanes, exists ? args.classes : 0);
        if (exists && lane == 0) {
            loss += result.loss;
            correct += result.correct;
        }
    }
    leave_sums(loss, correct, partials);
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
    unsigned blocks = blocks_for_rows(args.rows);
    if (args.params.rule == RULE_SOFTMAX) {
        unsigned lanes = lanes_for(args.classes);
        blocks = blocks_for((size_t)args.rows, THREADS / lanes, MOST_PARTIALS<sums>);
        launch(stream, softmax_losses, blocks, args, lanes, partials);
    } else {
        launch(stream, losses, blocks, args, partials);
    }
    if (report)
        launch(stream, report_loss, 1, args, partials, blocks, report);
}
