#include "data/image/heat.h"

#include <math.h>

/* Even steps along Inferno, by Nathaniel Smith and Stéfan van der Walt, whose lightness rises
 * steadily. */
static const uint8_t colours[][3] = {{0, 0, 4},      {33, 12, 74},   {87, 16, 110},
                                     {138, 34, 106}, {188, 55, 84},  {228, 90, 49},
                                     {249, 142, 9},  {249, 203, 53}, {252, 255, 164}};
static const double opacity = 0.55;

bool heat_is_blank(const struct heat_map *map)
{
    for (int i = 0; i < map->height * map->width; i++)
        if (map->values[i] > 0)
            return false;
    return true;
}

/* A place among some points, as the two that it lies between. */
struct between {
    int before, after;
    double share; /* of the second */
};

static struct between between_of(double place, int points)
{
    place = fmin(fmax(place, 0), points - 1);
    return (struct between){(int)place, MIN((int)place + 1, points - 1), place - floor(place)};
}

static double mix(double first, double second, double share)
{
    return first + share * (second - first);
}

static double along_row(const struct heat_map *map, int row, struct between x)
{
    const float *values = map->values + (size_t)row * (size_t)map->width;
    return mix((double)values[x.before], (double)values[x.after], x.share);
}

void heat_draw(const struct heat_map *map, struct image *image)
{
    struct image_shape shape = image->shape;
    uint8_t *level = image->pixels;
    for (int row = 0; row < shape.height; row++) {
        struct between y = between_of((row + 0.5) * map->height / shape.height - 0.5, map->height);
        for (int column = 0; column < shape.width; column++) {
            struct between x =
                between_of((column + 0.5) * map->width / shape.width - 0.5, map->width);
            double heat = mix(along_row(map, y.before, x), along_row(map, y.after, x), y.share);
            struct between step = between_of(heat * (COUNT_OF(colours) - 1), COUNT_OF(colours));
            for (int c = 0; c < 3; c++, level++) {
                double colour = mix(colours[step.before][c], colours[step.after][c], step.share);
                *level = (uint8_t)lround(mix(*level, colour, opacity));
            }
        }
    }
}
