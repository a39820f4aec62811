/* The triplet loss of kernels/math/triplet.h. */
#include "kernels/cuda/rows.cuh"

/* Of rows that tie, the first is kept, as it is by a loop over them. */
struct hardest {
    triplet_rows rows;

    __device__ void take(hardest other)
    {
        const triplet_rows &theirs = other.rows;
        if (theirs.farthest > rows.farthest ||
            (theirs.farthest == rows.farthest && theirs.positive < rows.positive)) {
            rows.farthest = theirs.farthest;
            rows.positive = theirs.positive;
        }
        if (theirs.nearest < rows.nearest ||
            (theirs.nearest == rows.nearest && theirs.negative < rows.negative)) {
            rows.nearest = theirs.nearest;
            rows.negative = theirs.negative;
        }
    }
};

/* A block takes an anchor. */
static __global__ void pick(triplet_args args, unsigned lanes)
{
    int anchor = (int)blockIdx.x;
    const float *own = triplet_features(&args, anchor);
    hardest found = {triplet_no_rows(anchor)};
    each_row(args.rows, args.columns, lanes, 0, 1, [&](row_share mine) {
        const float *other = triplet_features(&args, mine.row);
        row_sums square = {};
        for (int i = mine.first; i < mine.end; i += mine.lanes)
            square.first += (own[i] - other[i]) * (own[i] - other[i]);
        square = mine.join(square);
        if (mine.leads())
            triplet_consider(&args, anchor, mine.row, square.first, &found.rows);
    });
    found = row_share{0, (int)threadIdx.x, THREADS, THREADS}.join(found);
    if (threadIdx.x == 0)
        triplet_write_pick(&args, anchor, found.rows);
}

/* A thread takes one element of the gradient. */
static __global__ void gather(triplet_args args)
{
    int row = (int)(thread_number() / (unsigned)args.columns);
    int column = (int)(thread_number() % (unsigned)args.columns);
    if (row >= args.rows)
        return;
    float own = args.x[thread_number()], gradient = 0;
    for (int anchor = 0; anchor < args.rows; anchor++) {
        const float *picks = args.picks + anchor * PICK_WIDTH;
        for (int side = 0; side < 2; side++) {
            int picked = (int)picks[PICK_POSITIVE + side], other = anchor == row ? picked : anchor;
            if (anchor == row || picked == row)
                gradient += picks[PICK_PULL + side] * (own - args.x[other * args.columns + column]);
        }
    }
    args.y[thread_number()] = gradient;
}

static __global__ void report_triplets(triplet_args args)
{
    row_sums loss = {};
    for (int anchor = (int)threadIdx.x; anchor < args.rows; anchor += (int)THREADS)
        loss.first += args.picks[anchor * PICK_WIDTH + PICK_LOSS];
    loss = reduce_block(loss);
    if (threadIdx.x == 0)
        args.report->loss += loss.first;
}

void gpu_triplet(cudaStream_t stream, triplet_args args)
{
    constexpr unsigned WARP = 32;
    if (args.labels) {
        launch(stream, pick, (unsigned)args.rows, args, lanes_for(args.columns, WARP));
        return;
    }
    launch(stream, gather, blocks_for((size_t)args.rows * (size_t)args.columns), args);
    if (args.report)
        launch(stream, report_triplets, 1, args);
}
