#include "sorting/dealing.h"

#include <stdlib.h>

#include "base/file_hash.h"
#include "base/hash.h"
#include "sorting/placing.h"
#include "sorting/record.h"

enum status dealing_begin(struct sorted *sorted, struct dealer dealer, struct error *err)
{
    sorted->run = dealer.run ? pool_string(&sorted->pool, dealer.run) : NULL;
    sorted->data = dealer.data ? pool_string(&sorted->pool, dealer.data) : NULL;
    if ((dealer.run && !sorted->run) || (dealer.data && !sorted->data))
        return error_memory(err);
    for (int i = 0; i < dealer.class_count; i++)
        TRY(record_class(sorted, dealer.classes[i], &(const char *){NULL}, err));
    return STATUS_OK;
}

static struct path free_name(const struct sorted *sorted, const char *file, const char *original)
{
    for (int attempt = 0;; attempt++) {
        struct path name = record_vary_name(path_name(file), hash_of_string(original), attempt);
        if (dictionary_find(&sorted->by_name, name.text) < 0 &&
            dictionary_find(&sorted->strangers, name.text) < 0)
            return name;
    }
}

/* A camera uses its names again, so a path alone does not say that an image is the same. */
enum status dealing_add(struct sorted *sorted, const char *file, const struct guess *guesses,
                        int count, bool is_unsure, struct error *err)
{
    struct path original;
    uint64_t contents;
    if (!realpath(file, original.text))
        return error_system(err, ERR_INPUT, "%s", file);
    TRY(file_hash(original.text, &contents, err));
    int number = dictionary_find(&sorted->by_original, original.text);
    struct sorted_image *image = number < 0 ? NULL : &sorted->images[number];
    if (!image)
        TRY(record_image(sorted, free_name(sorted, file, original.text).text, original.text, &image,
                         err));
    else if (image->contents == contents && (image->action != FIX_NONE || image->is_doubted))
        return STATUS_OK;
    *image = (struct sorted_image){image->name,
                                   image->original,
                                   contents,
                                   .guess_count = MIN(count, SORTED_MOST_GUESSES),
                                   .is_unsure = is_unsure,
                                   .is_pending = true,
                                   .folder = image->folder,
                                   .action = FIX_NONE};
    for (int i = 0; i < image->guess_count; i++) {
        image->guesses[i].probability = guesses[i].probability;
        TRY(record_class(sorted, guesses[i].label, &image->guesses[i].label, err));
    }
    return STATUS_OK;
}

/* The table comes first, or a decision on a picture that is gone could pass to the new one. */
enum status dealing_commit(struct sorted *sorted, struct error *err)
{
    TRY(sorted_write_table(sorted, err));
    TRY(record_write(sorted, err));
    return placing_finish(sorted, err);
}
