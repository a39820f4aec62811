/* Giving a model its first weights. They go to the backend a tensor at a time, so the host never
 * holds them all. */
#pragma once

#include "model/model.h"
#include "weights/matching.h"

/* What the weights call the model's tensors. */
struct spelling start_spelling(const struct model *model, const struct pretrained *pretrained);

/* Makes a match for each of the model's tensors. The caller frees *matches whatever the result. */
enum status start_match(const struct model *model, const struct pretrained *pretrained,
                        struct match **matches, struct text *report, struct error *err);

struct start_options {
    const struct model *model;
    const struct pretrained *pretrained; /* or NULL; what it lacks is drawn from the seed */
    uint64_t seed;
    struct backend *backend;
    const struct buffer *arena;
    /* The data's, by which the classifier's rows are matched; or NULL to take them as they lie.
     * Outputs beyond those go by their numbers. */
    const char *const *classes;
    int class_count;
};

/* Fails if so little of the model would load that the weights are likely another's. */
enum status start_weights(struct start_options options, struct text *report, struct error *err);
