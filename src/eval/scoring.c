#include "eval/scoring.h"

#include <stdlib.h>

#include "base/system.h"
#include "comm/comm.h"

enum { TEXT_STRETCHES = 100 };

static const struct split *split_of(const struct scoring_options *options)
{
    return &options->evaluation.dataset->splits[options->evaluation.split];
}

static struct accumulator_options accumulator_options_of(const struct model *model,
                                                         const struct scoring_options *options)
{
    return (struct accumulator_options){
        split_of(options)->count, model->classes,      options->scorer->statistics,
        options->omitted,         options->thresholds, loss_is_binary(&options->experiment->loss),
        options->ledger};
}

size_t scoring_bytes(const struct model *model, const struct scoring_options *options)
{
    const struct scorer *scorer = options->scorer;
    return accumulator_bytes(accumulator_options_of(model, options)) +
           (scorer->bytes ? scorer->bytes(split_of(options), model) : 0);
}

static size_t host_bytes(const struct evaluator *evaluator)
{
    const struct backend *backend = evaluator_backend(evaluator);
    return backend->is_gpu ? system_usable_bytes() : backend->available_bytes;
}

unsigned scoring_unneeded(const struct experiment *experiment)
{
    return STATISTICS_LARGE & ~metric_table[experiment->eval.metric].from;
}

bool scoring_crowds_memory(const struct evaluator *evaluator, const struct scoring_options *options)
{
    return scoring_bytes(evaluator_model(evaluator), options) > host_bytes(evaluator) / 2;
}

enum status scoring_check_memory(const struct evaluator *evaluator,
                                 const struct scoring_options *options, const char *advice,
                                 struct error *err)
{
    const struct model *model = evaluator_model(evaluator);
    size_t needed = scoring_bytes(model, options), available = host_bytes(evaluator);
    if (needed <= available)
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "the scores of %s %s images of %s classes need %s of memory, and the machine "
                     "has %s; %s",
                     format_count(split_of(options)->count).text,
                     split_names[options->evaluation.split], format_count(model->classes).text,
                     format_bytes((double)needed).text, format_bytes((double)available).text,
                     advice);
}

static enum status begin(struct scoring *scoring, struct error *err)
{
    const struct scoring_options *options = &scoring->options;
    if (options->review)
        review_begin(options->review, options->scorer->cases, scoring->dataset, scoring->split);
    TRY(accumulator_open(scoring->accumulator,
                         accumulator_options_of(evaluator_model(scoring->evaluator), options),
                         err));
    if (!(scoring->state = calloc(1, MAX(options->scorer->state_bytes, 1))))
        return error_memory(err);
    return options->scorer->begin ? options->scorer->begin(scoring, err) : STATUS_OK;
}

/* What a bootstrap draws whole. A text's tokens depend on those about them, so it is cut into long
 * stretches. */
static uint64_t unit_of(const struct scoring *scoring, int sample)
{
    const struct split *split = scoring->split;
    int length = scoring->dataset->sequence_length;
    if (length > 0)
        return (uint64_t)(sample / MAX(length, howmany(split->count, TEXT_STRETCHES)));
    return split->samples[sample].group ? split->samples[sample].group : (uint64_t)sample;
}

static enum status add(void *context, int sample, const struct answer *answer, struct error *err)
{
    struct scoring *scoring = context;
    struct listener listener = scoring->options.listener;
    accumulator_begin_unit(scoring->accumulator, unit_of(scoring, sample));
    if (answer)
        TRY(scoring->options.scorer->add(scoring, sample, answer, err));
    else
        scoring->accumulator->unreadable++;
    return listener.hear ? listener.hear(listener.context, sample, answer, err) : STATUS_OK;
}

static enum status end(struct scoring *scoring, enum status status, struct error *err)
{
    const struct scoring_options *options = &scoring->options;
    if (status == STATUS_OK && scoring->accumulator->unreadable == scoring->split->count)
        status = error_set(err, ERR_INPUT, "%s: every %s image is corrupt",
                           scoring->split->source->path, split_names[options->evaluation.split]);
    enum status ended =
        options->scorer->end ? options->scorer->end(scoring, status == STATUS_OK, err) : STATUS_OK;
    free(scoring->state);
    TRY(status == STATUS_OK ? ended : status);
    accumulator_finish(scoring->accumulator, options->best_thresholds);
    return STATUS_OK;
}

enum status scoring_run(struct evaluator *evaluator, const struct scoring_options *options,
                        struct accumulator *accumulator, struct error *err)
{
    struct scoring scoring = {*options, options->evaluation.dataset, split_of(options), evaluator,
                              accumulator};
    enum status status = comm_agree(comm_leads() ? begin(&scoring, err) : STATUS_OK, err);
    if (status == STATUS_OK)
        status = evaluator_answer(evaluator, &options->evaluation, (struct listener){add, &scoring},
                                  err);
    return scoring.state ? end(&scoring, status, err) : status;
}
