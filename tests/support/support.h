/* What the C tests share. A comparison here fails on NaN. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/path.h"
#include "base/random.h"
#include "base/strings.h"
#include "workload/workload.h"

#include "experiment/experiment.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka's own fail() is not known to compilers as the end. */
_Noreturn void fail_with(const char *format, ...) PRINTF_LIKE(1, 2);

/* These two need `struct error err` in scope, and `call` to be given it. */
#define assert_ok(call) \
    ((call) == STATUS_OK ? (void)0 : fail_with("%s:%d: %s", __FILE__, __LINE__, err.message))
#define assert_refused(call, words) check_refusal(call, &err, words, __FILE__, __LINE__)
void check_refusal(enum status status, const struct error *err, const char *words, const char *file,
                   int line);

void assert_near(const char *what, double got, double want, double tolerance);
void assert_contains(const char *text, const char *words);

/* Zeroed, or the test fails. */
void *must_allocate(size_t bytes);

struct random test_random(uint64_t seed);

/* A name in an empty folder that goes when the program ends. Its parents are made. */
struct path scratch_path(const char *name);
struct path scratch_file(const char *name, const void *bytes, size_t count);

/* In tests/fixtures, or where STOKER_FIXTURES says. */
struct path fixture_path(const char *name);

/* Calls `check` on each fixture whose name starts so, and fails if there is none. */
void each_fixture(const char *prefix,
                  void (*check)(const char *name, const struct tensor_set *tensors,
                                const struct json *metadata, const void *context),
                  const void *context);
const struct named_tensor *must_find(const struct tensor_set *set, const char *prefix,
                                     const char *name);

/* A test program's first argument, if it has one, is a pattern of the tests to run. */
void choose_tests(int count, char **words);

struct experiment *must_parse(const char *json);
