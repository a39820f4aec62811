#include "fetch/shards.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_hash.h"
#include "base/path.h"
#include "base/strings.h"

bool shards_is_index(const char *path)
{
    return string_ends_with(path, ".index.json");
}

/* A name becomes part of a path and of a URL, so it must not lead elsewhere. */
static bool is_plain_name(const char *name)
{
    return name && *name && *name != '.' && !strpbrk(name, "/\\?%") && !shards_is_index(name);
}

enum status shards_read(const char *path, struct shards *shards, struct error *err)
{
    *shards = (struct shards){0};
    TRY(json_read_file(path, SHARDS_LARGEST_INDEX, JSON_STRICT, &shards->index, err));
    shards->places = json_member(shards->index, "weight_map");
    if (!shards->places || !json_is(shards->places, JSON_OBJECT) || !shards->places->child)
        return error_set(err, ERR_INPUT, "%s: it has no weight_map, so it lists no shards", path);
    int count = 0;
    for (const struct json *place = shards->places->child; place; place = place->next) {
        const char *name = json_as_string(place);
        if (!is_plain_name(name))
            return error_set(err, ERR_INPUT, "%s: the shard of %.100s is not a file beside it",
                             path, place->key);
        if (string_index(shards->names, name) >= 0)
            continue;
        if (count == SHARDS_MOST)
            return error_set(err, ERR_INPUT, "%s: more than the limit of %d shards", path,
                             SHARDS_MOST);
        shards->names[count++] = name;
    }
    return STATUS_OK;
}

void shards_free(struct shards *shards)
{
    json_free(shards->index);
    *shards = (struct shards){0};
}

enum status shards_hash(const char *path, struct hash_text *out, struct error *err)
{
    struct shards shards = {0};
    struct hash hash;
    hash_begin(&hash);
    enum status status = file_hash_add(path, &hash, err);
    if (status == STATUS_OK && shards_is_index(path))
        status = shards_read(path, &shards, err);
    for (const char **name = shards.names; status == STATUS_OK && *name; name++)
        status = file_hash_add(path_join(path_folder(path).text, *name).text, &hash, err);
    shards_free(&shards);
    *out = hash_end(&hash);
    return status;
}
