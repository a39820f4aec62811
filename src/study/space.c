#include "study/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "experiment/schema.h"

enum { MOST_CHOICES = SPEC_MOST_STUDY_TRIALS };

/* A range's values are rounded to about this share of it, so that they can be read and typed. */
static const double finest_share = 1e-3;

struct reading {
    struct space *space;
    struct json *document;
    const char *folder; /* where relative paths start; or NULL */
    struct dimension dimension;
    const struct field *field;
};

static enum status set(struct reading *reading, const char *words, const struct json **value,
                       struct error *err)
{
    return experiment_patch(reading->document, (struct setting){reading->dimension.key, words},
                            &reading->field, value, err);
}

static enum status add_choice(struct reading *reading, const char *words, struct error *err)
{
    struct dimension *dimension = &reading->dimension;
    const struct json *value;
    if (!*words)
        return error_set(err, ERR_INPUT, "%s: one of its values is empty", dimension->key);
    TRY(set(reading, words, &value, err));
    struct path plain = space_value_words(words);
    if (reading->field && reading->field->type == FIELD_PATH && json_is(value, JSON_STRING) &&
        !path_is_url(plain.text))
        TRY(set(reading, path_resolve(reading->folder, plain.text).text, &value, err));
    const char *json = json_to_pool(value, &reading->space->pool);
    if (!json)
        return error_memory(err);
    if (strlen(json) >= PATH_MAX)
        return error_set(err, ERR_INPUT, "%s: a value may have at most %d bytes", dimension->key,
                         PATH_MAX - 1);
    if (string_index(dimension->choices, json) >= 0)
        return error_set(err, ERR_INPUT, "%s: it has %.80s twice", dimension->key, json);
    dimension->choices[dimension->choice_count++] = json;
    dimension->is_ordered &= json_is(value, JSON_NUMBER) != 0;
    return STATUS_OK;
}

static enum status begin_list(struct reading *reading, size_t count, struct error *err)
{
    struct dimension *dimension = &reading->dimension;
    if (count == 0 || count > MOST_CHOICES)
        return error_set(err, ERR_INPUT, "%s: it needs from 1 to %d values", dimension->key,
                         MOST_CHOICES);
    dimension->choices = pool_alloc(&reading->space->pool, count + 1, sizeof *dimension->choices);
    return dimension->choices ? STATUS_OK : error_memory(err);
}

/* The first comma that is not inside brackets or quotes, or the end. */
static size_t span_of_item(const char *words)
{
    bool is_quoted = false;
    size_t at = 0;
    for (int depth = 0; words[at] && (is_quoted || depth > 0 || words[at] != ','); at++) {
        if (is_quoted && words[at] == '\\' && words[at + 1])
            at++;
        else if (words[at] == '"')
            is_quoted ^= true;
        else if (!is_quoted)
            depth += (strchr("[{", words[at]) != NULL) - (strchr("]}", words[at]) != NULL);
    }
    return at;
}

static enum status read_list(struct reading *reading, const char *words, struct error *err)
{
    size_t count = 1;
    for (const char *at = words; *(at += span_of_item(at)); at++)
        count++;
    TRY(begin_list(reading, count, err));
    char *rest = pool_string(&reading->space->pool, words);
    if (!rest)
        return error_memory(err);
    for (size_t length; count-- > 0; rest += length + 1) {
        rest[length = span_of_item(rest)] = '\0';
        TRY(add_choice(reading, string_trim(rest), err));
    }
    return STATUS_OK;
}

static enum status read_range(struct reading *reading, const char *words, struct error *err)
{
    struct dimension *own = &reading->dimension;
    const char *after = string_after(words, "log:");
    struct path ends = path_format("%s", after ? after : words);
    char *dots = strstr(ends.text, "..");
    own->is_log = after != NULL;
    own->is_integer = reading->field->type == FIELD_INTEGER;
    if (dots)
        *dots = '\0';
    if (!dots || dots[2] == '.' || !string_to_number(string_trim(ends.text), &own->low) ||
        !string_to_number(string_trim(dots + 2), &own->high))
        return error_set(err, ERR_INPUT, "%s: \"%.80s\" is not LOW..HIGH or log:LOW..HIGH",
                         own->key, words);
    const char *fault =
        !(own->low < own->high)        ? "its first end must be the lower"
        : own->is_log && own->low <= 0 ? "a log range must lie above 0"
        : own->is_integer && (own->low != floor(own->low) || own->high != floor(own->high))
            ? "the key takes whole numbers"
            : NULL;
    return fault ? error_set(err, ERR_INPUT, "%s=%.80s: %s", own->key, words, fault) : STATUS_OK;
}

