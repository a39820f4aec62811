#include "eval/review.h"

#include <stdlib.h>

#include "eval/predictions.h"

static bool is_worth_keeping(const struct review *review, double badness)
{
    return review->count < REVIEW_MOST_CASES ||
           badness > review->cases[REVIEW_MOST_CASES - 1].badness;
}

static void keep(struct review *review, struct review_case found)
{
    if (!is_worth_keeping(review, found.badness))
        return;
    int at = MIN(review->count, REVIEW_MOST_CASES - 1);
    review->count = at + 1;
    for (; at > 0 && review->cases[at - 1].badness < found.badness; at--)
        review->cases[at] = review->cases[at - 1];
    review->cases[at] = found;
}

static struct review_case worst_label(const struct review *review, int sample, const float *logits)
{
    struct review_case worst = {.position = sample};
    for (int c = 0; c < review->dataset->class_count; c++) {
        bool has = dataset_has_class(review->dataset, review->split, sample, c);
        double badness = (double)(has ? -logits[c] : logits[c]);
        if (badness > worst.badness)
            worst = (struct review_case){badness, sample, has ? c : UNSET, has ? UNSET : c};
    }
    return worst;
}

static struct review_case likeliest_class(const struct review *review, int sample,
                                          const float *logits)
{
    int truth = review->split->samples[sample].label, predicted = truth;
    for (int c = 0; c < review->dataset->class_count; c++)
        predicted = logits[c] > logits[predicted] ? c : predicted;
    return (struct review_case){(double)(logits[predicted] - logits[truth]), sample, truth,
                                predicted};
}

static enum status hear(void *context, int sample, const struct answer *answer, struct error *err)
{
    (void)err;
    struct review *review = context;
    const struct dataset *dataset = review->dataset;
    if (!answer || dataset->is_reid)
        return STATUS_OK;
    struct review_case found =
        (dataset->is_multi_label ? worst_label : likeliest_class)(review, sample, answer->logits);
    if (found.badness > 0 && is_worth_keeping(review, found.badness)) {
        found.probability = predictions_probability(
            answer->logits, dataset->class_count,
            found.predicted == UNSET ? found.truth : found.predicted, review->is_binary);
        keep(review, found);
    }
    return STATUS_OK;
}

static enum status see(void *review, struct ranked_query ranked, struct error *err)
{
    (void)err;
    struct review_case found = {ranked.first_match, ranked.query->position,
                                .nearest_count = ranked.count};
    for (int i = 0; i < ranked.count; i++)
        found.nearest[i] = ranked.nearest[i].position;
    if (ranked.first_match > 0)
        keep(review, found);
    return STATUS_OK;
}

void review_attend(struct review *review, struct judgement *judgement)
{
    judgement->listener = (struct listener){hear, review};
    judgement->watcher = (struct ranking_watcher){REVIEW_NEAREST, see, review};
}

struct picture_tools {
    struct image_tools tools;
    struct image seen, small;
    struct text hex;
};

/* The image as the model saw it, made small. */
static enum status take_picture(const struct review *review, int position,
                                struct picture_tools *pictures, struct error *err)
{
    struct image_shape shape = review->dataset->framing.shape;
    int longest = MAX(shape.height, shape.width), side = MIN(longest, REVIEW_PICTURE_SIDE);
    struct framing small = {
        {MAX(shape.height * side / longest, 1), MAX(shape.width * side / longest, 1), 3},
        RESIZE_STRETCH,
        1};
    TRY(image_reshape(&pictures->seen, shape, err));
    TRY(image_reshape(&pictures->small, small.shape, err));
    TRY(dataset_read(review->dataset, review->split, position, &review->dataset->framing,
                     &pictures->tools, pictures->seen.pixels, err));
    TRY(framing_apply(&small, &pictures->seen, &pictures->tools, pictures->small.pixels, err));
    text_clear(&pictures->hex);
    for (const uint8_t *level = pictures->small.pixels;
         level < pictures->small.pixels + image_bytes(small.shape); level++)
        text_append(
            &pictures->hex,
            (const char[]){"0123456789abcdef"[*level >> 4], "0123456789abcdef"[*level & 15]}, 2);
    return text_check(&pictures->hex, err);
}

static void write_sample(const struct review *review, int position, struct picture_tools *pictures,
                         struct json_writer *writer)
{
    json_put_printable(writer, "file", dataset_sample_name(review->split, position).text);
    if (take_picture(review, position, pictures, &(struct error){0}) != STATUS_OK)
        return;
    json_begin_object(writer, "picture");
    json_put_integer(writer, "width", pictures->small.shape.width);
    json_put_string(writer, "rgb", pictures->hex.data);
    json_end_object(writer);
}

static void write_nearest(const struct review *review, const struct review_case *found,
                          struct picture_tools *pictures, struct json_writer *writer)
{
    const struct sample *samples = review->split->samples;
    json_put_string(writer, "truth",
                    review->split->source->classes[samples[found->position].label]);
    json_put_number(writer, "first_match", found->badness);
    json_begin_array(writer, "nearest");
    for (int i = 0; i < found->nearest_count; i++) {
        json_begin_object(writer, NULL);
        json_put_flag(writer, "match",
                      samples[found->nearest[i]].label == samples[found->position].label);
        write_sample(review, found->nearest[i], pictures, writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void review_write(const struct review *review, struct json_writer *writer)
{
    const char *const *classes = review->dataset->classes;
    struct picture_tools pictures = {0};
    json_begin_array(writer, "cases");
    for (const struct review_case *found = review->cases; found < review->cases + review->count;
         found++) {
        json_begin_object(writer, NULL);
        write_sample(review, found->position, &pictures, writer);
        if (review->dataset->is_reid) {
            write_nearest(review, found, &pictures, writer);
        } else {
            json_put_string(writer, "truth", found->truth == UNSET ? NULL : classes[found->truth]);
            json_put_string(writer, "predicted",
                            found->predicted == UNSET ? NULL : classes[found->predicted]);
            json_put_number(writer, "chance", found->probability);
        }
        json_end_object(writer);
    }
    json_end_array(writer);
    image_tools_free(&pictures.tools);
    free(pictures.seen.pixels);
    free(pictures.small.pixels);
    text_free(&pictures.hex);
}
