#include "ui/review/explanation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "data/image/heat.h"
#include "folder/checkpoint_folder.h"
#include "ui/widgets/panel.h"
#include "ui/widgets/thumbnail.h"

enum { TALLEST = 32, WORDS_HEIGHT = 3, LEAST_WIDTH = 72, GAP = 2 };

/* UNSET if there is none. */
static int64_t nearest_checkpoint(const char *run, int64_t step)
{
    struct saved_steps saved = {0};
    int64_t nearest = UNSET;
    if (checkpoint_folder_list(run, &saved, &(struct error){0}) == STATUS_OK)
        for (size_t i = 0; i < saved.count; i++)
            if (nearest == UNSET || llabs(saved.steps[i] - step) < llabs(nearest - step))
                nearest = saved.steps[i];
    free(saved.steps);
    return nearest;
}

/* The one that was wrongly predicted, or else the one that was missed. */
static const char *class_of(const cJSON *mistake)
{
    return json_string(mistake, "predicted", json_string(mistake, "truth", ""));
}

void explanation_ask(struct explanation *explanation, struct context *context,
                     const cJSON *evaluation, int row)
{
    struct board *board = context->board;
    const cJSON *cases = json_member(evaluation, "cases");
    const cJSON *mistake = cJSON_GetArrayItem(cases, MIN(row, cJSON_GetArraySize(cases) - 1));
    int64_t made_at = json_integer(evaluation, "step", 0);
    int64_t step = nearest_checkpoint(board->run.folder.text, made_at);
    int split = string_index(split_names, json_string(evaluation, "split", ""));
    const char *why_not = !mistake || split == UNSET           ? "there is no mistake to explain"
                          : json_member(evaluation, "gallery") ? "a query has no class to explain"
                          : step == UNSET
                              ? "that needs a checkpoint, and there is none; c saves one"
                              : NULL;
    if (why_not) {
        board_notify(board, NOTICE_INFO, "%s", why_not);
        return;
    }
    explanation_clear(explanation);
    *explanation = (struct explanation){cJSON_Duplicate(mistake, true), made_at, step};
    string_copy(explanation->variant, sizeof explanation->variant,
                json_string(evaluation, "variant", "raw"));
    struct job_request request = {
        .kind = JOB_EXPLAIN,
        .subject = checkpoint_folder_path(board->run.folder.text, step),
        .split = (enum split_kind)split,
        .spares_cores = !board->finished,
        .image = json_string(mistake, "file", ""),
        .class = class_of(mistake),
        .variant = explanation->variant,
    };
    context_start_job(context, "Grad-CAM", &request);
}

void explanation_clear(struct explanation *explanation)
{
    cJSON_Delete(explanation->mistake);
    *explanation = (struct explanation){0};
}

/* It has no values if there are none, or no memory for them. */
static struct heat_map read_map(const cJSON *rows)
{
    struct heat_map map = {cJSON_GetArraySize(rows),
                           cJSON_GetArraySize(cJSON_GetArrayItem(rows, 0))};
    map.values =
        map.width > 0 ? calloc((size_t)map.height * (size_t)map.width, sizeof(float)) : NULL;
    for (int i = 0; map.values && i < map.height * map.width; i++)
        map.values[i] = (float)cJSON_GetNumberValue(
            cJSON_GetArrayItem(cJSON_GetArrayItem(rows, i / map.width), i % map.width));
    return map;
}

/* Ink cannot show both the picture and the map, so without colours the map stands alone. */
static void draw_map(const cJSON *picture, const struct heat_map *map, struct area area)
{
    struct image image = thumbnail_read(picture);
    if (image.pixels && map->values) {
        if (!area.theme->has_pictures)
            memset(image.pixels, 0, image_bytes(image.shape));
        heat_draw(map, &image);
        thumbnail_draw_image(area, &image);
    }
    free(image.pixels);
}

static void draw_words(const struct explanation *explanation, const cJSON *answer, bool is_blank,
                       struct area area)
{
    const char *truth = json_string(explanation->mistake, "truth", NULL);
    struct pen pen = {area};
    pen_write(&pen, STYLE_FAINT,
              is_blank                   ? "No place speaks for "
              : area.theme->has_pictures ? "Yellow places speak for "
                                         : "Inked places speak for ");
    pen_write_fitted(&pen, STYLE_BAD, class_of(explanation->mistake));
    if (truth && json_string(explanation->mistake, "predicted", NULL))
        pen_field(&pen, "; the truth is ", STYLE_GOOD, "%s", truth);
    pen = (struct pen){area, 0, 1};
    pen_printf(&pen, STYLE_FAINT, "The %s weights of step %s", explanation->variant,
               format_count(explanation->step).text);
    if (explanation->step == explanation->made_at) {
        pen_write(&pen, STYLE_FAINT, ", which made the mistake.");
        return;
    }
    pen_write_fitted(&pen, STYLE_FAINT,
                     path_format(", which say %s.", json_string(answer, "label", "")).text);
    pen_printf(&(struct pen){area, 0, 2}, STYLE_WARNING,
               "Those of step %s made the mistake, and have no checkpoint.",
               format_count(explanation->made_at).text);
}

void explanation_draw(const struct explanation *explanation, const struct text *output,
                      struct area area)
{
    const cJSON *picture = json_member(explanation->mistake, "picture");
    cJSON *answer = NULL;
    json_parse(text_string(output), output->length, JSON_STRICT, &answer, &(struct error){0});
    struct heat_map map = read_map(json_member(json_member(answer, "explanation"), "map"));
    bool is_blank = !map.values || heat_is_blank(&map);

    double across = 2 * thumbnail_aspect(picture); /* columns to a row */
    int room = area.rect.width - 4, widest = (room - GAP) / 2;
    int height =
        CLAMP(MIN(area.rect.height - 2 - WORDS_HEIGHT, (int)(widest / across)), 1, TALLEST);
    int width = MAX((int)lround(height * across), 1);
    struct area inside =
        panel_dialog(area, "Grad-CAM", MIN(MAX(2 * width + GAP, LEAST_WIDTH), room),
                     height + WORDS_HEIGHT)
            .inside;
    int left = (inside.rect.width - 2 * width - GAP) / 2;
    thumbnail_draw(area_within(inside, (struct rect){left, 0, width, height}), picture);
    draw_map(picture, &map,
             area_within(inside, (struct rect){left + width + GAP, 0, width, height}));
    draw_words(explanation, answer, is_blank,
               area_within(inside, (struct rect){0, height, inside.rect.width, WORDS_HEIGHT}));
    free(map.values);
    cJSON_Delete(answer);
}
