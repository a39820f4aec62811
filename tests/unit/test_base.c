#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/duration.h"
#include "base/file.h"
#include "base/format.h"
#include "kernels/math/bf16.h"
#include "tests/support/support.h"
#include "train/loss_scale.h"

TEST(every_double_survives_json)
{
    struct random random = test_random(1);
    struct text text = {0};
    struct error err;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = (uint64_t)random_bits(&random) << 32 | random_bits(&random);
        double value = random_uniform(&random, 0, 1) / 3;
        if (i % 2)
            memcpy(&value, &bits, sizeof value);
        if (!isfinite(value))
            continue;
        struct json *read;
        text_clear(&text);
        json_put_number(&(struct json_writer){&text}, NULL, value);
        assert_ok(json_parse(text.data, text.length, JSON_STRICT, &read, &err));
        assert_near(text.data, read->number, value, 0);
        json_free(read);
    }
    text_free(&text);
}

TEST(json_traps_are_errors)
{
    static const char *const cases[][2] = {
        {"{\"a\": 1} x", "line 1, column 10: text after the end"},
        {"{\"a\": 1, \"a\": 2}", "\"a\" is given twice"},
        {"{\"a\": 1e999}", "a: the number is too large"},
        {"{\n  \"a\": tru\n}", "line 2, column 8"},
        {"{\"a\": [1,", "ends too early"},
        {"[,]", "not valid JSON"},
        {"", "ends too early"},
        {"\xff\xfe{", "UTF-16"},
    };
    struct error err;
    struct json *read;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_refused(json_parse(cases[i][0], strlen(cases[i][0]), JSON_RELAXED, &read, &err),
                       cases[i][1]);
}

