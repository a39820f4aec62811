#include "ui/review/explanation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "data/image/heat.h"
#include "folder/checkpoint_folder.h"
#include "ui/ui.h"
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

/* It has no pixels if the image has none, or there is no memory for them. */
static struct image copy_of(const struct image *image)
{
    struct image copy = {0};
    if (image->pixels && image_reshape(&copy, image->shape, &(struct error){0}) == STATUS_OK)
        memcpy(copy.pixels, image->pixels, image_bytes(image->shape));
    return copy;
}

/* The class is the one that was predicted, or else the one that was missed. */
static void take_case(struct explanation *explanation, struct mistakes *mistakes,
                      const struct review_case *found, int64_t step)
{
    const struct casebook *book = mistakes->book;
    const struct print *picture = prints_get(&mistakes->prints, found->image);
    int class = found->predicted == UNSET ? found->truth : found->predicted;
    explanation_clear(explanation);
    *explanation = (struct explanation){
        .picture = picture->why_not ? (struct image){{0}} : copy_of(&picture->small),
        .class = path_format("%s", book->labels[class]),
        .truth = path_format(
            "%s", found->truth == UNSET || found->truth == class ? "" : book->labels[found->truth]),
        .is_right = found->truth == found->predicted,
        .made = book->key,
        .step = step};
}

/* An image that is no file goes to the job as one, so that it need not open the data. */
static void start(const struct explanation *explanation, struct context *context,
                  struct prints *prints, int image)
{
    struct board *board = context->board;
    const struct ui_evaluation *given = context->evaluation;
    struct path file = casebook_file(prints->book, image);
    struct text png = {0};
    struct error err;
    struct job_request request = {
        .kind = JOB_EXPLAIN,
        .subject = given ? given->model
                         : checkpoint_folder_path(board->run.folder.text, explanation->step),
        .spares_cores = !board->finished,
        .image = file.text,
        .input = prints_are_files(prints) ? NULL : &png,
        .class = explanation->class.text,
        .variant = given ? NULL : variant_names[explanation->made.variant],
        .options = given ? given->options : NULL,
    };
    if (request.input && prints_encode_png(prints, image, &png, &err) != STATUS_OK)
        board_notify(board, NOTICE_WARNING, "%s", err.message);
    else
        context_start_job(context, "Grad-CAM", &request);
    text_free(&png);
}

void explanation_ask(struct explanation *explanation, struct context *context,
                     struct mistakes *mistakes, int place)
{
    const struct casebook *book = mistakes->book;
    bool has_queries = book && json_member(book->head, "gallery");
    if (!book || has_queries || place >= mistakes->list.count) {
        board_notify(context->board, NOTICE_INFO,
                     has_queries ? "a query has no class to explain"
                                 : "there is no mistake to explain");
        return;
    }
    int64_t step = book->key.step;
    if (!context->evaluation &&
        (step = nearest_checkpoint(context->board->run.folder.text, step)) == UNSET) {
        board_notify(context->board, NOTICE_INFO,
                     "that needs a checkpoint, and there is none; c saves one");
        return;
    }
    take_case(explanation, mistakes, mistakes_at(mistakes, place), step);
    start(explanation, context, &mistakes->prints, mistakes_at(mistakes, place)->image);
}

void explanation_clear(struct explanation *explanation)
{
    free(explanation->picture.pixels);
    *explanation = (struct explanation){0};
}

/* It has no values if there are none, or no memory for them. */
static struct heat_map read_map(const struct json *rows)
{
    struct heat_map map = {json_size(rows), json_size(json_item(rows, 0))};
    map.values =
        map.width > 0 ? calloc((size_t)map.height * (size_t)map.width, sizeof(float)) : NULL;
    for (int i = 0; map.values && i < map.height * map.width; i++)
        map.values[i] =
            (float)json_as_number(json_item(json_item(rows, i / map.width), i % map.width));
    return map;
}

/* Ink cannot show both the picture and the map, so without colours the map stands alone. */
static void draw_map(const struct image *picture, const struct heat_map *map, struct area area)
{
    struct image image = copy_of(picture);
    if (image.pixels && map->values) {
        if (!area.theme->has_pictures)
            memset(image.pixels, 0, image_bytes(image.shape));
        heat_draw(map, &image);
        thumbnail_draw_image(area, &image);
    }
    free(image.pixels);
}

static void draw_words(const struct explanation *explanation, const struct json *answer,
                       bool is_blank, struct area area)
{
    struct casebook_key made = explanation->made;
    const char *deed = explanation->is_right ? "gave that answer" : "made the mistake";
    struct pen pen = {area};
    pen_write(&pen, STYLE_FAINT,
              is_blank                   ? "No region supports "
              : area.theme->has_pictures ? "Yellow regions support "
                                         : "Inked regions support ");
    pen_write_fitted(&pen, explanation->is_right ? STYLE_GOOD : STYLE_BAD, explanation->class.text);
    if (*explanation->truth.text)
        pen_field(&pen, "; the truth is ", STYLE_GOOD, "%s", explanation->truth.text);
    if (made.step == UNSET)
        return;
    pen = (struct pen){area, 0, 1};
    pen_printf(&pen, STYLE_FAINT, "The %s weights of step %s", variant_names[made.variant],
               format_count(explanation->step).text);
    if (explanation->step == made.step) {
        pen_printf(&pen, STYLE_FAINT, ", which %s.", deed);
        return;
    }
    pen_write_fitted(&pen, STYLE_FAINT,
                     path_format(", which say %s.", json_string(answer, "label", "")).text);
    pen_printf(&(struct pen){area, 0, 2}, STYLE_WARNING,
               "Those of step %s %s, and have no checkpoint.", format_count(made.step).text, deed);
}

void explanation_draw(const struct explanation *explanation, const struct text *output,
                      struct area area)
{
    const struct image *picture = &explanation->picture;
    struct json *answer = NULL;
    json_parse(text_string(output), output->length, JSON_STRICT, &answer, &(struct error){0});
    struct heat_map map = read_map(json_member(json_member(answer, "explanation"), "map"));
    bool is_blank = !map.values || heat_is_blank(&map);

    /* Columns to a row. */
    double across = picture->pixels ? 2.0 * picture->shape.width / picture->shape.height : 2;
    int room = area.rect.width - 4, widest = (room - GAP) / 2;
    int height =
        CLAMP(MIN(area.rect.height - 2 - WORDS_HEIGHT, (int)(widest / across)), 1, TALLEST);
    int width = MAX((int)lround(height * across), 1);
    struct area inside =
        panel_dialog(area, "Grad-CAM", MIN(MAX(2 * width + GAP, LEAST_WIDTH), room),
                     height + WORDS_HEIGHT)
            .inside;
    int left = (inside.rect.width - 2 * width - GAP) / 2;
    if (picture->pixels)
        thumbnail_draw_image(area_within(inside, (struct rect){left, 0, width, height}), picture);
    draw_map(picture, &map,
             area_within(inside, (struct rect){left + width + GAP, 0, width, height}));
    draw_words(explanation, answer, is_blank,
               area_within(inside, (struct rect){0, height, inside.rect.width, WORDS_HEIGHT}));
    free(map.values);
    json_free(answer);
}
