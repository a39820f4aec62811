/* Which of the images an earlier run of this line has met already, and on which side. Equal pixels
 * are proof. Failing those, a shared name or a like thumbnail is reason enough, and doubt goes to
 * the side that is trained on, where a mistake costs no score its truth. */
#include <stdlib.h>

#include "base/format.h"
#include "data/opening.h"
#include "data/similarity.h"

struct recognition {
    const struct inventory *earlier, *now;
    struct exposure pictures, names; /* of each side, so far as is known */
    struct pictures present, present_names;
    enum hold_side *sides; /* one for each item of now */
    struct pool pool;
};

static enum status index_earlier(struct recognition *work, const struct exposure *exposure,
                                 struct error *err)
{
    for (size_t i = 0; i < work->earlier->count; i++) {
        const struct inventory_item *item = &work->earlier->items[i];
        bool is_trained = inventory_was_trained(item);
        if (item->use == USE_SCORED)
            continue;
        TRY(pictures_add(is_trained ? &work->pictures.trained : &work->pictures.held, item->picture,
                         err));
        TRY(pictures_add(is_trained ? &work->names.trained : &work->names.held, item->name, err));
    }
    for (size_t i = 0; i < work->now->count; i++) {
        TRY(pictures_add(&work->present, work->now->items[i].picture, err));
        TRY(pictures_add(&work->present_names, work->now->items[i].name, err));
    }
    pictures_sort(&work->names.trained);
    pictures_sort(&work->names.held);
    pictures_sort(&work->present);
    pictures_sort(&work->present_names);
    TRY(pictures_join(&work->pictures.trained, &exposure->trained, err));
    return pictures_join(&work->pictures.held, &exposure->held, err);
}

static enum hold_side side_among(const struct exposure *hashes, uint64_t hash)
{
    return pictures_have(&hashes->trained, hash) ? SIDE_TRAINED
           : pictures_have(&hashes->held, hash)  ? SIDE_HELD
                                                 : SIDE_OPEN;
}

/* Places below the earlier inventory's count are its own, and the rest are today's. */
struct likenesses {
    int earlier_count;
    struct lookalikes {
        int count, items[SIMILARITY_MOST_COPIES];
    } * of_earlier;
};

static void meet(void *context, int first, int second)
{
    const struct likenesses *likenesses = context;
    int old = MIN(first, second), new = MAX(first, second) - likenesses->earlier_count;
    if (old >= likenesses->earlier_count || new < 0)
        return;
    struct lookalikes *similar = &likenesses->of_earlier[old];
    for (int i = 0; i < MIN(similar->count, SIMILARITY_MOST_COPIES); i++)
        if (similar->items[i] == new)
            return;
    if (similar->count++ < SIMILARITY_MOST_COPIES)
        similar->items[similar->count - 1] = new;
}

static bool has_vanished(const struct recognition *work, const struct inventory_item *item)
{
    return item->use != USE_SCORED && item->name && item->picture &&
           !pictures_have(&work->present, item->picture);
}

/* Of pictures that are gone. Copies of those that are still there are found as families. */
static enum status find_copies(struct recognition *work, const bool *is_unknown, struct error *err)
{
    int old_count = (int)work->earlier->count, count = old_count + (int)work->now->count;
    const struct thumbnail **thumbnails = pool_alloc(&work->pool, (size_t)count, sizeof(void *));
    struct likenesses likenesses = {
        old_count, pool_alloc(&work->pool, (size_t)old_count, sizeof(struct lookalikes))};
    if (!thumbnails || !likenesses.of_earlier)
        return error_memory(err);
    bool has_any = false;
    for (int i = 0; i < old_count; i++) {
        if (has_vanished(work, &work->earlier->items[i]))
            thumbnails[i] = &work->earlier->items[i].thumbnail;
        has_any |= thumbnails[i] != NULL;
    }
    for (size_t i = 0; i < work->now->count; i++)
        if (is_unknown[i] && work->now->items[i].name)
            thumbnails[(size_t)old_count + i] = &work->now->items[i].thumbnail;
    if (has_any)
        TRY(similarity_find((struct similarity_search){thumbnails, count, meet, &likenesses}, err));
    for (int i = 0; i < old_count; i++) {
        const struct lookalikes *similar = &likenesses.of_earlier[i];
        for (int n = 0; similar->count <= SIMILARITY_MOST_COPIES && n < similar->count; n++) {
            enum hold_side *side = &work->sides[similar->items[n]];
            if (inventory_was_trained(&work->earlier->items[i]))
                *side = SIDE_TRAINED;
            else if (*side == SIDE_OPEN)
                *side = SIDE_HELD;
        }
    }
    return STATUS_OK;
}

