/* Weights work only in the model that they were made for, and best on images that are prepared as
 * theirs were. */
#pragma once

#include "data/dataset.h"
#include "weights/pretrained.h"

/* Fills in what a learner's `arch`, `config` and `library` leave open: from the weights' card, or
 * else from the library whose names their tensors have. */
enum status inherit_model(struct experiment *experiment, int learner,
                          const struct pretrained *pretrained, const struct progress *progress,
                          struct error *err);

/* Gives the experiment what the weights' card says, wherever it has left that open, and lists that
 * in `taken`. Weights with no card, for an architecture made for ImageNet, give its mean and std.
 * Their levels are only offered, to be judged with the data. `pretrained` may be closed, here and
 * below. */
enum status inherit_preparation(struct experiment *experiment, const struct pretrained *pretrained,
                                struct text *taken, struct error *err);

/* Warns if training would fill in the zeros of weights that have been compressed. */
void inherit_compare_masks(const struct experiment *experiment, const struct pretrained *pretrained,
                           struct text *warnings);

/* Adds to the dataset's warnings where the weights may not suit it. `is_measured` tells that the
 * mean came from the data. */
void inherit_compare(const struct data_spec *ours, bool is_measured,
                     const struct pretrained *pretrained, struct dataset *dataset);
