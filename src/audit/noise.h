/* From the evidence on each image to the probability of its true class.
 *
 * The model: an image's true class follows a softmax of its clues, each kind with its own weight;
 * and its label then follows from the true class alone. Some mistakes are at random, and the rest
 * follow a table of how often each class is given each label. Weights, rates and table are fitted
 * to the data set by expectation-maximisation. So a set whose labels are sound gets few doubts, and
 * one in which cats are often called dogs has that mistake believed more readily than others. */
#pragma once

#include "base/error.h"

enum { CLUE_PROBE, CLUE_VOTES, CLUE_KINDS };
enum { MOST_HYPOTHESES = 10 };

struct hypothesis {
    int class;
    float clues[CLUE_KINDS]; /* logarithms of likelihoods, but for a factor and an offset */
    float probability;       /* the result */
};

/* The classes that an image may be of. The first is its label. With none, it is not judged. */
struct inquiry {
    int count;
    struct hypothesis hypotheses[MOST_HYPOTHESES];
};

enum status noise_infer(struct inquiry *inquiries, int count, int classes, struct error *err);
