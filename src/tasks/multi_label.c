/* Any number of classes a sample, each decided alone. */
#include "data/hold_out.h"
#include "experiment/schema.h"
#include "tasks/classes.h"
#include "tasks/task.h"

static bool claims(const struct source *source)
{
    return source->is_multi_label;
}

static struct tensor_desc describe_target(const struct dataset *dataset)
{
    return (struct tensor_desc){DTYPE_U8, SHAPE(dataset->class_count)};
}

static void write_target(const struct dataset *dataset, const struct split *split, int position,
                         void *target)
{
    dataset_write_hot(dataset, split, position, target);
}

static enum status check_loss(const struct loss_spec *loss, struct error *err)
{
    if (loss->triplet.enabled)
        return error_set(err, ERR_INPUT,
                         "loss.triplet: it needs one label per image, and data is multi-label");
    if (!loss_is_binary(loss))
        return error_set(err, ERR_INPUT,
                         "loss.type: %s needs one label per image, and data is multi-label; use "
                         "bce, asl or am_binary",
                         schema_loss_name(loss->type));
    return STATUS_OK;
}

/* Its targets have a place for each class, and for no other output. */
static enum status check(const struct experiment *experiment, const struct dataset *dataset,
                         struct error *err)
{
    if (experiment->model.classes > dataset->class_count)
        return error_set(err, ERR_INPUT, "model.classes: %d does not suit the data's %d classes",
                         experiment->model.classes, dataset->class_count);
    return STATUS_OK;
}

/* Each label that was missed, or added, by the thresholds that the scores go by. */
static enum status review_labels(const struct scoring *scoring, int sample, const float *logits,
                                 const uint8_t *hot, struct error *err)
{
    struct review *review = scoring->options.review;
    const float *thresholds = scoring->options.thresholds;
    int classes = scoring->dataset->class_count;
    size_t first = review->count;
    for (int c = 0; c < classes; c++) {
        if ((logits[c] >= (thresholds ? thresholds[c] : 0)) == hot[c])
            continue;
        struct review_case found = {sample, hot[c] ? c : UNSET, hot[c] ? UNSET : c,
                                    (float)predictions_probability(logits, classes, c, true)};
        TRY(review_add(review, found, err));
    }
    review_end_image(review, first);
    return STATUS_OK;
}

static enum status add(struct scoring *scoring, int sample, const struct answer *answer,
                       struct error *err)
{
    const struct dataset *dataset = scoring->dataset;
    uint8_t *hot = ((struct classes_state *)scoring->state)->hot;
    if (scoring->split->samples[sample].label != UNSET) {
        dataset_write_hot(dataset, scoring->split, sample, hot);
        accumulator_add_labels(scoring->accumulator, answer->logits, hot);
        if (scoring->options.review)
            TRY(review_labels(scoring, sample, answer->logits, hot, err));
    }
    return classes_predict(scoring, sample, answer, err);
}

const struct task task_multi_label = {
    .name = "multi-label classification",
    .labeling =
        {
            .claims = claims,
            .noun = "classes",
            .description = "classes, several an image",
            .describe_target = describe_target,
            .write_target = write_target,
            .val_fraction = HOLD_OUT_USUAL_FRACTION,
            .hold_out = hold_out_by_class,
        },
    .scorer =
        {
            .statistics = STATISTIC_LOSS | STATISTIC_TOP | STATISTIC_CLASSES | STATISTIC_CLASS_AP |
                          STATISTIC_THRESHOLDS,
            .state_bytes = sizeof(struct classes_state),
            .begin = classes_begin,
            .add = add,
            .end = classes_end,
            .cases = REVIEW_LABELS,
        },
    .check_loss = check_loss,
    .check = check,
    .metric = "map",
    .headline = {"loss", "top1", "perplexity"},
    .eval_options = CLASSES_EVAL_OPTIONS " " IMAGES_EVAL_OPTIONS,
    .recipe = {"\"loss\": {\"type\": \"bce\"}, // an image may have several labels",
               .least_crop = 0.7},
};
