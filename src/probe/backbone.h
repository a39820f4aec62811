/* The part of a model that comes before its head, as a program from pixels to vectors. Only the
 * backend's thread may use it. */
#pragma once

#include "data/image/framing.h"
#include "graph/program.h"
#include "model/model.h"

/* It must not move once it is planned, and a zeroed one is closed. */
struct backbone {
    struct backend *backend;
    const struct model *model;
    enum dtype dtype;
    int batch_size;
    struct program *program;
    struct buffer weights; /* the model's arena, which the caller owns */
    struct buffer pixels, outputs, scratch;
    bool is_started;
    float *vectors; /* of the latest batch, on the host */
};

/* It follows from the images' size alone, so no run's own batch has a say in a vector's bits. */
int backbone_batch_size(const struct backend *backend, struct image_shape shape);

/* Allocates no backend memory. Call backbone_close() whatever the result. */
enum status backbone_plan(struct backbone *backbone, struct backend *backend,
                          const struct model *model, enum dtype dtype, int batch_size,
                          struct error *err);
void backbone_close(struct backbone *backbone);

size_t backbone_bytes(const struct backbone *backbone);

/* Call it again whenever they have changed. */
void backbone_take_weights(struct backbone *backbone, const struct buffer *weights);

/* A hash of all that a vector's bits depend on, besides the image. */
enum status backbone_find_key(const struct backbone *backbone, const struct framing *framing,
                              uint64_t *key, struct error *err);

/* It takes its memory, and packs the weights, only as it first runs. */
enum status backbone_run(struct backbone *backbone, const void *pixels, struct error *err);
