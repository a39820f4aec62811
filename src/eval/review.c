#include "eval/review.h"

#include <stdlib.h>

#include "base/strings.h"

bool review_wants(const struct review *review, double badness)
{
    return review && (review->count < REVIEW_MOST_CASES ||
                      badness > review->cases[REVIEW_MOST_CASES - 1].badness);
}

void review_offer(struct review *review, struct review_case found)
{
    if (!review_wants(review, found.badness))
        return;
    int at = MIN(review->count, REVIEW_MOST_CASES - 1);
    review->count = at + 1;
    for (; at > 0 && review->cases[at - 1].badness < found.badness; at--)
        review->cases[at] = review->cases[at - 1];
    review->cases[at] = found;
}

/* The image as the model saw it, made small. */
static enum status take_picture(struct review_writer *writer, int position, struct error *err)
{
    const struct review *review = writer->review;
    struct image_shape shape = review->dataset->framing.shape;
    int longest = MAX(shape.height, shape.width), side = MIN(longest, REVIEW_PICTURE_SIDE);
    struct framing small = {
        {MAX(shape.height * side / longest, 1), MAX(shape.width * side / longest, 1), 3},
        RESIZE_STRETCH,
        1};
    TRY(image_reshape(&writer->seen, shape, err));
    TRY(image_reshape(&writer->small, small.shape, err));
    TRY(dataset_read(review->dataset, review->split, position, &review->dataset->framing,
                     &writer->tools, writer->seen.pixels, err));
    TRY(framing_apply(&small, &writer->seen, &writer->tools, writer->small.pixels, err));
    text_clear(&writer->hex);
    for (const uint8_t *level = writer->small.pixels;
         level < writer->small.pixels + image_bytes(small.shape); level++)
        text_append(
            &writer->hex,
            (const char[]){"0123456789abcdef"[*level >> 4], "0123456789abcdef"[*level & 15]}, 2);
    return text_check(&writer->hex, err);
}

void review_write_sample(struct review_writer *writer, int position)
{
    struct json_writer *json = writer->json;
    json_put_printable(json, "file", dataset_sample_name(writer->review->split, position).text);
    if (take_picture(writer, position, &(struct error){0}) != STATUS_OK)
        return;
    json_begin_object(json, "picture");
    json_put_integer(json, "width", writer->small.shape.width);
    json_put_string(json, "rgb", writer->hex.data);
    json_end_object(json);
}

/* JSON cannot hold a name that is not UTF-8. */
static void write_image_name(struct review_writer *writer, int position)
{
    const struct split *split = writer->review->split;
    struct path name = dataset_row_name(writer->review->dataset, &writer->review->dataset->fixes,
                                        split->source, &split->samples[position]);
    const char *at = name.text;
    for (int length; *at && (length = utf8_decode(at, &(uint32_t){0})) > 0;)
        at += length;
    json_put_string(writer->json, "image", *at ? NULL : name.text);
}

void review_write(const struct review *review, struct json_writer *json)
{
    struct review_writer writer = {review, json};
    json_begin_array(json, "cases");
    for (int i = 0; i < review->count; i++) {
        json_begin_object(json, NULL);
        write_image_name(&writer, review->cases[i].position);
        review_write_sample(&writer, review->cases[i].position);
        review->write_case(&review->cases[i], &writer);
        json_end_object(json);
    }
    json_end_array(json);
    if (*review->sample) {
        json_put_string(json, "prompt", review->prompt);
        json_put_string(json, "sample", review->sample);
    }
    image_tools_free(&writer.tools);
    free(writer.seen.pixels);
    free(writer.small.pixels);
    text_free(&writer.hex);
}
