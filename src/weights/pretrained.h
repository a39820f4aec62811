/* Weights that a user has named by a path or URL, with perhaps a query: fetched, opened, verified
 * if they are a checkpoint, and with the wanted part of the file picked out. */
#pragma once

#include "base/progress.h"
#include "base/text.h"
#include "weights/card.h"

/* A zeroed one holds nothing. */
struct pretrained {
    struct tensor_file file;
    char prefix[320]; /* that the wanted tensors' names have */
    bool uses_heuristics;
    bool is_partial; /* it is meant to fill only part of the model */
    struct card card;
    struct hash_text hash; /* of the whole file, with any shards */
    const char *pinned;    /* the address, with the pin that finds these weights again */
};

/* `key`, unless NULL, stands in for the query's. Call pretrained_close() whatever the result. */
enum status pretrained_open(struct pretrained *pretrained, const char *address, const char *key,
                            const struct progress *progress, struct error *err);
void pretrained_close(struct pretrained *pretrained);

static inline bool pretrained_is_open(const struct pretrained *pretrained)
{
    return pretrained->file.format != NULL;
}
