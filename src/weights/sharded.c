#include "weights/sharded.h"

#include "base/dictionary.h"
#include "base/strings.h"
#include "fetch/download.h"
#include "fetch/shards.h"

static const struct tensor_format format_sharded = {"shards"};

static enum status add_shard(struct tensor_file *file, const char *path, bool is_download,
                             struct error *err)
{
    if (!path_exists(path))
        return error_set(err, ERR_INPUT, "its shard %s is missing", path_name(path));
    struct tensor_file *shard = &file->shards[file->shard_count++];
    enum status status = tensor_file_open(shard, path, path_name(path), err);
    if (status == STATUS_OK && is_download)
        status = tensor_file_check_members(shard, err);
    if (status == ERR_INPUT && is_download)
        download_discard(path);
    TRY(status);
    file->bytes += shard->bytes;
    for (size_t i = 0; i < shard->count; i++) {
        struct stored_tensor tensor = shard->tensors[i];
        tensor.holder = shard;
        tensor.source = shard->name;
        TRY(tensor_file_add(file, tensor, err));
    }
    return STATUS_OK;
}

/* Shards of two different savings may have the same names. */
static enum status check_places(const struct tensor_file *file, const struct shards *shards,
                                struct dictionary *found, struct error *err)
{
    for (size_t i = 0; i < file->count; i++) {
        if (dictionary_find(found, file->tensors[i].name) >= 0)
            return error_set(err, ERR_INPUT, "two of its shards have the tensor %s",
                             file->tensors[i].name);
        TRY(dictionary_add(found, file->tensors[i].name, (int)i, err));
    }
    for (const struct json *place = shards->places->child; place; place = place->next) {
        int at = dictionary_find(found, place->key);
        if (at < 0 || !string_equal(file->tensors[at].source, place->text))
            return error_set(err, ERR_INPUT, "its shard %s lacks the tensor %s", place->text,
                             place->key);
    }
    return STATUS_OK;
}

enum status sharded_open(struct tensor_file *file, const char *path, const char *name,
                         bool are_downloads, struct error *err)
{
    *file = (struct tensor_file){.format = &format_sharded, .fd = -1};
    if (!(file->name = pool_string(&file->pool, name)) ||
        !(file->metadata = json_new(JSON_OBJECT)) ||
        !(file->shards = pool_alloc(&file->pool, SHARDS_MOST, sizeof *file->shards)))
        return error_memory(err);
    struct shards shards;
    struct dictionary found = {0};
    enum status status = shards_read(path, &shards, err);
    bool is_listed = status == STATUS_OK;
    for (const char **shard = shards.names; status == STATUS_OK && *shard; shard++)
        status =
            add_shard(file, path_join(path_folder(path).text, *shard).text, are_downloads, err);
    if (status == STATUS_OK)
        status = check_places(file, &shards, &found, err);
    dictionary_free(&found);
    shards_free(&shards);
    return status != STATUS_OK && is_listed ? error_prefix(err, "%s", name) : status;
}
