/* A text, opened as a data set of each kind of token. Its vocabulary must spell it again, and so
 * must one that is made from the classes alone, as a checkpoint has them. */
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "data/text/corpus.h"
#include "tasks/tasks.h"
#include "tests/fuzz/fuzz.h"

static void check_numbers(const struct dataset *dataset, const struct tokens *tokens)
{
    const struct vocabulary *vocabulary = corpus_vocabulary(dataset);
    int first = 0;
    for (const struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT;
         first += split++->count + 1) {
        for (int i = 0; split->count > 0 && i <= split->count; i++) {
            assert_in_range(first + i, 0, tokens->count - 1);
            int token = corpus_token(dataset, split, i);
            bool is_hidden = vocabulary->kind == TOKENS_WORDS && split == dataset->splits &&
                             token == vocabulary->known_count;
            if (!is_hidden)
                assert_int_equal(token, tokens_at(tokens, first + i));
        }
    }
}

/* Words lose their spacing, and come out as the same words. */
static void check_spelling(const struct vocabulary *vocabulary, const struct tokens *tokens,
                           const struct text *text)
{
    struct text spelt = {0};
    struct tokens again;
    struct error err;
    int known = 0;
    for (; known < tokens->count && tokens_at(tokens, known) < vocabulary->known_count; known++)
        vocabulary_spell(vocabulary, tokens_at(tokens, known), &spelt);
    assert_ok(vocabulary_encode(vocabulary, &spelt, NULL, &again, &err));
    assert_int_equal(again.count, known);
    assert_memory_equal(again.bytes, tokens->bytes, (size_t)known * (size_t)tokens->width);
    if (vocabulary->kind != TOKENS_WORDS)
        assert_memory_equal(text_string(&spelt), text->data, spelt.length);
    free(again.bytes);
    text_free(&spelt);
}

static void check_dataset(const struct dataset *dataset, enum token_kind kind, const uint8_t *data,
                          size_t size)
{
    struct vocabulary vocabulary;
    struct text text = {0};
    struct tokens tokens;
    struct error err;
    text_append(&text, data, size);
    if (kind != TOKENS_BYTES)
        assert_ok(encoding_decode(&text, NULL, "", &err));
    assert_ok(vocabulary_adopt(&vocabulary, kind, dataset->classes, dataset->class_count, &err));
    for (int i = 1; kind != TOKENS_BYTES && i < vocabulary.known_count; i++)
        assert_true(strcmp(vocabulary.names[i - 1], vocabulary.names[i]) < 0);
    assert_ok(vocabulary_encode(&vocabulary, &text, NULL, &tokens, &err));
    check_numbers(dataset, &tokens);
    check_spelling(&vocabulary, &tokens, &text);
    free(tokens.bytes);
    vocabulary_free(&vocabulary);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct experiment *experiment;
    if (!experiment)
        experiment = must_parse("{\"data\": {\"text\": \"a\", \"val_fraction\": 0.3}, \"model\": "
                                "{\"layers\": [{\"type\": \"embedding\", \"out\": 1}]}}");
    struct path path = scratch_file("a.txt", data, size);
    for (enum token_kind kind = 0; kind < TOKENS_COUNT; kind++) {
        struct data_spec spec = experiment->data;
        struct dataset *dataset;
        struct pool pool = {0};
        struct error err;
        spec.splits[SPLIT_TRAIN] = path.text;
        spec.tokens = (int)kind;
        if (accepts(tasks_open_data((struct dataset_options){&spec, &pool}, &dataset, &err),
                    "a.txt"))
            check_dataset(dataset, kind, data, size);
        dataset_free(dataset);
        pool_free(&pool);
    }
    return 0;
}
