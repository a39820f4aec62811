/* JSON, in both dialects. What is read must be written so that it reads back the same. */
#include <stdlib.h>

#include "base/json_writer.h"
#include "tests/fuzz/fuzz.h"

static size_t count_values(const struct json *value)
{
    size_t count = 1;
    for (const struct json *child = value->child; child; child = child->next)
        count += count_values(child);
    return count;
}

static void check_round_trip(const struct json *value, bool is_pretty)
{
    struct text text = {0};
    struct json *again;
    struct error err;
    json_put_tree(&(struct json_writer){&text, is_pretty}, NULL, value);
    assert_ok(json_parse(text.data, text.length, JSON_STRICT, &again, &err));
    assert_true(json_equal(value, again));
    json_free(again);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    struct json *strict, *relaxed;
    struct error err;
    bool is_strict = accepts(json_parse(text, size, JSON_STRICT, &strict, &err), "");
    assert_int_equal(is_strict, strict != NULL);
    if (accepts(json_parse(text, size, JSON_RELAXED, &relaxed, &err), "")) {
        struct json *copy = json_copy(relaxed);
        assert_true(count_values(relaxed) <= json_count_values(text, size) || !is_strict);
        check_round_trip(copy, size % 2);
        assert_true(json_equal(copy, relaxed));
        json_free(copy);
    }
    assert_true(!is_strict || json_equal(strict, relaxed));
    json_free(strict);
    json_free(relaxed);

    /* This way in has none of the checks that come before the syntax. */
    char *terminated = fuzz_string(data, size);
    json_free(json_from(terminated));
    free(terminated);
    return 0;
}
