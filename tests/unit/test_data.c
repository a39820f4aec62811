/* Opening data sets, and drawing batches from them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "data/sampler.h"
#include "fetch/unpack.h"
#include "tasks/tasks.h"
#include "tests/support/support.h"

struct opened {
    struct experiment *experiment;
    struct dataset *dataset;
};

/* `data` is the inside of the experiment's data section. Close it whatever the result. */
static enum status open_data(const char *data, struct opened *opened, struct error *err)
{
    opened->experiment =
        must_parse(path_format("{\"data\": {%s}, \"model\": {\"arch\": \"resnet20\"}}", data).text);
    return tasks_open_data(
        (struct dataset_options){&opened->experiment->data, opened->experiment->pool},
        &opened->dataset, err);
}

static enum status open_folder(const char *name, struct opened *opened, struct error *err)
{
    return open_data(path_format("\"path\": \"%s\"", scratch_path(name).text).text, opened, err);
}

static void close_data(struct opened *opened)
{
    dataset_free(opened->dataset);
    experiment_free(opened->experiment);
}

static struct text fixture_bytes(const char *name)
{
    struct text contents = {0};
    struct error err;
    assert_ok(file_read(fixture_path(name).text, 100000, &contents, &err));
    return contents;
}

static void make_images(const char *const *names)
{
    struct text image = fixture_bytes("images/0-RGB.png");
    for (; *names; names++)
        scratch_file(*names, image.data, image.length);
    text_free(&image);
}

TEST(folders_are_read_as_people_leave_them)
{
    make_images((const char *const[]){"messy/Train/cat/a.PNG", "messy/Train/cat/deeper/b.png",
                                      "messy/Train/dog/c d.jpeg", "messy/Train/dog/.hidden.png",
                                      "messy/Train/__MACOSX/dog/c.png", "messy/valid/dog/e.png",
                                      NULL});
    scratch_file("messy/Train/dog/notes.txt", "Good dogs, all of them.", 23);
    assert_int_equal(symlink("..", scratch_path("messy/Train/cat/loop").text), 0);
    struct opened opened;
    struct error err;
    assert_ok(open_folder("messy", &opened, &err));
    const struct dataset *dataset = opened.dataset;
    assert_int_equal(dataset->class_count, 2);
    assert_int_equal(dataset->splits[SPLIT_TRAIN].count, 3);
    assert_string_equal(dataset->classes[dataset->splits[SPLIT_VAL].samples[0].label], "dog");
    assert_contains(text_string(&dataset->warnings), "dog/notes.txt");
    close_data(&opened);
}

TEST(folders_that_cannot_train_are_explained)
{
    make_images((const char *const[]){"one/cat/a.png", "flat/a.png", "odd/train/a/a.png",
                                      "odd/train/b/b.png", "odd/val/c/c.png", NULL});
    static const char *const cases[][2] = {
        {"one", "only one class"},
        {"flat", "its images have no labels"},
        {"odd", "class \"c\" is not in the training split"},
        {"absent", "No such file"},
    };
    struct opened opened;
    struct error err;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(open_folder(cases[i][0], &opened, &err), cases[i][1]);
        close_data(&opened);
    }
}

static const uint8_t idx_images[] = {0, 0, 8, 3, 0, 0, 0,  2,  0,  0,
                                     0, 1, 0, 0, 0, 2, 10, 20, 30, 40};
static const uint8_t idx_labels[] = {0, 0, 8, 1, 0, 0, 0, 2, 1, 0};

/* With no members the file is plain. */
static void write_idx_images(const char *name, const uint8_t *bytes, int gzip_members)
{
    scratch_file(name, bytes, gzip_members ? 0 : sizeof idx_images);
    for (int i = 0; i < gzip_members; i++) {
        unsigned each = sizeof idx_images / (unsigned)gzip_members;
        gzFile file = gzopen(scratch_path(name).text, "ab");
        gzwrite(file, bytes + (size_t)i * each, each);
        gzclose(file);
    }
}

TEST(idx_is_read_gzipped_or_not)
{
    scratch_file("idx/train-labels-idx1-ubyte", idx_labels, sizeof idx_labels);
    for (int members = 0; members <= 2; members++) {
        write_idx_images("idx/train-images-idx3-ubyte.gz", idx_images, members);
        struct opened opened;
        struct image_tools tools = {0};
        struct error err;
        uint8_t pixels[2];
        assert_ok(open_folder("idx", &opened, &err));
        const struct split *train = &opened.dataset->splits[SPLIT_TRAIN];
        assert_ok(
            dataset_read(opened.dataset, train, 1, &opened.dataset->framing, &tools, pixels, &err));
        assert_memory_equal(pixels, ((uint8_t[]){30, 40}), 2);
        assert_int_equal(train->samples[0].label, 1);
        image_tools_free(&tools);
        close_data(&opened);
    }
}

