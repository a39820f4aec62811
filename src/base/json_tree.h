/* A JSON value in memory. A container owns its children, which are a list in their order.
 *
 * Whatever makes a value gives NULL if memory runs out. Whatever only looks at one accepts NULL,
 * and so does whatever is given a value to add, which then fails. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct json {
    enum json_kind {
        JSON_NULL,
        JSON_FALSE,
        JSON_TRUE,
        JSON_NUMBER,
        JSON_STRING,
        JSON_ARRAY,
        JSON_OBJECT
    } kind;
    char *key; /* if it is an object's member */
    char *text;
    double number;
    struct json *child, *last; /* its first and last */
    struct json *next;
};

#define JSON_EACH(item, container) \
    for ((item) = (container) ? (container)->child : NULL; (item); (item) = (item)->next)

static inline bool json_is(const struct json *value, enum json_kind kind)
{
    return value && value->kind == kind;
}

static inline bool json_is_flag(const struct json *value)
{
    return json_is(value, JSON_TRUE) || json_is(value, JSON_FALSE);
}

/* For a value of another kind these give NULL, NaN and 0. The last stops at an int's limits. */
char *json_as_string(const struct json *value);
double json_as_number(const struct json *value);
int json_as_int(const struct json *value);

/* Of a container's children. Both walk the list. */
int json_size(const struct json *container);
struct json *json_item(const struct json *container, int index);

struct json *json_member(const struct json *object, const char *key);

/* Members may be in any order. NULL equals nothing. */
bool json_equal(const struct json *a, const struct json *b);

struct json *json_new(enum json_kind kind);
struct json *json_new_flag(bool flag);
struct json *json_new_number(double number);
struct json *json_new_string(const char *text);
struct json *json_new_numbers(const double *numbers, int count);
struct json *json_new_strings(const char *const *texts, int count);
struct json *json_copy(const struct json *value);

/* Not for one that is still in a container. */
void json_free(struct json *value);

/* `key` is NULL for an array. If it fails, the caller still owns the value. */
bool json_attach(struct json *container, const char *key, struct json *value);

/* The same, for a value that has just been made. Gives it; or frees it, and gives NULL. */
struct json *json_add(struct json *container, const char *key, struct json *value);

/* Gives the child, which the caller then owns. */
struct json *json_detach(struct json *container, struct json *child);
void json_remove(struct json *object, const char *key);

/* `old` comes to hold what `value` did, under its own key, and `value` is freed. */
bool json_replace(struct json *old, struct json *value);
bool json_set_string(struct json *string, const char *text);
