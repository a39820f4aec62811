#include "weights/frozen.h"

#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/strings.h"

#define REMAKING \
    "`stoker train RUN/experiment.json --out NEW --stop-at 0` makes it again from the same " \
    "starting weights, in NEW/checkpoints/"

static const char name_start[] = "frozen-", name_end[] = ".safetensors";

struct path frozen_file_name(const char *hash)
{
    return path_format("%s%s%s", name_start, hash, name_end);
}

bool frozen_is_file_name(const char *name)
{
    const size_t digits = sizeof(struct hash_text) - 1;
    const char *hash = string_after(name, name_start);
    return hash && strspn(hash, "0123456789abcdef") == digits &&
           string_equal(hash + digits, name_end);
}

enum status frozen_write(const char *path, const struct tensor_set *weights, struct error *err)
{
    struct durable_file file;
    TRY(durable_begin(&file, path, err));
    return safetensors_commit(&file, weights, &(struct safetensors_entry){"format", "pt"}, 1, err);
}

/* Beside the checkpoint; or if that is a link, beside what it leads to. */
static struct path locate(const char *checkpoint, const char *name)
{
    struct path beside = path_join(path_folder(checkpoint).text, name), real;
    if (path_exists(beside.text) || !realpath(checkpoint, real.text))
        return beside;
    return path_join(path_folder(real.text).text, name);
}

static enum status open_verified(struct tensor_file *file, const char *path, const char *wanted,
                                 struct error *err)
{
    struct hash hash;
    hash_begin(&hash);
    TRY(tensor_file_open(file, path, path, err));
    if (file->format == &format_safetensors)
        TRY(sealed_hash_tensors(file, &hash, err));
    if (file->format != &format_safetensors || !string_equal(hash_end(&hash).text, wanted))
        return error_set(err, ERR_INPUT, "%s: damaged: its hash does not match", path);
    return STATUS_OK;
}

bool frozen_is_sound(const char *path, const char *hash)
{
    struct tensor_file file;
    bool is_sound = open_verified(&file, path, hash, &(struct error){0}) == STATUS_OK;
    tensor_file_close(&file);
    return is_sound;
}

enum status frozen_open(struct tensor_file *checkpoint, const char *path, struct error *err)
{
    const char *hash = json_string(checkpoint->metadata, FROZEN_KEY, NULL);
    if (!hash)
        return STATUS_OK;
    struct path name = frozen_file_name(hash);
    if (!frozen_is_file_name(name.text))
        return error_set(err, ERR_INPUT, "%s: its " FROZEN_KEY " is not a hash", checkpoint->name);
    struct path frozen = locate(path, name.text);
    if (!path_exists(frozen.text))
        return error_set(err, ERR_INCOMPLETE,
                         "%s: it holds only what learned, and the rest, %s, is not beside it. Copy "
                         "that too from the run's checkpoints/, or there make one whole file with "
                         "`stoker export CHECKPOINT -o FILE.safetensors`. If it is lost, " REMAKING,
                         checkpoint->name, name.text);
    checkpoint->companion = pool_alloc(&checkpoint->pool, 1, sizeof *checkpoint->companion);
    if (!checkpoint->companion)
        return error_memory(err);
    if (open_verified(checkpoint->companion, frozen.text, hash, err) == STATUS_OK)
        return STATUS_OK;
    struct error cause = *err;
    if (cause.status == ERR_INPUT)
        error_format(err, ERR_INCOMPLETE, "%s; " REMAKING, cause.message);
    return error_prefix(err, "%s: its frozen weights", checkpoint->name);
}

static enum status list_frozen(struct tensor_file *checkpoint, struct error *err)
{
    const struct tensor_file *frozen = checkpoint->companion;
    for (size_t i = 0; frozen && i < frozen->count; i++) {
        struct stored_tensor tensor = frozen->tensors[i];
        tensor.source = path_name(frozen->name);
        tensor.holder = frozen;
        TRY(tensor_file_add(checkpoint, tensor, err));
    }
    return STATUS_OK;
}

/* Something always learns, so a run with no average at all has no EMA. */
static enum status list_averages(struct tensor_file *checkpoint, struct dictionary *averaged,
                                 struct error *err)
{
    const char *raw = variant_prefixes[VARIANT_RAW], *ema = variant_prefixes[VARIANT_EMA];
    size_t count = checkpoint->count;
    bool has_ema = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = string_after(checkpoint->tensors[i].name, ema);
        has_ema |= name != NULL;
        if (name && dictionary_find(averaged, name) < 0)
            TRY(dictionary_add(averaged, name, (int)i, err));
    }
    for (size_t i = 0; i < count && has_ema; i++) {
        struct stored_tensor tensor = checkpoint->tensors[i];
        const char *name = string_after(tensor.name, raw);
        if (!name || dictionary_find(averaged, name) >= 0)
            continue;
        struct path average = path_format("%s%s", ema, name);
        tensor.source = tensor.name;
        tensor.name = average.text;
        TRY(tensor_file_add(checkpoint, tensor, err));
    }
    return STATUS_OK;
}

enum status frozen_list_implied(struct tensor_file *checkpoint, struct error *err)
{
    if (!json_member(checkpoint->metadata, SEALED_UNLEARNED_KEY))
        return STATUS_OK;
    TRY(list_frozen(checkpoint, err));
    struct dictionary averaged = {0};
    enum status status = list_averages(checkpoint, &averaged, err);
    dictionary_free(&averaged);
    return status;
}
