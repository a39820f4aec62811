/* Random draws that are a function of where they are used, so there is no generator to save and
 * no thread's timing can change one. */
#pragma once

#include <stdint.h>

#include "kernels/math/philox.h"

/* Stored runs replay by these numbers: add to the end, and never renumber. */
enum random_purpose {
    RANDOM_INITIALISE = 1,
    RANDOM_SHUFFLE = 2,
    RANDOM_AUGMENT = 3,
    RANDOM_DROPOUT = 4,
    RANDOM_HOLD_OUT = 5,
    RANDOM_LIMIT = 6,
    RANDOM_SHAPES = 7,
    RANDOM_MIX = 8,
    RANDOM_PEER = 9,
    RANDOM_PART = 10,
    RANDOM_TRIAL = 11,
    RANDOM_BALANCE = 12,
    RANDOM_STAND_IN = 13,
    RANDOM_GALLERY = 14,
    RANDOM_GENERATE = 15,
    RANDOM_BOOTSTRAP = 16,
    RANDOM_AUDIT = 17,
};

/* `part` tells apart the users of one purpose: a layer, an augmentation, a class. */
uint64_t random_key(uint64_t seed, enum random_purpose purpose, uint64_t part);

/* The draws of one key at one time (an epoch or a step) for one item (a sample). */
struct random {
    uint64_t key, time, counter;
    struct philox_block block;
    int used;
};

struct random random_stream(uint64_t key, uint64_t time, uint32_t item);
uint32_t random_bits(struct random *random);
double random_uniform(struct random *random, double low, double high);
double random_normal(struct random *random);
double random_beta(struct random *random, double alpha); /* from Beta(alpha, alpha) */
void random_dirichlet(struct random *random, double alpha, double *shares, int count);
int random_below(struct random *random, int bound);

/* Where `position` goes in the permutation of [0, count) that `key` and `time` choose. */
int random_permute(uint64_t key, uint64_t time, int count, int position);
