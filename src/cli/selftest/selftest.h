/* `stoker selftest`: its parts, and the report that they add to. */
#pragma once

#include "cli/cli.h"
#include "ops/backend.h"

enum selftest_result { SELFTEST_PASSED, SELFTEST_FAILED, SELFTEST_SKIPPED, SELFTEST_RESULT_COUNT };

struct selftest {
    const struct arguments *arguments;
    /* What the backend is, which is closed after the sums: a GPU may allow only one process. */
    struct backend facts;
    const char *path;
    struct text report;
    int counts[SELFTEST_RESULT_COUNT];
};

/* Prints a line of the report, and saves that so far, lest the machine hang in the next test. */
void selftest_say(struct selftest *selftest, const char *format, ...) PRINTF_LIKE(2, 3);
void selftest_tell(struct selftest *selftest, const char *test, enum selftest_result result,
                   const char *detail);

void selftest_conformance(struct selftest *selftest);
void selftest_speed(struct selftest *selftest);
