#include "data/sampler.h"

#include "data/walk.h"

#include <stdlib.h>

static int count_rows(const struct dataset *dataset)
{
    return dataset->splits[SPLIT_TRAIN].count / dataset_row_samples(dataset);
}

struct sampling sampler_for(const struct experiment *experiment, const struct dataset *dataset)
{
    int instances = dataset->labeling->instances ? dataset->labeling->instances(experiment) : 0;
    int grain = experiment->train.accumulate * MAX(instances, 1);
    return (struct sampling){
        (enum sampler_type)experiment->data.sampler, (uint64_t)experiment->seed,
        MIN(experiment->train.batch_size, count_rows(dataset)) / grain * grain, instances};
}

enum status sampler_init(struct sampler *sampler, const struct dataset *dataset,
                         struct sampling how, struct error *err)
{
    const struct split *split = &dataset->splits[SPLIT_TRAIN];
    *sampler =
        (struct sampler){how, split->count, count_rows(dataset) / how.batch_size * how.batch_size,
                         dataset->sequence_length};
    if (how.type == SAMPLER_SHUFFLE && how.instances == 0)
        return STATUS_OK;
    sampler->members = calloc((size_t)split->count, sizeof(int));
    int *starts = sampler->starts = calloc((size_t)dataset->class_count + 1, sizeof(int));
    if (!sampler->members || !starts)
        return error_memory(err);
    for (int i = 0; i < split->count; i++)
        starts[split->samples[i].label]++;
    for (int label = 1; label <= dataset->class_count; label++)
        starts[label] += starts[label - 1];
    for (int i = split->count - 1; i >= 0; i--)
        sampler->members[--starts[split->samples[i].label]] = i;
    for (int label = 1; label <= dataset->class_count; label++)
        if (starts[label] > starts[sampler->class_count])
            starts[++sampler->class_count] = starts[label];
    return STATUS_OK;
}

void sampler_free(struct sampler *sampler)
{
    free(sampler->members);
    free(sampler->starts);
    *sampler = (struct sampler){0};
}

static struct draw shuffled(const struct sampler *sampler, int64_t number)
{
    uint64_t epoch = (uint64_t)(number / sampler->per_epoch);
    int position = random_permute(random_key(sampler->how.seed, RANDOM_SHUFFLE, 0), epoch,
                                  sampler->count, (int)(number % sampler->per_epoch));
    return (struct draw){position, epoch, (uint32_t)position};
}

/* The class's `turn`th sample in the order of this `pass`. */
static int member_of(const struct sampler *sampler, int label, int64_t pass, int64_t turn)
{
    int size = sampler->starts[label + 1] - sampler->starts[label];
    uint64_t key = random_key(sampler->how.seed, RANDOM_BALANCE, 1 + (uint64_t)label);
    return sampler->members[sampler->starts[label] +
                            random_permute(key, (uint64_t)pass, size, (int)(turn % size))];
}

/* Each round has its classes in an order of its own. */
static int class_of(const struct sampler *sampler, int64_t round, int place)
{
    return random_permute(random_key(sampler->how.seed, RANDOM_BALANCE, 0), (uint64_t)round,
                          sampler->class_count, place);
}

/* A class goes through all its samples before any comes again. */
static int balanced(const struct sampler *sampler, int64_t number)
{
    int64_t round = number / sampler->class_count;
    int label = class_of(sampler, round, (int)(number % sampler->class_count));
    return member_of(sampler, label, round / (sampler->starts[label + 1] - sampler->starts[label]),
                     round);
}

/* A round is a whole number of batches, so that no batch has an identity twice unless there are too
 * few. */
static int by_identity(const struct sampler *sampler, int64_t number)
{
    int instances = sampler->how.instances;
    int per_batch = MIN(sampler->how.batch_size / instances, sampler->class_count);
    int per_round = sampler->class_count / per_batch * per_batch;
    int64_t slot = number / instances, round = slot / per_round;
    return member_of(sampler, class_of(sampler, round, (int)(slot % per_round)), round,
                     number % instances);
}

/* The streams are of one length, and an epoch ends before they would give a short row. */
static struct draw in_streams(const struct sampler *sampler, int64_t number)
{
    int rows = sampler->how.batch_size, place = (int)(number % sampler->per_epoch);
    struct walk walk = {sampler->count / rows * rows, rows, sampler->sequence_length};
    return (struct draw){walk_stretch(walk, place / rows, place % rows).first,
                         (uint64_t)(number / sampler->per_epoch), (uint32_t)place};
}

struct draw sampler_draw(const struct sampler *sampler, int64_t number)
{
    if (sampler->sequence_length > 0)
        return in_streams(sampler, number);
    if (!sampler->members)
        return shuffled(sampler, number);
    return (struct draw){(sampler->how.instances ? by_identity : balanced)(sampler, number),
                         (uint64_t)(number / sampler->per_epoch),
                         (uint32_t)(number % sampler->per_epoch)};
}
