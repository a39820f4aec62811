/* Properties of the TPE, on made-up losses. tests/interop sets it beside Optuna's. */
#include <math.h>
#include <string.h>

#include "state/tpe.h"
#include "tests/support/support.h"

enum { MOST_POINTS = 1000 };

struct search {
    struct tpe_space space;
    struct tpe_history history;
    int levels; /* of each ordered axis; 0 for any number */
    double points[MOST_POINTS * TPE_MOST_AXES], losses[MOST_POINTS];
};

static struct search search;

static double *row(int index)
{
    return search.points + (ptrdiff_t)index * search.space.axes;
}

static size_t rows_bytes(int count)
{
    return (size_t)count * (size_t)search.space.axes * sizeof(double);
}

/* It also holds every candidate to the space. */
static bool snap(void *context, double *point)
{
    (void)context;
    for (int axis = 0; axis < search.space.axes; axis++) {
        int choices = search.space.choices[axis];
        assert_true(point[axis] >= 0 && point[axis] <= (choices ? choices - 1 : 1));
        if (choices)
            assert_true(point[axis] == floor(point[axis]));
        else if (search.levels)
            point[axis] = round(point[axis] * (search.levels - 1)) / (search.levels - 1);
    }
    for (int i = 0; i < search.history.ranked + search.history.pending; i++)
        if (memcmp(row(i), point, rows_bytes(1)) == 0)
            return false;
    return true;
}

static void begin(struct tpe_space space, int levels, int planned)
{
    search.space = space;
    search.space.snap = snap;
    search.levels = levels;
    search.history = (struct tpe_history){search.points, .planned = planned};
}

/* It is least at 0.25 on an ordered axis, and at choice 1. */
static double loss_of(const double *point)
{
    double loss = 0;
    for (int axis = 0; axis < search.space.axes; axis++)
        loss += search.space.choices[axis] ? 0.1 * (point[axis] != 1) : pow(point[axis] - 0.25, 2);
    return loss;
}

/* False if no new point is found. */
static bool advance(uint64_t seed)
{
    double point[TPE_MOST_AXES], again[TPE_MOST_AXES];
    if (!tpe_propose(&search.space, search.history, seed, point))
        return false;
    if (search.history.ranked % 7 == 0) {
        assert_true(tpe_propose(&search.space, search.history, seed, again));
        assert_memory_equal(point, again, rows_bytes(1));
    }
    assert_true(snap(NULL, point));
    int rank = search.history.ranked++;
    for (; rank > 0 && search.losses[rank - 1] > loss_of(point); rank--) {
        search.losses[rank] = search.losses[rank - 1];
        memcpy(row(rank), row(rank - 1), rows_bytes(1));
    }
    search.losses[rank] = loss_of(point);
    memcpy(row(rank), point, rows_bytes(1));
    return true;
}

TEST(the_first_draws_lie_one_in_each_part_of_an_axis)
{
    static const int parts[] = {64, 27, 25, 49, 11};
    begin((struct tpe_space){COUNT_OF(parts)}, 0, 0);
    double first = -1;
    for (uint64_t seed = 0; seed < 20; seed++) {
        for (int i = 0; i < 64; i++)
            assert_true(tpe_draw(&search.space, seed, i, row(i)));
        for (int axis = 0; axis < COUNT_OF(parts); axis++) {
            uint64_t filled = 0;
            for (int i = 0; i < parts[axis]; i++)
                filled |= (uint64_t)1 << (int)(row(i)[axis] * parts[axis]);
            assert_int_equal(__builtin_popcountll(filled), parts[axis]);
        }
        assert_true(*row(0) != first);
        first = *row(0);
    }
}

TEST(a_finite_space_is_used_up_and_no_point_comes_twice)
{
    static const struct {
        struct tpe_space space;
        int levels, size;
    } rows[] = {
        {{1, {1}}, 0, 1}, {{1}, 40, 40},           {{3, {2, 3, 4}}, 0, 24},
        {{3}, 4, 64},     {{3, {0, 5, 1}}, 7, 35},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        for (uint64_t seed = 0; seed < 3; seed++) {
            begin(rows[i].space, rows[i].levels, 30);
            while (advance(seed))
                continue;
            assert_int_equal(search.history.ranked, rows[i].size);
        }
    }
}

/* Each bound is far below the best loss that as many random points would have. */
TEST(it_closes_on_the_least_loss)
{
    static const struct {
        struct tpe_space space;
        int levels, planned, seeds;
        double most_mean;
    } rows[] = {
        {{2}, 0, 30, 20, 1e-3},
        {{5, {0, 4, 0, 3, 0}}, 0, 60, 20, 0.02},
        {{4}, 9, 60, 20, 0.005},
        {{10}, 0, MOST_POINTS, 1, 1e-3},
        {{TPE_MOST_AXES}, 0, 300, 1, 0.4},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        double mean = 0;
        for (int seed = 0; seed < rows[i].seeds; seed++) {
            begin(rows[i].space, rows[i].levels, rows[i].planned);
            while (search.history.ranked < rows[i].planned)
                assert_true(advance((uint64_t)seed));
            mean += *search.losses / rows[i].seeds;
        }
        assert_near(path_format("row %d's loss", i).text, mean, 0, rows[i].most_mean);
    }
}

/* All but the worst point have the third of four levels. */
TEST(it_leaves_a_level_on_which_the_leaders_agree)
{
    enum { SEEDS = 100, POINTS = 20 };
    begin((struct tpe_space){2}, 0, 30);
    search.history.ranked = POINTS;
    for (int i = 0; i < POINTS; i++) {
        row(i)[0] = i < POINTS - 1 ? 0.625 : 0.375;
        row(i)[1] = 0.5 + 0.01 * i * (i % 2 ? 1 : -1);
    }
    int left = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        double point[2];
        assert_true(tpe_propose(&search.space, search.history, seed, point));
        left += fabs(point[0] - 0.625) > 0.125;
    }
    assert_in_range(left, SEEDS / 2, SEEDS);
}

/* One pending point lies beside the best, on the left or on the right, and all else is the same. */
TEST(a_pending_point_turns_the_next_away)
{
    enum { SEEDS = 100 };
    static const double places[] = {0.5, 0.5, 0.3, 0.7, 0.1, 0.9, 0, 1};
    for (int side = -1; side <= 1; side += 2) {
        begin((struct tpe_space){1}, 0, 30);
        memcpy(search.points, places, sizeof places);
        search.history.ranked = COUNT_OF(places);
        search.history.pending = 1;
        *row(COUNT_OF(places)) = 0.5 + 0.08 * side;
        int away = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            double point;
            assert_true(tpe_propose(&search.space, search.history, seed, &point));
            away += (point - 0.5) * side < 0;
        }
        assert_in_range(away, SEEDS * 3 / 4, SEEDS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_draws_lie_one_in_each_part_of_an_axis),
        cmocka_unit_test(a_finite_space_is_used_up_and_no_point_comes_twice),
        cmocka_unit_test(it_closes_on_the_least_loss),
        cmocka_unit_test(it_leaves_a_level_on_which_the_leaders_agree),
        cmocka_unit_test(a_pending_point_turns_the_next_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
