/* The arithmetic of an audit, on clusters whose truth is known. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "audit/components.h"
#include "audit/labels.h"
#include "audit/outliers.h"
#include "tests/support/support.h"

enum { WIDTH = 37 };

/* Each class is a cloud of this `spread` about a direction of its own. */
struct clouds {
    struct labelled set;
    int *truth, *labels, *originals;
    struct neighbourhood *neighbourhoods;
    struct opinion *opinions;
};

static void fill_normal(struct random *random, double scale, float *vector, int length)
{
    for (int i = 0; i < length; i++)
        vector[i] = (float)(scale * random_normal(random));
}

static struct clouds clouds_of(int count, int classes, double spread)
{
    size_t rows = (size_t)count;
    struct clouds clouds = {.truth = must_allocate(rows * sizeof(int)),
                            must_allocate(rows * sizeof(int)),
                            must_allocate(rows * sizeof(int)),
                            must_allocate(rows * sizeof(struct neighbourhood)),
                            must_allocate(rows * sizeof(struct opinion))};
    struct matrix vectors = matrix_new(count, WIDTH), centres = matrix_new(classes, WIDTH);
    struct random random = test_random((uint64_t)count);
    fill_normal(&random, 1, centres.values, classes * WIDTH);
    for (int i = 0; i < count; i++) {
        clouds.truth[i] = clouds.labels[i] = i % classes;
        clouds.originals[i] = i;
        fill_normal(&random, spread, matrix_row(vectors, i), WIDTH);
        vector_add(matrix_row(vectors, i), 1, matrix_row(centres, i % classes), WIDTH);
        vector_normalise(matrix_row(vectors, i), WIDTH);
    }
    free(centres.values);
    clouds.set = (struct labelled){
        vectors, clouds.neighbourhoods, clouds.labels, clouds.originals, classes, 2};
    return clouds;
}

static void clouds_free(struct clouds clouds)
{
    free(clouds.set.vectors.values);
    free(clouds.truth);
    free(clouds.labels);
    free(clouds.originals);
    free(clouds.neighbourhoods);
    free(clouds.opinions);
}

static void find_neighbours(struct clouds clouds, int threads)
{
    struct error err;
    int count = clouds.set.vectors.rows, *images = must_allocate((size_t)count * sizeof *images);
    for (int i = 0; i < count; i++)
        images[i] = i;
    assert_ok(neighbours_find((struct neighbour_search){clouds.set.vectors, images, count, threads},
                              clouds.neighbourhoods, &err));
    free(images);
}

static void judge(struct clouds clouds)
{
    struct error err;
    find_neighbours(clouds, 2);
    assert_ok(labels_judge(clouds.set, clouds.opinions, &err));
}

/* Of every hundredth image's neighbours, the share that are among its true ones. */
static double recall_of(struct clouds clouds)
{
    struct matrix vectors = clouds.set.vectors;
    float *similarities = must_allocate((size_t)vectors.rows * sizeof *similarities);
    int found = 0, wanted = 0;
    for (int image = 0; image < vectors.rows; image += 100, wanted += NEIGHBOUR_COUNT) {
        for (int i = 0; i < vectors.rows; i++)
            similarities[i] = vector_dot(matrix_row(vectors, image), matrix_row(vectors, i), WIDTH);
        const struct neighbour *near = clouds.neighbourhoods[image].items;
        for (int n = 0; n < NEIGHBOUR_COUNT; n++) {
            assert_true(near[n].image != image &&
                        (n == 0 || near[n].similarity <= near[n - 1].similarity));
            assert_near("similarity", (double)near[n].similarity,
                        (double)similarities[near[n].image], 1e-5);
        }
        vector_sort(similarities, vectors.rows);
        for (int n = 0; n < NEIGHBOUR_COUNT; n++)
            found += near[n].similarity > similarities[vectors.rows - 1 - NEIGHBOUR_COUNT] - 1e-5f;
    }
    free(similarities);
    return (double)found / wanted;
}

TEST(neighbours_are_exact_among_a_few_thousand)
{
    struct clouds clouds = clouds_of(3333, 7, 2);
    find_neighbours(clouds, 2);
    assert_near("recall", recall_of(clouds), 1, 0);
    clouds_free(clouds);
}

