#include "data/changes.h"

#include <stdlib.h>

#include "base/dictionary.h"
#include "base/format.h"
#include "base/unicode.h"

struct candidate {
    uint64_t key; /* first, for hash_compare() */
    const struct inventory_item *item;
};

/* The items of one inventory that have no partner in the other yet. */
struct unpaired {
    struct candidate *candidates;
    size_t count;
};

/* An item whose key is 0 pairs with none. */
typedef uint64_t pairing_key(const struct inventory_item *item);

static uint64_t by_picture_and(const struct inventory_item *item, uint64_t other)
{
    return item->picture
               ? hash_of_bytes((const uint64_t[]){item->picture, other}, 2 * sizeof(uint64_t))
               : 0;
}

static uint64_t by_all(const struct inventory_item *item)
{
    return by_picture_and(item, item->name + item->labels + item->source);
}

static uint64_t by_picture_and_name(const struct inventory_item *item)
{
    return by_picture_and(item, item->name);
}

static uint64_t by_picture_and_labels(const struct inventory_item *item)
{
    return by_picture_and(item, item->labels);
}

static uint64_t by_picture(const struct inventory_item *item)
{
    return item->picture;
}

static uint64_t by_name(const struct inventory_item *item)
{
    return item->name;
}

static bool gather(const struct inventory *inventory, struct unpaired *unpaired)
{
    unpaired->candidates = calloc(inventory->count + 1, sizeof *unpaired->candidates);
    for (size_t i = 0; unpaired->candidates && i < inventory->count; i++)
        if (!inventory_is_past(&inventory->items[i]))
            unpaired->candidates[unpaired->count++].item = &inventory->items[i];
    return unpaired->candidates != NULL;
}

static void sort_by(struct unpaired *unpaired, pairing_key *key)
{
    for (size_t i = 0; i < unpaired->count; i++)
        unpaired->candidates[i].key = key(unpaired->candidates[i].item);
    qsort(unpaired->candidates, unpaired->count, sizeof *unpaired->candidates, hash_compare);
}

static void count_pair(const struct inventory_item *was, const struct inventory_item *is,
                       struct changes *changes)
{
    bool is_relabelled = was->labels && was->labels != is->labels;
    changes->relabelled += is_relabelled;
    changes->edited += was->contents && was->contents != is->contents;
    changes->moved += !is_relabelled && (was->name != is->name || was->source != is->source);
}

static void pair_by(pairing_key *key, struct unpaired *was, struct unpaired *is,
                    struct changes *changes)
{
    sort_by(was, key);
    sort_by(is, key);
    const struct candidate *old = was->candidates, *old_end = old + was->count;
    const struct candidate *new = is->candidates, *new_end = new + is->count;
    was->count = is->count = 0;
    while (old < old_end || new < new_end) {
        if (new == new_end || (old < old_end && (old->key < new->key || old->key == 0)))
            was->candidates[was->count++] = *old++;
        else if (old == old_end || new->key < old->key)
            is->candidates[is->count++] = *new ++;
        else
            count_pair(old++->item, new ++->item, changes);
    }
}

enum status changes_count(const struct inventory *was, const struct inventory *is,
                          struct changes *changes, struct error *err)
{
    /* The closest likeness comes first, so that copies of one picture pair with their own. */
    static pairing_key *const keys[] = {by_all, by_picture_and_name, by_picture_and_labels,
                                        by_picture, by_name};
    struct unpaired old = {0}, new = {0};
    bool has_room = gather(was, &old) && gather(is, &new);
    for (int i = 0; has_room && i < COUNT_OF(keys); i++)
        pair_by(keys[i], &old, &new, changes);
    changes->removed = (int)old.count;
    changes->added = (int)new.count;
    for (size_t i = 0; i < new.count; i++)
        changes->added_held += new.candidates[i].item->use == USE_HELD;
    free(old.candidates);
    free(new.candidates);
    return has_room ? STATUS_OK : error_memory(err);
}

/* Those of `names` that `others` lacks. */
static enum status subtract(struct name_list names, struct name_list others, struct pool *pool,
                            struct name_list *rest, struct error *err)
{
    struct dictionary known = {0};
    const char **items = pool_alloc(pool, (size_t)names.count + 1, sizeof *items);
    enum status status = items ? STATUS_OK : error_memory(err);
    for (int i = 0; status == STATUS_OK && i < others.count; i++) {
        const char *name =
            pool_string(pool, unicode_normalise(others.items[i], UNICODE_COMPOSED).text);
        if (!name)
            status = error_memory(err);
        else if (dictionary_find(&known, name) < 0)
            status = dictionary_add(&known, name, i, err);
    }
    *rest = (struct name_list){items};
    for (int i = 0; status == STATUS_OK && i < names.count; i++)
        if (dictionary_find(&known, unicode_normalise(names.items[i], UNICODE_COMPOSED).text) < 0)
            items[rest->count++] = names.items[i];
    dictionary_free(&known);
    return status;
}

enum status changes_list_classes(struct name_list was, struct name_list is, struct pool *pool,
                                 struct changes *changes, struct error *err)
{
    TRY(subtract(is, was, pool, &changes->new_classes, err));
    return subtract(was, is, pool, &changes->lost_classes, err);
}

bool changes_are_any(const struct changes *changes)
{
    return changes->added || changes->removed || changes->relabelled || changes->edited ||
           changes->moved || changes->new_classes.count || changes->lost_classes.count;
}

static void describe_classes(const char *kind, struct name_list classes, struct text *phrase)
{
    enum { MOST_NAMED = 5 };
    if (classes.count == 0)
        return;
    text_add_item(phrase, "; ", kind);
    text_add(phrase, classes.count > 1 ? " classes: " : " class: ");
    for (int i = 0; i < MIN(classes.count, MOST_NAMED); i++) {
        text_add(phrase, i > 0 ? ", " : "");
        text_add_printable(phrase, classes.items[i]);
    }
    if (classes.count > MOST_NAMED)
        text_printf(phrase, " and %s more", format_count(classes.count - MOST_NAMED).text);
}

void changes_describe(const struct changes *changes, struct text *text)
{
    const struct {
        const char *verb;
        int count;
    } counts[] = {{"added", changes->added},
                  {"removed", changes->removed},
                  {"relabelled", changes->relabelled},
                  {"edited", changes->edited},
                  {"moved", changes->moved}};
    struct text phrase = {0};
    describe_classes("new", changes->new_classes, &phrase);
    describe_classes("lost", changes->lost_classes, &phrase);
    for (int i = 0, told = 0; i < COUNT_OF(counts); i++) {
        if (counts[i].count == 0)
            continue;
        const char *noun = told > 0 ? "" : counts[i].count == 1 ? "image " : "images ";
        text_add_item(&phrase, told++ > 0 ? ", " : "; ", format_count(counts[i].count).text);
        text_printf(&phrase, " %s%s", noun, counts[i].verb);
    }
    text_add(text, text_string(&phrase));
    text->failed |= phrase.failed;
    text_free(&phrase);
}

void changes_write(const struct changes *changes, struct json_writer *writer)
{
    json_put_integer(writer, "added", changes->added);
    json_put_integer(writer, "added_held_out", changes->added_held);
    json_put_integer(writer, "removed", changes->removed);
    json_put_integer(writer, "relabelled", changes->relabelled);
    json_put_integer(writer, "edited", changes->edited);
    json_put_integer(writer, "moved", changes->moved);
    json_put_strings(writer, "new_classes", changes->new_classes.items, changes->new_classes.count);
    json_put_strings(writer, "lost_classes", changes->lost_classes.items,
                     changes->lost_classes.count);
}
