/* The parts of the search for copies, on random pictures of waves, whose crops are known exactly.
 */
#include <math.h>
#include <stdlib.h>

#include "audit/pixels/likeness.h"
#include "audit/pixels/sketch_tree.h"
#include "tests/support/support.h"

enum { TRIALS = 200, WAVES = 24 };

static struct glance glance_at(uint32_t picture, struct warp warp)
{
    struct random random = random_stream(1, 0, picture);
    double levels[GLANCE_SIDE * GLANCE_SIDE] = {0};
    for (int wave = 0; wave < WAVES; wave++) {
        double most = 4 + wave, across = random_uniform(&random, -most, most);
        double down = random_uniform(&random, -most, most), phase = random_uniform(&random, 0, 7);
        for (int i = 0; i < COUNT_OF(levels); i++) {
            div_t place = div(i, GLANCE_SIDE);
            float x = ((float)place.rem + 0.5F) / GLANCE_SIDE - 0.5F;
            float y = ((float)place.quot + 0.5F) / GLANCE_SIDE - 0.5F;
            levels[i] += 100 / most *
                         sin(across * (double)(warp.across.offset + warp.across.scale * x) +
                             down * (double)(warp.down.offset + warp.down.scale * y) + phase);
        }
    }
    struct glance glance = {0};
    for (int i = 0; i < COUNT_OF(levels); i++)
        glance.levels[i] = (uint8_t)CLAMP(128.5 + levels[i], 0, 255);
    return glance;
}

static struct stretch draw_crop(struct random *random)
{
    float start = (float)random_uniform(random, 0, 0.1),
          end = (float)random_uniform(random, 0, 0.1);
    return (struct stretch){(start - end) / 2, 1 - start - end};
}

static void assert_stretch(struct stretch found, struct stretch wanted)
{
    assert_true(fabsf(found.offset - wanted.offset) < 0.003F);
    assert_true(fabsf(found.scale - wanted.scale) < 0.006F);
}

TEST(a_crop_is_placed_from_its_sketch_to_a_tenth_of_a_pixel)
{
    struct sketcher sketcher;
    sketcher_prepare(&sketcher);
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        struct random random = random_stream(2, 0, trial);
        struct warp warp = {draw_crop(&random)};
        warp.down = draw_crop(&random);
        warp.across.scale *= trial % 2 ? -1 : 1;
        struct glance whole = glance_at(trial, WARP_NONE), copy = glance_at(trial, warp);
        struct sketch sketch = sketch_whole(&sketcher, &copy);
        sketch = trial % 2 ? sketch_mirror(sketch) : sketch;

        struct crop crops[SKETCH_CROPS];
        sketch_crops(&sketcher, &whole, crops);
        struct warp guess = WARP_NONE;
        int nearest = SKETCH_LENGTH * SKETCH_LENGTH;
        for (int i = 0; i < SKETCH_CROPS; i++) {
            int distance = sketch_distance(&crops[i], &sketch, nearest);
            guess = distance < nearest ? crops[i].warp : guess;
            nearest = MIN(nearest, distance);
        }
        assert_in_range(nearest, 0, SKETCH_LENGTH * SKETCH_LENGTH / 25);
        guess.across.scale *= trial % 2 ? -1 : 1;
        struct likeness likeness = likeness_of(&whole, &copy, guess);
        assert_true(likeness.misfit < 0.5F);
        assert_stretch(likeness.alignment.warp.across, warp.across);
        assert_stretch(likeness.alignment.warp.down, warp.down);
    }
}

TEST(other_pictures_and_blank_ones_are_no_copies)
{
    struct glance blank = {0};
    assert_true(isinf(likeness_of(&blank, &blank, WARP_NONE).misfit));
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        struct glance first = glance_at(trial, WARP_NONE), second = glance_at(trial + 1, WARP_NONE);
        assert_true(isinf(likeness_of(&first, &second, WARP_NONE).misfit));
        assert_true(isinf(likeness_of(&first, &blank, WARP_NONE).misfit));
    }
}

enum { ENTRIES = 20000 };

static struct sketch draw_sketch(int image, double noise)
{
    struct random own = random_stream(3, 0, (uint32_t)image);
    struct random other = random_stream(4, 0, (uint32_t)image);
    struct sketch sketch;
    for (int i = 0; i < SKETCH_TERMS; i++)
        sketch.terms[i] = (int16_t)(150 * random_normal(&own) + noise * random_normal(&other));
    return sketch;
}

/* Half of the entries are one sketch. */
TEST(the_tree_finds_near_sketches_in_a_few_small_leaves)
{
    struct sketch_tree tree = {calloc(ENTRIES, sizeof *tree.entries), ENTRIES};
    struct error err;
    assert_non_null(tree.entries);
    for (int image = 0; image < ENTRIES; image++)
        tree.entries[image] = (struct sketch_entry){draw_sketch(image % 2 * image, 0), image};
    assert_int_equal(sketch_tree_build(&tree, &err), STATUS_OK);
    int found = 0;
    for (int image = 0; image < 2 * TRIALS; image++) {
        struct sketch sketch = draw_sketch(image % 2 * image, 15);
        struct sketch_leaf leaves[SKETCH_TREE_LEAVES];
        int count = sketch_tree_search(&tree, &sketch, SKETCH_LENGTH * SKETCH_LENGTH, leaves);
        for (const struct sketch_leaf *leaf = leaves; leaf < leaves + count; leaf++) {
            assert_in_range(leaf->count, 1, 100);
            for (int i = 0; i < leaf->count; i++)
                found += image % 2 && leaf->entries[i].image == image;
        }
    }
    assert_in_range(found, TRIALS * 97 / 100, TRIALS);
    sketch_tree_free(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crop_is_placed_from_its_sketch_to_a_tenth_of_a_pixel),
        cmocka_unit_test(other_pictures_and_blank_ones_are_no_copies),
        cmocka_unit_test(the_tree_finds_near_sketches_in_a_few_small_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
