/* Which of a file's tensors goes to which of a model's. */
#pragma once

#include "weights/libraries/naming.h"
#include "weights/pretrained.h"

struct match {
    const char *name; /* the model's */
    struct shape shape;
    bool is_optional;   /* so that its absence is no news */
    bool is_classifier; /* it has a row for each class */
    int file_rows;      /* above 0, the file's may have so many instead */
    bool is_neck;       /* which pretrained weights seldom have */
    /* For a table of positions, which may be resized: the rows before its square grid. */
    bool is_positions, antialias;
    int first_patch;

    /* These are set. With no source, the tensor starts fresh. */
    const struct stored_tensor *sources[NAMING_MOST_PIECES]; /* of its rows, in turn */
    const struct stored_tensor *down, *up; /* LoRA's A and B, whose product it is to have too */
};

/* How much of the model, before its classifier, must load. */
enum matching_demand {
    MATCHING_ANY,
    MATCHING_PART, /* a third, or else half of the file: a user's layers may be built around it */
    MATCHING_MOST, /* nine tenths: an architecture may have another stem or neck, and little else */
    MATCHING_ALL,  /* the file says that it is this model, so nothing may be missing or left over */
};

/* `report` gets a line each for what is loaded, of another shape, missing and unexpected. Fails if
 * too little can be loaded, or if one of the file's tensors would go to two places. */
enum status matching_find(const struct pretrained *pretrained, struct spelling spelling,
                          struct match *matches, size_t count, enum matching_demand demand,
                          struct text *report, struct error *err);

/* assembly.c: puts a match together, in PyTorch's order: in its shape, or with its `file_rows`.
 * Refuses values that are not finite. */
enum status matching_read(const struct pretrained *pretrained, const struct match *match,
                          float *values, struct error *err);

static inline struct shape match_file_shape(const struct match *match)
{
    struct shape shape = match->shape;
    shape.dims[0] = match->file_rows > 0 ? match->file_rows : shape.dims[0];
    return shape;
}

/* The side of a table's square grid, or 0 if it has none. */
int positions_side(const struct shape *table, int first_patch);
