#include "audit/pixels/candidates.h"

#include <stdlib.h>

#include "data/similarity.h"

/* No copy's sketch is further than this from that of the nearest crop. */
enum { MOST_DISTANCE = SKETCH_LENGTH * SKETCH_LENGTH / 6 };

static void meet(void *look_alikes, int first, int second)
{
    ((int *)look_alikes)[MAX(first, second)] = MIN(first, second);
}

static enum status find_look_alikes(struct candidates *candidates, struct error *err)
{
    const struct dataset *dataset = candidates->subject->dataset;
    int count = candidates->subject->count;
    const struct thumbnail **thumbnails = calloc((size_t)count + 1, sizeof(void *));
    if (!thumbnails)
        return error_memory(err);
    for (int image = 0; image < count; image++) {
        struct dataset_image found = dataset_image_at(dataset, image);
        const struct census *census = &dataset->censuses[found.split->source - dataset->sources];
        candidates->look_alikes[image] = UNSET;
        if (census->thumbnails && candidates->firsts[image] == image)
            thumbnails[image] = &census->thumbnails[found.sample->index];
    }
    enum status status = similarity_find(
        (struct similarity_search){thumbnails, count, meet, candidates->look_alikes}, err);
    free(thumbnails);
    return status;
}

enum status candidates_open(struct candidates *candidates, struct error *err)
{
    size_t room = (size_t)candidates->subject->count + 1;
    struct sketch_tree *tree = &candidates->tree;
    candidates->sketches = calloc(room, sizeof *candidates->sketches);
    candidates->look_alikes = calloc(room, sizeof *candidates->look_alikes);
    tree->entries = calloc(2 * room, sizeof *tree->entries);
    if (!candidates->sketches || !candidates->look_alikes || !tree->entries)
        return error_memory(err);
    sketcher_prepare(&candidates->sketcher);
    for (int image = 0; image < candidates->subject->count; image++) {
        struct sketch *sketch = &candidates->sketches[image];
        if (candidates->firsts[image] != image)
            continue;
        *sketch = sketch_whole(&candidates->sketcher, &candidates->glances[image]);
        tree->entries[tree->count++] = (struct sketch_entry){*sketch, image, false};
        tree->entries[tree->count++] = (struct sketch_entry){sketch_mirror(*sketch), image, true};
    }
    TRY(sketch_tree_build(tree, err));
    return find_look_alikes(candidates, err);
}

void candidates_close(struct candidates *candidates)
{
    free(candidates->sketches);
    free(candidates->look_alikes);
    sketch_tree_free(&candidates->tree);
}

/* The nearest first. */
struct shortlist {
    struct candidate *items;
    int count, room;
    int bar; /* the distance that another must beat */
};

static struct candidate candidate_of(int image, const struct crop *crop, bool is_mirrored,
                                     int distance)
{
    struct candidate candidate = {image, crop->warp, distance};
    candidate.warp.across.scale *= is_mirrored ? -1 : 1;
    return candidate;
}

static int place_of(const struct shortlist *list, struct candidate candidate)
{
    int at = 0;
    while (at < list->count &&
           (list->items[at].image != candidate.image ||
            warp_is_mirrored(list->items[at].warp) != warp_is_mirrored(candidate.warp)))
        at++;
    return at;
}

static void offer(struct shortlist *list, struct candidate candidate)
{
    int at = place_of(list, candidate);
    if (candidate.distance >= (at < list->count ? list->items[at].distance : list->bar))
        return;
    if (at == list->count)
        at = list->count < list->room ? list->count++ : list->room - 1;
    for (; at > 0 && list->items[at - 1].distance > candidate.distance; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = candidate;
    if (list->count == list->room)
        list->bar = list->items[list->room - 1].distance;
}

static void search_tree(const struct sketch_tree *tree, int image, const struct crop *crop,
                        struct shortlist *list)
{
    struct sketch_leaf leaves[SKETCH_TREE_LEAVES];
    int count = sketch_tree_search(tree, &crop->sketch, 4 * list->bar, leaves);
    for (const struct sketch_leaf *leaf = leaves; leaf < leaves + count; leaf++) {
        for (const struct sketch_entry *entry = leaf->entries; entry < leaf->entries + leaf->count;
             entry++) {
            int distance = sketch_distance(crop, &entry->sketch, list->bar);
            if (distance < list->bar && entry->image != image)
                offer(list, candidate_of(entry->image, crop, entry->is_mirrored, distance));
        }
    }
}

static void offer_both_ways(const struct candidates *candidates, int other,
                            const struct crop crops[SKETCH_CROPS], struct shortlist *list)
{
    struct sketch ways[] = {candidates->sketches[other],
                            sketch_mirror(candidates->sketches[other])};
    for (int way = 0; way < COUNT_OF(ways); way++)
        for (const struct crop *crop = crops; crop < crops + SKETCH_CROPS; crop++)
            offer(list,
                  candidate_of(other, crop, way, sketch_distance(crop, &ways[way], list->bar)));
}

int candidates_guess(const struct candidates *candidates, int image, int other,
                     struct candidate found[CANDIDATES_WAYS])
{
    struct crop crops[SKETCH_CROPS];
    sketch_crops(&candidates->sketcher, &candidates->glances[image], crops);
    struct shortlist list = {found, 0, CANDIDATES_WAYS, MOST_DISTANCE};
    offer_both_ways(candidates, other, crops, &list);
    return list.count;
}

static bool has_image(const struct shortlist *list, int image)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i].image == image)
            return true;
    return false;
}

int candidates_find(const struct candidates *candidates, int image,
                    struct candidate found[CANDIDATES_MOST])
{
    struct crop crops[SKETCH_CROPS];
    sketch_crops(&candidates->sketcher, &candidates->glances[image], crops);
    struct shortlist list = {found, 0, CANDIDATES_BY_SKETCH, MOST_DISTANCE};
    for (int crop = 0; crop < SKETCH_CROPS; crop++)
        search_tree(&candidates->tree, image, &crops[crop], &list);

    const struct neighbour *neighbours = candidates->subject->neighbourhoods[image].items;
    struct shortlist more = {found + list.count, 0, CANDIDATES_BY_VECTOR, MOST_DISTANCE};
    for (int i = 0; i < NEIGHBOUR_COUNT && neighbours[i].image != UNSET; i++) {
        int other = candidates->firsts[neighbours[i].image];
        if (other != UNSET && other != image && !has_image(&list, other))
            offer_both_ways(candidates, other, crops, &more);
    }
    list.count += more.count;

    struct candidate alike = {candidates->look_alikes[image], WARP_NONE};
    if (alike.image != UNSET && !has_image(&list, alike.image))
        found[list.count++] = alike;
    return list.count;
}
