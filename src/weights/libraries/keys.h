/* What a library's config.json calls the keys of model.config. One table reads and writes them. */
#pragma once

#include "base/json_writer.h"

/* Gives NULL for a value that the other side cannot have. `config` is Stoker's, as far as the rows
 * before have filled it. */
typedef struct json *key_converter(const struct json *value, const struct json *config,
                                   bool inwards);

/* A table ends in a zeroed row. A row without `ours` is a setting that Stoker does not follow: it
 * must be `usual`, or if it has no such value it makes no difference to the outputs. */
struct library_key {
    const char *theirs, *ours;
    const char *usual; /* as JSON: what it is where it is left out */
    key_converter *convert;
    bool is_real; /* Python must read it as a float, even if it is whole */
};

/* A side, which may also be given as two equal ones. */
key_converter key_square;

/* Adds to `config`. Refuses, by its name, a setting that Stoker does not follow. */
enum status keys_read(const struct library_key *keys, const struct json *theirs,
                      struct json *config, struct error *err);
enum status keys_refuse(const struct json *setting, struct error *err);
bool keys_have(const struct library_key *keys, const char *theirs);

/* Leaves out what is as in `base`, which may be NULL, and what the library cannot say. */
void keys_write(const struct library_key *keys, const struct json *config, const struct json *base,
                struct json_writer *writer);

/* Takes `value`, which may be NULL from a failed allocation. */
enum status keys_set(struct json *object, const char *key, struct json *value, struct error *err);
