/* The user's caches, of the census, of features and of a GPU's verdicts; and a run's engines.json,
 * which is read with the last. Damage to a cache may cost only time. */
#include <stdlib.h>
#include <string.h>

#include "base/caches.h"
#include "base/file.h"
#include "data/census_cache.h"
#include "folder/run_engines.h"
#include "probe/feature_file.h"
#include "proof/examiner.h"
#include "proof/referee.h"
#include "proof/verdicts.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_ENTRIES = 16, FEATURE_KEY = 1, FEATURE_WIDTH = 3 };

/* The input is written as entries, which gives it a checksum; and then in place of their file. */
static void read_census(const uint8_t *data, size_t size)
{
    struct image_digest digests[MOST_ENTRIES];
    struct thumbnail thumbnails[MOST_ENTRIES];
    struct census_entry entry;
    struct census_cache cache = {0};
    struct source source = {"/a", .sample_count = MIN(size / sizeof entry, MOST_ENTRIES)};
    uint64_t keys[MOST_ENTRIES];
    for (size_t i = 0; i < source.sample_count; i++) {
        memcpy(&entry, data + i * sizeof entry, sizeof entry);
        keys[i] = entry.key;
        digests[i] = entry.digest;
        thumbnails[i] = entry.thumbnail;
    }
    census_cache_write(&source, &(struct census){digests, thumbnails}, keys);
    census_cache_read(&source, &cache);
    for (size_t i = 0; i < source.sample_count; i++) {
        const struct census_entry *found = census_cache_find(&cache, keys[i]);
        assert_int_equal(found ? found->key : 0, keys[i]);
    }

    struct listing files;
    struct error err;
    assert_ok(listing_read(path_in_cache(CACHE_CENSUS).text, &files, &err));
    assert_int_equal(files.count, 1);
    scratch_file(path_join("cache/" CACHE_CENSUS, files.entries[0].name).text, data, size);
    census_cache_read(&source, &cache);
    census_cache_find(&cache, 1);
    census_cache_free(&cache);
    listing_free(&files);
}

struct scan {
    size_t count, odd_count;
    int64_t last_place;
    uint64_t last_id;
};

static void count_record(void *context, int64_t place, const struct feature_record *record)
{
    struct scan *scan = context;
    *scan = (struct scan){scan->count + 1, scan->odd_count + record->id % 2, place, record->id};
}

static bool is_odd(void *context, uint64_t id)
{
    (void)context;
    return id % 2;
}

/* A checksum of 0 stands for the true one. */
static void seal_records(const struct feature_file *file, const uint8_t *data, size_t size)
{
    char *bytes = fuzz_string(data, size);
    for (size_t at = 0; at + file->record_bytes <= size; at += file->record_bytes) {
        struct feature_record *record = (void *)(bytes + at);
        if (record->checksum == 0)
            record->checksum =
                hash_of_bytes(&record->id, sizeof record->id + file->vector_bytes) ^ file->key;
    }
    scratch_file(path_format("cache/" CACHE_FEATURES "/%016x.features", FEATURE_KEY).text, bytes,
                 size);
    free(bytes);
}

static void read_features(const uint8_t *data, size_t size)
{
    struct scan before = {0}, after = {0};
    struct feature_file file;
    struct error err;
    float vector[FEATURE_WIDTH] = {0};
    assert_ok(feature_file_open(&file, FEATURE_KEY, FEATURE_WIDTH, &err));
    seal_records(&file, data, size);
    feature_file_create(&file);
    feature_file_make_room(&file, 1);
    feature_file_append(&file, 2, vector);
    feature_file_scan(&file, count_record, &before);
    assert_int_equal(before.last_id, 2);
    assert_true(feature_file_read(&file, before.last_place, before.last_id, vector));
    assert_true(feature_file_compact(&file, is_odd, NULL));
    feature_file_scan(&file, count_record, &after);
    assert_int_equal(after.count, before.odd_count);
    feature_file_close(&file);
}

/* NOLINTBEGIN(*-reserved-*): the linker's names */
enum status __wrap_examiner_ask(struct examiner *examiner, struct inquiry inquiry,
                                struct reply *reply, struct error *err);
void __wrap_examiner_dismiss(struct examiner *examiner);

/* A GPU with three engines, of which two are sound. */
enum status __wrap_examiner_ask(struct examiner *examiner, struct inquiry inquiry,
                                struct reply *reply, struct error *err)
{
    (void)examiner, (void)err;
    *reply = (struct reply){.engines = {3, 2, {{"faulty"}, {"fast"}, {"plain"}}}, .seconds = 1};
    if (*inquiry.engine.text && !string_equal(inquiry.engine.text, "fast") &&
        !string_equal(inquiry.engine.text, "plain"))
        error_format(&reply->error, ERR_BACKEND, "it is wrong");
    return STATUS_OK;
}

void __wrap_examiner_dismiss(struct examiner *examiner)
{
    (void)examiner;
}
/* NOLINTEND(*-reserved-*) */

/* Gives the record that it would leave. */
static struct text hold_contest(struct backend backend, const char *record, enum referee_way way)
{
    const struct op op = {OP_CONVERT, .inputs = {{DTYPE_F32, SHAPE(1)}}};
    struct text left = {0}, lines = {0};
    struct error err;
    assert_ok(referee_appoint(&backend, record, way, &err));
    if (accepts(backend.referee->examine(backend.referee, &(struct labelled_op){"a", &op}, 1, &err),
                "self-check"))
        assert_true(way == REFEREE_TRUSTS || backend.referee->engine_of(backend.referee, &op));
    referee_write_record(&backend, &left);
    referee_explain(&backend, &lines);
    referee_name_choices(&backend, (char[16]){0}, 16);
    backend.referee->free(backend.referee);
    text_free(&lines);
    return left;
}

/* A line of engines.json, and then the verdicts. */
static void read_engines(const uint8_t *data, size_t size)
{
    const struct backend backend = {.processor = "gpu", .card = "card"};
    const uint8_t *line_end = memchr(data, '\n', size);
    size_t length = line_end ? (size_t)(line_end - data) : size;
    struct verdicts verdicts;
    verdicts_open(&verdicts, &backend);
    scratch_file(path_join("cache/" CACHE_GPUS, path_name(verdicts.path.text)).text, data + length,
                 size - length);
    verdicts_close(&verdicts);

    struct pool pool = {0};
    struct experiment experiment = {.pool = &pool};
    struct path folder = path_folder(scratch_file("engines.json", data, length).text);
    struct error err;
    accepts(run_engines_read(folder.text, &experiment, &err), "engines.json");
    struct text left =
        hold_contest(backend, experiment.runtime.engines, (enum referee_way)(size % 3));
    struct text again = hold_contest(backend, left.data, REFEREE_TIMES);
    text_free(&left);
    text_free(&again);
    pool_free(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_format formats[] = {
        {'c', read_census}, {'f', read_features}, {'e', read_engines}};
    static bool has_own_cache;
    if (!has_own_cache) {
        assert_int_equal(setenv("XDG_CACHE_HOME", scratch_path("cache").text, true), 0);
        assert_int_equal(unsetenv(FEATURE_LIMIT_VARIABLE), 0);
        has_own_cache = true;
    }
    return fuzz_by_letter(formats, COUNT_OF(formats), data, size);
}
