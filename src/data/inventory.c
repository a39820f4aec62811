/* On disk it is a version, the items, and a checksum of those. */
#include "data/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "base/unicode.h"
#include "data/dataset.h"

static const char version[] = "stoker images 1\n";
enum { VERSION_BYTES = sizeof version - 1 };

_Static_assert(sizeof(struct inventory_item) == 40 + THUMBNAIL_PIXELS, "files have this layout");

static enum status add(struct inventory *inventory, struct inventory_item item, struct error *err)
{
    if (!memory_reserve(&inventory->items, &inventory->capacity, inventory->count + 1, sizeof item))
        return error_memory(err);
    inventory->items[inventory->count++] = item;
    return STATUS_OK;
}

/* Of the name as split.csv spells it. Two splits may each have a cat/1.jpg. */
static uint64_t hash_name(const char *cell, enum split_kind source)
{
    return hash_of_string(cell) + source;
}

static uint64_t hash_labels(const struct sample *sample, const uint64_t *classes)
{
    uint64_t sum = 1;
    for (int n = 0, label; (label = sample_label(sample, n)) != UNSET; n++)
        sum += classes[label];
    return sum;
}

static enum status take_source(const struct dataset *dataset, enum split_kind kind,
                               struct inventory *inventory, struct error *err)
{
    const struct source *source = &dataset->sources[kind];
    const struct census *census = &dataset->censuses[kind];
    uint64_t *classes = calloc(source->class_count + 1, sizeof *classes);
    struct text cell = {0};
    enum status status = classes ? STATUS_OK : error_memory(err);
    for (size_t c = 0; status == STATUS_OK && c < source->class_count; c++)
        classes[c] = hash_of_string(unicode_normalise(source->classes[c], UNICODE_COMPOSED).text);
    for (size_t i = 0; status == STATUS_OK && i < source->sample_count; i++) {
        const struct sample *sample = &source->samples[i];
        struct inventory_item item = {.picture = census->digests[i].picture,
                                      .contents = census->digests[i].contents,
                                      .labels = hash_labels(sample, classes),
                                      .source = kind,
                                      .use = kind == SPLIT_TRAIN ? USE_TRAINED : USE_SCORED};
        if (sample->name) {
            text_clear(&cell);
            text_add_cell(&cell, sample->name);
            item.name = hash_name(text_string(&cell), kind);
        }
        if (census->thumbnails)
            item.thumbnail = census->thumbnails[i];
        status = cell.failed ? error_memory(err) : add(inventory, item, err);
    }
    text_free(&cell);
    free(classes);
    return status;
}

enum status inventory_take(const struct dataset *dataset, struct inventory *inventory,
                           struct error *err)
{
    *inventory = (struct inventory){0};
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        TRY(take_source(dataset, kind, inventory, err));
    return STATUS_OK;
}

static uint64_t identity_of(const struct inventory_item *item)
{
    return hash_of_bytes((const uint64_t[]){item->name, item->picture, inventory_was_trained(item)},
                         3 * sizeof(uint64_t));
}

enum status inventory_remember(struct inventory *inventory, const struct inventory *earlier,
                               struct error *err)
{
    struct pictures known = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < inventory->count; i++)
        if (inventory->items[i].use != USE_SCORED)
            status = pictures_add(&known, identity_of(&inventory->items[i]), err);
    pictures_sort(&known);
    for (size_t i = 0; status == STATUS_OK && i < earlier->count; i++) {
        struct inventory_item item = earlier->items[i];
        if (item.use == USE_SCORED || pictures_have(&known, identity_of(&item)))
            continue;
        item.use = inventory_was_trained(&item) ? USE_WAS_TRAINED : USE_WAS_HELD;
        status = add(inventory, item, err);
    }
    free(known.hashes);
    return status;
}

enum status inventory_of_rows(const char *rows, bool has_val_source, struct inventory *inventory,
                              struct error *err)
{
    char *copy = strdup(rows), *rest = copy;
    enum status status = copy ? STATUS_OK : error_memory(err);
    *inventory = (struct inventory){0};
    while (rest && status == STATUS_OK) {
        char *row = strsep(&rest, "\r\n"), *comma = strrchr(row, ',');
        int split = comma ? string_index(split_names, comma + 1) : -1;
        if (split < 0)
            continue;
        *comma = '\0';
        bool is_held = split == SPLIT_VAL && !has_val_source;
        enum split_kind source = is_held ? SPLIT_TRAIN : (enum split_kind)split;
        enum image_use use = is_held ? USE_HELD : split == SPLIT_TRAIN ? USE_TRAINED : USE_SCORED;
        status =
            add(inventory,
                (struct inventory_item){hash_name(row, source), .source = source, .use = use}, err);
    }
    free(copy);
    return status;
}

void inventory_write(const struct inventory *inventory, struct text *bytes)
{
    size_t size = inventory->count * sizeof *inventory->items;
    const void *items = size > 0 ? (const void *)inventory->items : "";
    text_add(bytes, version);
    text_append(bytes, items, size);
    text_append(bytes, &(uint64_t){hash_of_bytes(items, size)}, sizeof(uint64_t));
}

enum status inventory_read(const void *bytes, size_t count, struct inventory *inventory,
                           struct error *err)
{
    uint64_t sum;
    size_t size = count - VERSION_BYTES - sizeof sum;
    *inventory = (struct inventory){0};
    if (count < VERSION_BYTES + sizeof sum || memcmp(bytes, version, VERSION_BYTES) != 0 ||
        size % sizeof *inventory->items != 0)
        return error_set(err, ERR_INPUT, "its list of images is damaged, or from a newer Stoker");
    const char *items = (const char *)bytes + VERSION_BYTES;
    memcpy(&sum, items + size, sizeof sum);
    if (sum != hash_of_bytes(items, size))
        return error_set(err, ERR_INPUT, "its list of images is damaged");
    if (!(inventory->items = malloc(size + 1)))
        return error_memory(err);
    memcpy(inventory->items, items, size);
    inventory->capacity = inventory->count = size / sizeof *inventory->items;
    return STATUS_OK;
}

void inventory_free(struct inventory *inventory)
{
    free(inventory->items);
    *inventory = (struct inventory){0};
}
