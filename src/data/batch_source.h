/* A kind of input, as the loader gets it. The loader, the step and the evaluator carry a
 * sample's bytes without looking at them, and so does every task. Where samples come in streams, it
 * gives a row of them at a time, from the one that it is asked for. */
#pragma once

#include "data/sampler.h"
#include "tensor/tensor.h"

/* What one of the loader's threads reads by. */
struct batch_reader {
    const struct dataset *dataset;
    const struct split *split;
    const struct data_spec *training; /* NULL unless it is for that */
    uint64_t seed;
    void *tools;   /* the source's own, zeroed at first */
    void *context; /* the loader's options' */
};

struct batch_source {
    struct tensor_desc (*describe)(const struct dataset *dataset); /* one sample's input */

    /* close() follows open() whatever happens. Either may be NULL. */
    size_t tools_bytes;
    enum status (*open)(struct batch_reader *reader, struct error *err);
    void (*close)(struct batch_reader *reader);

    /* Each writes one sample's input: as it is scored, or as it is trained on, with whatever is
     * random keyed by the draw. A sample that makes no sense is ERR_CORRUPT. */
    enum status (*read)(struct batch_reader *reader, int position, void *input, struct error *err);
    enum status (*draw)(struct batch_reader *reader, struct draw draw, void *input,
                        struct error *err);

    bool is_instant; /* a batch takes less time to make than a thread does to wake */
};

/* u8 [H, W, C], by the data set's framing, and augmented for training. */
extern const struct batch_source batch_source_images;
