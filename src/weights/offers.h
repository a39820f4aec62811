/* For matching.c and verdict.c: what a file has to offer, and what has become of it so far. */
#pragma once

#include "weights/matching.h"

enum { SHAPES_SHOWN = 6 };

/* One of the file's tensors, by its name less the prefix. */
struct offer {
    const char *name;
    const struct stored_tensor *tensor;
    const char *taker; /* the model's tensor that it goes to */
    bool is_wanted;    /* by name, if not by shape */
};

struct name_set {
    const char **names;
    size_t count;
};

struct matching {
    const struct pretrained *pretrained;
    struct spelling spelling;
    enum matching_demand demand;
    struct offer *offers; /* in order of name */
    size_t offer_count, reshaped_count, merged_count;
    const char
        *misfit; /* the first tensor of another shape, past the stem and before the classifier */
    struct name_set loaded, missing, unexpected;
    struct name_set lacked; /* what is missing of the backbone, by the file's own names */
    struct text reshaped, resized;
    struct pool pool;
};

/* Also makes room for the names of `wanted` tensors. */
enum status offers_gather(struct matching *matching, size_t wanted, struct error *err);

/* With heuristics, the longest ending of `name` that the file has, cut at a dot. */
struct offer *offers_find(const struct matching *matching, const char *name, bool heuristics);

/* LoRA's 'A' or 'B' for the layer whose weights have this name, or NULL. */
struct offer *offers_find_adapter(const struct matching *matching, const char *weight, char which);
