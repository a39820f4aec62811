#include "experiment/differences.h"

#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/json_writer.h"
#include "base/path.h"

struct search {
    struct differences *all;
    struct dictionary keys;
    int count, index; /* of the experiments */
    bool layers_are_unlike;
};

static enum status note(struct search *search, const char *key, const struct json *value,
                        struct error *err)
{
    struct differences *all = search->all;
    int row = dictionary_find(&search->keys, key);
    if (row < 0) {
        struct difference fresh = {pool_string(&all->pool, key),
                                   pool_alloc(&all->pool, (size_t)search->count, sizeof(char *))};
        if (!fresh.key || !fresh.values ||
            !memory_reserve(&all->rows, &all->capacity, all->count + 1, sizeof fresh))
            return error_memory(err);
        all->rows[row = (int)all->count++] = fresh;
        TRY(dictionary_add(&search->keys, fresh.key, row, err));
    }
    struct text json = {0};
    json_put_tree(&(struct json_writer){&json}, NULL, value);
    all->rows[row].values[search->index] =
        json.failed ? NULL : pool_string(&all->pool, text_string(&json));
    text_free(&json);
    return all->rows[row].values[search->index] ? STATUS_OK : error_memory(err);
}

/* A list of plain values is one value, and so is an entry of the steering. So are a model's layers,
 * unless every experiment has as many. */
static enum status walk(struct search *search, const char *key, const struct json *value,
                        struct error *err)
{
    if (json_is(value, JSON_ARRAY) && !value->child)
        return STATUS_OK;
    if (!value->child || string_after(key, "steering.") ||
        (search->layers_are_unlike && string_equal(key, "model.layers")) ||
        (json_is(value, JSON_ARRAY) && !json_is(value->child, JSON_OBJECT)))
        return string_equal(key, "name") ? STATUS_OK : note(search, key, value, err);
    int index = 0;
    for (const struct json *member = value->child; member; member = member->next, index++)
        TRY(walk(search, json_key_of(key, member, index).text, member, err));
    return STATUS_OK;
}

static bool differs(const struct difference *row, int count)
{
    for (int i = 0; i < count; i++)
        if (!row->values[i] || !string_equal(row->values[i], row->values[0]))
            return true;
    return false;
}

/* A key that only a later experiment has is noted last. It moves up to the others of its section.
 */
static void gather_sections(struct differences *differences)
{
    struct difference *rows = differences->rows;
    for (size_t i = 1; i < differences->count; i++) {
        struct difference row = rows[i];
        size_t at = i, length = strcspn(row.key, ".") + 1;
        while (at > 0 && strncmp(rows[at - 1].key, row.key, length) != 0)
            at--;
        if (at > 0) {
            memmove(rows + at + 1, rows + at, (i - at) * sizeof row);
            rows[at] = row;
        }
    }
}

enum status differences_find(struct experiment *const *experiments, int count,
                             struct differences *differences, struct error *err)
{
    struct search search = {differences, .count = count};
    enum status status = STATUS_OK;
    *differences = (struct differences){0};
    for (int i = 1; i < count; i++)
        search.layers_are_unlike |=
            experiments[i]->model.layers.count != experiments[0]->model.layers.count;
    for (; status == STATUS_OK && search.index < count; search.index++) {
        struct json *document = NULL;
        status = experiment_to_document(experiments[search.index], &document, err);
        if (status == STATUS_OK)
            status = walk(&search, "", document, err);
        json_free(document);
    }
    dictionary_free(&search.keys);
    size_t kept = 0;
    for (size_t i = 0; i < differences->count; i++)
        if (differs(&differences->rows[i], count))
            differences->rows[kept++] = differences->rows[i];
    differences->count = kept;
    gather_sections(differences);
    return status;
}

struct path difference_words(const struct difference *row, int index)
{
    const char *json = row->values[index];
    struct path words = path_format("%s", json ? json : "-");
    bool is_layers = string_equal(row->key, "model.layers");
    struct json *entry =
        json && (is_layers || string_after(row->key, "steering.")) ? json_from(json) : NULL;
    if (entry && is_layers) {
        words = path_format("%d layers", json_size(entry));
    } else if (entry) {
        const char *command = json_string(entry, "do", ""),
                   *setting = string_after(command, "set ");
        words = path_format("%lld: %s", (long long)json_integer(entry, "step", 0),
                            setting ? setting : command);
    }
    json_free(entry);
    return words;
}

void differences_free(struct differences *differences)
{
    free(differences->rows);
    pool_free(&differences->pool);
    *differences = (struct differences){0};
}
