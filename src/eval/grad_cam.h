/* Grad-CAM (Selvaraju and others, 2017): where in an image a model found its evidence for a class.
 * Each channel of one layer is weighed by the mean gradient of the class's logit, and what is
 * positive of their sum is the map. */
#pragma once

#include "data/image/heat.h"
#include "model/model.h"

struct grad_cam_layer {
    size_t number;     /* in the model's list */
    int height, width; /* of its places; any class tokens and registers come before those */
};

/* The last layer that has more than one place. But after the last attention a class token reads no
 * patch, and they have no gradient; so where there is one, it is the layer that that reads. */
enum status grad_cam_find_layer(const struct model *model, struct grad_cam_layer *layer,
                                struct error *err);

struct grad_cam_request {
    struct backend *backend;
    const struct model *model;
    const struct buffer *weights; /* which are only read */
    struct grad_cam_layer layer;
    const uint8_t *pixels; /* as the model takes them */
    int class;
};

/* In f32 and in evaluation mode, on the backend's thread. The map's largest value is 1, unless all
 * are 0. The caller frees its values, whatever the result. */
enum status grad_cam_map(struct grad_cam_request request, struct heat_map *map, struct error *err);
