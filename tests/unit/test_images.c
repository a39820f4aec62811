/* Decoding and augmenting, where no outside judge is needed. */
#include <endian.h>
#include <stdio.h> /* jpeglib.h uses FILE without including it */
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <zlib.h>

#include "base/file.h"
#include "data/augment.h"
#include "data/image/framing.h"
#include "data/image/levels.h"
#include "tests/support/support.h"

static struct text fixture_bytes(const char *name)
{
    struct text contents = {0};
    struct error err;
    assert_ok(file_read(fixture_path(name).text, 100000, &contents, &err));
    return contents;
}

static const struct {
    const char *name;
    size_t trailer; /* that holds no pixels */
} files[] = {
    {"images/0-RGB.png", 24},   {"images/0-RGB.jpg", 2},           {"images/0-progressive.jpg", 2},
    {"images/0-lossy.webp", 2}, {"images/0-moving.webp", 2},       {"images/0-RGB.bmp", 3},
    {"images/0-runs.bmp", 4},   {"prepared/clear.gif", 4},         {"prepared/tiles.tif", 4},
    {"prepared/planes.tif", 0}, {"prepared/turned-palette.tif", 0}};

TEST(an_image_cut_anywhere_in_its_data_is_corrupt)
{
    struct image_tools tools = {0};
    struct error err;
    for (int i = 0; i < COUNT_OF(files); i++) {
        struct text whole = fixture_bytes(files[i].name);
        for (size_t length = 0; length < whole.length - files[i].trailer; length += 3) {
            assert_int_equal(image_read(scratch_file("cut.png", whole.data, length).text, NULL,
                                        true, &tools, &err),
                             ERR_CORRUPT);
            assert_contains(err.message, "cut.png: ");
        }
        text_free(&whole);
    }
    image_tools_free(&tools);
}

TEST(a_changed_byte_gives_an_image_or_is_corrupt)
{
    struct image_tools tools = {0};
    struct random random = test_random(1);
    struct error err;
    for (int round = 0; round < 2200; round++) {
        struct text bytes = fixture_bytes(files[round % COUNT_OF(files)].name);
        bytes.data[random_below(&random, (int)bytes.length)] = (char)random_bits(&random);
        enum status status = image_read(scratch_file("changed", bytes.data, bytes.length).text,
                                        NULL, true, &tools, &err);
        assert_true(status == ERR_CORRUPT ||
                    (status == STATUS_OK && image_bytes(tools.decoded.shape) > 0));
        text_free(&bytes);
    }
    image_tools_free(&tools);
}

static struct image_shape shape_of(const struct text *bytes)
{
    struct image_tools tools = {0};
    struct error err;
    assert_ok(image_read(scratch_file("image", bytes->data, bytes->length).text, NULL, true, &tools,
                         &err));
    struct image_shape shape = tools.decoded.shape;
    image_tools_free(&tools);
    return shape;
}

enum { PNG_HEADER = 33, PNG_END = 12 };

/* `contents` starts with the chunk's name. */
static void add_chunk(struct text *png, const char *contents, size_t bytes)
{
    uint32_t length = htobe32((uint32_t)bytes - 4);
    uint32_t check = htobe32((uint32_t)crc32(0, (const Bytef *)contents, (uInt)bytes));
    text_append(png, (const char *)&length, sizeof length);
    text_append(png, contents, bytes);
    text_append(png, (const char *)&check, sizeof check);
}

TEST(a_pngs_exif_counts_wherever_it_stands_and_whatever_its_size)
{
    static const char quarter_turn[] = "eXIfMM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0";
    static const struct {
        bool follows_pixels, has_end;
        size_t bytes;
    } cases[] = {{false, true, 40}, {true, true, 40}, {true, false, 40}, {false, true, 9000000}};
    struct text plain = fixture_bytes("images/0-RGB.png");
    struct image_shape stored = shape_of(&plain);
    assert_int_not_equal(stored.height, stored.width);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct text png = {0};
        size_t at = cases[i].follows_pixels ? plain.length - PNG_END : PNG_HEADER;
        char *exif = memcpy(must_allocate(cases[i].bytes), quarter_turn, sizeof quarter_turn);
        text_append(&png, plain.data, at);
        add_chunk(&png, exif, cases[i].bytes);
        text_append(&png, plain.data + at, cases[i].has_end ? plain.length - at : 0);
        assert_int_equal(shape_of(&png).height, stored.width);
        free(exif);
        text_free(&png);
    }
    text_free(&plain);
}

