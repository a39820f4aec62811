/* One class a sample. */
#include "data/hold_out.h"
#include "tasks/classes.h"
#include "tasks/task.h"

static enum status add(struct scoring *scoring, int sample, const struct answer *answer,
                       struct error *err)
{
    int label = scoring->split->samples[sample].label;
    if (label != UNSET) {
        struct first_answer first =
            accumulator_add_label(scoring->accumulator, answer->logits, label);
        struct review_case found = {sample, label, first.class, (float)first.probability};
        if (scoring->options.review)
            TRY(review_add(scoring->options.review, found, err));
    }
    return classes_predict(scoring, sample, answer, err);
}

const struct task task_classification = {
    .name = "classification",
    .labeling =
        {
            .noun = "classes",
            .description = "classes",
            .is_exclusive = true,
            .describe_target = labels_describe_class,
            .write_target = labels_write_class,
            .val_fraction = HOLD_OUT_USUAL_FRACTION,
            .hold_out = hold_out_by_class,
        },
    .scorer =
        {
            .statistics = STATISTIC_LOSS | STATISTIC_TOP | STATISTIC_CLASSES | STATISTIC_CLASS_AP |
                          STATISTIC_CONFUSION,
            .state_bytes = sizeof(struct classes_state),
            .begin = classes_begin,
            .add = add,
            .end = classes_end,
            .cases = REVIEW_CLASSES,
        },
    .metric = "top1",
    .headline = {"loss", "top1", "perplexity"},
    .eval_options = CLASSES_EVAL_OPTIONS " " IMAGES_EVAL_OPTIONS,
    .recipe = {"\"loss\": {\"type\": \"softmax\", \"label_smoothing\": 0.1},", .least_crop = 0.35},
};
