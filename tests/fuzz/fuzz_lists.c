/* A list, a table or JSON, opened as a data set beside a few images. The input's
 * length chooses what the experiment says of its columns. */
#include <string.h>

#include "base/file.h"
#include "tasks/tasks.h"
#include "tests/fuzz/fuzz.h"

static const struct setting settings[] = {
    {"data.limit", "3"},         {"data.label", "label"},     {"data.label", "cat,2"},
    {"data.file", "image"},      {"data.group", "group"},     {"data.val_fraction", "0.5"},
    {"data.encoding", "UTF-16"}, {"data.separator", "space"}, {"data.na", "missing"},
    {"data.spellings", "merge"}, {"data.repeats", "merge"},   {"data.split_by", "folder"},
};

static void make_images(void)
{
    static const char *const names[] = {"a.png",   "b.png",     "c.png",      "d.png",
                                        "e f.png", "sub/g.png", "train/1.png"};
    struct text image = {0};
    struct error err;
    assert_ok(file_read(fixture_path("images/1x2.png").text, SIZE_MAX, &image, &err));
    for (int i = 0; i < COUNT_OF(names); i++)
        scratch_file(path_join("data", names[i]).text, image.data, image.length);
    text_free(&image);
}

static void check_dataset(const struct dataset *dataset)
{
    for (const struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT;
         split++) {
        for (int i = 0; i < split->count; i++) {
            assert_in_range(split->samples[i].label, 0, dataset->class_count - 1);
            assert_true(path_exists(dataset_sample_name(split, i).text));
        }
    }
    struct text split = {0};
    dataset_write_split(dataset, &split);
    assert_true(dataset->splits[SPLIT_TRAIN].count > 0 && split.length > 0);
    text_free(&split);
}

static void read_as(const char *name, const uint8_t *data, size_t size, struct data_spec spec)
{
    struct path path = scratch_file(name, data, size);
    struct dataset *dataset;
    struct pool pool = {0};
    struct error err;
    spec.path = path.text;
    if (accepts(tasks_open_data((struct dataset_options){&spec, &pool}, &dataset, &err), ""))
        check_dataset(dataset);
    dataset_free(dataset);
    pool_free(&pool);

    /* Scoring keeps what has no label, and a run that has begun goes on past each doubt. */
    struct source sources[SPLIT_COUNT] = {{0}};
    accepts(
        sources_open((struct source_options){&spec, .keeps_unlabelled = true, .has_begun = true},
                     sources, &err),
        name);
    for (int split = 0; split < SPLIT_COUNT; split++)
        source_free(&sources[split]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct experiment *experiments[2 * COUNT_OF(settings)];
    struct error err;
    if (!experiments[0]) {
        make_images();
        for (int i = 0; i < COUNT_OF(experiments); i++) {
            experiments[i] = must_parse("{\"model\": {\"arch\": \"resnet20\"}, \"data\": {"
                                        "\"path\": \"a\", \"size\": 8, \"channels\": 1, "
                                        "\"mean\": 0, \"std\": 1, \"resize\": \"stretch\"}}");
            if (i < COUNT_OF(settings))
                assert_ok(experiment_set(experiments[i], settings[i], &err));
        }
    }
    struct data_spec spec = experiments[size % COUNT_OF(experiments)]->data;
    if (memchr(data, '{', MIN(size, 8))) {
        read_as("data/a.json", data, size, spec);
        read_as("data/a.jsonl", data, size, spec);
    } else {
        read_as("data/a.txt", data, size, spec);
        read_as("data/a.csv", data, size, spec);
    }
    return 0;
}
