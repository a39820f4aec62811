/* Settings that are each sound alone, but cannot work together. Each refusal names both. */
#include <math.h>

#include "base/strings.h"
#include "experiment/rules.h"

static enum status check_entry(const struct schedule_spec *entry, struct error *err)
{
    if (entry->type == SCHEDULE_QUADRATIC_WARMUP && isnan(entry->end))
        return error_set(err, ERR_INPUT, "end: quadratic_warmup needs an end");
    if (entry->end <= entry->begin)
        return error_set(err, ERR_INPUT, "end: %g must be above begin, %g", entry->end,
                         entry->begin);
    if (entry->type == SCHEDULE_COSINE_RESTARTS && entry->restarts.warmup >= entry->restarts.cycle)
        return error_set(err, ERR_INPUT, "warmup: %g must be shorter than cycle, %g",
                         entry->restarts.warmup, entry->restarts.cycle);
    return STATUS_OK;
}

/* The largest that its factor gets. */
static double peak_of(const struct schedule_spec *entry)
{
    bool cycles = entry->type == SCHEDULE_ONE_CYCLE;
    return fmax(1, cycles ? 1 / entry->cycle.div / entry->cycle.final_div : entry->final);
}

static enum status check_schedule(const struct learner_spec *learner, const char *key,
                                  struct error *err)
{
    double momentum = learner->optimizer.momentum;
    for (int i = 0; i < learner->schedule.count; i++)
        if (learner->schedule.items[i].cycle.cycle_momentum)
            momentum = 0.95;
    for (int i = 0, plateaus = 0; i < learner->schedule.count; i++) {
        const struct schedule_spec *entry = &learner->schedule.items[i];
        struct error cause;
        if (check_entry(entry, &cause) != STATUS_OK)
            return error_set(err, ERR_INPUT, "%sschedule.%d.%s", key, i, cause.message);
        if (entry->param == PARAM_MOMENTUM && (momentum *= peak_of(entry)) >= 1)
            return error_set(err, ERR_INPUT,
                             "%sschedule.%d: it would take %soptimizer.momentum to %g, and that "
                             "must stay below 1",
                             key, i, key, momentum);
        if (entry->type == SCHEDULE_PLATEAU && plateaus++ > 0)
            return error_set(err, ERR_INPUT, "%sschedule.%d: a schedule may have only one plateau",
                             key, i);
    }
    return STATUS_OK;
}

static enum status check_learner(const struct experiment *experiment, int index, struct error *err)
{
    struct learner_spec learner = experiment_learner(experiment, index);
    struct learner_key key = experiment_learner_key(index);
    TRY(check_schedule(&learner, key.text, err));
    TRY(rules_check_model(experiment, index, err));
    if (loss_is_binary(&learner.loss) != loss_is_binary(&experiment->loss))
        return error_set(err, ERR_INPUT,
                         "%sloss.type and loss.type: the main and auxiliary models must all have "
                         "softmax losses, or all binary ones",
                         key.text);
    return STATUS_OK;
}

static enum status check_range(const struct experiment *experiment, const char *key,
                               const struct epoch_range *range, struct error *err)
{
    if (range->enabled && experiment->aux_models.count == 0)
        return error_set(err, ERR_INPUT, "mutual.%s: there are no aux_models", key);
    if (range->enabled && range->first == UNSET && range->last == UNSET && !range->inside)
        return error_set(err, ERR_INPUT, "mutual.%s: it needs a first or a last epoch", key);
    if (range->last != UNSET && range->first > range->last)
        return error_set(err, ERR_INPUT, "mutual.%s.first: %d is after mutual.%s.last, %d", key,
                         range->first, key, range->last);
    return STATUS_OK;
}

static enum status check_train(const struct train_spec *train, struct error *err)
{
    if (train->batch_size % train->accumulate != 0)
        return error_set(err, ERR_INPUT,
                         "train.accumulate: %d does not divide train.batch_size, %d",
                         train->accumulate, train->batch_size);
    if ((train->fixbase_epochs > 0) != (train->open_layers.count > 0))
        return error_set(err, ERR_INPUT,
                         "train.fixbase_epochs and train.open_layers: each needs the other");
    return STATUS_OK;
}

static enum status check_search(const struct lr_search_spec *search, struct error *err)
{
    if (search->max <= search->min)
        return error_set(err, ERR_INPUT, "lr_search.max: %g must be above lr_search.min, %g",
                         search->max, search->min);
    if (search->step * (1 - 1e-10) > search->max - search->min)
        return error_set(err, ERR_INPUT, "lr_search.step: %g leads past lr_search.max, %g",
                         search->step, search->max);
    return STATUS_OK;
}

static enum status check_compression(const struct experiment *experiment, int index,
                                     struct error *err)
{
    const struct compression_spec *spec = &experiment->compression.items[index];
    const struct compression_spec *first = experiment_compression(experiment, spec->type);
    if (first != spec)
        return error_set(err, ERR_INPUT, "compression.%d: compression.%d is of that type already",
                         index, (int)(first - experiment->compression.items));
    if (spec->type == COMPRESSION_QUANTIZATION)
        return STATUS_OK;
    if (spec->end < spec->begin)
        return error_set(err, ERR_INPUT, "compression.%d.end: %g is before its begin, %g", index,
                         spec->end, spec->begin);
    if (spec->initial > spec->target)
        return error_set(err, ERR_INPUT, "compression.%d.initial: %g is above its target, %g",
                         index, spec->initial, spec->target);
    if (spec->begin < experiment->train.fixbase_epochs)
        return error_set(err, ERR_INPUT,
                         "compression.%d.begin: it would change layers that train.fixbase_epochs "
                         "freezes; make it at least %d",
                         index, experiment->train.fixbase_epochs);
    return STATUS_OK;
}

enum status rules_check_conflicts(const struct experiment *experiment, struct error *err)
{
    for (int index = 0; index < experiment->compression.count; index++)
        TRY(check_compression(experiment, index, err));
    for (int index = 0; index <= experiment->aux_models.count; index++)
        TRY(check_learner(experiment, index, err));
    TRY(check_range(experiment, "freeze_aux", &experiment->mutual.freeze_aux, err));
    TRY(check_range(experiment, "off", &experiment->mutual.off, err));
    TRY(check_train(&experiment->train, err));
    if (experiment->mix.type != MIX_NONE && experiment->train.batch_size == 1)
        return error_set(err, ERR_INPUT, "mix: with train.batch_size 1 there is nothing to mix");
    return check_search(&experiment->lr_search, err);
}
