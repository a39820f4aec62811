/* records.c scans an ordinary step's line itself. These hold it to the writer, and to the reader
 * that takes every other line. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/json_syntax.h"
#include "protocol/records.h"
#include "tests/support/support.h"

static int parsings;

/* NOLINTBEGIN(*-reserved-*): these are the linker's names */
struct json *__real_json_syntax_read(struct json_cursor *cursor);
struct json *__wrap_json_syntax_read(struct json_cursor *cursor);

struct json *__wrap_json_syntax_read(struct json_cursor *cursor)
{
    parsings++;
    return __real_json_syntax_read(cursor);
}
/* NOLINTEND(*-reserved-*) */

/* Of either sign and of many sizes, so that some are written with an exponent. */
static double any_number(struct random *random)
{
    return random_normal(random) * pow(10, random_uniform(random, -12, 12));
}

static struct event any_step(struct random *random)
{
    struct event event = {EVENT_STEP};
    struct update_event *update = &event.update;
    float *floats[] = {&update->loss,         &update->accuracy,    &update->gradient_norm,
                       &update->ema_distance, &update->epoch_loss,  &update->epoch_accuracy,
                       &update->seconds,      &update->data_seconds};
    for (int i = 0; i < COUNT_OF(floats); i++)
        *floats[i] = (float)any_number(random);
    update->lr = any_number(random);
    update->momentum = any_number(random);
    event.step = (int64_t)pow(10, random_uniform(random, 0, 15));
    event.epoch = random_below(random, 100000);
    event.time = random_uniform(random, 1e9, 2e9);
    return event;
}

/* The scanner may round a double once more. */
static void settle(const char *what, double *got, double want)
{
    assert_near(what, *got, want, 2 * DBL_EPSILON * fabs(want));
    *got = want;
}

/* Writing both again compares every member that the writer knows. Returns whether the line was
 * scanned. */
static bool check_readers_agree(const struct event *event)
{
    struct text line = {0}, got_line = {0}, want_line = {0};
    struct event got, want = {0};
    struct error err;
    struct json *record;
    event_write(event, &line);
    assert_ok(json_parse(line.data, line.length, JSON_STRICT, &record, &err));
    assert_true(event_read(record, &want));
    json_free(record);

    parsings = 0;
    assert_true(records_parse(line.data, line.length, &got));
    settle("lr", &got.update.lr, want.update.lr);
    settle("momentum", &got.update.momentum, want.update.momentum);
    event_write_live(&got, &got_line);
    event_write_live(&want, &want_line);
    assert_string_equal(got_line.data, want_line.data);
    assert_memory_equal(got.update.losses, want.update.losses, sizeof got.update.losses);
    assert_memory_equal(got.update.mutual_losses, want.update.mutual_losses,
                        sizeof got.update.mutual_losses);
    text_free(&line);
    text_free(&got_line);
    text_free(&want_line);
    return parsings == 0;
}

TEST(a_step_as_it_is_written_is_scanned_and_the_readers_agree)
{
    struct random random = test_random(21);
    for (int round = 0; round < 5000; round++) {
        struct event event = any_step(&random);
        assert_true(check_readers_agree(&event));
    }
}

TEST(an_unusual_step_is_left_to_the_parser)
{
    struct random random = test_random(22);
    struct event diverged = any_step(&random), with_peer = any_step(&random);
    diverged.update.loss = NAN;
    with_peer.update.peers = 1;
    assert_false(check_readers_agree(&diverged));
    assert_false(check_readers_agree(&with_peer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_as_it_is_written_is_scanned_and_the_readers_agree),
        cmocka_unit_test(an_unusual_step_is_left_to_the_parser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
