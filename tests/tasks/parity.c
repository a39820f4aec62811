/* A task that the program does not have: whether the number of a sample's class is odd. This one
 * file, with its own table of tasks, is linked with the program's objects as they are, and
 * tests/program/test_new_task.py uses the result. */
#include "data/hold_out.h"
#include "tasks/tasks.h"

static void write_target(const struct dataset *dataset, const struct split *split, int position,
                         void *target)
{
    (void)dataset;
    *(int32_t *)target = split->samples[position].label % 2;
}

static enum status add(struct scoring *scoring, int sample, const struct answer *answer,
                       struct error *err)
{
    (void)err;
    accumulator_add_label(scoring->accumulator, answer->logits,
                          scoring->split->samples[sample].label % 2);
    return STATUS_OK;
}

static const struct task task_parity = {
    .name = "parity",
    .labeling =
        {
            .noun = "classes",
            .description = "classes, odd and even",
            .describe_target = labels_describe_class,
            .write_target = write_target,
            .val_fraction = 0.25,
            .hold_out = hold_out_by_class,
        },
    .scorer = {.statistics = STATISTIC_LOSS | STATISTIC_TOP, .add = add},
    .metric = "perplexity",
    .headline = {"perplexity"},
    .eval_options = "",
    .recipe = {"\"loss\": {\"type\": \"softmax\"}, // odd or even"},
};

const struct task *const tasks[] = {&task_parity, NULL};
