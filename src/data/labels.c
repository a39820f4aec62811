/* What a data set says of each sample. */
#include <string.h>

#include "data/dataset.h"

int dataset_class_of(const struct dataset *dataset, const struct split *split, int position, int n)
{
    return dataset->type->class_of(dataset, split, position, n);
}

void dataset_write_hot(const struct dataset *dataset, const struct split *split, int position,
                       uint8_t *hot)
{
    memset(hot, 0, (size_t)dataset->class_count);
    for (int n = 0, c; (c = dataset_class_of(dataset, split, position, n)) != UNSET; n++)
        hot[c] = 1;
}

struct tensor_desc labels_describe_class(const struct dataset *dataset)
{
    (void)dataset;
    return (struct tensor_desc){DTYPE_I32};
}

void labels_write_class(const struct dataset *dataset, const struct split *split, int position,
                        void *target)
{
    (void)dataset;
    *(int32_t *)target = split->samples[position].label;
}

void dataset_count_classes(const struct dataset *dataset, const struct split *split, int *counts)
{
    for (int i = 0; i < split->count; i++)
        for (int n = 0, c; (c = dataset_class_of(dataset, split, i, n)) != UNSET; n++)
            counts[c]++;
}

bool dataset_has_class(const struct dataset *dataset, const struct split *split, int position,
                       int c)
{
    for (int n = 0, own; (own = dataset_class_of(dataset, split, position, n)) != UNSET; n++)
        if (own == c)
            return true;
    return false;
}

bool dataset_has_labels(const struct dataset *dataset, const struct split *split)
{
    for (int i = 0; i < split->count; i++)
        if (dataset_class_of(dataset, split, i, 0) != UNSET)
            return true;
    return false;
}

struct path dataset_sample_name(const struct split *split, int position)
{
    const struct sample *sample = &split->samples[position];
    return sample->name ? source_locate(split->source, sample)
                        : path_format("%d", sample_number(sample));
}

int dataset_image_count(const struct dataset *dataset)
{
    int count = 0;
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        count += dataset->splits[kind].count;
    return count;
}

struct dataset_image dataset_image_at(const struct dataset *dataset, int number)
{
    enum split_kind kind = 0;
    while (number >= dataset->splits[kind].count)
        number -= dataset->splits[kind++].count;
    const struct split *split = &dataset->splits[kind];
    return (struct dataset_image){kind, split, number, &split->samples[number]};
}