TEST(idx_that_lies_is_refused)
{
    static const struct {
        size_t at;
        uint8_t value;
        const char *words;
    } lies[] = {{7, 3, "ends too early"},
                {7, 1, "longer than its header"},
                {4, 5, "ends too early"},
                {2, 13, "not unsigned bytes"},
                {0, 'P', "not an IDX file"}};
    struct opened opened;
    struct error err;
    scratch_file("lying/train-labels-idx1-ubyte", idx_labels, sizeof idx_labels);
    for (int i = 0; i < COUNT_OF(lies); i++) {
        uint8_t bytes[sizeof idx_images];
        memcpy(bytes, idx_images, sizeof bytes);
        bytes[lies[i].at] = lies[i].value;
        for (int members = 0; members <= 2; members++) {
            write_idx_images("lying/train-images-idx3-ubyte", bytes, members);
            assert_refused(open_folder("lying", &opened, &err), lies[i].words);
            close_data(&opened);
        }
    }
}

TEST(the_hold_out_and_the_limit_keep_classes_in_proportion)
{
    struct opened opened;
    struct error err;
    assert_ok(open_data("\"dataset\": \"shapes\", \"val_fraction\": 0.05, \"limit\": 600", &opened,
                        &err));
    int counts[SPLIT_COUNT][6] = {{0}}, uses[7200] = {0};
    for (int kind = 0; kind < SPLIT_COUNT; kind++) {
        const struct split *split = &opened.dataset->splits[kind];
        for (int i = 0; i < split->count; i++) {
            counts[kind][split->samples[i].label]++;
            assert_int_equal(uses[split->samples[i].index]++, 0);
        }
        for (int class = 0; class < 6; class ++)
            assert_int_equal(counts[kind][class], kind == SPLIT_VAL ? 50 : 100);
    }
    close_data(&opened);
}

TEST(deleting_a_file_moves_at_most_one_other_into_the_hold_out)
{
    enum { FILES = 100 };
    struct error err;
    struct path keys = path_format("\"path\": \"%s\", \"size\": 8, \"channels\": 1, \"mean\": 0.5, "
                                   "\"std\": 0.5, \"val_fraction\": 0.2",
                                   scratch_path("lots").text);
    for (int i = 0; i < 2 * FILES; i++)
        assert_ok(
            image_write_png(scratch_path(path_format("lots/%d/%03d.png", i / FILES, i).text).text,
                            &(struct image){{1, 1, 1}, .pixels = (uint8_t[]){(uint8_t)i}}, &err));
    bool held[2 * FILES] = {false};
    for (int deleted = 0; deleted < 10; deleted++) {
        struct opened opened;
        int newcomers = 0;
        assert_ok(open_data(keys.text, &opened, &err));
        const struct split *val = &opened.dataset->splits[SPLIT_VAL];
        for (int i = 0; i < val->count; i++) {
            long number = strtol(path_name(val->samples[i].name), NULL, 10);
            newcomers += !held[number];
            held[number] = true;
        }
        assert_in_range(newcomers, deleted ? 0 : 40, deleted ? 1 : 40);
        close_data(&opened);
        assert_int_equal(remove(scratch_path(path_format("lots/0/%03d.png", deleted).text).text),
                         0);
    }
}

static struct hash_text batch_hash(struct loader *loader, const struct dataset *dataset, int number)
{
    struct batch batch;
    struct hash hash;
    struct error err;
    assert_ok(loader_get(loader, number, &batch, &err));
    hash_begin(&hash);
    hash_add(&hash, batch.inputs, (size_t)batch.count * image_bytes(dataset->framing.shape));
    hash_add(&hash, batch.targets, (size_t)batch.count * sizeof(int32_t));
    return hash_end(&hash);
}