TEST(the_forest_finds_nearly_all_and_the_same_on_any_threads)
{
    struct clouds clouds = clouds_of(NEIGHBOURS_MOST_EXACT + 1, 50, 1);
    size_t bytes = (size_t)clouds.set.vectors.rows * sizeof *clouds.neighbourhoods;
    find_neighbours(clouds, 1);
    void *alone = memcpy(must_allocate(bytes), clouds.neighbourhoods, bytes);
    find_neighbours(clouds, 3);
    assert_memory_equal(alone, clouds.neighbourhoods, bytes);
    assert_near("recall", recall_of(clouds), 1, 0.05);
    free(alone);
    clouds_free(clouds);
}

TEST(the_forest_parts_equal_vectors)
{
    struct clouds clouds = clouds_of(NEIGHBOURS_MOST_EXACT + 1, 1, 0);
    find_neighbours(clouds, 2);
    assert_near("recall", recall_of(clouds), 1, 0);
    clouds_free(clouds);
}

TEST(a_matrix_times_its_inverse_is_one)
{
    struct error err;
    struct random random = test_random(1);
    struct matrix tall = matrix_new(3 * WIDTH, WIDTH), square = matrix_new(WIDTH, WIDTH),
                  inverse = matrix_new(WIDTH, WIDTH);
    fill_normal(&random, 1, tall.values, 3 * WIDTH * WIDTH);
    assert_ok(matrix_add_scatter(tall, square.values, &err));
    assert_ok(matrix_add_scatter(tall, inverse.values, &err));
    matrix_invert(inverse);
    assert_ok(matrix_multiply(square, inverse, tall.values, &err));
    for (int i = 0; i < WIDTH * WIDTH; i++)
        assert_near("product", (double)tall.values[i], i / WIDTH == i % WIDTH, 1e-4);
    free(tall.values);
    free(square.values);
    free(inverse.values);
}

/* Long vectors that lie in a space of fewer dimensions than there are components. */
TEST(components_keep_the_angles_about_the_mean)
{
    enum { ROWS = 300, LONG = COMPONENTS_MOST + 45 };
    struct error err;
    struct random random = test_random(2);
    struct matrix shares = matrix_new(ROWS, WIDTH), space = matrix_new(WIDTH, LONG),
                  vectors = matrix_new(ROWS, LONG), out = matrix_new(ROWS, COMPONENTS_MOST);
    struct components components;
    fill_normal(&random, 1, shares.values, ROWS * WIDTH);
    fill_normal(&random, 1, space.values, WIDTH * LONG);
    assert_ok(matrix_multiply(shares, space, vectors.values, &err));
    assert_ok(components_find(&components, vectors, &err));
    assert_ok(matrix_multiply(shares, space, vectors.values, &err));
    assert_ok(components_project(&components, vectors, out.values, &err));
    for (int i = 0; i < ROWS; i++)
        vector_normalise(matrix_row(vectors, i), LONG);
    for (int i = 1; i < ROWS; i++)
        assert_near("cosine", (double)vector_dot(matrix_row(out, i), out.values, COMPONENTS_MOST),
                    (double)vector_dot(matrix_row(vectors, i), vectors.values, LONG), 1e-3);
    components_free(&components);
    free(shares.values);
    free(space.values);
    free(vectors.values);
    free(out.values);
}

/* The clouds overlap, so no list can be perfect; but the doubts must add up to the wrong labels,
 * among those that are listed and among those that are not. */
TEST(doubts_are_probabilities)
{
    static const struct {
        int classes, every; /* so many images have one wrong label */
        bool is_at_random;
    } cases[] = {{10, 10, true}, {10, 10, false}, {10, 4, true}, {3, 10, true}, {60, 10, false}};
    for (int c = 0; c < COUNT_OF(cases); c++) {
        int count = 3000, classes = cases[c].classes;
        struct clouds clouds = clouds_of(count, classes, classes > 10 ? 1.5 : 2);
        struct random random = test_random(3);
        for (int i = 0; i < count; i++)
            if (random_below(&random, cases[c].every) == 0)
                clouds.labels[i] =
                    (i + 1 + (cases[c].is_at_random ? random_below(&random, classes - 1) : 0)) %
                    classes;
        judge(clouds);
        double doubts[2] = {0}, wrong[2] = {0};
        for (int i = 0; i < count; i++) {
            bool is_listed = clouds.opinions[i].doubt > 0.5f;
            doubts[is_listed] += (double)clouds.opinions[i].doubt;
            wrong[is_listed] += clouds.labels[i] != clouds.truth[i];
        }
        assert_true(wrong[true] > 3 * wrong[false]);
        for (int i = 0; i < 2; i++)
            assert_near("wrong labels", doubts[i], wrong[i], 0.12 * count / cases[c].every);
        clouds_free(clouds);
    }
}

