#include <ctype.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/json_writer.h"
#include "cli/cli.h"
#include "data/text/vocabulary.h"
#include "eval/generator.h"
#include "inference/predictor.h"

enum { USUAL_LENGTH = 500 };

struct generation {
    const struct arguments *arguments;
    struct saved_model saved;
    struct vocabulary vocabulary;
    struct predictor predictor;
    struct generator *generator;
    struct tokens prompt;
    struct text bytes; /* of the prompt, and then of what follows it */
    size_t printed;    /* of those */
    struct text output;
};

static enum status encode_prompt(struct generation *work, struct error *err)
{
    const struct vocabulary *vocabulary = &work->vocabulary;
    const char *given = work->arguments->given[OPTION_PROMPT];
    text_add(&work->bytes, given ? given : "");
    TRY(text_check(&work->bytes, err));
    if (vocabulary->kind != TOKENS_BYTES &&
        encoding_decode(&work->bytes, NULL, "", err) != STATUS_OK)
        return error_set(err, err->status, "--prompt: it is not UTF-8 text");
    TRY(vocabulary_encode(vocabulary, &work->bytes, NULL, &work->prompt, err));
    int unknown = 0;
    for (int i = 0; i < work->prompt.count; i++)
        unknown += tokens_at(&work->prompt, i) == vocabulary->known_count;
    if (unknown > 0)
        cli_print_line(stderr, "stoker: warning: the model does not know %d of the prompt's %s",
                       unknown, token_names[vocabulary->kind]);
    return STATUS_OK;
}

static enum status prepare(struct generation *work, struct error *err)
{
    const struct arguments *arguments = work->arguments;
    const struct saved_model *saved = &work->saved;
    TRY(arguments_open_model(arguments, &work->saved, err));
    TRY(saved_model_require(saved, MEDIUM_TEXT, err));
    if (vocabulary_adopt(&work->vocabulary, (enum token_kind)saved->experiment->data.tokens,
                         saved->classes, saved->model->classes, err) != STATUS_OK)
        return error_prefix(err, "%s", saved->pretrained.file.name);
    TRY(encode_prompt(work, err));
    TRY(predictor_open(&work->predictor, saved, 1, 0, (struct evaluator_taps){0}, err));
    struct generator_options options = {
        arguments->given[OPTION_TEMPERATURE] ? arguments->temperature : 1,
        (uint64_t)MAX(arguments->counts[OPTION_SEED], 0), work->vocabulary.known_count};
    return generator_new(work->predictor.evaluator, &work->predictor.weights, options,
                         &work->generator, err);
}

/* With no prompt it begins as if a line had just ended, or else after the unknown token. */
static enum status read_prompt(struct generation *work, struct error *err)
{
    int line_end = work->vocabulary.of_bytes['\n'];
    if (work->prompt.count == 0)
        return generator_read(work->generator,
                              line_end < 0 ? work->vocabulary.known_count : line_end, err);
    for (int i = 0; i < work->prompt.count; i++)
        TRY(generator_read(work->generator, tokens_at(&work->prompt, i), err));
    return STATUS_OK;
}

static enum status extend(struct generation *work, int *token, struct error *err)
{
    if (generator_write(work->generator, token, err) != STATUS_OK)
        return error_prefix(err, "%s", work->saved.pretrained.file.name);
    vocabulary_spell(&work->vocabulary, *token, &work->bytes);
    return text_check(&work->bytes, err);
}

static enum status print_rest(struct generation *work, struct error *err)
{
    text_add_prose(&work->output, &work->bytes, work->printed);
    work->printed = work->bytes.length;
    return cli_write(&work->output, err);
}

/* It prints as it goes, but only up to an ASCII byte, so as never to part a character. */
static enum status write_words(struct generation *work, int64_t length, struct error *err)
{
    for (int token; length > 0; length--) {
        TRY(extend(work, &token, err));
        if (work->bytes.length > 0 && isascii(work->bytes.data[work->bytes.length - 1]))
            TRY(print_rest(work, err));
    }
    return print_rest(work, err);
}

/* JSON spells out control characters itself, but cannot hold every string of bytes. */
static void put_rest(struct generation *work, struct json_writer *writer, const char *key)
{
    struct text prose = {0};
    text_add_prose(&prose, &work->bytes, work->printed);
    json_put_string(writer, key,
                    work->vocabulary.kind == TOKENS_BYTES
                        ? text_string(&prose)
                        : text_string(&work->bytes) + work->printed);
    work->printed = work->bytes.length;
    work->output.failed |= prose.failed;
    text_free(&prose);
}

static enum status write_json(struct generation *work, int64_t length, struct error *err)
{
    struct json_writer writer = {&work->output, .pretty = true};
    json_begin_object(&writer, NULL);
    put_rest(work, &writer, "prompt");
    json_begin_array(&writer, "tokens");
    json_flatten(&writer);
    for (int token; length > 0; length--) {
        TRY(extend(work, &token, err));
        json_put_integer(&writer, NULL, token);
    }
    json_end_array(&writer);
    put_rest(work, &writer, "text");
    json_end_object(&writer);
    return STATUS_OK;
}

static enum status generate(struct generation *work, struct error *err)
{
    const struct arguments *arguments = work->arguments;
    int64_t length =
        arguments->given[OPTION_LENGTH] ? arguments->counts[OPTION_LENGTH] : USUAL_LENGTH;
    TRY(prepare(work, err));
    TRY(read_prompt(work, err));
    TRY((arguments->given[OPTION_JSON] ? write_json : write_words)(work, length, err));
    text_add(&work->output, "\n");
    return cli_write(&work->output, err);
}

static int run(const struct arguments *arguments)
{
    struct generation work = {arguments};
    struct error err;
    enum status status = generate(&work, &err);
    generator_free(work.generator);
    predictor_close(&work.predictor);
    vocabulary_free(&work.vocabulary);
    saved_model_close(&work.saved);
    free(work.prompt.bytes);
    text_free(&work.bytes);
    text_free(&work.output);
    return status == STATUS_OK ? EXIT_DONE : cli_fail(&err);
}

const struct subcommand subcommand_generate = {
    .name = "generate",
    .operand = "MODEL",
    .summary = "Generate text with a trained language model",
    .details = "It prints the prompt and [the generated text](text.md#generating). Control "
               "characters other than newlines and tabs are printed as escape codes.",
    .options = OPTION_BIT(SET) | OPTION_BIT(DEVICE) | OPTION_BIT(VARIANT) | OPTION_BIT(AUX) |
               OPTION_BIT(PROMPT) | OPTION_BIT(LENGTH) | OPTION_BIT(TEMPERATURE) |
               OPTION_BIT(SEED) | OPTION_BIT(JSON),
    .run = run,
};
