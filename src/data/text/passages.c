#include "data/text/passages.h"

#include <stdlib.h>

#include "base/format.h"
#include "data/text/corpus.h"

enum { PASSAGE_TOKENS = 64, RARITY_BITS = 10 };
static const double notable_share = 0.02;

/* A token leaves the rolling hash once it has been shifted out of it. */
static enum status sample_passages(const struct dataset *dataset, const struct split *split,
                                   const uint64_t *of_tokens, struct pictures *passages,
                                   struct error *err)
{
    uint64_t hash = 0;
    for (int i = 0; i < split->count; i++) {
        hash = (hash << 1) + of_tokens[corpus_token(dataset, split, i)];
        if (i >= PASSAGE_TOKENS && hash >> (64 - RARITY_BITS) == 0)
            TRY(pictures_add(passages, hash_of_bytes(&hash, sizeof hash), err));
    }
    pictures_sort(passages);
    return STATUS_OK;
}

static enum status warn_of_seen(struct dataset *dataset, enum split_kind kind,
                                const uint64_t *of_tokens, struct error *err)
{
    const struct split *split = &dataset->splits[kind];
    struct pictures own = {0};
    enum status status = sample_passages(dataset, split, of_tokens, &own, err);
    double seen = 0;
    for (size_t i = 0; i < own.count; i++)
        seen += pictures_have(&dataset->exposure.trained, own.hashes[i]);
    if (seen > notable_share * (double)own.count)
        text_add_line(&dataset->warnings,
                      "%s: about %s of the text that is scored is also trained on, so the score "
                      "will be too optimistic",
                      split->source->path, format_percent(seen / (double)own.count).text);
    free(own.hashes);
    return status;
}

enum status passages_find_seen(struct dataset *dataset, struct dataset_options options,
                               struct error *err)
{
    struct pictures *trained = &dataset->exposure.trained;
    uint64_t *of_tokens =
        pool_alloc(&dataset->pool, (size_t)dataset->class_count, sizeof(uint64_t));
    if (!of_tokens)
        return error_memory(err);
    for (int i = 0; i < dataset->class_count; i++)
        of_tokens[i] = hash_of_string(dataset->classes[i]);
    if (options.exposure)
        TRY(pictures_join(trained, &options.exposure->trained, err));
    if (options.purpose)
        return options.purpose->split == SPLIT_TRAIN
                   ? STATUS_OK
                   : warn_of_seen(dataset, dataset->scored, of_tokens, err);
    TRY(sample_passages(dataset, &dataset->splits[SPLIT_TRAIN], of_tokens, trained, err));
    TRY(warn_of_seen(dataset, SPLIT_VAL, of_tokens, err));
    return warn_of_seen(dataset, SPLIT_TEST, of_tokens, err);
}
