/* Changes to JSON that mostly leave it JSON, as few of libFuzzer's own do. They work on the text,
 * so they also serve for lines of it, and for a header. $STOKER_FUZZ_WORDS names a dictionary. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* The first of these characters from a random place on, or the text's end. */
static const char *find_any(const struct text *text, const char *marks, struct random *random)
{
    const char *from = text->data + random_below(random, (int)text->length);
    return from + strcspn(from, marks);
}

/* With its quotes. */
static void add_word(struct text *to, struct random *random)
{
    static struct text words;
    const char *path = getenv("STOKER_FUZZ_WORDS");
    if (!words.data && (!path || file_read(path, SIZE_MAX, &words, &(struct error){0})))
        text_add(&words, "\"type\"\n");
    const char *end = find_any(&words, "\n", random), *word = end[1] ? end + 1 : words.data;
    text_append(to, word, strcspn(word, "\n"));
}

static void add_value(struct text *to, struct random *random)
{
    static const char *const values[] = {"0",
                                         "1",
                                         "2",
                                         "3",
                                         "7",
                                         "100",
                                         "-1",
                                         "0.5",
                                         "4096",
                                         "65536",
                                         "999999",
                                         "2147483647",
                                         "-2147483648",
                                         "9007199254740991",
                                         "-9007199254740991",
                                         "1e-320",
                                         "1e-40",
                                         "1e-9",
                                         "3e38",
                                         "-3e38",
                                         "1e308",
                                         "-1e308",
                                         "true",
                                         "false",
                                         "null",
                                         "[]",
                                         "{}",
                                         "[1,2]",
                                         "[{}]",
                                         "\"\""};
    int kind = random_below(random, 6);
    if (kind > 2) {
        text_add(to, values[random_below(random, COUNT_OF(values))]);
        return;
    }
    text_add(to, (const char *const[]){"", "{\"type\":", "[{\"type\":"}[kind]);
    add_word(to, random);
    text_add(to, (const char *const[]){"", "}", "}]"}[kind]);
}

/* Of the value or the member that begins here. */
static const char *find_end(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(",]}", *at)); at++)
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    return at;
}

/* Replaces a value, adds a member, or doubles or drops an item. */
static void mutate(const struct text *from, struct text *to, struct random *random)
{
    enum { REPLACE, ADD, DOUBLE, DROP };
    static const int ways[] = {REPLACE, REPLACE, REPLACE, ADD, ADD, ADD, DOUBLE, DROP};
    int way = ways[random_below(random, COUNT_OF(ways))];
    const char *at = find_any(from, (const char *const[]){":[", "{", "[", "[{,"}[way], random);
    at += *at != '\0';
    const char *end = find_end(at), *rest = at;
    text_append(to, from->data, (size_t)(at - from->data));
    if (way == ADD) {
        add_word(to, random);
        text_add(to, ":");
    }
    if (way == REPLACE || way == ADD)
        add_value(to, random);
    if (way == DOUBLE)
        text_append(to, at, (size_t)(end - at));
    if (way == REPLACE || way == DROP)
        rest = end + (way == DROP && *end == ',');
    else if (end > at)
        text_add(to, ",");
    text_append(to, rest, (size_t)(from->data + from->length - rest));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    struct random random = test_random(seed);
    if (!memchr(data, '{', size) || random_below(&random, 5) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    struct text from = {0}, to = {0};
    text_append(&from, data, size);
    mutate(&from, &to, &random);
    size = MIN(to.length, capacity);
    memcpy(data, text_string(&to), size);
    text_free(&from);
    text_free(&to);
    return size;
}
