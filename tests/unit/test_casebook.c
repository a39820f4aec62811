/* What a review keeps, and what a casebook's reader accepts. */
#include <stdlib.h>
#include <string.h>

#include "review/casebook.h"
#include "tests/support/support.h"

/* Each image has the labels 0 to 9 wrongly added, and the higher the more surely. */
static struct review review_of_ten_wrong(bool is_bounded, int images)
{
    static struct split split;
    struct review review = {is_bounded};
    struct error err;
    split.count = images;
    review_begin(&review, REVIEW_LABELS, NULL, &split);
    for (int image = 0; image < images; image++) {
        size_t first = review.count;
        for (int c = 0; c < 10; c++)
            assert_ok(review_add(
                &review, (struct review_case){image, UNSET, c, 0.5F + (float)c / 20}, &err));
        review_end_image(&review, first);
    }
    return review;
}

TEST(a_bounded_review_keeps_the_surest_of_each_image_and_counts_the_rest)
{
    static const struct {
        bool is_bounded;
        int images, kept;
    } rows[] = {{true, 100, 10}, {true, 100000, 4}, {false, 100000, 10}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct review review = review_of_ten_wrong(rows[i].is_bounded, rows[i].images);
        assert_int_equal(review.count, rows[i].images * rows[i].kept);
        assert_int_equal(review.left_out, rows[i].images * (10 - rows[i].kept));
        for (int at = 0; at < (int)review.count; at++)
            assert_true(review.cases[at].image == at / rows[i].kept &&
                        review.cases[at].predicted >= 10 - rows[i].kept);
        review_free(&review);
    }
}

static struct text two_cases(void)
{
    static const char names[] = "a.png\0\0b.png\0/elsewhere/b.png";
    const struct review_case cases[] = {{0, 0, 1, 0.75F}, {1, 1, 1, 0.5F}};
    struct text bytes = {0};
    text_add(&bytes, "{\"form\":1,\"kind\":\"classes\",\"cases\":2,\"images\":2,\"home\":\"/data\","
                     "\"classes\":[\"x\",\"y\"]}\n");
    text_append(&bytes, cases, sizeof cases);
    text_append(&bytes, names, sizeof names);
    return bytes;
}

TEST(a_casebook_that_is_cut_short_anywhere_is_refused)
{
    struct text bytes = two_cases();
    struct casebook book = {0};
    struct error err;
    assert_ok(casebook_parse(&book, &bytes, &err));
    assert_string_equal(casebook_file(&book, 0).text, "/data/a.png");
    assert_string_equal(casebook_file(&book, 1).text, "/elsewhere/b.png");
    while (bytes.length-- > 0) {
        assert_int_not_equal(casebook_parse(&book, &bytes, &err), STATUS_OK);
        assert_null(book.head);
    }
    text_free(&bytes);
}

TEST(whatever_is_accepted_after_damage_names_only_what_is_there)
{
    struct random random = test_random(1);
    struct casebook book = {0};
    struct error err;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        struct text bytes = two_cases();
        bytes.data[random_below(&random, (int)bytes.length)] = (char)random_below(&random, 256);
        accepted += casebook_parse(&book, &bytes, &err) == STATUS_OK;
        for (const struct review_case *found = book.cases; book.count-- > 0; found++) {
            assert_in_range(found->image, 0, book.image_count - 1);
            assert_non_null(casebook_label(&book, MAX(found->truth, found->predicted)));
            assert_true(strlen(casebook_file(&book, found->image).text) < bytes.length);
        }
        text_free(&bytes);
    }
    assert_in_range(accepted, 100, 4900);
    casebook_free(&book);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bounded_review_keeps_the_surest_of_each_image_and_counts_the_rest),
        cmocka_unit_test(a_casebook_that_is_cut_short_anywhere_is_refused),
        cmocka_unit_test(whatever_is_accepted_after_damage_names_only_what_is_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
