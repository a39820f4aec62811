/* A safetensors file, and then the same sealed as a checkpoint, since no mutation would hit on the
 * checksum. A length of 0 stands for the header's true one, which lets a mutation change that. */
#include <stdlib.h>
#include <string.h>

#include "folder/checkpoint.h"
#include "tests/fuzz/fuzz.h"
#include "weights/sealed.h"

static struct path write_input(const uint8_t *data, size_t size)
{
    char *bytes = fuzz_string(data, size);
    if (size >= sizeof(uint64_t) && memcmp(bytes, &(uint64_t){0}, sizeof(uint64_t)) == 0)
        memcpy(bytes, &(uint64_t){strcspn(bytes + sizeof(uint64_t), "\n")}, sizeof(uint64_t));
    struct path path = scratch_file("a.safetensors", bytes, size);
    free(bytes);
    return path;
}

static struct hash_text hash_of(const struct tensor_set *tensors)
{
    struct hash hash;
    hash_begin(&hash);
    tensor_set_hash(tensors, "", &hash);
    return hash_end(&hash);
}

static void check_sealed(const struct tensor_set *tensors, const struct json *metadata)
{
    struct safetensors_entry entries[SEALED_MOST_ENTRIES - 2];
    struct path path = scratch_path("sealed.safetensors");
    struct checkpoint checkpoint;
    struct error err;
    int count = 0;
    for (const struct json *entry = metadata->child; entry && count < COUNT_OF(entries);
         entry = entry->next)
        if (!string_equal(entry->key, "checksum") && !string_equal(entry->key, "stoker_format"))
            entries[count++] = (struct safetensors_entry){entry->key, entry->text};
    assert_ok(sealed_write(path.text, tensors, entries, count, &err));

    if (accepts(checkpoint_read(path.text, &checkpoint, &err), path.text)) {
        struct experiment *experiment = must_parse(
            "{\"data\": {\"dataset\": \"shapes\"}, \"model\": {\"arch\": \"resnet20\"}}");
        struct dataset dataset = {.classes = (const char *const[]){"a", "b"}, 2};
        assert_string_equal(hash_of(&checkpoint.snapshot.tensors).text, hash_of(tensors).text);
        accepts(checkpoint_check_classes(&checkpoint, &dataset, &err), "class");
        accepts(checkpoint_check_experiment(&checkpoint, experiment, &err), "");
        snapshot_find_unsound(&checkpoint.snapshot);
        experiment_free(experiment);
    }
    checkpoint_free(&checkpoint);
    fuzz_weights(path.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct path path = write_input(data, size);
    struct tensor_set tensors = {0};
    struct tensor_file file;
    struct error err;
    if (accepts(tensor_file_open(&file, path.text, "the file", &err), "the file") &&
        file.format == &format_safetensors) {
        fuzz_weights(path.text);
        assert_ok(tensor_file_read_all(&file, &tensors, &err));
        check_sealed(&tensors, file.metadata);
    }
    tensor_set_free(&tensors);
    tensor_file_close(&file);
    return 0;
}
