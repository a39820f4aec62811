#include "data/doctor.h"

#include <stdlib.h>

struct finding {
    const struct split *split;
    const struct sample *sample;
    struct image_digest digest;
};

static const char *name_of(struct diagnosis *diagnosis, const struct finding *finding)
{
    return pool_string(&diagnosis->pool,
                       source_locate(finding->split->source, finding->sample).text);
}

/* They are read again for the reason. Leaves only the sound ones among the findings. */
static enum status gather_unreadable(struct diagnosis *diagnosis, struct finding *findings,
                                     int *count, struct image_tools *tools, struct error *err)
{
    size_t failures = 0;
    for (int i = 0; i < diagnosis->examined; i++)
        failures += findings[i].digest.status != STATUS_OK;
    if (!(diagnosis->unreadable =
              pool_alloc(&diagnosis->pool, failures, sizeof *diagnosis->unreadable)))
        return error_memory(err);
    for (const struct finding *finding = findings; finding < findings + diagnosis->examined;
         finding++) {
        if (finding->digest.status == STATUS_OK) {
            findings[(*count)++] = *finding;
        } else if (census_read(finding->split->source, finding->sample, tools, err) != STATUS_OK) {
            struct unreadable unreadable = {name_of(diagnosis, finding),
                                            pool_string(&diagnosis->pool, err->message)};
            if (!unreadable.file || !unreadable.message || err->status == ERR_MEMORY)
                return error_memory(err);
            diagnosis->unreadable[diagnosis->unreadable_count++] = unreadable;
            diagnosis->fatal_count +=
                err->status != ERR_CORRUPT || !diagnosis->dataset->skips_corrupt;
        }
    }
    return STATUS_OK;
}

/* Skipping corrupt images is of no help where they are all that a split has. */
static void find_lost_splits(struct diagnosis *diagnosis, const struct finding *sound, int count)
{
    const struct dataset *dataset = diagnosis->dataset;
    bool has_sound[SPLIT_COUNT] = {0};
    for (const struct finding *finding = sound; finding < sound + count; finding++)
        has_sound[finding->split - dataset->splits] = true;
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (!has_sound[split])
            diagnosis->fatal_count = MAX(diagnosis->fatal_count, dataset->splits[split].count);
}

static int by_area(const void *a, const void *b)
{
    struct image_shape first = ((const struct finding *)a)->digest.shape;
    struct image_shape second = ((const struct finding *)b)->digest.shape;
    int order = first.height * first.width - second.height * second.width;
    return order ? order : first.width - second.width;
}

static void gather_sizes(struct diagnosis *diagnosis, struct finding *findings, int count)
{
    qsort(findings, (size_t)count, sizeof *findings, by_area);
    diagnosis->smallest = findings[0].digest.shape;
    diagnosis->median = findings[count / 2].digest.shape;
    diagnosis->largest = findings[count - 1].digest.shape;
    for (int i = 0; i < count; i++)
        diagnosis->grey += findings[i].digest.shape.channels == 1;
}

static int by_pixels(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    if (first->digest.picture != second->digest.picture)
        return first->digest.picture < second->digest.picture ? -1 : 1;
    return first->split != second->split ? (int)(first->split - second->split)
                                         : first->sample->index - second->sample->index;
}

static enum status gather_duplicates(struct diagnosis *diagnosis, struct finding *findings,
                                     int count, struct error *err)
{
    const struct dataset *dataset = diagnosis->dataset;
    size_t duplicates = 0;
    qsort(findings, (size_t)count, sizeof *findings, by_pixels);
    for (int i = 1; i < count; i++)
        duplicates += findings[i].digest.picture == findings[i - 1].digest.picture;
    if (!(diagnosis->duplicates =
              pool_alloc(&diagnosis->pool, duplicates, sizeof *diagnosis->duplicates)))
        return error_memory(err);
    for (const struct finding *original = findings, *finding = findings + 1;
         finding < findings + count; finding++) {
        if (finding->digest.picture != original->digest.picture) {
            original = finding;
            continue;
        }
        struct duplicate duplicate = {name_of(diagnosis, finding), name_of(diagnosis, original),
                                      (enum split_kind)(finding->split - dataset->splits),
                                      (enum split_kind)(original->split - dataset->splits),
                                      dataset->labeling->is_exclusive &&
                                          finding->sample->label != original->sample->label};
        if (!duplicate.file || !duplicate.original)
            return error_memory(err);
        diagnosis->duplicates[diagnosis->duplicate_count++] = duplicate;
    }
    return STATUS_OK;
}

enum status doctor_count(const struct dataset *dataset, struct diagnosis *diagnosis,
                         struct error *err)
{
    *diagnosis = (struct diagnosis){dataset};
    for (int split = 0; split < SPLIT_COUNT; split++) {
        if (!(diagnosis->class_counts[split] =
                  pool_alloc(&diagnosis->pool, (size_t)dataset->class_count, sizeof(int))))
            return error_memory(err);
        if (!dataset->labeling->is_open_set || split == SPLIT_TRAIN)
            dataset_count_classes(dataset, &dataset->splits[split], diagnosis->class_counts[split]);
    }
    const int *counts = diagnosis->class_counts[SPLIT_TRAIN];
    for (int c = 0; c < dataset->class_count; c++) {
        if (counts[c] > counts[diagnosis->most])
            diagnosis->most = c;
        if (counts[diagnosis->fewest] == 0 ||
            (counts[c] > 0 && counts[c] < counts[diagnosis->fewest]))
            diagnosis->fewest = c;
    }
    return STATUS_OK;
}

static enum status examine(struct diagnosis *diagnosis, struct finding *findings,
                           struct image_tools *tools, struct error *err)
{
    const struct dataset *dataset = diagnosis->dataset;
    for (const struct split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT;
         split++)
        for (int i = 0; i < split->count + split->seen_count; i++)
            if (digest_is_taken(dataset_digest(dataset, split, i)))
                findings[diagnosis->examined++] =
                    (struct finding){split, &split->samples[i], *dataset_digest(dataset, split, i)};
    int count = 0;
    TRY(gather_unreadable(diagnosis, findings, &count, tools, err));
    if (diagnosis->examined == diagnosis->images)
        find_lost_splits(diagnosis, findings, count);
    if (count == 0)
        return STATUS_OK;
    gather_sizes(diagnosis, findings, count);
    return gather_duplicates(diagnosis, findings, count, err);
}

enum status doctor_examine(const struct dataset *dataset, struct diagnosis *diagnosis,
                           struct error *err)
{
    TRY(doctor_count(dataset, diagnosis, err));
    for (int split = 0; split < SPLIT_COUNT; split++)
        diagnosis->images += dataset->splits[split].count + dataset->splits[split].seen_count;
    if (dataset->sources[SPLIT_TRAIN].draw)
        return STATUS_OK;
    struct finding *findings = calloc((size_t)diagnosis->images + 1, sizeof *findings);
    struct image_tools tools = {0};
    enum status status = findings ? examine(diagnosis, findings, &tools, err) : error_memory(err);
    image_tools_free(&tools);
    free(findings);
    return status;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    pool_free(&diagnosis->pool);
    *diagnosis = (struct diagnosis){0};
}