TEST(json_strings_and_numbers_are_read_as_they_are_spelled)
{
    static const char *const strings[][2] = {
        {"\"a\\\"\\\\\\/\\b\\f\\n\\r\\t\"", "a\"\\/\b\f\n\r\t"},
        {"\"\\u00e9\\u20AC\\ud83d\\ude00\"", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
        {"\"\xe9\t\"", "\xe9\t"},
        {"\xef\xbb\xbf\xef\xbb\xbf\"a\"", "a"},
    };
    static const char *const refused[] = {
        "\"\\ud83d\"",
        "\"\\ude00\"",
        "\"\\ud83d\\u0041\"",
        "\"\\u12\"",
        "\"C:\\users\"",
        "\"\\x\"",
        "\"\\",
        "\"a",
        "0x10",
        "-inf",
        "-",
        "+1",
        "[1 2]",
        "[1,]",
        "{\"a\" 1}",
        "{1: 2}",
        "{\"a\":}",
        "[}",
        "tru",
        "",
    };
    struct json *value;
    struct error err;
    for (int i = 0; i < COUNT_OF(strings); i++) {
        assert_ok(json_parse(strings[i][0], strlen(strings[i][0]), JSON_STRICT, &value, &err));
        assert_string_equal(json_as_string(value), strings[i][1]);
        json_free(value);
    }
    for (int i = 0; i < COUNT_OF(refused); i++)
        assert_refused(json_parse(refused[i], strlen(refused[i]), JSON_STRICT, &value, &err),
                       "line 1");
}

TEST(a_json_tree_stays_whole_as_it_is_changed)
{
    struct json *tree = json_from("{\"a\": [1, 2], \"b\": null, \"c\": 3}"),
                *copy = json_copy(tree);
    struct json *wanted = json_from("{\"d\": \"x\", \"a\": [{\"e\": true}, 2]}");
    json_remove(tree, "c");
    assert_non_null(json_add(tree, "d", json_new_string("x")));
    json_remove(tree, "b");
    assert_true(json_replace(json_item(json_member(tree, "a"), 0), json_from("{\"e\": true}")));
    assert_true(json_equal(tree, wanted) && !json_equal(tree, copy) && json_size(copy) == 3);
    json_free(tree);
    json_free(copy);
    json_free(wanted);
}

TEST(json_as_people_type_it_is_read)
{
    const char *text =
        "\xef\xbb\xbf// note\r\n{\"a\": \"x//y,]\", /* b */ \"A\": [1, 2,], // end\r\n}";
    struct error err;
    struct json *read;
    assert_ok(json_parse(text, strlen(text), JSON_RELAXED, &read, &err));
    assert_string_equal(json_string(read, "a", ""), "x//y,]");
    assert_int_equal(json_size(json_member(read, "A")), 2);
    json_free(read);
    assert_refused(json_parse(text, strlen(text), JSON_STRICT, &read, &err), "not valid JSON");
}

/* The known answers published with Random123. */
TEST(philox_is_philox)
{
    static const uint32_t of_zeros[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    static const uint32_t of_ones[] = {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd};
    assert_memory_equal(philox(0, 0, 0).word, of_zeros, sizeof of_zeros);
    assert_memory_equal(philox(UINT64_MAX, UINT64_MAX, UINT64_MAX).word, of_ones, sizeof of_ones);
}

TEST(a_shuffle_is_a_permutation)
{
    static const int counts[] = {1, 2, 3, 255, 256, 257, 5000};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        bool *taken = must_allocate((size_t)counts[i]);
        for (int position = 0; position < counts[i]; position++) {
            int to = random_permute(7, 3, counts[i], position);
            assert_in_range(to, 0, counts[i] - 1);
            assert_false(taken[to]);
            taken[to] = true;
        }
        free(taken);
    }
}

TEST(a_shuffle_is_even)
{
    enum { COUNT = 5, EPOCHS = 5000 };
    int landed[COUNT] = {0};
    for (uint64_t epoch = 0; epoch < EPOCHS; epoch++)
        landed[random_permute(7, epoch, COUNT, 0)]++;
    for (int i = 0; i < COUNT; i++)
        assert_near("a place's count", landed[i], (double)EPOCHS / COUNT, 120);
}

TEST(bf16_rounds_to_even_and_keeps_nan)
{
    assert_int_equal(bf16_from_float(1 + 0x1p-8f), 0x3f80);
    assert_int_equal(bf16_from_float(1 + 0x3p-8f), 0x3f82);
    assert_true(isnan(bf16_to_float(bf16_from_float(NAN))));
}

/* Every finite value, and the one midway to the next, which goes to whichever is even. */
TEST(f16_rounds_to_even_and_overflows_to_infinity)
{
    uint16_t got;
    for (uint16_t bits = 0, next = 1; next <= 0x7c00; bits++, next++) {
        double value = tensor_load(DTYPE_F16, &bits, 0);
        tensor_store(DTYPE_F16, &got, 0, -value);
        assert_int_equal(got, bits | 0x8000);
        tensor_store(DTYPE_F16, &got, 0,
                     (value + fmin(tensor_load(DTYPE_F16, &next, 0), 65536)) / 2);
        assert_int_equal(got, bits % 2 ? next : bits);
    }
    tensor_store(DTYPE_F16, &got, 0, (double)NAN);
    assert_true(isnan(tensor_load(DTYPE_F16, &got, 0)));
}

TEST(the_scale_of_the_loss_doubles_between_overflows)
{
    struct loss_scale scale = {0};
    assert_true(loss_scale_at(scale, 1999).unscaling == 65536 &&
                loss_scale_at(scale, 2000).unscaling == 131072);
    assert_true(loss_scale_halve(&scale, 2500) && loss_scale_halve(&scale, 2500));
    assert_true(loss_scale_at(scale, 4499).unscaling == 32768 &&
                loss_scale_at(scale, 4500).scaling == 0x1p-16f);
    int halvings = 0;
    while (loss_scale_halve(&scale, 2501))
        halvings++;
    assert_int_equal(halvings, 15 + 8);
}

TEST(names_are_made_safe_for_a_terminal)
{
    struct text text = {0};
    text_add_printable(&text, "a\x1b[2J\xff\xc2\x9b猫");
    assert_string_equal(text.data, "a\\x1b[2J\\xff\\xc2\\x9b猫");
    text_free(&text);

    char cut[6];
    string_copy(cut, sizeof cut, "猫猫");
    assert_string_equal(cut, "猫");
}

TEST(quantities_read_well)
{
    assert_string_equal(format_count(-1234567).text, "-1,234,567");
    assert_string_equal(format_count(999).text, "999");
    assert_string_equal(format_plural(0, "image").text, "0 images");
    assert_string_equal(format_plural(1, "image").text, "1 image");
    assert_string_equal(format_phrase(1, "class is", "classes are").text, "1 class is");
    assert_string_equal(format_phrase(1200, "class is", "classes are").text, "1,200 classes are");
    assert_string_equal(format_short(999700).text, "1M");
    assert_string_equal(format_bytes(1250000).text, "1.2 MB");
    assert_string_equal(format_duration(59.6).text, "1:00");
    assert_string_equal(format_duration(97200).text, "1d 03:00");
    assert_string_equal(format_duration((double)NAN).text, "-:--");
}

TEST(times_are_read_as_people_write_them_unless_they_are_unclear)
{
    static const struct {
        const char *words;
        double seconds;
    } cases[] = {{"90s", 90},       {"10m", 600},    {"2h", 7200},         {"1h30m", 5400},
                 {"1.5h", 5400},    {".5d", 43200},  {"1d2s", 86402},      {"10min", 600},
                 {"2 Hours", 7200}, {"1h 5m", 3900}, {"1 hr 1 sec", 3601}, {"1:30:05", 5405}};
    static const char *const unclear[] = {
        "",     "10",   "3h50", "1:30", "1:5:00", "1:60:00", "1:00:00:00", "30m1h",
        "1m1m", "0s",   "-5m",  "m",    "1,5h",   "1.2.3m",  "1e3s",       "0x10s",
        "infs", "10ms", "2mo",  "1w",   "5m?",    "0:00:00"};
    double seconds;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_true(duration_read(cases[i].words, &seconds));
        assert_near(cases[i].words, seconds, cases[i].seconds, 0);
    }
    for (int i = 0; i < COUNT_OF(unclear); i++)
        if (duration_read(unclear[i], &seconds))
            fail_with("\"%s\" was taken for %g s", unclear[i], seconds);
    assert_string_equal(duration_in_words(450).text, "7 min 30 s");
    assert_string_equal(duration_in_words(3599.7).text, "1 h");
    struct random random = test_random(3);
    for (int round = 0; round < 1000; round++) {
        double whole = 1 + random_below(&random, round % 2 ? 4000 : 400000);
        assert_true(duration_read(duration_in_words(whole).text, &seconds));
        assert_true(fabs(seconds - whole) <= (whole < 3600 ? 0 : 30));
    }
}