/* A trained image that is known only by its name, and is gone, may be any of the new ones. */
static void suspect_all(struct recognition *work, struct text *warnings)
{
    struct pictures scored = {0};
    int lost = 0, suspects = 0;
    for (size_t i = 0; i < work->earlier->count; i++) {
        const struct inventory_item *item = &work->earlier->items[i];
        lost += item->use == USE_TRAINED && !item->picture &&
                !pictures_have(&work->present_names, item->name);
        if (item->use == USE_SCORED) /* without the memory, it is only suspected too */
            pictures_add(&scored, item->name, &(struct error){0});
    }
    pictures_sort(&scored);
    for (size_t i = 0; lost > 0 && i < work->now->count; i++) {
        if (work->sides[i] != SIDE_OPEN || pictures_have(&scored, work->now->items[i].name))
            continue;
        work->sides[i] = SIDE_TRAINED;
        suspects++;
    }
    free(scored.hashes);
    if (suspects > 0)
        text_add_line(warnings,
                      "%s image(s) that were trained on are gone, and only their names were "
                      "recorded; any of the %s new ones may be one of those, so none is scored",
                      format_count(lost).text, format_count(suspects).text);
}

static enum status recognise(struct recognition *work, struct dataset *dataset, struct error *err)
{
    const struct inventory_item *items = work->now->items;
    bool *is_unknown = pool_alloc(&work->pool, work->now->count, sizeof *is_unknown);
    TRY(is_unknown ? index_earlier(work, &dataset->exposure, err) : error_memory(err));
    for (size_t i = 0; i < work->now->count; i++) {
        work->sides[i] = side_among(&work->pictures, items[i].picture);
        if ((is_unknown[i] = work->sides[i] == SIDE_OPEN))
            work->sides[i] = side_among(&work->names, items[i].name);
    }
    TRY(find_copies(work, is_unknown, err));
    suspect_all(work, &dataset->warnings);
    for (size_t i = 0; i < work->now->count; i++)
        if (is_unknown[i] && work->sides[i] == SIDE_TRAINED)
            TRY(pictures_add(&dataset->exposure.trained, items[i].picture, err));
    pictures_sort(&dataset->exposure.trained);
    return STATUS_OK;
}

enum status dataset_recognise(struct dataset *dataset, struct dataset_options options,
                              struct error *err)
{
    TRY(inventory_take(dataset, &dataset->inventory, err));
    if (options.saved_split || options.earlier->count == 0)
        return STATUS_OK;
    if (options.exposure)
        TRY(pictures_join(&dataset->exposure.held, &options.exposure->held, err));
    dataset->sides = pool_alloc(&dataset->pool, dataset->inventory.count, sizeof *dataset->sides);
    struct recognition work = {options.earlier, &dataset->inventory, .sides = dataset->sides};
    enum status status = work.sides ? recognise(&work, dataset, err) : error_memory(err);
    exposure_free(&work.pictures);
    exposure_free(&work.names);
    free(work.present.hashes);
    free(work.present_names.hashes);
    pool_free(&work.pool);
    return status;
}

enum status dataset_complete_inventory(struct dataset *dataset, const struct inventory *earlier,
                                       struct error *err)
{
    for (size_t i = 0; dataset->is_held && i < dataset->sources[SPLIT_TRAIN].sample_count; i++)
        if (dataset->is_held[i])
            dataset->inventory.items[i].use = USE_HELD;
    return inventory_remember(&dataset->inventory, earlier, err);
}
