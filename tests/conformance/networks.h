/* Random networks of every kind of layer, as graphs with their parameters. */
#pragma once

#include "tests/support/support.h"

enum { MOST_PARAMETERS = 160, ARENA_BYTES = 16 << 20 };

/* With none of these, a network is trained, and all its activations are smooth. */
struct traits {
    bool has_kinks;      /* ReLU and ReLU6 */
    bool shares_weights; /* some layers are applied twice */
    bool has_linears;    /* on pixels or tokens, with reshapes between */
    bool has_mixers;     /* the blocks of transformers and ConvNeXts, in place of the others */
    bool reads_text;     /* before such blocks, an embedding and a recurrence */
    bool freezes;        /* about half of the parameters have no gradient */
    bool infers;         /* forwards only, by running statistics */
    bool in_pairs;       /* bf16 is multiplied so, on kernels that have no instruction for it */
};

/* Each parameter's gradient lies in `results` where it does in `given`. */
struct network {
    struct random random;
    enum dtype dtype;
    struct traits traits;
    bool is_reference; /* whose mixers are left as they are built */
    bool is_narrowed;
    bool watches_kinks;  /* by keeping the inputs of its activations, which stops their fusing */
    struct buffer kinks; /* those inputs */
    float clearance;     /* the nearest that any came to a kink */
    struct graph graph;
    struct buffer given, results;
    struct buffer step; /* the scalars of step 0, for dropout */
    int scalars;
    float *values; /* of `given` */
    size_t ends[MOST_PARAMETERS + 1];
    int count;
};

/* Draws one, and fills `values`, which must have ARENA_BYTES. The gradient that comes back is the
 * output itself, and noise. Without one, the output is the last of the results. */
void network_build(struct network *network);