/* Even where the probe is often wrong, or knows nothing. */
TEST(sound_labels_are_seldom_doubted)
{
    static const double spreads[] = {0.5, 2, 3.5, 6, 12, 1000};
    for (int c = 0; c < 2 * COUNT_OF(spreads); c++) {
        struct clouds clouds = clouds_of(1000, c % 2 ? 2 : 10, spreads[c / 2]);
        int doubted = 0;
        judge(clouds);
        for (int i = 0; i < 1000; i++)
            doubted += !(clouds.opinions[i].doubt < 0.4f);
        assert_in_range(doubted, 0, 20);
        clouds_free(clouds);
    }
}

TEST(copies_do_not_vouch_for_each_other)
{
    enum { COPIES = 15 };
    struct clouds clouds = clouds_of(200, 2, 1);
    for (int i = 0; i < COPIES; i++) {
        memmove(matrix_row(clouds.set.vectors, i), clouds.set.vectors.values,
                WIDTH * sizeof(float));
        clouds.labels[i] = 1;
        clouds.originals[i] = 0;
    }
    judge(clouds);
    for (int i = 0; i < COPIES; i++)
        assert_true(clouds.opinions[i].doubt > 0.9f && clouds.opinions[i].alternative == 0);
    clouds_free(clouds);
}

TEST(a_small_class_is_not_taken_for_a_large_one_and_a_tiny_one_is_not_judged)
{
    struct clouds clouds = clouds_of(900, 3, 1.5);
    for (int i = 0; i < 900; i++)
        if (i >= (int[]){900, 3 * 8, 3 * 2}[i % 3])
            clouds.labels[i] = UNSET;
    judge(clouds);
    for (int i = 0; i < 900; i++) {
        assert_true(clouds.opinions[i].doubt < 0.4f);
        assert_int_equal(clouds.opinions[i].alternative != UNSET,
                         clouds.labels[i] != UNSET && i % 3 < 2);
    }
    clouds_free(clouds);
}

/* The last cloud's images are given other classes' labels; and the first's are only mislabelled. */
TEST(strays_are_outliers_though_they_are_near_each_other)
{
    enum { CLASSES = 30, COUNT = 40 * CLASSES };
    struct error err;
    struct clouds clouds = clouds_of(COUNT, CLASSES, 0.5);
    float radii[COUNT], scores[COUNT];
    int false_alarms = 0;
    for (int i = 0; i < COUNT; i++) {
        radii[i] = 1;
        if (clouds.truth[i] == CLASSES - 1 || i == 0)
            clouds.labels[i] = 1 + i / CLASSES % (CLASSES - 2);
    }
    find_neighbours(clouds, 2);
    assert_ok(outliers_score(clouds.set, radii, scores, &err));
    for (int i = 0; i < COUNT; i++) {
        bool is_listed = scores[i] > OUTLIERS_LISTED_SCORE;
        assert_true(clouds.truth[i] == CLASSES - 1 ? is_listed : i > 0 || !is_listed);
        false_alarms += is_listed && clouds.truth[i] < CLASSES - 1;
    }
    assert_in_range(false_alarms, 0, COUNT / 100);
    clouds_free(clouds);
}

int main(int count, char **words)
{
    choose_tests(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_are_exact_among_a_few_thousand),
        cmocka_unit_test(the_forest_finds_nearly_all_and_the_same_on_any_threads),
        cmocka_unit_test(the_forest_parts_equal_vectors),
        cmocka_unit_test(a_matrix_times_its_inverse_is_one),
        cmocka_unit_test(components_keep_the_angles_about_the_mean),
        cmocka_unit_test(doubts_are_probabilities),
        cmocka_unit_test(sound_labels_are_seldom_doubted),
        cmocka_unit_test(copies_do_not_vouch_for_each_other),
        cmocka_unit_test(a_small_class_is_not_taken_for_a_large_one_and_a_tiny_one_is_not_judged),
        cmocka_unit_test(strays_are_outliers_though_they_are_near_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