TEST(paths_resolve)
{
    setenv("HOME", "/home/me", 1);
    assert_string_equal(path_resolve("/base", "~/data/").text, "/home/me/data");
    assert_string_equal(path_resolve("/base", "./a//b").text, "/base/a/b");
    assert_string_equal(path_resolve("/base", "~other").text, "/base/~other");
    assert_string_equal(path_stem("dir/a.b.json").text, "a.b");
}

TEST(a_file_past_its_limit_is_refused)
{
    struct text contents = {0};
    struct error err;
    struct path path = scratch_file("five", "12345", 5);
    assert_ok(file_read(path.text, 5, &contents, &err));
    assert_refused(file_read(path.text, 4, &contents, &err), "five: larger than the limit");
    assert_refused(file_read("/dev/zero", 100000, &contents, &err), "larger than the limit");
    text_free(&contents);
}

TEST(a_file_keeps_its_old_contents_until_the_commit)
{
    struct path path = scratch_file("kept", "old", 3);
    struct durable_file file;
    struct text contents = {0};
    struct error err;
    assert_ok(durable_begin(&file, path.text, &err));
    durable_write(&file, "new", 3);
    assert_ok(file_read(path.text, 10, &contents, &err));
    assert_string_equal(contents.data, "old");
    assert_ok(durable_commit(&file, &err));
    assert_ok(file_read(path.text, 10, &contents, &err));
    assert_string_equal(contents.data, "new");
    text_free(&contents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_double_survives_json),
        cmocka_unit_test(json_traps_are_errors),
        cmocka_unit_test(json_strings_and_numbers_are_read_as_they_are_spelled),
        cmocka_unit_test(a_json_tree_stays_whole_as_it_is_changed),
        cmocka_unit_test(json_as_people_type_it_is_read),
        cmocka_unit_test(philox_is_philox),
        cmocka_unit_test(a_shuffle_is_a_permutation),
        cmocka_unit_test(a_shuffle_is_even),
        cmocka_unit_test(bf16_rounds_to_even_and_keeps_nan),
        cmocka_unit_test(f16_rounds_to_even_and_overflows_to_infinity),
        cmocka_unit_test(the_scale_of_the_loss_doubles_between_overflows),
        cmocka_unit_test(names_are_made_safe_for_a_terminal),
        cmocka_unit_test(quantities_read_well),
        cmocka_unit_test(times_are_read_as_people_write_them_unless_they_are_unclear),
        cmocka_unit_test(paths_resolve),
        cmocka_unit_test(a_file_past_its_limit_is_refused),
        cmocka_unit_test(a_file_keeps_its_old_contents_until_the_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
