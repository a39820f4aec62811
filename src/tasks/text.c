/* Language modelling: each token of a text predicts the next. */
#include "base/format.h"
#include "data/hold_out.h"
#include "data/text/corpus.h"
#include "eval/generator.h"
#include "experiment/schema.h"
#include "tasks/task.h"

/* Of the sample that each evaluation leaves for the workbench, in bytes. Its draws are always the
 * same, so that it changes only with the model. */
enum { PROMPT_LENGTH = 48, SAMPLE_LENGTH = 600 };
static const double sample_temperature = 0.8;

static bool claims(const struct source *source)
{
    return source->has_tokens;
}

static void write_target(const struct dataset *dataset, const struct split *split, int position,
                         void *target)
{
    corpus_write_row(dataset, split, position + 1, target);
}

static enum status check_loss(const struct loss_spec *loss, struct error *err)
{
    return loss_is_binary(loss)
               ? error_set(err, ERR_INPUT,
                           "loss.type: %s takes each class alone, and text has one next token; use "
                           "softmax",
                           schema_loss_name(loss->type))
               : STATUS_OK;
}

static enum status check(const struct experiment *experiment, const struct dataset *dataset,
                         struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    int streams = experiment->train.batch_size, length = dataset->sequence_length;
    if (experiment->model.classes != dataset->class_count)
        return error_set(
            err, ERR_INPUT,
            "%s: its vocabulary has %d tokens, and the model is for one of %d "
            "(model.classes), so this is not the model's text; to continue from a run's "
            "weights, train with --set model.weights=RUN",
            train->source->path, dataset->class_count, experiment->model.classes);
    if (train->count / length < streams)
        return error_set(err, ERR_INPUT,
                         "%s: the text is shorter than one batch: it has %s %s to predict in "
                         "training, and a batch takes %s; lower train.batch_size, %d, or "
                         "data.sequence_length, %d",
                         train->source->path, format_count(train->count).text,
                         token_names[experiment->data.tokens],
                         format_count((int64_t)streams * length).text, streams, length);
    return STATUS_OK;
}

static enum status begin(struct scoring *scoring, struct error *err)
{
    (void)err;
    const struct eval_spec *eval = &scoring->options.experiment->eval;
    accumulator_count_tops(scoring->accumulator, eval->topk.items, eval->topk.count);
    return STATUS_OK;
}

static enum status add(struct scoring *scoring, int sample, const struct answer *answer,
                       struct error *err)
{
    (void)err;
    accumulator_add_label(scoring->accumulator, answer->logits,
                          corpus_token(scoring->dataset, scoring->split, sample + 1));
    return STATUS_OK;
}

static void keep_for_review(const struct text *bytes, size_t first, char *to, size_t size)
{
    struct text prose = {0};
    text_add_prose(&prose, bytes, first);
    string_copy(to, size, text_string(&prose));
    text_free(&prose);
}

/* Goes on from the split's first tokens. */
static enum status write_sample(const struct scoring *scoring, struct generator *generator,
                                struct text *bytes, struct error *err)
{
    const struct vocabulary *vocabulary = corpus_vocabulary(scoring->dataset);
    struct review *review = scoring->options.review;
    for (int i = 0; i < MIN(scoring->split->count, PROMPT_LENGTH) && bytes->length < PROMPT_LENGTH;
         i++) {
        int token = corpus_token(scoring->dataset, scoring->split, i);
        TRY(generator_read(generator, token, err));
        vocabulary_spell(vocabulary, token, bytes);
    }
    keep_for_review(bytes, 0, review->prompt, sizeof review->prompt);
    size_t prompt = bytes->length;
    for (int i = 0, token; i < SAMPLE_LENGTH && bytes->length < prompt + SAMPLE_LENGTH; i++) {
        TRY(generator_write(generator, &token, err));
        vocabulary_spell(vocabulary, token, bytes);
    }
    keep_for_review(bytes, prompt, review->sample, sizeof review->sample);
    return STATUS_OK;
}

/* The scores stand without a sample, unless the device itself has failed. */
static enum status end(struct scoring *scoring, bool is_whole, struct error *err)
{
    if (!is_whole || !scoring->options.review)
        return STATUS_OK;
    struct generator *generator;
    struct text bytes = {0};
    struct generator_options options = {sample_temperature, 0,
                                        corpus_vocabulary(scoring->dataset)->known_count};
    enum status status = generator_new(scoring->evaluator, scoring->options.evaluation.weights,
                                       options, &generator, err);
    if (status == STATUS_OK)
        status = write_sample(scoring, generator, &bytes, err);
    generator_free(generator);
    text_free(&bytes);
    return status == ERR_BACKEND ? status : STATUS_OK;
}

const struct task task_text = {
    .name = "language modelling",
    .labeling =
        {
            .claims = claims,
            .noun = "different tokens",
            .description = "tokens in the vocabulary, and to predict",
            .is_exclusive = true,
            .describe_target = corpus_row_desc,
            .write_target = write_target,
            .val_fraction = HOLD_OUT_USUAL_FRACTION,
        },
    .scorer = {.statistics = STATISTIC_LOSS | STATISTIC_TOP,
               .begin = begin,
               .add = add,
               .end = end},
    .check_loss = check_loss,
    .check = check,
    .metric = "loss",
    .companion = "perplexity",
    .headline = {"loss", "top1", "perplexity"},
    .eval_options = "--topk --log-first --log-every",
};
