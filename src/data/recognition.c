/* Which of the images an earlier run of this line has met already, and on which side. Equal pixels
 * are proof. Failing those, a like thumbnail or else a shared name is reason enough, and doubt goes
 * to the side that is trained on, where a mistake costs no score its truth. */
#include <stdlib.h>

#include "base/format.h"
#include "data/opening.h"
#include "data/similarity.h"

struct recognition {
    const struct inventory *earlier, *now;
    struct exposure pictures, names; /* of each side, so far as is known */
    struct pictures met;             /* every earlier picture, scored ones too */
    struct pictures present_names;
    enum hold_side *sides; /* one for each item of now */
    struct pool pool;
};

static enum status index_earlier(struct recognition *work, const struct exposure *exposure,
                                 struct error *err)
{
    for (size_t i = 0; i < work->earlier->count; i++) {
        const struct inventory_item *item = &work->earlier->items[i];
        bool is_trained = inventory_was_trained(item);
        TRY(pictures_add(&work->met, item->picture, err));
        if (item->use == USE_SCORED)
            continue;
        TRY(pictures_add(is_trained ? &work->pictures.trained : &work->pictures.held, item->picture,
                         err));
        TRY(pictures_add(is_trained ? &work->names.trained : &work->names.held, item->name, err));
    }
    for (size_t i = 0; i < work->now->count; i++)
        TRY(pictures_add(&work->present_names, work->now->items[i].name, err));
    pictures_sort(&work->names.trained);
    pictures_sort(&work->names.held);
    pictures_sort(&work->met);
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

enum { MOST_ORIGINALS = 16 };

/* Places below the earlier inventory's count are its own, and the rest are today's. */
struct likenesses {
    int earlier_count;
    struct originals {
        int count, items[MOST_ORIGINALS];
    } * of_now;
};

static void meet(void *context, int first, int second)
{
    const struct likenesses *likenesses = context;
    int old = MIN(first, second), new = MAX(first, second) - likenesses->earlier_count;
    if (old >= likenesses->earlier_count || new < 0)
        return;
    struct originals *similar = &likenesses->of_now[new];
    for (int i = 0; i < MIN(similar->count, MOST_ORIGINALS); i++)
        if (similar->items[i] == old)
            return;
    if (similar->count++ < MOST_ORIGINALS)
        similar->items[similar->count - 1] = old;
}

static enum hold_side side_of_originals(const struct inventory *earlier,
                                        const struct originals *similar)
{
    for (int n = 0; n < similar->count; n++)
        if (inventory_was_trained(&earlier->items[similar->items[n]]))
            return SIDE_TRAINED;
    return SIDE_HELD;
}

/* Gives each picture that is new the side of the earlier ones that it looks like, wherever those
 * are now. One that looks like a third of a class is a kind of picture, and no copy. */
static enum status find_copies(struct recognition *work, int class_count, struct error *err)
{
    const struct inventory *earlier = work->earlier, *now = work->now;
    const struct thumbnail **thumbnails =
        pool_alloc(&work->pool, earlier->count + now->count, sizeof(void *));
    struct likenesses likenesses = {(int)earlier->count,
                                    pool_alloc(&work->pool, now->count, sizeof(struct originals))};
    if (!thumbnails || !likenesses.of_now)
        return error_memory(err);
    bool has_new = false;
    for (size_t i = 0; i < now->count; i++) {
        if (!now->items[i].name || pictures_have(&work->met, now->items[i].picture))
            continue;
        thumbnails[earlier->count + i] = &now->items[i].thumbnail;
        has_new = true;
    }
    if (!has_new)
        return STATUS_OK;
    for (size_t i = 0; i < earlier->count; i++)
        if (earlier->items[i].use != USE_SCORED && earlier->items[i].name &&
            earlier->items[i].picture)
            thumbnails[i] = &earlier->items[i].thumbnail;
    int count = (int)(earlier->count + now->count);
    TRY(similarity_find((struct similarity_search){thumbnails, count, meet, &likenesses}, err));
    int most = CLAMP((int)earlier->count / MAX(3 * class_count, 1), SIMILARITY_MOST_COPIES,
                     MOST_ORIGINALS);
    for (size_t i = 0; i < now->count; i++)
        if (work->sides[i] == SIDE_OPEN && likenesses.of_now[i].count > 0 &&
            likenesses.of_now[i].count <= most)
            work->sides[i] = side_of_originals(earlier, &likenesses.of_now[i]);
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
        text_add_line(
            warnings,
            "%s gone, and only names were recorded; any new image may have been trained on under "
            "another name, so %s not scored",
            format_phrase(lost, "image that was trained on is", "images that were trained on are")
                .text,
            format_phrase(suspects, "new image is", "new images are").text);
}

static enum status recognise(struct recognition *work, struct dataset *dataset, struct error *err)
{
    const struct inventory_item *items = work->now->items;
    bool *is_unknown = pool_alloc(&work->pool, work->now->count, sizeof *is_unknown);
    TRY(is_unknown ? index_earlier(work, &dataset->exposure, err) : error_memory(err));
    for (size_t i = 0; i < work->now->count; i++) {
        work->sides[i] = side_among(&work->pictures, items[i].picture);
        is_unknown[i] = work->sides[i] == SIDE_OPEN;
    }
    TRY(find_copies(work, dataset->class_count, err));
    for (size_t i = 0; i < work->now->count; i++)
        if (work->sides[i] == SIDE_OPEN)
            work->sides[i] = side_among(&work->names, items[i].name);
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
    if (options.earlier->count == 0)
        return STATUS_OK;
    if (options.exposure)
        TRY(pictures_join(&dataset->exposure.held, &options.exposure->held, err));
    dataset->sides = pool_alloc(&dataset->pool, dataset->inventory.count, sizeof *dataset->sides);
    struct recognition work = {options.earlier, &dataset->inventory, .sides = dataset->sides};
    enum status status = work.sides ? recognise(&work, dataset, err) : error_memory(err);
    exposure_free(&work.pictures);
    exposure_free(&work.names);
    free(work.met.hashes);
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