/* Only a key that takes numbers can have a range, since a path may have two dots. */
static enum status read_words(struct reading *reading, const char *words, struct error *err)
{
    bool may_be_range = (strstr(words, "..") || string_after(words, "log:")) && !strchr(words, ',');
    if (may_be_range)
        TRY(set(reading, "1", &(const struct json *){0}, err));
    bool is_range = may_be_range && reading->field &&
                    (reading->field->type == FIELD_INTEGER || reading->field->type == FIELD_NUMBER);
    return (is_range ? read_range : read_list)(reading, words, err);
}

static enum status read_array(struct reading *reading, const struct json *array, struct error *err)
{
    TRY(begin_list(reading, (size_t)json_size(array), err));
    for (const struct json *item = array->child; item; item = item->next) {
        const char *json = json_to_pool(item, &reading->space->pool);
        TRY(json ? add_choice(reading, json, err) : error_memory(err));
    }
    return STATUS_OK;
}

static int by_number(const void *a, const void *b)
{
    double first = strtod(*(const char *const *)a, NULL);
    double second = strtod(*(const char *const *)b, NULL);
    return (first > second) - (first < second);
}

static bool is_inside(const char *key, const char *outer)
{
    const char *rest = string_after(key, outer);
    return rest && *rest == '.';
}

static enum status check_key(const struct space *space, const char *key, struct error *err)
{
    for (const struct dimension *own = space->dimensions; own < space->dimensions + space->count;
         own++)
        if (is_inside(key, own->key) || is_inside(own->key, key))
            return error_set(err, ERR_INPUT, "%s: %s is varied too, and one is part of the other",
                             key, own->key);
    if (string_after(key, "study") || string_equal(key, "name") || string_equal(key, "version"))
        return error_set(err, ERR_INPUT, "%s: it does not affect a trial, so it cannot be varied",
                         key);
    if (string_equal(key, "eval.metric") || string_equal(key, "eval"))
        return error_set(err, ERR_INPUT, "%s: all trials must be ranked by one metric", key);
    if (space->count == SPACE_MOST_KEYS && space_find(space, key) == UNSET)
        return error_set(err, ERR_INPUT, "%s: at most %d keys can be varied", key, SPACE_MOST_KEYS);
    return STATUS_OK;
}

/* From the array, or if that is NULL from the words. */
static enum status add(struct reading reading, struct setting words, const struct json *array,
                       struct error *err)
{
    struct space *space = reading.space;
    struct dimension *own = &reading.dimension;
    TRY(check_key(space, words.key, err));
    *own = (struct dimension){pool_string(&space->pool, words.key), .is_ordered = true};
    if (!own->key)
        return error_memory(err);
    TRY(array ? read_array(&reading, array, err) : read_words(&reading, words.value, err));
    if (own->choices && own->is_ordered)
        qsort(own->choices, (size_t)own->choice_count, sizeof *own->choices, by_number);
    own->is_light =
        string_equal(own->key, "seed") ||
        (reading.field && reading.field->type == FIELD_NUMBER && experiment_is_steerable(own->key));
    int place = space_find(space, own->key);
    space->dimensions[place == UNSET ? space->count++ : place] = *own;
    return STATUS_OK;
}

enum status space_add(struct space *space, struct json *document, struct setting words,
                      struct error *err)
{
    return add((struct reading){space, document}, words, NULL, err);
}

enum status space_read(struct space *space, struct json *document, const struct json *vary,
                       const char *folder, struct error *err)
{
    for (const struct json *item = vary->child; item; item = item->next) {
        struct setting words = {item->key, json_as_string(item)};
        char *rest = !words.key && words.value ? pool_string(&space->pool, words.value) : NULL;
        if (rest) {
            words.key = strsep(&rest, "=");
            words.value = rest;
        }
        if (!words.key || !(words.value || json_is(item, JSON_ARRAY)))
            return error_set(err, ERR_INPUT,
                             "each key needs a list or a range, as in {\"optimizer.lr\": [0.01, "
                             "0.1], \"ema.decay\": \"0.9..0.999\"}");
        TRY(add((struct reading){space, document, folder}, words, words.value ? NULL : item, err));
    }
    return STATUS_OK;
}

void space_free(struct space *space)
{
    pool_free(&space->pool);
    *space = (struct space){0};
}

