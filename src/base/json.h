/* Reading JSON. Trailing text, duplicate keys and numbers that overflow are errors. The value that
 * comes of it is in json_tree.h, and writing is in json_writer.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/json_tree.h"

enum json_dialect {
    JSON_STRICT,
    JSON_RELAXED, /* as people type it, with comments and trailing commas */
};

/* Errors give the line and column. The caller frees *out with json_free(). */
enum status json_parse(const char *text, size_t length, enum json_dialect dialect,
                       struct json **out, struct error *err);
enum status json_read_file(const char *path, size_t limit, enum json_dialect dialect,
                           struct json **out, struct error *err);

/* For a text that the program itself has written. NULL if memory runs out. */
struct json *json_from(const char *text);

/* At least as many as parsing would make, each of which takes some 100 bytes. */
size_t json_count_values(const char *text, size_t length);

/* All of these accept a NULL object, and give the fallback for a missing or mistyped member. */
const char *json_string(const struct json *object, const char *key, const char *fallback);
double json_number(const struct json *object, const char *key, double fallback);
int64_t json_integer(const struct json *object, const char *key, int64_t fallback);
bool json_flag(const struct json *object, const char *key);
int json_choice(const struct json *object, const char *key,
                const char *const *names); /* or the first */

/* Whether `value` is a whole number that a double holds exactly. */
bool json_is_integer(const struct json *value);

/* The dotted key of an object's member, or of an array's item number `index`. */
struct json_key {
    char text[256];
} json_key_of(const char *parent, const struct json *child, int index);
