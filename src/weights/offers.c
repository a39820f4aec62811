#include "weights/offers.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct offer *)a)->name, ((const struct offer *)b)->name);
}

enum status offers_gather(struct matching *matching, size_t wanted, struct error *err)
{
    const struct tensor_file *file = &matching->pretrained->file;
    matching->offers = pool_alloc(&matching->pool, file->count, sizeof *matching->offers);
    matching->loaded.names = pool_alloc(&matching->pool, wanted, sizeof(char *));
    matching->missing.names = pool_alloc(&matching->pool, wanted, sizeof(char *));
    matching->lacked.names = pool_alloc(&matching->pool, wanted, sizeof(char *));
    matching->unexpected.names = pool_alloc(&matching->pool, file->count, sizeof(char *));
    if (!matching->offers || !matching->loaded.names || !matching->missing.names ||
        !matching->lacked.names || !matching->unexpected.names)
        return error_memory(err);
    for (size_t i = 0; i < file->count; i++) {
        const char *name = string_after(file->tensors[i].name, matching->pretrained->prefix);
        /* PyTorch's batch norm counts its batches, but does not use the count. */
        if (name && !string_ends_with(name, "num_batches_tracked") &&
            !spelling_is_spare(matching->spelling, name))
            matching->offers[matching->offer_count++] = (struct offer){name, &file->tensors[i]};
    }
    qsort(matching->offers, matching->offer_count, sizeof *matching->offers, by_name);
    return STATUS_OK;
}

struct offer *offers_find(const struct matching *matching, const char *name, bool heuristics)
{
    for (;; name = strchr(name, '.') + 1) {
        struct offer *offer = bsearch(&(struct offer){name}, matching->offers,
                                      matching->offer_count, sizeof *offer, by_name);
        if (offer || !heuristics || !strchr(name, '.'))
            return offer;
    }
}

struct offer *offers_find_adapter(const struct matching *matching, const char *weight, char which)
{
    int length = (int)(strlen(weight) - strlen("weight"));
    return string_ends_with(weight, ".weight")
               ? offers_find(matching,
                             path_format("%.*slora_%c.weight", length, weight, which).text, false)
               : NULL;
}
