#include "inference/explanation.h"

#include <math.h>
#include <stdlib.h>

/* An image that was stretched for the model gets its own aspect back. */
static struct image_shape shape_for(const struct framing *framing, struct image_shape own)
{
    struct image_shape seen = framing->shape, aspect = framing->mode == RESIZE_STRETCH ? own : seen;
    double scale = (double)MAX(EXPLANATION_SIDE, MAX(seen.height, seen.width)) /
                   MAX(aspect.height, aspect.width);
    return (struct image_shape){MAX((int)lround(scale * aspect.height), 1),
                                MAX((int)lround(scale * aspect.width), 1), 3};
}

/* `seen` is given the model's input, and the picture that, enlarged. */
static enum status read_image(const struct dataset *dataset, struct image_tools *tools,
                              struct image *seen, struct image *picture, struct error *err)
{
    const struct split *split = &dataset->splits[dataset->scored];
    const struct framing *framing = &dataset->framing;
    TRY(source_read(split->source, split->samples, framing, true, tools, err));
    TRY(image_reshape(seen, framing->shape, err));
    TRY(framing_apply(framing, &tools->decoded, tools, seen->pixels, err));
    TRY(image_reshape(picture, shape_for(framing, tools->decoded.shape), err));
    return framing_apply(&(struct framing){picture->shape, RESIZE_STRETCH, 1}, seen, tools,
                         picture->pixels, err);
}

enum status explanation_make(struct explanation *explanation, const struct predictor *predictor,
                             const struct dataset *dataset, struct grad_cam_layer layer, int class,
                             struct error *err)
{
    struct image_tools tools = {0};
    struct image seen = {0};
    enum status status = read_image(dataset, &tools, &seen, &explanation->picture, err);
    struct grad_cam_request request = {predictor->backend,  evaluator_model(predictor->evaluator),
                                       &predictor->weights, layer,
                                       seen.pixels,         class};
    if (status == STATUS_OK)
        status = grad_cam_map(request, &explanation->map, err);
    if (status == STATUS_OK)
        heat_draw(&explanation->map, &explanation->picture);
    image_tools_free(&tools);
    free(seen.pixels);
    return status;
}

void explanation_free(struct explanation *explanation)
{
    free(explanation->map.values);
    free(explanation->picture.pixels);
    *explanation = (struct explanation){0};
}

void explanation_write_map(const struct explanation *explanation, struct json_writer *writer)
{
    const struct heat_map *map = &explanation->map;
    json_begin_array(writer, "map");
    for (int y = 0; y < map->height; y++) {
        json_begin_array(writer, NULL);
        for (int x = 0; x < map->width; x++)
            json_put_float(writer, NULL, map->values[y * map->width + x]);
        json_end_array(writer);
    }
    json_end_array(writer);
}
