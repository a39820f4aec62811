#include "base/json_tree.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

char *json_as_string(const struct json *value)
{
    return json_is(value, JSON_STRING) ? value->text : NULL;
}

double json_as_number(const struct json *value)
{
    return json_is(value, JSON_NUMBER) ? value->number : (double)NAN;
}

int json_as_int(const struct json *value)
{
    return json_is(value, JSON_NUMBER) ? (int)fmin(fmax(value->number, INT_MIN), INT_MAX) : 0;
}

int json_size(const struct json *container)
{
    const struct json *item;
    int size = 0;
    JSON_EACH (item, container)
        size++;
    return size;
}

struct json *json_item(const struct json *container, int index)
{
    struct json *item;
    JSON_EACH (item, container)
        if (index-- == 0)
            break;
    return item;
}

struct json *json_member(const struct json *object, const char *key)
{
    struct json *member = json_is(object, JSON_OBJECT) && key ? object->child : NULL;
    while (member && strcmp(member->key, key) != 0)
        member = member->next;
    return member;
}

bool json_equal(const struct json *a, const struct json *b)
{
    if (!a || !b || a->kind != b->kind || json_size(a) != json_size(b))
        return false;
    if (a->kind == JSON_STRING)
        return strcmp(a->text, b->text) == 0;
    for (const struct json *ours = a->child, *theirs = b->child; ours && theirs;
         ours = ours->next, theirs = theirs->next)
        if (!json_equal(ours, a->kind == JSON_OBJECT ? json_member(b, ours->key) : theirs))
            return false;
    return a->number == b->number;
}

struct json *json_new(enum json_kind kind)
{
    struct json *value = malloc(sizeof *value);
    if (value)
        *value = (struct json){kind};
    return value;
}

struct json *json_new_flag(bool flag)
{
    return json_new(flag ? JSON_TRUE : JSON_FALSE);
}

struct json *json_new_number(double number)
{
    struct json *value = json_new(JSON_NUMBER);
    if (value)
        value->number = number;
    return value;
}

static struct json *abandon(struct json *value)
{
    json_free(value);
    return NULL;
}

struct json *json_new_string(const char *text)
{
    struct json *value = json_new(JSON_STRING);
    return json_set_string(value, text) ? value : abandon(value);
}

struct json *json_new_numbers(const double *numbers, int count)
{
    struct json *array = json_new(JSON_ARRAY);
    for (int i = 0; i < count; i++)
        if (!json_add(array, NULL, json_new_number(numbers[i])))
            return abandon(array);
    return array;
}

struct json *json_new_strings(const char *const *texts, int count)
{
    struct json *array = json_new(JSON_ARRAY);
    for (int i = 0; i < count; i++)
        if (!json_add(array, NULL, json_new_string(texts[i])))
            return abandon(array);
    return array;
}

struct json *json_copy(const struct json *value)
{
    struct json *copy = !value                       ? NULL
                        : value->kind == JSON_STRING ? json_new_string(value->text)
                                                     : json_new(value->kind);
    if (!copy)
        return NULL;
    copy->number = value->number;
    for (const struct json *child = value->child; child; child = child->next)
        if (!json_add(copy, child->key, json_copy(child)))
            return abandon(copy);
    return copy;
}

void json_free(struct json *value)
{
    if (!value)
        return;
    for (struct json *child = value->child, *next; child; child = next) {
        next = child->next;
        json_free(child);
    }
    free(value->key);
    free(value->text);
    free(value);
}

/* `text` may be the one that it replaces. */
static bool set(char **string, const char *text)
{
    char *copy = text ? strndup(text, strlen(text)) : NULL;
    if (!copy)
        return false;
    free(*string);
    *string = copy;
    return true;
}

bool json_attach(struct json *container, const char *key, struct json *value)
{
    if (!container || !value || (key && !set(&value->key, key)))
        return false;
    *(container->last ? &container->last->next : &container->child) = value;
    container->last = value;
    return true;
}

struct json *json_add(struct json *container, const char *key, struct json *value)
{
    return json_attach(container, key, value) ? value : abandon(value);
}

struct json *json_detach(struct json *container, struct json *child)
{
    struct json *before = NULL;
    if (!child)
        return NULL;
    for (struct json *it = container->child; it != child; it = it->next)
        before = it;
    *(before ? &before->next : &container->child) = child->next;
    if (container->last == child)
        container->last = before;
    child->next = NULL;
    return child;
}

void json_remove(struct json *object, const char *key)
{
    json_free(json_detach(object, json_member(object, key)));
}

bool json_replace(struct json *old, struct json *value)
{
    if (!old || !value) {
        json_free(value);
        return false;
    }
    const struct json was = *old, is = *value;
    *old = (struct json){is.kind, was.key, is.text, is.number, is.child, is.last, was.next};
    *value = (struct json){was.kind, is.key, was.text, .child = was.child};
    json_free(value);
    return true;
}

bool json_set_string(struct json *string, const char *text)
{
    return json_is(string, JSON_STRING) && set(&string->text, text);
}
