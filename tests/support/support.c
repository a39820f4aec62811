#include "tests/support/support.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/file.h"

static struct path scratch_folder;

void fail_with(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    fail();
    abort();
}

void check_refusal(enum status status, const struct error *err, const char *words, const char *file,
                   int line)
{
    if (status == STATUS_OK)
        fail_with("%s:%d: accepted, but should be refused with \"%s\"", file, line, words);
    if (!strstr(err->message, words))
        fail_with("%s:%d: refused with \"%s\", not \"%s\"", file, line, err->message, words);
}

void assert_near(const char *what, double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance))
        fail_with("%s is %.12g, not %.12g to within %.3g", what, got, want, tolerance);
}

void assert_contains(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_with("\"%s\" is not in:\n%s", words, text);
}

void *must_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes + 1);
    if (!memory)
        fail_with("out of memory");
    return memory;
}

struct random test_random(uint64_t seed)
{
    return random_stream(seed, 0, 0);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)kind;
    (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_folder.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct path scratch_path(const char *name)
{
    struct error err;
    if (!*scratch_folder.text) {
        const char *chosen = getenv("TMPDIR");
        scratch_folder = path_join(chosen ? chosen : P_tmpdir, "stoker-test-XXXXXX");
        assert_non_null(mkdtemp(scratch_folder.text));
        atexit(remove_scratch);
    }
    struct path path = path_join(scratch_folder.text, name);
    assert_ok(durable_make_folder(path_folder(path.text).text, &err));
    return path;
}

struct path scratch_file(const char *name, const void *bytes, size_t count)
{
    struct path path = scratch_path(name);
    FILE *file = fopen(path.text, "we");
    if (!file || fwrite(bytes, 1, count, file) != count || fclose(file) != 0)
        fail_with("%s: cannot write", path.text);
    return path;
}

struct path fixture_path(const char *name)
{
    const char *chosen = getenv("STOKER_FIXTURES");
    return path_join(chosen ? chosen : FIXTURES, name);
}

void each_fixture(const char *prefix,
                  void (*check)(const char *name, const struct tensor_set *tensors,
                                const struct json *metadata, const void *context),
                  const void *context)
{
    struct listing listing;
    struct error err;
    int found = 0;
    assert_ok(listing_read(fixture_path("").text, &listing, &err));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        if (!string_after(name, prefix) || !string_ends_with(name, ".safetensors"))
            continue;
        struct tensor_set tensors = {0};
        struct tensor_file file;
        assert_ok(tensor_file_open(&file, fixture_path(name).text, name, &err));
        assert_ok(tensor_file_read_all(&file, &tensors, &err));
        check(name, &tensors, file.metadata, context);
        tensor_set_free(&tensors);
        tensor_file_close(&file);
        found++;
    }
    listing_free(&listing);
    assert_true(found > 0);
}

const struct named_tensor *must_find(const struct tensor_set *set, const char *prefix,
                                     const char *name)
{
    const struct named_tensor *tensor = tensor_set_find(set, prefix, name);
    if (!tensor)
        fail_with("there is no tensor %s%s", prefix, name);
    return tensor;
}

void choose_tests(int count, char **words)
{
    if (count > 1)
        cmocka_set_test_filter(words[1]);
}

struct experiment *must_parse(const char *json)
{
    struct experiment *experiment;
    struct error err;
    assert_ok(experiment_parse(json, strlen(json), "test.json", NULL, NULL, 0, &experiment, &err));
    return experiment;
}
