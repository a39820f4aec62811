/* Images with the very same pixels are known by the census, and only the first of them is looked
 * at. The rest goes from candidates to links, and from those to groups. */
#include "audit/pixels/copies.h"

#include <stdlib.h>
#include <string.h>

#include "audit/pixels/groups.h"

struct entry {
    uint64_t picture;
    /* In order, what decides which is the first. */
    enum split_kind split;
    int name_length; /* "cat.jpg" is the original of "Copy of cat.jpg" */
    int image;
};

static int by_picture(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;
    const int orders[] = {hash_compare(a, b), (int)first->split - (int)second->split,
                          first->name_length - second->name_length};
    for (int i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return first->image - second->image;
}

/* A large image's hash is of its pixels at a reduced scale, so its size is added. */
static enum status find_firsts(const struct subject *subject, int *firsts, struct error *err)
{
    struct entry *entries = calloc((size_t)subject->count + 1, sizeof *entries);
    if (!entries)
        return error_memory(err);
    int count = 0;
    for (int image = 0; image < subject->count; image++) {
        struct dataset_image found = dataset_image_at(subject->dataset, image);
        const struct image_digest *digest =
            dataset_digest(subject->dataset, found.split, found.position);
        const char *name = found.sample->name ? path_name(found.sample->name) : "";
        if (firsts[image] != UNSET)
            entries[count++] = (struct entry){digest->picture + image_bytes(digest->shape),
                                              found.kind, (int)strlen(name), image};
    }
    qsort(entries, (size_t)count, sizeof *entries, by_picture);
    for (int i = 1; i < count; i++)
        if (entries[i].picture == entries[i - 1].picture)
            firsts[entries[i].image] = firsts[entries[i - 1].image];
    free(entries);
    return STATUS_OK;
}

static enum status find_kinships(const struct subject *subject, const struct glance *glances,
                                 const int *firsts, struct kinship *kinships, struct error *err)
{
    struct candidates candidates = {subject, glances, firsts};
    struct links *links = calloc((size_t)subject->count + 1, sizeof *links);
    enum status status = links ? candidates_open(&candidates, err) : error_memory(err);
    if (status == STATUS_OK)
        status = links_find(&candidates, links, err);
    if (status == STATUS_OK)
        status = groups_judge(&candidates, links, kinships, err);
    candidates_close(&candidates);
    free(links);
    return status;
}

/* A tracklet's frames are meant to be alike, and a query may be in its own gallery. */
static bool are_meant_alike(struct dataset_image first, struct dataset_image second)
{
    if (first.split != second.split || !first.split->source->sightings)
        return false;
    struct sighting a = dataset_sighting(first.split, first.position);
    struct sighting b = dataset_sighting(second.split, second.position);
    return a.track == b.track || a.is_query != b.is_query;
}

static bool has_labels_of(const struct dataset *dataset, struct dataset_image first,
                          struct dataset_image second)
{
    for (int n = 0, c; (c = dataset_class_of(dataset, second.split, second.position, n)) != UNSET;
         n++)
        if (!dataset_has_class(dataset, first.split, first.position, c))
            return false;
    return true;
}

/* A table may name one file twice, and to drop that would drop both. */
static bool is_spare(const struct dataset *dataset, struct dataset_image copy,
                     struct dataset_image original)
{
    if (dataset->labeling->is_open_set && copy.split != original.split)
        return false; /* each split numbers its own labels */
    return has_labels_of(dataset, copy, original) && has_labels_of(dataset, original, copy) &&
           strcmp(dataset_image_name(dataset, copy.split->source, copy.sample).text,
                  dataset_image_name(dataset, original.split->source, original.sample).text) != 0;
}

/* `*original` comes as the first with the image's pixels. */
static enum status report(const struct dataset *dataset, const struct kinship *kinships, int image,
                          int *original, struct findings *findings, struct error *err)
{
    struct kinship kinship = {*original, {"exact", 1, true}};
    if (*original != UNSET && kinships[*original].verdict.detail)
        kinship = kinships[*original];
    *original = image;
    if (kinship.original == UNSET || kinship.original == image)
        return STATUS_OK;
    struct dataset_image copy = dataset_image_at(dataset, image);
    struct dataset_image other = dataset_image_at(dataset, kinship.original);
    if (are_meant_alike(copy, other))
        return STATUS_OK;
    struct finding finding = finding_of(copy.kind == other.kind ? FINDING_DUPLICATE : FINDING_LEAK,
                                        image, (double)kinship.verdict.score);
    finding.of = *original = kinship.original;
    finding.detail = kinship.verdict.detail;
    finding.is_sure = kinship.verdict.is_certain && is_spare(dataset, copy, other);
    return findings_add(findings, finding, err);
}

enum status copies_check(const struct subject *subject, const struct glance *glances,
                         int *originals, struct findings *findings, struct error *err)
{
    TRY(find_firsts(subject, originals, err));
    struct kinship *kinships = calloc((size_t)subject->count + 1, sizeof *kinships);
    if (!kinships)
        return error_memory(err);
    enum status status = find_kinships(subject, glances, originals, kinships, err);
    for (int image = 0; image < subject->count && status == STATUS_OK; image++)
        status = report(subject->dataset, kinships, image, &originals[image], findings, err);
    free(kinships);
    return status;
}
