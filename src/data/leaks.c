/* Copies of training images in the user's own splits, whose pixels are not quite equal. To leave an
 * image out takes more proof than to keep two together: the same label, few rivals, and shared
 * detail. */
#include "data/opening.h"
#include "data/similarity.h"

/* The training images that look like one other image. */
struct lookalikes {
    int count, originals[SIMILARITY_MOST_COPIES];
};

/* Places below the training split's count are its own, and the rest the other's. */
struct comparison {
    const struct split *train, *other;
    struct lookalikes *lookalikes;
};

static void meet(void *context, int first, int second)
{
    const struct comparison *comparison = context;
    int original = MIN(first, second), position = MAX(first, second) - comparison->train->count;
    if (original >= comparison->train->count || position < 0 ||
        comparison->train->samples[original].label != comparison->other->samples[position].label)
        return;
    struct lookalikes *similar = &comparison->lookalikes[position];
    for (int i = 0; i < MIN(similar->count, SIMILARITY_MOST_COPIES); i++)
        if (similar->originals[i] == original)
            return;
    if (similar->count++ < SIMILARITY_MOST_COPIES)
        similar->originals[similar->count - 1] = original;
}

static bool is_copy(struct comparison comparison, int position, struct image_tools *tools)
{
    const struct lookalikes *similar = &comparison.lookalikes[position];
    for (int i = 0; similar->count <= SIMILARITY_MOST_COPIES && i < similar->count; i++)
        if (similarity_confirm(dataset_sample_name(comparison.train, similar->originals[i]).text,
                               dataset_sample_name(comparison.other, position).text, tools))
            return true;
    return false;
}

static enum status mark_split(struct dataset *dataset, enum split_kind kind, struct pool *pool,
                              struct image_tools *tools, struct error *err)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN], *other = &dataset->splits[kind];
    int count = train->count + other->count;
    const struct thumbnail **thumbnails = pool_alloc(pool, (size_t)count, sizeof(void *));
    struct comparison comparison = {
        train, other, pool_alloc(pool, (size_t)other->count, sizeof(struct lookalikes))};
    if (!thumbnails || !comparison.lookalikes)
        return error_memory(err);
    for (int i = 0; i < train->count; i++)
        thumbnails[i] = &dataset->censuses[SPLIT_TRAIN].thumbnails[train->samples[i].index];
    for (int i = 0; i < other->count; i++)
        thumbnails[train->count + i] = &dataset->censuses[kind].thumbnails[other->samples[i].index];
    TRY(similarity_find((struct similarity_search){thumbnails, count, meet, &comparison}, err));
    for (int i = 0; i < other->count; i++)
        if (is_copy(comparison, i, tools))
            TRY(pictures_add(&dataset->exposure.trained, dataset_digest(dataset, other, i)->picture,
                             err));
    return STATUS_OK;
}

/* Re-identification's splits have no label in common. */
enum status dataset_mark_copies(struct dataset *dataset, struct error *err)
{
    struct pool pool = {0};
    struct image_tools tools = {0};
    enum status status = STATUS_OK;
    for (enum split_kind kind = SPLIT_VAL; status == STATUS_OK && kind < SPLIT_COUNT; kind++)
        if (!dataset->labeling->is_open_set && dataset->censuses[SPLIT_TRAIN].thumbnails &&
            dataset->censuses[kind].thumbnails)
            status = mark_split(dataset, kind, &pool, &tools, err);
    pictures_sort(&dataset->exposure.trained);
    image_tools_free(&tools);
    pool_free(&pool);
    return status;
}
