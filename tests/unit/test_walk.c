/* Walks over a split, for every small shape. */
#include <limits.h>

#include "data/walk.h"
#include "tests/support/support.h"

enum { MOST_SAMPLES = 70, MOST_ROWS = 9, LONGEST = 6 };

static void check_walk(struct walk walk)
{
    int visits[MOST_SAMPLES] = {0};
    for (int row = 0; row < walk.rows; row++) {
        int turns = walk_count_turns(walk, row);
        for (int turn = 0; turn <= walk_count_turns(walk, 0); turn++)
            assert_int_equal(row < walk_count_rows(walk, turn), turn < turns);
        for (int turn = 0; turn < turns; turn++) {
            struct stretch own = walk_stretch(walk, turn, row);
            assert_in_range(own.count, 1, MAX(walk.sequence_length, 1));
            assert_in_range(own.first, 0, walk.samples - own.count);
            for (int i = 0; i < own.count; i++)
                visits[own.first + i]++;
            if (turn > 0 && walk.sequence_length > 0)
                assert_int_equal(own.first,
                                 walk_stretch(walk, turn - 1, row).first + walk.sequence_length);
        }
    }
    for (int i = 0; i < walk.samples; i++)
        assert_int_equal(visits[i], 1);
}

TEST(every_sample_is_taken_once_and_streams_are_unbroken)
{
    for (int samples = 0; samples <= MOST_SAMPLES; samples++)
        for (int rows = 1; rows <= MOST_ROWS; rows++)
            for (int length = 0; length <= LONGEST; length++)
                check_walk((struct walk){samples, rows, length});
}

TEST(the_largest_split_ends_at_its_end)
{
    struct walk walk = {INT_MAX, 65536, 65536};
    int row = walk_count_rows(walk, 0) - 1;
    struct stretch last = walk_stretch(walk, walk_count_turns(walk, row) - 1, row);
    assert_int_equal(last.first + last.count, INT_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_is_taken_once_and_streams_are_unbroken),
        cmocka_unit_test(the_largest_split_ends_at_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
