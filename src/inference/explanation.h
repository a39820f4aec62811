/* Why a model gives one image a class: Grad-CAM's map, and a picture of it. */
#pragma once

#include "base/json_writer.h"
#include "eval/grad_cam.h"
#include "inference/predictor.h"

enum { EXPLANATION_SIDE = 448 }; /* the least that a picture's longer side is */

/* A zeroed one is empty. */
struct explanation {
    struct heat_map map;
    struct image picture; /* what the model saw, under the map */
};

/* Of the first image of the data's `scored` split. Call explanation_free() whatever the result. */
enum status explanation_make(struct explanation *explanation, const struct predictor *predictor,
                             const struct dataset *dataset, struct grad_cam_layer layer, int class,
                             struct error *err);
void explanation_free(struct explanation *explanation);

/* The member `map`: a list of its rows. */
void explanation_write_map(const struct explanation *explanation, struct json_writer *writer);
