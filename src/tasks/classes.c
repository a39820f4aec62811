#include "tasks/classes.h"

static struct predictions *predictions_of(const struct scoring *scoring)
{
    return &((struct classes_state *)scoring->state)->predictions;
}

enum status classes_begin(struct scoring *scoring, struct error *err)
{
    const struct experiment *experiment = scoring->options.experiment;
    struct predictions *predictions = predictions_of(scoring);
    accumulator_count_tops(scoring->accumulator, experiment->eval.topk.items,
                           experiment->eval.topk.count);
    *predictions = (struct predictions){scoring->dataset, scoring->split,
                                        loss_is_binary(&experiment->loss), 1};
    for (int i = 0; i < experiment->eval.topk.count; i++)
        predictions->count = MAX(predictions->count, experiment->eval.topk.items[i]);
    return scoring->options.predictions
               ? predictions_begin(predictions, scoring->options.predictions, err)
               : STATUS_OK;
}

enum status classes_end(struct scoring *scoring, bool is_whole, struct error *err)
{
    return predictions_end(predictions_of(scoring), is_whole, err);
}

enum status classes_predict(struct scoring *scoring, int sample, const struct answer *answer,
                            struct error *err)
{
    return scoring->options.predictions
               ? predictions_add(predictions_of(scoring), sample, answer, err)
               : STATUS_OK;
}
