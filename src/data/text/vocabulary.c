#include "data/text/vocabulary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/macros.h"
#include "base/strings.h"
#include "base/unicode.h"

/* Some texts spell it out themselves, for words that they have left out. */
static const char unknown_name[] = "<unk>";

struct token {
    const char *bytes;
    size_t length; /* 0 after the last */
};

/* Each gives the first token from `at`, which is before the text's terminator, `end`. */
static struct token next_byte(const char *at, const char *end)
{
    (void)end;
    return (struct token){at, 1};
}

static struct token next_character(const char *at, const char *end)
{
    size_t length = 1;
    while (at + length < end && utf8_is_continuation(at[length]))
        length++;
    return (struct token){at, length};
}

static const char *skip(const char *at, const char *end, bool spaces)
{
    uint32_t point;
    for (int length;
         at < end && (length = utf8_decode(at, &point)) > 0 && unicode_is_space(point) == spaces;)
        at += length;
    return at;
}

static struct token next_word(const char *at, const char *end)
{
    at = skip(at, end, true);
    return (struct token){at, (size_t)(skip(at, end, false) - at)};
}

static const struct {
    struct token (*next)(const char *at, const char *end);
    const char *separator;
} kinds[TOKENS_COUNT] = {
    [TOKENS_CHARACTERS] = {next_character, ""},
    [TOKENS_BYTES] = {next_byte, ""},
    [TOKENS_WORDS] = {next_word, " "},
};

/* Begin with a zeroed token. False after the last. */
static bool advance(enum token_kind kind, const struct text *text, struct token *token)
{
    const char *end = text_string(text) + text->length;
    const char *at = token->bytes ? token->bytes + token->length : text_string(text);
    return at < end && (*token = kinds[kind].next(at, end)).length > 0;
}

int tokens_count(enum token_kind kind, const struct text *text)
{
    int count = 0;
    for (struct token token = {0}; advance(kind, text, &token);)
        count++;
    return count;
}

static enum status report(const struct progress *progress, const char *activity, int done,
                          int count, struct error *err)
{
    enum { TOKENS_A_REPORT = 1 << 20 };
    return (done + 1) % TOKENS_A_REPORT == 0 ? progress_report(progress, activity, done, count, err)
                                             : STATUS_OK;
}

/* False if it is too long to have one. */
static bool name_token(struct token token, char name[VOCABULARY_LONGEST_WORD + 1])
{
    if (token.length > VOCABULARY_LONGEST_WORD)
        return false;
    memcpy(name, token.bytes, token.length);
    name[token.length] = '\0';
    return true;
}

/* -1 if it has none. */
static int find(const struct vocabulary *vocabulary, struct token token)
{
    char name[VOCABULARY_LONGEST_WORD + 1];
    if (token.length == 1)
        return vocabulary->of_bytes[(uint8_t)*token.bytes];
    return name_token(token, name) ? dictionary_find(&vocabulary->longer, name) : -1;
}

static enum status begin(struct vocabulary *vocabulary, enum token_kind kind, int room,
                         struct error *err)
{
    *vocabulary = (struct vocabulary){kind};
    memset(vocabulary->of_bytes, -1, sizeof vocabulary->of_bytes);
    vocabulary->names = pool_alloc(&vocabulary->pool, (size_t)room, sizeof *vocabulary->names);
    return vocabulary->names ? STATUS_OK : error_memory(err);
}

static enum status add(struct vocabulary *vocabulary, const char *name, struct error *err)
{
    int number = vocabulary->count++;
    if (!(name = vocabulary->names[number] = pool_string(&vocabulary->pool, name)))
        return error_memory(err);
    if (strlen(name) == 1)
        vocabulary->of_bytes[(uint8_t)*name] = number;
    else if (dictionary_find(&vocabulary->longer, name) < 0)
        return dictionary_add(&vocabulary->longer, name, number, err);
    return STATUS_OK;
}

static enum status take_all_bytes(struct vocabulary *vocabulary, struct error *err)
{
    TRY(begin(vocabulary, TOKENS_BYTES, UINT8_MAX + 1, err));
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        char name[8];
        string_format(name, sizeof name, byte >= ' ' && byte <= '~' ? "%c" : "<0x%02X>", byte);
        TRY(add(vocabulary, name, err));
        vocabulary->of_bytes[byte] = byte;
    }
    vocabulary->known_count = vocabulary->count;
    return STATUS_OK;
}