TEST(an_animations_first_frame_lies_on_its_canvas)
{
    enum { CANVAS_WIDTH_AT = 24, CANVAS_HEIGHT_AT = 27, HALF_LEFT_AT = 52, HALF_TOP_AT = 55 };
    struct image_tools alone = {0}, placed = {0};
    struct text bytes = fixture_bytes("images/0-moving.webp");
    struct error err;
    assert_ok(image_read(fixture_path("images/0-moving.webp").text, NULL, true, &alone, &err));
    bytes.data[CANVAS_WIDTH_AT] += 5;
    bytes.data[CANVAS_HEIGHT_AT] += 3;
    bytes.data[HALF_LEFT_AT] = 2;
    bytes.data[HALF_TOP_AT] = 1;
    assert_ok(image_read(scratch_file("placed", bytes.data, bytes.length).text, NULL, true, &placed,
                         &err));
    struct image_shape frame = alone.decoded.shape, canvas = placed.decoded.shape;
    assert_memory_equal(&canvas, (&(struct image_shape){frame.height + 3, frame.width + 5, 3}),
                        sizeof canvas);
    for (int i = 0; i < (int)image_bytes(canvas); i++) {
        int y = i / 3 / canvas.width - 2, x = i / 3 % canvas.width - 4;
        bool is_inside = y >= 0 && y < frame.height && x >= 0 && x < frame.width;
        assert_int_equal(placed.decoded.pixels[i],
                         is_inside ? alone.decoded.pixels[3 * (y * frame.width + x) + i % 3] : 255);
    }
    text_free(&bytes);
    image_tools_free(&alone);
    image_tools_free(&placed);
}

