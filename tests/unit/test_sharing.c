/* What happens when threads fall behind each other, played out on one thread in seeded orders. */
#include <stdlib.h>

#include "kernels/cpu/lines.h"
#include "kernels/cpu/queue.h"
#include "tests/support/support.h"

enum { MOST_SHARES = 12, MOST_ITEMS = 120 };

/* Lets the shares take in a random order, and returns how many items went to another's share. */
static int play(const struct queue *queue, struct random *random)
{
    const struct division division = queue->division;
    const int shares = division_shares(division);
    struct queue_turn turns[MOST_SHARES];
    int takings[MOST_SHARES][MOST_ITEMS] = {{0}}, helped = 0;
    bool is_done[MOST_SHARES] = {false};
    for (int share = 0; share < shares; share++)
        turns[share] = (struct queue_turn){queue, share};
    queue_fill(queue);
    for (int left = shares; left > 0;) {
        const int share = random_below(random, 1 + random_below(random, shares));
        const struct share own = division_units(division, share / division.slices);
        struct share items = {0};
        if (!is_done[share] && !queue_take(&turns[share], &items)) {
            is_done[share] = true;
            left--;
        }
        for (size_t item = items.begin; item < items.end; item++) {
            takings[share % division.slices][item]++;
            helped += item / queue->unit < own.begin || item / queue->unit >= own.end;
        }
    }
    for (int slice = 0; slice < division.slices; slice++)
        for (size_t item = 0; item < MOST_ITEMS; item++)
            assert_int_equal(takings[slice][item], item < division.units * queue->unit);
    return helped;
}

TEST(each_slice_takes_every_item_once_and_helps_only_if_it_may)
{
    struct random random = test_random(1);
    struct queue_count counts[MOST_SHARES];
    int helped[2] = {0};
    for (int round = 0; round < 300; round++) {
        struct queue queue = {.allows_help = round % 2, counts};
        queue.division.groups = 1 + random_below(&random, 4);
        queue.division.slices = 1 + random_below(&random, 3);
        queue.division.units = 4 + (size_t)random_below(&random, 36);
        queue.unit = 1 + (size_t)random_below(&random, 3);
        queue.step = 1 + (size_t)random_below(&random, 5);
        helped[queue.allows_help] += play(&queue, &random);
    }
    assert_int_equal(helped[false], 0);
    assert_true(helped[true] > 0);
}

/* Every pixel holds the number of its line, from 1. */
TEST(a_window_that_skips_or_goes_back_reads_the_right_lines)
{
    enum { IMAGES = 3, HEIGHT = 9, WIDTH = 4, SIDE = 3 };
    float x[IMAGES * HEIGHT][WIDTH];
    for (int line = 0; line < IMAGES * HEIGHT; line++)
        for (int column = 0; column < WIDTH; column++)
            x[line][column] = (float)(1 + line);
    const struct window_args args = {IMAGES,     HEIGHT, WIDTH, 1, .window = {SIDE, SIDE, 1, 1},
                                     .x = {x, 1}};
    const struct lines shape = {{0, 1}, 1, SIDE, WIDTH + 2};
    struct workspace workspace = {0};
    lines_place(shape, &args, &workspace);
    workspace = (struct workspace){must_allocate(workspace.used)};
    struct lines lines = lines_place(shape, &args, &workspace);
    struct random random = test_random(2);
    lines_begin(&lines, 0, 0);
    for (int round = 0, at = 0; round < 1000; round++) {
        at = (at + IMAGES * HEIGHT + random_below(&random, 9) - 4) % (IMAGES * HEIGHT);
        const int top = at % HEIGHT - 1;
        float *const *under = lines_read(&lines, (size_t)(at / HEIGHT), top);
        for (int y = 0; y < SIDE; y++)
            assert_near("a pixel", (double)under[y][1],
                        top + y >= 0 && top + y < HEIGHT ? at + y : 0, 0);
    }
    free(workspace.base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_slice_takes_every_item_once_and_helps_only_if_it_may),
        cmocka_unit_test(a_window_that_skips_or_goes_back_reads_the_right_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
