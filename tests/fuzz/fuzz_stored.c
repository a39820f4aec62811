/* The small files that Stoker keeps in a run's folder or a sorted one, and reads again later. */
#include <stdlib.h>
#include <string.h>

#include "data/changes.h"
#include "folder/lineage.h"
#include "folder/note.h"
#include "folder/overview.h"
#include "sorting/record.h"
#include "tests/fuzz/fuzz.h"

/* Gives the folder, which is that file's alone. */
static struct path keep_as(const char *name, const void *data, size_t size)
{
    return path_folder(scratch_file(path_format("for-%s/%s", name, name).text, data, size).text);
}

/* As a fork on changed data does, whose own images are the later half of these. */
static void compare(const struct inventory *earlier)
{
    struct inventory now;
    struct changes changes = {0};
    struct text bytes = {0};
    struct error err;
    struct inventory half = *earlier;
    if (half.count > 0)
        half = (struct inventory){half.items + half.count / 2, half.count - half.count / 2};
    inventory_write(&half, &bytes);
    assert_ok(inventory_read(bytes.data, bytes.length, &now, &err));
    assert_int_equal(now.count, half.count);
    assert_ok(changes_count(earlier, &now, &changes, &err));
    assert_true(changes.removed >= changes.added);
    assert_ok(inventory_remember(&now, earlier, &err));
    inventory_free(&now);
    text_free(&bytes);
}

/* A checksum of 0 stands for the true one. */
static void read_inventory(const uint8_t *data, size_t size)
{
    const size_t head = strlen("stoker images 1\n"), tail = sizeof(uint64_t);
    char *bytes = fuzz_string(data, size);
    struct inventory inventory;
    struct error err;
    if (size >= head + tail && memcmp(bytes + size - tail, &(uint64_t){0}, tail) == 0)
        memcpy(bytes + size - tail, &(uint64_t){hash_of_bytes(bytes + head, size - head - tail)},
               tail);
    if (accepts(
            folder_read_inventory(keep_as(FOLDER_INVENTORY, bytes, size).text, &inventory, &err),
            FOLDER_INVENTORY))
        compare(&inventory);
    inventory_free(&inventory);
    free(bytes);
}

static void read_split(const uint8_t *data, size_t size)
{
    struct inventory inventory;
    struct text rows = {0};
    struct error err;
    assert_ok(folder_read_split(keep_as(FOLDER_SPLIT, data, size).text, &rows, &err));
    assert_ok(inventory_of_rows(text_string(&rows), size % 2, &inventory, &err));
    compare(&inventory);
    inventory_free(&inventory);
    text_free(&rows);
}

static void read_seen(const uint8_t *data, size_t size)
{
    struct path folder = keep_as(FOLDER_SEEN, data, size);
    struct exposure first = {0}, second = {0};
    struct error err;
    if (accepts(folder_read_exposure(folder.text, &first, &err), FOLDER_SEEN)) {
        assert_ok(folder_write_exposure(folder.text, &first, &err));
        assert_ok(folder_read_exposure(folder.text, &second, &err));
        assert_int_equal(second.trained.count, first.trained.count);
        assert_int_equal(second.held.count, first.held.count);
        for (size_t i = 0; i < first.trained.count; i++)
            assert_true(pictures_have(&second.trained, first.trained.hashes[i]));
    }
    exposure_free(&first);
    exposure_free(&second);
}

static void read_summary(const uint8_t *data, size_t size)
{
    struct path folder = keep_as(FOLDER_SUMMARY, data, size);
    struct overview overview;
    struct text json = {0};
    struct json *written;
    struct error err;
    overview_read(folder.text, &overview);
    overview_find_seconds(folder.text);
    struct json_writer writer = {&json};
    json_begin_object(&writer, NULL);
    overviews_write(&(struct overviews){&overview, 1}, &writer);
    json_end_object(&writer);
    assert_ok(json_parse(json.data, json.length, JSON_STRICT, &written, &err));
    json_free(written);
    text_free(&json);
}

static void read_lineage(const uint8_t *data, size_t size)
{
    struct lineage lineage;
    if (lineage_read(keep_as(FOLDER_LINEAGE, data, size).text, &lineage))
        assert_true(lineage.step >= 0);
    if (lineage_read(keep_as(FOLDER_LOG, data, size).text, &lineage))
        assert_true(lineage.step >= 0);
    assert_true(strlen(note_read(keep_as(FOLDER_NOTE, data, size).text).text) <= size);
}

/* A name becomes part of a path inside the folder, and must not lead out of it. */
static void read_guesses(const uint8_t *data, size_t size)
{
    struct sorted first = {scratch_path("sorted")}, second = first;
    struct error err;
    scratch_file("sorted/" SORTED_OWN "/guesses", data, size);
    if (accepts(record_read(&first, &err), "guesses")) {
        assert_ok(record_write(&first, &err));
        assert_ok(record_read(&second, &err));
        assert_int_equal(second.count, first.count);
        assert_int_equal(second.class_count, first.class_count);
    }
    for (size_t i = 0; i < second.count; i++) {
        assert_string_equal(second.images[i].name, first.images[i].name);
        assert_string_equal(second.images[i].original, first.images[i].original);
    }
    for (size_t i = 0; i < second.class_count; i++) {
        struct path folder = record_folder_of(first.classes[i]);
        assert_true(*folder.text != '.' && !strchr(folder.text, '/'));
        assert_string_equal(record_class_of(folder.text).text, second.classes[i]);
    }
    sorted_close(&first);
    sorted_close(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_format formats[] = {{'i', read_inventory}, {'p', read_split},
                                                 {'s', read_seen},      {'u', read_summary},
                                                 {'l', read_lineage},   {'g', read_guesses}};
    return fuzz_by_letter(formats, COUNT_OF(formats), data, size);
}
