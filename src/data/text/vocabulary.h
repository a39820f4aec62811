/* From text to the numbers of its tokens, and back.
 *
 * Of characters or of words, a vocabulary has those of some text in code point order, and then one
 * that stands for any other. Words are parted by Unicode's white space. Of bytes, it has all 256.
 */
#pragma once

#include "base/dictionary.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "experiment/spec.h"

enum { VOCABULARY_LONGEST_WORD = 255 }; /* in bytes; a longer one is unknown */

/* A zeroed one is empty. Once made it does not change, and any thread may use it. */
struct vocabulary {
    enum token_kind kind;
    const char **names;
    int count;
    int known_count;             /* all but any that stands for the unknown, which is the last */
    int of_bytes[UINT8_MAX + 1]; /* the number of each token that is one byte long */
    struct dictionary longer;
    struct pool pool;
};

/* Tokens' numbers, each in as few bytes as its vocabulary allows. A zeroed one is empty. */
struct tokens {
    uint8_t *bytes;
    int width, count;
};

static inline int tokens_at(const struct tokens *tokens, int position)
{
    const uint8_t *bytes = tokens->bytes + (size_t)position * (size_t)tokens->width;
    int number = 0;
    for (int i = 0; i < tokens->width; i++)
        number |= bytes[i] << 8 * i;
    return number;
}

static inline void tokens_put(struct tokens *tokens, int position, int number)
{
    uint8_t *bytes = tokens->bytes + (size_t)position * (size_t)tokens->width;
    for (int i = 0; i < tokens->width; i++)
        bytes[i] = (uint8_t)(number >> 8 * i);
}

/* Here and below, the text must be UTF-8 with no zero byte, unless the tokens are bytes; and it has
 * fewer than INT_MAX bytes. A `progress` may be NULL. */
int tokens_count(enum token_kind kind, const struct text *text);

/* From the first `count` tokens of a text, or from a model's classes. Call vocabulary_free()
 * whatever the result. */
enum status vocabulary_learn(struct vocabulary *vocabulary, enum token_kind kind,
                             const struct text *text, int count, const struct progress *progress,
                             struct error *err);
enum status vocabulary_adopt(struct vocabulary *vocabulary, enum token_kind kind,
                             const char *const *names, int count, struct error *err);
void vocabulary_free(struct vocabulary *vocabulary);

/* The caller frees the tokens' bytes, whatever the result. */
enum status vocabulary_encode(const struct vocabulary *vocabulary, const struct text *text,
                              const struct progress *progress, struct tokens *tokens,
                              struct error *err);

/* Appends one token after those that are there. Bytes may make any string at all. */
void vocabulary_spell(const struct vocabulary *vocabulary, int number, struct text *text);
