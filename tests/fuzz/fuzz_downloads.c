/* What public data sets come as: a tar, CIFAR's records, and the lists and names of
 * re-identification. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/tree.h"
#include "data/source.h"
#include "fetch/unpack.h"
#include "tasks/tasks.h"
#include "tests/fuzz/fuzz.h"

enum { CIFAR_PIXELS = 3072, MOST_RECORDS = 4, MOST_NAMES = 12 };

static bool is_any(const char *name)
{
    (void)name;
    return true;
}

static void clear(const char *name)
{
    struct error err;
    assert_ok(tree_remove(scratch_path(name).text, is_any, &err));
}

/* zlib passes on what is not gzipped, so no checksum is in the way. */
static void read_tar(const uint8_t *data, size_t size)
{
    clear("tar");
    struct path folder = path_folder(scratch_path("tar/inside/a").text);
    struct listing beside;
    struct error err;
    accepts(unpack_tar(scratch_file("a.tar.gz", data, size).text, folder.text, &err), "");
    assert_ok(listing_read(path_folder(folder.text).text, &beside, &err));
    assert_int_equal(beside.count, 1);
    listing_free(&beside);
}

static void open_cifar(const char *path, const char *level)
{
    struct source sources[SPLIT_COUNT] = {{0}}, *source = &sources[SPLIT_TRAIN];
    struct data_spec spec = {.dataset = UNSET, .splits = {path}, .label = level};
    struct image_tools tools = {0};
    struct error err;
    bool is_read = accepts(sources_open((struct source_options){&spec}, sources, &err), "cifar");
    for (size_t i = 0; is_read && i < source->sample_count; i++) {
        assert_in_range(source->samples[i].label, 0, source->class_count - 1);
        assert_ok(source_read(source, &source->samples[i], NULL, true, &tools, &err));
    }
    image_tools_free(&tools);
    source_free(source);
}

/* A line whose bytes are the records' labels, and then the file of names. Pixels are filled in,
 * since few mutations would keep a whole number of records. Half a pair makes one short. */
static void read_cifar(const uint8_t *data, size_t size, size_t label_bytes, const char *batch,
                       const char *names, const char *level)
{
    static const uint8_t pixels[CIFAR_PIXELS];
    const uint8_t *line_end = memchr(data, '\n', size);
    size_t length = line_end ? (size_t)(line_end - data) : size;
    struct text records = {0};
    for (size_t at = 0; at < MIN(length, MOST_RECORDS * label_bytes); at += label_bytes) {
        text_append(&records, data + at, MIN(label_bytes, length - at));
        text_append(&records, pixels, sizeof pixels);
    }
    if (line_end)
        scratch_file(names, line_end + 1, size - length - 1);
    else
        unlink(scratch_path(names).text);
    open_cifar(scratch_file(batch, text_string(&records), records.length).text, level);
    text_free(&records);
}

static void read_cifar_10(const uint8_t *data, size_t size)
{
    scratch_file("cifar10/data_batch_3.bin", (const uint8_t[1 + CIFAR_PIXELS]){1},
                 1 + CIFAR_PIXELS);
    read_cifar(data, size, 1, "cifar10/data_batch_1.bin", "cifar10/batches.meta.txt", NULL);
}

static void read_cifar_100(const uint8_t *data, size_t size)
{
    const char *level = size % 2 ? "fine" : "coarse";
    read_cifar(data, size, 2, "cifar100/train.bin",
               path_format("cifar100/%s_label_names.txt", level).text, level);
}

static void put_image(const char *folder, const char *name)
{
    static struct text image;
    struct error err;
    if (!image.data)
        assert_ok(file_read(fixture_path("images/1x2.png").text, SIZE_MAX, &image, &err));
    scratch_file(path_join(folder, name).text, image.data, image.length);
}

static void open_sightings(const char *folder)
{
    static struct experiment *experiment;
    if (!experiment)
        experiment = must_parse("{\"model\": {\"arch\": \"resnet20\"}, \"data\": {"
                                "\"path\": \"a\", \"size\": 8, \"channels\": 1, "
                                "\"mean\": 0, \"std\": 1, \"resize\": \"stretch\"}}");
    struct path path = scratch_path(folder);
    struct source sources[SPLIT_COUNT] = {{0}};
    struct data_spec spec = experiment->data;
    struct error err;
    spec.path = path.text;
    bool is_read =
        accepts(sources_open((struct source_options){&spec, .frames = 2}, sources, &err), "");
    for (struct source *source = sources; source < sources + SPLIT_COUNT; source++) {
        for (size_t i = 0; is_read && i < source->sample_count; i++) {
            assert_in_range(source->samples[i].label, 0, source->class_count - 1);
            assert_in_range(source->sightings[i].track, 0, i);
            assert_true(path_exists(source_locate(source, &source->samples[i]).text));
        }
        source_free(source);
    }

    struct dataset *dataset;
    struct pool pool = {0};
    accepts(tasks_open_data((struct dataset_options){&spec, &pool}, &dataset, &err), "");
    dataset_free(dataset);
    pool_free(&pool);
}

/* A list may name any folder of the machine, and is to see only its own. */
static bool leads_outside(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((data[i] == '/' || data[i] == '\\') &&
            (i == 0 || data[i - 1] < 'a' || data[i - 1] > 'z'))
            return true;
    return memchr(data, '\0', size) || memmem(data, size, "..", 2);
}

/* The three lists, with bars between. */
static void read_lists(const uint8_t *data, size_t size)
{
    static const char *const images[] = {"a.png",   "b.png",    "c d.png", "t/1.png",
                                         "t/2.png", "t/10.png", "e/a.txt"};
    static const char *const lists[] = {"lists/train.txt", "lists/query.txt", "lists/gallery.txt"};
    if (leads_outside(data, size))
        return;
    if (!path_exists(scratch_path("lists/a.png").text))
        for (int i = 0; i < COUNT_OF(images); i++)
            put_image("lists", images[i]);
    char *text = fuzz_string(data, size), *rest = text;
    for (int i = 0; i < COUNT_OF(lists); i++) {
        const char *list = rest ? strsep(&rest, "|") : "";
        scratch_file(lists[i], list, strlen(list));
    }
    open_sightings("lists");
    free(text);
}

/* Each line names a file, or with a slash a tracklet, in the three folders by turns. */
static void read_names(const uint8_t *data, size_t size)
{
    static const char *const parts[] = {"names/bounding_box_train", "names/query",
                                        "names/bounding_box_test"};
    char *text = fuzz_string(data, size), *rest = text;
    clear("names");
    for (int i = 0; i < MOST_NAMES && rest; i++) {
        char *frame = strsep(&rest, "\n");
        const char *name = strsep(&frame, "/");
        struct path entry = path_join(parts[i % COUNT_OF(parts)], name);
        if (*name && *name != '.' && strlen(name) <= NAME_MAX &&
            !path_exists(scratch_path(entry.text).text))
            put_image(frame ? entry.text : parts[i % COUNT_OF(parts)], frame ? "1.png" : name);
    }
    for (int i = 0; i < COUNT_OF(parts); i++)
        scratch_path(path_join(parts[i], "a").text);
    open_sightings("names");
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_format formats[] = {{'t', read_tar},
                                                 {'c', read_cifar_10},
                                                 {'C', read_cifar_100},
                                                 {'l', read_lists},
                                                 {'n', read_names}};
    return fuzz_by_letter(formats, COUNT_OF(formats), data, size);
}