struct path space_number(double number)
{
    struct text text = {0};
    json_put_number(&(struct json_writer){&text}, NULL, number);
    struct path json = path_format("%s", text_string(&text));
    text_free(&text);
    return json;
}

void space_write(const struct space *space, struct json_writer *writer)
{
    json_begin_object(writer, NULL);
    for (const struct dimension *own = space->dimensions; own < space->dimensions + space->count;
         own++) {
        if (!own->choices) {
            json_put_string(writer, own->key,
                            path_format("%s%s..%s", own->is_log ? "log:" : "",
                                        space_number(own->low).text, space_number(own->high).text)
                                .text);
            continue;
        }
        json_begin_array(writer, own->key);
        for (int i = 0; i < own->choice_count; i++)
            json_put_raw(writer, NULL, own->choices[i]);
        json_end_array(writer);
    }
    json_end_object(writer);
}

void space_write_setting(const struct space *space, const char *name, const char *const *values,
                         struct json_writer *writer)
{
    json_begin_object(writer, name);
    json_flatten(writer);
    for (int i = 0; i < space->count; i++)
        json_put_raw(writer, space->dimensions[i].key, values[i]);
    json_end_object(writer);
}

double space_size(const struct space *space)
{
    double size = 1;
    for (const struct dimension *own = space->dimensions; own < space->dimensions + space->count;
         own++)
        size *= own->choices      ? own->choice_count
                : own->is_integer ? own->high - own->low + 1
                                  : (double)INFINITY;
    return size;
}

int space_find(const struct space *space, const char *key)
{
    for (int i = 0; i < space->count; i++)
        if (string_equal(space->dimensions[i].key, key))
            return i;
    return UNSET;
}

/* On its scale. Whole numbers at the ends get as much of a range as the others. */
static double scaled(const struct dimension *dimension, double value)
{
    return dimension->is_log ? log(value) : value;
}

static double first_end(const struct dimension *dimension)
{
    return scaled(dimension, dimension->low - 0.5 * dimension->is_integer);
}

static double width(const struct dimension *dimension)
{
    return scaled(dimension, dimension->high + 0.5 * dimension->is_integer) - first_end(dimension);
}

struct path dimension_value(const struct dimension *dimension, double place)
{
    if (dimension->choices) {
        int count = dimension->choice_count;
        int choice = (int)(dimension->is_ordered ? place * count : place);
        return path_format("%s", dimension->choices[CLAMP(choice, 0, count - 1)]);
    }
    double value = first_end(dimension) + place * width(dimension);
    value = dimension->is_log ? exp(value) : value;
    double grain = finest_share * width(dimension) * (dimension->is_log ? value : 1);
    int digits = (int)CLAMP(floor(log10(fabs(value))) - floor(log10(grain)), 0, 16);
    value = dimension->is_integer ? round(value) + 0
                                  : strtod(path_format("%.*e", digits, value).text, NULL);
    return space_number(CLAMP(value, dimension->low, dimension->high));
}

double dimension_place(const struct dimension *dimension, const char *value)
{
    double number;
    if (dimension->choices) {
        int choice = string_index(dimension->choices, value);
        return choice < 0              ? (double)NAN
               : dimension->is_ordered ? (choice + 0.5) / dimension->choice_count
                                       : choice;
    }
    if (!string_to_number(value, &number))
        return (double)NAN;
    number = CLAMP(number, dimension->low, dimension->high);
    return (scaled(dimension, number) - first_end(dimension)) / width(dimension);
}

bool space_shares_data(const struct space *space, const char *const *first,
                       const char *const *second)
{
    static const char *const keys[] = {"data", "paths", "reid", "model.weights", "aux_models"};
    for (int i = 0; i < space->count; i++) {
        const char *own = space->dimensions[i].key;
        for (int key = 0; key < COUNT_OF(keys) && !string_equal(first[i], second[i]); key++)
            if (string_equal(own, keys[key]) || is_inside(own, keys[key]) ||
                is_inside(keys[key], own))
                return false;
    }
    return true;
}

struct path space_value_words(const char *value)
{
    struct json *string = *value == '"' ? json_from(value) : NULL;
    struct path words = path_format("%s", string ? string->text : value);
    json_free(string);
    return words;
}

struct path space_setting_words(const struct space *space, const char *const *values)
{
    struct path words = path_format("%s", space->count ? "" : "the experiment as it is");
    for (int i = 0; i < space->count; i++)
        words = path_format("%s%s%s=%s", words.text, i ? " " : "", space->dimensions[i].key,
                            space_value_words(values[i]).text);
    return words;
}