TEST(levels_hold_the_extremes_and_waste_few_shades)
{
    static const struct {
        struct extremes extremes;
        struct levels levels;
    } cases[] = {
        {{false}, {0, 65535}},
        {{true, 0, 65535}, {0, 65535}},
        {{true, 90, 3100}, {0, 4095}},
        {{true, 0, 1023}, {0, 1023}},
        {{true, 3, 40}, {0, 255}},
        {{true, 29000, 30600}, {28800, 30800}},
        {{true, -1000, 600}, {-1200, 800}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct levels levels = levels_choose_levels(cases[i].extremes);
        assert_memory_equal(&levels, &cases[i].levels, sizeof levels);
    }
    struct random random = test_random(12);
    for (int round = 0; round < 20000; round++) {
        int least = INT16_MIN + random_below(&random, UINT16_MAX - INT16_MIN + 1);
        int range = random_below(&random, 2 << random_below(&random, 16));
        int most = MIN(least + range, UINT16_MAX);
        struct levels levels = levels_choose_levels((struct extremes){true, least, most});
        assert_true(INT16_MIN <= levels.black && levels.black <= least);
        assert_true(most <= levels.white && levels.white <= UINT16_MAX);
        assert_in_range(levels.white - levels.black, 1, MAX(4 * (most - least) + 3, 256));
    }
}

TEST(a_lone_hot_pixel_and_what_is_transparent_set_no_level)
{
    uint16_t samples[][2] = {{65535, 9}, {900, 9}, {900, 9}, {60000, 0}, {60000, 0},
                             {700, 9},   {700, 9}, {0, 9},   {800, 9}};
    struct image image = {{1, COUNT_OF(samples), 2}, .pixels = (uint8_t *)samples};
    struct extremes extremes = levels_measure(&image, 0);
    assert_int_equal(extremes.least, 700);
    assert_int_equal(extremes.most, 900);
}

struct noise {
    int height, width;
    int across, down; /* how many more samples the brightness has than the colours */
    int restart_rows;
    void (*choose_process)(j_compress_ptr jpeg); /* NULL for the baseline */
};

static struct path write_noise(struct random *random, struct noise noise)
{
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    FILE *file = fopen(scratch_path("noise.jpg").text, "wb");
    uint8_t *row = must_allocate(3 * (size_t)noise.width);
    assert_non_null(file);
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_height = (JDIMENSION)noise.height;
    jpeg.image_width = (JDIMENSION)noise.width;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg.comp_info[0].h_samp_factor = noise.across;
    jpeg.comp_info[0].v_samp_factor = noise.down;
    jpeg.restart_in_rows = noise.restart_rows;
    if (noise.choose_process)
        noise.choose_process(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < noise.height; y++) {
        for (int i = 0; i < 3 * noise.width; i++)
            row[i] = (uint8_t)random_bits(random);
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    fclose(file);
    free(row);
    return scratch_path("noise.jpg");
}

TEST(decoding_only_a_crops_part_changes_no_pixel)
{
    const struct augment_spec crop = {AUGMENT_RESIZED_CROP, .box = {{(const double[]){0.02, 1}, 2},
                                                                    {(const double[]){0.5, 2}, 2}}};
    struct image_tools tools[2] = {{{0}}};
    struct random random = test_random(2);
    struct error err;
    for (int round = 0; round < 24; round++) {
        int least = round < 18 ? 9 : 720; /* the latter are decoded at a reduced scale */
        int height = least + random_below(&random, 150), width = least + random_below(&random, 150);
        struct path path =
            write_noise(&random, (struct noise){height, width, (int[]){1, 2, 4}[round % 3],
                                                1 + round / 3 % 2, random_below(&random, 2)});
        for (uint32_t draw = 0; draw < 25; draw++) {
            struct framing framing = {
                {20, 20, 3}, .random_crop = &crop, random_stream((uint64_t)round, 0, draw)};
            uint8_t pixels[2][20 * 20 * 3];
            for (int whole = 0; whole < 2; whole++) {
                assert_ok(image_read(path.text, &framing, whole, &tools[whole], &err));
                assert_ok(framing_apply(&framing, &tools[whole].decoded, &tools[whole],
                                        pixels[whole], &err));
            }
            assert_memory_equal(pixels[0], pixels[1], sizeof pixels[0]);
            assert_int_equal(tools[0].decoded.shape.height < height, round >= 18);
            memset(tools[0].decoded.pixels, 0, image_bytes(tools[0].decoded.shape));
        }
    }
    image_tools_free(&tools[0]);
    image_tools_free(&tools[1]);
}

TEST(a_jpeg_with_a_bad_huffman_code_is_corrupt)
{
    static const char restart[2] = "\xff\xd0", all_ones[6] = "\xff\0\xff\0\xff\0";
    struct image_tools tools = {0};
    struct random random = test_random(9);
    struct text bytes = {0};
    struct error err;
    assert_ok(file_read(write_noise(&random, (struct noise){16, 64, 1, 1, 1}).text, 100000, &bytes,
                        &err));
    char *marker = memmem(bytes.data, bytes.length, restart, sizeof restart);
    memcpy(marker + sizeof restart, all_ones, sizeof all_ones);
    assert_int_equal(image_read(scratch_file("damaged", bytes.data, bytes.length).text, NULL, true,
                                &tools, &err),
                     ERR_CORRUPT);
    assert_contains(err.message, "Huffman code");
    text_free(&bytes);
    image_tools_free(&tools);
}

TEST(libjpegs_own_limit_on_memory_makes_no_file_corrupt)
{
    struct image_tools tools = {0};
    struct random random = test_random(10);
    struct error err;
    struct path path =
        write_noise(&random, (struct noise){200, 200, 1, 1, 0, jpeg_simple_progression});
    setenv("JPEGMEM", "1", true);
    enum status status = image_read(path.text, NULL, true, &tools, &err);
    unsetenv("JPEGMEM");
    assert_ok(status);
    image_tools_free(&tools);
}

#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
static void choose_lossless(j_compress_ptr jpeg)
{
    jpeg_enable_lossless(jpeg, 1, 0);
}

TEST(a_lossless_jpeg_comes_whole_and_at_full_scale)
{
    const struct augment_spec crop = {AUGMENT_RESIZED_CROP, .box = {{(const double[]){0.1, 0.2}, 2},
                                                                    {(const double[]){1, 1}, 2}}};
    struct framing framing = {{20, 20, 3}, .random_crop = &crop, random_stream(1, 0, 0)};
    struct image_tools tools = {0};
    struct random random = test_random(11);
    struct error err;
    struct path path = write_noise(&random, (struct noise){800, 800, 1, 1, 0, choose_lossless});
    assert_ok(image_read(path.text, &framing, false, &tools, &err));
    assert_int_equal(tools.decoded.shape.width, 800);
    assert_near("the picture's width", tools.decoded.across.length, 800, 0);
    image_tools_free(&tools);
}
#endif

TEST(a_random_box_keeps_to_its_area_and_ratio)
{
    struct random random = test_random(3);
    double least = 1, most = 0;
    for (int round = 0; round < 2000; round++) {
        struct box box;
        if (!box_draw(&random, (struct image_shape){375, 500}, (double[]){0.1, 0.6},
                      (double[]){0.75, 1.5}, &box))
            continue;
        assert_in_range(box.top + box.height, box.height, 375);
        assert_in_range(box.left + box.width, box.width, 500);
        assert_near("ratio", (double)box.width / box.height, 1.125, 0.39);
        least = MIN(least, box.height * box.width / (375.0 * 500));
        most = MAX(most, box.height * box.width / (375.0 * 500));
    }
    assert_near("least", least, 0.1, 0.01);
    assert_near("most", most, 0.6, 0.01);
}

/* `augmentation` is its JSON. The mean is 51. */
static void apply(const char *augmentation, struct random *random, struct image_shape shape,
                  uint8_t *pixels)
{
    struct experiment *experiment =
        must_parse(path_format("{\"data\": {\"dataset\": \"shapes\", \"mean\": [0.2, 0.2, 0.2], "
                               "\"augment\": [%s]}, \"model\": {\"arch\": \"resnet20\"}}",
                               augmentation)
                       .text);
    struct augment_tools augmenting;
    struct error err;
    assert_ok(augment_tools_init(&augmenting, shape, &experiment->data, &err));
    augmenting.canvas.pixels = pixels;
    augment_apply(experiment->data.augment.items, random, &augmenting);
    augment_tools_free(&augmenting);
    experiment_free(experiment);
}

TEST(flip_mirrors_whole_pixels)
{
    uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    struct random random = test_random(5);
    apply("{\"type\": \"flip\", \"prob\": 1}", &random, (struct image_shape){1, 3, 3}, pixels);
    assert_memory_equal(pixels, ((uint8_t[]){7, 8, 9, 4, 5, 6, 1, 2, 3}), sizeof pixels);
}

TEST(pad_crop_is_every_shift_within_the_padding)
{
    bool reached[9] = {false};
    struct random random = test_random(6);
    for (int round = 0; round < 100; round++) {
        uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
        apply("{\"type\": \"pad_crop\", \"padding\": 1}", &random, (struct image_shape){3, 3, 1},
              pixels);
        int centre = pixels[4] - 1;
        assert_in_range(centre, 0, 8);
        reached[centre] = true;
        for (int i = 0; i < 9; i++) {
            int y = i / 3 + centre / 3 - 1, x = i % 3 + centre % 3 - 1;
            assert_int_equal(pixels[i], y >= 0 && y < 3 && x >= 0 && x < 3 ? 1 + 3 * y + x : 0);
        }
    }
    assert_null(memchr(reached, false, sizeof reached));
}

/* Of a plain image, the mean share of pixels that change; and of images, the share that do. */
TEST(each_augmentation_changes_as_much_as_it_should)
{
    enum { SIDE = 20, ROUNDS = 400 };
    static const struct {
        const char *augmentation;
        double pixels, images;
    } cases[] = {
        {"{\"type\": \"cutout\", \"size\": 10}", 0.19, 1}, /* 8.75 of 20, squared */
        {"{\"type\": \"random_erasing\", \"scale\": [0.2, 0.2]}", 0.1, 0.5},
        {"{\"type\": \"color_jitter\", \"prob\": 0.3}", 0.3, 0.3},
        {"{\"type\": \"color_jitter\", \"brightness\": 0}", 0, 0},
        {"{\"type\": \"rotate\", \"degrees\": 0}", 0, 0},
        {"{\"type\": \"rotate\", \"degrees\": 45}", 0.2, 1},
        /* Five of its fourteen bring in black, and three change the level. */
        {"{\"type\": \"rand_augment\", \"ops\": 1, \"magnitude\": 30}", 0.34, 8.0 / 14},
    };
    struct random random = test_random(7);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double changed = 0, images = 0;
        for (int round = 0; round < ROUNDS; round++) {
            uint8_t pixels[SIDE * SIDE];
            double before = changed;
            memset(pixels, 201, sizeof pixels);
            apply(cases[i].augmentation, &random, (struct image_shape){SIDE, SIDE, 1}, pixels);
            for (int at = 0; at < SIDE * SIDE; at++) {
                changed += pixels[at] != 201;
                assert_true(i > 1 || pixels[at] == 201 || pixels[at] == 51);
            }
            images += changed > before;
        }
        assert_near(cases[i].augmentation, changed / (ROUNDS * SIDE * SIDE), cases[i].pixels, 0.06);
        assert_near(cases[i].augmentation, images / ROUNDS, cases[i].images, 0.07);
    }
}

/* At its lowest level only posterizing touches a plain image, so its shares must sum to 1. */
TEST(augmix_is_a_weighted_mean)
{
    struct random random = test_random(8);
    int changed = 0;
    for (int round = 0; round < 200; round++) {
        uint8_t pixels[9];
        memset(pixels, 207, sizeof pixels);
        apply("{\"type\": \"augmix\", \"severity\": 1}", &random, (struct image_shape){3, 3, 1},
              pixels);
        assert_in_range(pixels[4], 192, 207);
        changed += pixels[4] != 207;
    }
    assert_in_range(changed, 30, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_cut_anywhere_in_its_data_is_corrupt),
        cmocka_unit_test(a_changed_byte_gives_an_image_or_is_corrupt),
        cmocka_unit_test(a_pngs_exif_counts_wherever_it_stands_and_whatever_its_size),
        cmocka_unit_test(an_animations_first_frame_lies_on_its_canvas),
        cmocka_unit_test(levels_hold_the_extremes_and_waste_few_shades),
        cmocka_unit_test(a_lone_hot_pixel_and_what_is_transparent_set_no_level),
        cmocka_unit_test(decoding_only_a_crops_part_changes_no_pixel),
        cmocka_unit_test(a_jpeg_with_a_bad_huffman_code_is_corrupt),
        cmocka_unit_test(libjpegs_own_limit_on_memory_makes_no_file_corrupt),
#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
        cmocka_unit_test(a_lossless_jpeg_comes_whole_and_at_full_scale),
#endif
        cmocka_unit_test(a_random_box_keeps_to_its_area_and_ratio),
        cmocka_unit_test(flip_mirrors_whole_pixels),
        cmocka_unit_test(pad_crop_is_every_shift_within_the_padding),
        cmocka_unit_test(each_augmentation_changes_as_much_as_it_should),
        cmocka_unit_test(augmix_is_a_weighted_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
