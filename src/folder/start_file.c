#include "folder/start_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "experiment/secrets.h"
#include "folder/checkpoint_folder.h"
#include "folder/starting_weights.h"
#include "weights/frozen.h"

#define INVENTORY_TENSOR "inventory"
#define EPOCHS_KEY "full_epochs"
#define STEPS_KEY "full_steps_per_epoch"

enum { INVENTORY_ROW_BYTES = 8 }; /* in rows, since one dimension could not hold the largest */

/* What the frozen file holds stays there. */
static enum status gather_weights(const struct pretrained *checkpoint, struct tensor_set *set,
                                  struct error *err)
{
    const struct tensor_file *file = &checkpoint->file;
    for (const struct stored_tensor *tensor = file->tensors; tensor < file->tensors + file->count;
         tensor++) {
        const char *own = string_after(tensor->name, checkpoint->prefix);
        void *values;
        if (tensor->holder || !(own || string_after(tensor->name, "aux")))
            continue;
        TRY(tensor_set_add(set, own ? variant_prefixes[VARIANT_RAW] : "", own ? own : tensor->name,
                           (struct tensor_desc){DTYPE_F32, tensor->desc.shape}, &values, err));
        TRY(tensor_file_read_floats(file, tensor, values, err));
    }
    return STATUS_OK;
}

static enum status gather_inventory(const struct inventory *inventory, struct tensor_set *set,
                                    struct error *err)
{
    struct text bytes = {0};
    void *data;
    inventory_write(inventory, &bytes);
    struct shape shape = SHAPE((int)(bytes.length / INVENTORY_ROW_BYTES), INVENTORY_ROW_BYTES);
    enum status status = text_check(&bytes, err);
    if (status == STATUS_OK)
        status = tensor_set_add(set, "", INVENTORY_TENSOR, (struct tensor_desc){DTYPE_U8, shape},
                                &data, err);
    if (status == STATUS_OK)
        memcpy(data, bytes.data, bytes.length);
    text_free(&bytes);
    return status;
}

static enum status seal(const char *run, struct start_contents contents,
                        const struct tensor_set *set, const char *seen, struct path *written,
                        struct error *err)
{
    static const char *const kept[] = {"experiment",  CARD_CLASSES_KEY,     "initial_lr", "state",
                                       "environment", SEALED_UNLEARNED_KEY, FROZEN_KEY};
    struct json *metadata = contents.checkpoint->file.metadata;
    struct path epochs = path_format("%d", contents.length.epochs);
    struct path steps = path_format("%d", contents.length.steps_per_epoch);
    struct safetensors_entry entries[SEALED_MOST_ENTRIES] = {
        {"variant", variant_names[VARIANT_RAW]},
        {EXPOSURE_KEY, seen},
        {EPOCHS_KEY, epochs.text},
        {STEPS_KEY, steps.text},
    };
    int count = 0;
    while (entries[count].key)
        count++;
    TRY(secrets_hide_in_member(metadata, "experiment", &(bool){false}, err));
    for (int i = 0; i < COUNT_OF(kept); i++)
        if (json_string(metadata, kept[i], NULL))
            entries[count++] =
                (struct safetensors_entry){kept[i], json_string(metadata, kept[i], "")};

    struct hash hash;
    hash_begin(&hash);
    tensor_set_hash(set, "", &hash);
    for (int i = 0; i < count; i++)
        hash_add_string(&hash, entries[i].value);
    *written = path_join(path_join(run, FOLDER_CHECKPOINTS).text,
                         starting_weights_own_name(hash_end(&hash).text).text);
    return sealed_write(written->text, set, entries, count, err);
}

enum status start_file_write(const char *run, struct start_contents contents, struct path *written,
                             struct error *err)
{
    const struct tensor_file *frozen = contents.checkpoint->file.companion;
    struct tensor_set set = {0};
    struct text seen = {0};
    exposure_write(contents.exposure, &seen);
    enum status status = text_check(&seen, err);
    if (status == STATUS_OK && frozen)
        status =
            checkpoint_folder_share(frozen->name, path_join(run, FOLDER_CHECKPOINTS).text, err);
    if (status == STATUS_OK)
        status = gather_weights(contents.checkpoint, &set, err);
    if (status == STATUS_OK)
        status = gather_inventory(contents.inventory, &set, err);
    if (status == STATUS_OK)
        status = seal(run, contents, &set, seen.data, written, err);
    tensor_set_free(&set);
    text_free(&seen);
    return status;
}

enum status start_file_read_inventory(const struct tensor_file *file, struct inventory *inventory,
                                      struct error *err)
{
    *inventory = (struct inventory){0};
    if (!sealed_is_checkpoint(file))
        return STATUS_OK;
    const struct stored_tensor *tensor = file->tensors, *end = tensor + file->count;
    while (tensor < end && !string_equal(tensor->name, INVENTORY_TENSOR))
        tensor++;
    if (tensor == end)
        return STATUS_OK;
    size_t size = tensor_bytes(&tensor->desc);
    void *bytes = malloc(size + 1);
    enum status status = bytes
                             ? file_read_at(file->fd, file->name, tensor->offset, bytes, size, err)
                             : error_memory(err);
    if (status == STATUS_OK && inventory_read(bytes, size, inventory, err) != STATUS_OK)
        status = error_prefix(err, "%s", file->name);
    free(bytes);
    return status;
}

struct full_length start_file_find_length(const struct experiment *experiment)
{
    const char *weights = experiment->model.weights;
    struct full_length length = {experiment->train.epochs, experiment->train.steps_per_epoch};
    if (!weights || !starting_weights_are_own(path_name(weights)))
        return length;
    struct tensor_file file;
    int64_t epochs, steps;
    if (tensor_file_open(&file, weights, weights, &(struct error){0}) == STATUS_OK &&
        string_to_integer(json_string(file.metadata, EPOCHS_KEY, ""), &epochs) &&
        string_to_integer(json_string(file.metadata, STEPS_KEY, ""), &steps))
        length = (struct full_length){(int)CLAMP(epochs, 1, INT_MAX),
                                      steps > 0 ? (int)MIN(steps, INT_MAX) : UNSET};
    tensor_file_close(&file);
    return length;
}
