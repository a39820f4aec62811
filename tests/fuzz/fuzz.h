/* What the fuzz targets share. A failed assertion ends the process, which libFuzzer reports. */
#pragma once

#include "tests/support/support.h"

/* Each target defines it, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether `call` succeeded. If not, it must have blamed its input, in a message that has `name`.
 * It needs `struct error err` in scope, and `call` to be given it. */
#define accepts(call, name) fuzz_accepts((err = (struct error){0}, (call)), &err, name)
bool fuzz_accepts(enum status status, const struct error *err, const char *name);

/* Terminated. The caller frees it. */
char *fuzz_string(const uint8_t *data, size_t size);

/* One of the small formats that share a target, whose input then begins with the letter. */
struct fuzz_format {
    char letter;
    void (*read)(const uint8_t *data, size_t size);
};

/* Gives the rest of the input to the format that it names, if any. Returns 0. */
int fuzz_by_letter(const struct fuzz_format *formats, int count, const uint8_t *data, size_t size);

/* Opens the file as model.weights does, and matches and reads its tensors. */
void fuzz_weights(const char *path);