TEST(a_batch_depends_only_on_its_number)
{
    struct opened opened;
    struct loader *loader;
    struct error err;
    assert_ok(open_data("\"dataset\": \"shapes\", \"size\": 8, \"limit\": 22,"
                        "\"augment\": [{\"type\": \"flip\"}, {\"type\": \"pad_crop\"}]",
                        &opened, &err));
    assert_ok(loader_new(opened.dataset,
                         (struct loader_options){SPLIT_TRAIN, 5, 0, &opened.experiment->data, 1},
                         &loader, &err));
    struct hash_text in_order[12];
    for (int i = 0; i < COUNT_OF(in_order); i++) {
        in_order[i] = batch_hash(loader, opened.dataset, i);
        for (int earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(in_order[i].text, in_order[earlier].text);
    }
    struct random random = test_random(4);
    for (int round = 0; round < 200; round++) {
        int number = random_below(&random, COUNT_OF(in_order));
        assert_string_equal(batch_hash(loader, opened.dataset, number).text, in_order[number].text);
    }
    loader_free(loader);
    close_data(&opened);
}

TEST(the_balanced_sampler_deals_classes_and_their_images_evenly)
{
    enum { ROUNDS = 30 };
    static const int labels[] = {3, 0, 3, 3, 1, 3, 1, 3}, sizes[] = {1, 2, 0, 5};
    struct sample samples[COUNT_OF(labels)];
    struct dataset dataset = {.class_count = COUNT_OF(sizes),
                              .splits = {{NULL, samples, COUNT_OF(labels)}}};
    struct sampler sampler;
    struct error err;
    int uses[COUNT_OF(labels)] = {0};
    for (int i = 0; i < COUNT_OF(labels); i++)
        samples[i] = (struct sample){.label = labels[i]};
    assert_ok(sampler_init(&sampler, &dataset, (struct sampling){SAMPLER_BALANCED, 1, 4}, &err));
    for (int number = 0; number < 3 * ROUNDS; number++)
        uses[sampler_draw(&sampler, number).position]++;
    for (int i = 0; i < COUNT_OF(labels); i++)
        assert_int_equal(uses[i] * sizes[labels[i]], ROUNDS);
    sampler_free(&sampler);
}

TEST(a_batch_of_identities_has_each_once_with_its_instances_together)
{
    enum { IDENTITIES = 3, INSTANCES = 2, BATCH = IDENTITIES * INSTANCES };
    static const int labels[] = {0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4};
    struct sample samples[COUNT_OF(labels)];
    struct dataset dataset = {.class_count = 5, .splits = {{NULL, samples, COUNT_OF(labels)}}};
    struct sampler sampler;
    struct error err;
    unsigned used = 0;
    for (int i = 0; i < COUNT_OF(labels); i++)
        samples[i] = (struct sample){.label = labels[i]};
    assert_ok(sampler_init(&sampler, &dataset,
                           (struct sampling){SAMPLER_SHUFFLE, 1, BATCH, INSTANCES}, &err));
    for (int64_t start = 0; start < (int64_t)60 * BATCH; start += BATCH) {
        unsigned seen = 0;
        for (int64_t number = start; number < start + BATCH; number += INSTANCES) {
            int first = sampler_draw(&sampler, number).position,
                second = sampler_draw(&sampler, number + 1).position;
            assert_int_equal(labels[first], labels[second]);
            assert_int_equal(first == second, labels[first] == 0);
            assert_false(seen & 1U << labels[first]);
            seen |= 1U << labels[first];
            used |= 1U << first | 1U << second;
        }
    }
    assert_int_equal(used, (1U << COUNT_OF(labels)) - 1);
    sampler_free(&sampler);
}

TEST(a_tar_is_unpacked_flat)
{
    static const struct {
        const char *name, *size;
        char type;
    } members[] = {
        {"top/", "0", '5'}, {"top/a.bin", "1001", '0'}, {"../b.txt", "3", '0'}, {"", "", 0}};
    gzFile file = gzopen(scratch_path("set.tar.gz").text, "wb");
    for (int i = 0; i < COUNT_OF(members); i++) {
        char blocks[3][512] = {"", "abc"};
        string_copy(blocks[0], 100, members[i].name);
        string_copy(blocks[0] + 124, 12, members[i].size);
        blocks[0][156] = members[i].type;
        gzwrite(file, blocks, 512 + (unsigned)howmany(strtol(members[i].size, NULL, 8), 512) * 512);
    }
    gzclose(file);
    struct text contents = {0};
    struct error err;
    assert_ok(unpack_tar(scratch_path("set.tar.gz").text,
                         path_folder(scratch_path("set/a.bin").text).text, &err));
    assert_ok(file_read(scratch_path("set/a.bin").text, 1000, &contents, &err));
    assert_int_equal(contents.length, 513);
    assert_ok(file_read(scratch_path("set/b.txt").text, 1000, &contents, &err));
    assert_string_equal(contents.data, "abc");
    text_free(&contents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folders_are_read_as_people_leave_them),
        cmocka_unit_test(folders_that_cannot_train_are_explained),
        cmocka_unit_test(idx_is_read_gzipped_or_not),
        cmocka_unit_test(idx_that_lies_is_refused),
        cmocka_unit_test(the_hold_out_and_the_limit_keep_classes_in_proportion),
        cmocka_unit_test(deleting_a_file_moves_at_most_one_other_into_the_hold_out),
        cmocka_unit_test(a_batch_depends_only_on_its_number),
        cmocka_unit_test(the_balanced_sampler_deals_classes_and_their_images_evenly),
        cmocka_unit_test(a_batch_of_identities_has_each_once_with_its_instances_together),
        cmocka_unit_test(a_tar_is_unpacked_flat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
