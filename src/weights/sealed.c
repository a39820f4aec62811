#include "weights/sealed.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

static const char format_key[] = "stoker_format", checksum_key[] = "checksum";

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct safetensors_entry *)a)->key,
                  ((const struct safetensors_entry *)b)->key);
}

/* Sorts the entries, since other programs need not keep their order. */
static void begin_checksum(struct hash *hash, struct safetensors_entry *entries, int count)
{
    hash_begin(hash);
    qsort(entries, (size_t)count, sizeof *entries, by_key);
    for (int i = 0; i < count; i++) {
        hash_add_string(hash, entries[i].key);
        hash_add_string(hash, entries[i].value);
    }
}

/* The oldest that can say it, so that only files that they would misread are closed to old
 * releases. */
static const char *format_for(const struct safetensors_entry *entries, int count)
{
    for (int i = 0; i < count; i++)
        if (string_equal(entries[i].key, SEALED_UNLEARNED_KEY))
            return "2";
    return "1";
}

enum status sealed_write(const char *path, const struct tensor_set *set,
                         const struct safetensors_entry *metadata, int metadata_count,
                         struct error *err)
{
    struct safetensors_entry entries[SEALED_MOST_ENTRIES];
    int count = metadata_count;
    assert(count + 2 <= SEALED_MOST_ENTRIES);
    memcpy(entries, metadata, (size_t)count * sizeof *entries);
    entries[count++] = (struct safetensors_entry){format_key, format_for(metadata, metadata_count)};

    struct hash hash;
    begin_checksum(&hash, entries, count);
    tensor_set_hash(set, "", &hash);
    struct hash_text sum = hash_end(&hash);
    entries[count++] = (struct safetensors_entry){checksum_key, sum.text};

    struct durable_file file;
    TRY(durable_begin(&file, path, err));
    return safetensors_commit(&file, set, entries, count, err);
}

enum status sealed_write_again(const struct tensor_file *file, const char *path, struct error *err)
{
    struct safetensors_entry entries[SEALED_MOST_ENTRIES];
    struct tensor_set tensors = {0};
    int count = 0;
    for (const struct json *entry = file->metadata->child; entry && count < SEALED_MOST_ENTRIES - 2;
         entry = entry->next)
        if (!string_equal(entry->key, checksum_key) && !string_equal(entry->key, format_key))
            entries[count++] = (struct safetensors_entry){entry->key, entry->text};
    enum status status = tensor_file_read_all(file, &tensors, err);
    if (status == STATUS_OK)
        status = sealed_write(path, &tensors, entries, count, err);
    tensor_set_free(&tensors);
    return status;
}

/* By either of two signs, so that damage to one cannot make it pass for bare weights. */
bool sealed_is_checkpoint(const struct tensor_file *file)
{
    return file->format == &format_safetensors &&
           (json_member(file->metadata, format_key) || (json_member(file->metadata, checksum_key) &&
                                                        json_member(file->metadata, "initial_lr")));
}

enum status sealed_hash_tensors(const struct tensor_file *file, struct hash *hash,
                                struct error *err)
{
    for (size_t i = 0; i < file->count; i++) {
        const struct stored_tensor *tensor = &file->tensors[i];
        tensor_hash_heading(tensor->name, &tensor->desc, hash);
        TRY(tensor_file_hash(file, tensor->offset, tensor_bytes(&tensor->desc), hash, err));
    }
    return STATUS_OK;
}

/* Whether the checksum would match, with the format that the file states or with the one that it
 * would be written in. */
static enum status matches_as(const struct tensor_file *file, bool as_stated, bool *matches,
                              struct error *err)
{
    struct safetensors_entry entries[SEALED_MOST_ENTRIES];
    int count = 0;
    for (const struct json *entry = file->metadata->child; entry && count < SEALED_MOST_ENTRIES;
         entry = entry->next)
        if (!string_equal(entry->key, checksum_key))
            entries[count++] = (struct safetensors_entry){entry->key, entry->text};
    for (int i = 0; i < count && !as_stated; i++)
        if (string_equal(entries[i].key, format_key))
            entries[i].value = format_for(entries, count);

    struct hash hash;
    begin_checksum(&hash, entries, count);
    TRY(sealed_hash_tensors(file, &hash, err));
    *matches = string_equal(hash_end(&hash).text, json_string(file->metadata, checksum_key, ""));
    return STATUS_OK;
}

enum status sealed_verify(const struct tensor_file *file, struct error *err)
{
    int64_t format = 0;
    bool matches;
    if (!sealed_is_checkpoint(file))
        return error_set(err, ERR_INPUT, "%s: not a Stoker checkpoint", file->name);
    string_to_integer(json_string(file->metadata, format_key, ""), &format);
    TRY(matches_as(file, format <= SEALED_FORMAT, &matches, err));
    /* On a file that is sound as this format, a newer number is only a flipped bit. */
    if (format > SEALED_FORMAT)
        return error_set(err, matches ? ERR_INPUT : ERR_VERSION,
                         "%s: checkpoint format %lld needs a newer Stoker; this reads %d%s",
                         file->name, (long long)format, SEALED_FORMAT,
                         matches ? ", and the number looks damaged" : "");
    if (!matches)
        return error_set(err, ERR_INPUT, "%s: damaged: its checksum does not match", file->name);
    return STATUS_OK;
}