enum status vocabulary_adopt(struct vocabulary *vocabulary, enum token_kind kind,
                             const char *const *names, int count, struct error *err)
{
    TRY(kind == TOKENS_BYTES ? take_all_bytes(vocabulary, err)
                             : begin(vocabulary, kind, count, err));
    if (kind == TOKENS_BYTES ? count != vocabulary->count
                             : count < 2 || !string_equal(names[count - 1], unknown_name))
        return error_set(err, ERR_INPUT, "the model's classes are not a vocabulary of %s",
                         token_names[kind]);
    for (; vocabulary->count < count; vocabulary->known_count = count - 1)
        TRY(add(vocabulary, names[vocabulary->count], err));
    return STATUS_OK;
}

/* In the order in which they come, with room for one more. */
static enum status gather(struct vocabulary *found, enum token_kind kind, const struct text *text,
                          int count, const struct progress *progress, struct error *err)
{
    char name[VOCABULARY_LONGEST_WORD + 1];
    TRY(begin(found, kind, SPEC_MOST_CLASSES, err));
    struct token token = {0};
    for (int i = 0; i < count && advance(kind, text, &token); i++) {
        TRY(report(progress, "finding the vocabulary", i, count, err));
        if (find(found, token) >= 0 || !name_token(token, name) || string_equal(name, unknown_name))
            continue;
        if (found->count == SPEC_MOST_CLASSES - 1)
            return error_set(err, ERR_INPUT,
                             "it has more than the limit of %s different %s; set data.tokens to %s",
                             format_count(found->count).text, token_names[kind],
                             kind == TOKENS_WORDS ? "characters" : "bytes");
        TRY(add(found, name, err));
    }
    return found->count > 0
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "it has no %s to train on", token_names[kind]);
}

/* UTF-8 sorts as its code points do. */
static int by_code_points(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

enum status vocabulary_learn(struct vocabulary *vocabulary, enum token_kind kind,
                             const struct text *text, int count, const struct progress *progress,
                             struct error *err)
{
    if (kind == TOKENS_BYTES)
        return take_all_bytes(vocabulary, err);
    struct vocabulary found;
    *vocabulary = (struct vocabulary){0};
    enum status status = gather(&found, kind, text, count, progress, err);
    if (status == STATUS_OK) {
        qsort(found.names, (size_t)found.count, sizeof *found.names, by_code_points);
        found.names[found.count] = unknown_name;
        status = vocabulary_adopt(vocabulary, kind, found.names, found.count + 1, err);
    }
    vocabulary_free(&found);
    return status;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    dictionary_free(&vocabulary->longer);
    pool_free(&vocabulary->pool);
    *vocabulary = (struct vocabulary){0};
}

enum status vocabulary_encode(const struct vocabulary *vocabulary, const struct text *text,
                              const struct progress *progress, struct tokens *tokens,
                              struct error *err)
{
    int width = 1 + (vocabulary->count > 1 << 8) + (vocabulary->count > 1 << 16);
    *tokens = (struct tokens){NULL, width, tokens_count(vocabulary->kind, text)};
    if (!(tokens->bytes = malloc((size_t)tokens->count * (size_t)width + 1)))
        return error_memory(err);
    struct token token = {0};
    for (int i = 0; advance(vocabulary->kind, text, &token); i++) {
        TRY(report(progress, "reading the text", i, tokens->count, err));
        int found = find(vocabulary, token);
        tokens_put(tokens, i, found < 0 ? vocabulary->known_count : found);
    }
    return STATUS_OK;
}

void vocabulary_spell(const struct vocabulary *vocabulary, int number, struct text *text)
{
    if (text->length > 0 && !isspace((unsigned char)text->data[text->length - 1]))
        text_add(text, kinds[vocabulary->kind].separator);
    if (vocabulary->kind == TOKENS_BYTES)
        text_append(text, &(uint8_t){(uint8_t)number}, 1);
    else
        text_add(text, vocabulary->names[number]);
}
