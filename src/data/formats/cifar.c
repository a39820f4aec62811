/* CIFAR's binary version. A record is a label, or in CIFAR-100 a coarse and a fine one, and then a
 * red, a green and a blue plane of 32x32. The classes' names are in a text file beside. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/strings.h"
#include "data/formats/formats.h"

enum { SIDE = 32, PLANE = SIDE * SIDE, PIXELS = 3 * PLANE, LARGEST_NAMES = 100000 };

static const char first_batch[] = "data_batch_1.bin";

struct reader {
    struct source *source;
    size_t label_bytes, label_at, capacity;
    int classes; /* one more than the largest label */
};

static bool claims(const char *path)
{
    return string_ends_with(path, ".bin") && !strstr(path_name(path), "idx");
}

static int resembles(const char *folder, const struct listing_entry *entry, enum split_kind split)
{
    static const char *const names[SPLIT_COUNT][3] = {
        {first_batch, "train.bin"}, {"val.bin"}, {"test_batch.bin", "test.bin"}};
    (void)folder;
    return entry->is_file && names_include(names[split], entry->name);
}

static enum status read_records(struct reader *reader, int fd, const char *path, uint64_t bytes,
                                struct error *err)
{
    struct source *source = reader->source;
    size_t length = reader->label_bytes + PIXELS;
    if ((double)bytes > FORMAT_LARGEST_ARRAY)
        return error_set(err, ERR_INPUT, "%s: larger than the limit of %.0f GB", path,
                         FORMAT_LARGEST_ARRAY / 1e9);
    if (bytes == 0 || bytes % length != 0)
        return error_set(
            err, ERR_INPUT,
            "%s: truncated, or not CIFAR's binary version: its size is not a multiple of %zu", path,
            length);
    if (!memory_reserve(&source->pixels, &reader->capacity, source->sample_count + bytes / length,
                        PIXELS))
        return error_memory(err);
    for (uint64_t at = 0; at < bytes; at += length) {
        uint8_t record[2 + PIXELS], *to = source->pixels + source->sample_count * PIXELS;
        TRY(file_read_at(fd, path, at, record, length, err));
        for (size_t i = 0; i < PIXELS; i++)
            to[i] = record[reader->label_bytes + i % 3 * PLANE + i / 3];
        TRY(source_add_sample(source, NULL, record[reader->label_at], err));
        reader->classes = MAX(reader->classes, record[reader->label_at] + 1);
    }
    return STATUS_OK;
}

static enum status read_batch(struct reader *reader, const char *path, struct error *err)
{
    uint64_t bytes;
    int fd;
    TRY(file_open(path, &fd, &bytes, err));
    enum status status = read_records(reader, fd, path, bytes, err);
    close(fd);
    return status;
}

/* Without their file, classes go by their numbers. */
static enum status name_classes(const struct reader *reader, const char *path, struct error *err)
{
    struct source *source = reader->source;
    struct text names = {0};
    enum status status =
        path_exists(path) ? file_read(path, LARGEST_NAMES, &names, err) : STATUS_OK;
    if (status == STATUS_OK && encoding_decode(&names, NULL, "", err) != STATUS_OK)
        status = error_prefix(err, "%s", path);
    for (char *rest = names.data; rest && status == STATUS_OK;) {
        const char *name = string_trim(strsep(&rest, "\n"));
        if (*name)
            status = source_add_class(source, name, err);
    }
    text_free(&names);
    TRY(status);
    if (source->class_count > 0 && source->class_count < (size_t)reader->classes)
        return error_set(err, ERR_INPUT, "%s: it has the label %d, and %s names only %zu classes",
                         source->path, reader->classes - 1, path_name(path), source->class_count);
    while (source->class_count < (size_t)reader->classes)
        TRY(source_add_class(source, path_format("%zu", source->class_count).text, err));
    return STATUS_OK;
}

/* The first training batch stands for all of them. */
static enum status read_cifar(struct source *source, struct source_options options,
                              struct error *err)
{
    struct path folder = path_folder(source->path);
    const char *name = path_name(source->path),
               *level = options.spec->label ? options.spec->label : "fine";
    bool is_ten = strstr(name, "_batch") != NULL;
    struct reader reader = {source, is_ten ? 1 : 2, !is_ten && string_equal(level, "fine")};
    source->shape = (struct image_shape){SIDE, SIDE, 3};
    source->uses_label = !is_ten;
    if (!is_ten && !string_equal(level, "fine") && !string_equal(level, "coarse"))
        return error_set(err, ERR_INPUT, "data.label: CIFAR-100's are fine or coarse, not \"%s\"",
                         level);
    TRY(read_batch(&reader, source->path, err));
    for (int number = 2; string_equal(name, first_batch) && number < 10; number++) {
        struct path next = path_format("%s/data_batch_%d.bin", folder.text, number);
        if (path_exists(next.text))
            TRY(read_batch(&reader, next.text, err));
    }
    struct hash hash;
    hash_begin(&hash);
    hash_add(&hash, source->pixels, source->sample_count * PIXELS);
    source->contents = hash_end(&hash);
    struct path names = is_ten ? path_join(folder.text, "batches.meta.txt")
                               : path_format("%s/%s_label_names.txt", folder.text, level);
    return name_classes(&reader, names.text, err);
}

const struct format format_cifar = {claims, resembles, read_cifar};
