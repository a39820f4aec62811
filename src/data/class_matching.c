/* The data set's classes, and each source's matched to them by name. */
#include <stdlib.h>

#include "base/dictionary.h"
#include "base/strings.h"
#include "data/opening.h"

static enum status refuse_class(const struct dataset *dataset, const struct source *source,
                                const char *name, struct error *err)
{
    struct nearest nearest = {name};
    for (int i = 0; i < dataset->class_count; i++)
        nearest_offer(&nearest, dataset->classes[i]);
    return error_set(err, ERR_INPUT,
                     "%s: its class \"%s\" is not in the training split, whose nearest is \"%s\"; "
                     "see data.merge and data.exclude",
                     source->path, name, nearest.best);
}

/* Makes a split of a source's samples, labelled by the data set's classes. */
static enum status adopt(struct dataset *dataset, enum split_kind kind,
                         const struct dictionary *classes, struct error *err)
{
    const struct source *source = &dataset->sources[kind];
    struct split *split = &dataset->splits[kind];
    *split = (struct split){source, calloc(source->sample_count + 1, sizeof *split->samples)};
    int *map = dataset->class_maps[kind] = calloc(source->class_count + 1, sizeof *map);
    if (!split->samples || !map)
        return error_memory(err);
    for (size_t i = 0; i < source->class_count; i++)
        map[i] =
            dataset->labeling->is_open_set ? (int)i : dictionary_find(classes, source->classes[i]);
    for (size_t i = 0; i < source->sample_count; i++) {
        struct sample sample = source->samples[i];
        for (int n = 0, label; (label = sample_label(&sample, n)) != UNSET; n++)
            if (map[label] < 0)
                return refuse_class(dataset, source, source->classes[label], err);
        sample.label = sample.label == UNSET ? UNSET : MAX(map[sample.label], 0);
        split->samples[split->count++] = sample;
    }
    return STATUS_OK;
}

/* The training split's first. */
static enum status take_all_classes(struct dataset *dataset, struct error *err)
{
    struct source *sources = dataset->sources;
    struct dictionary seen = {0};
    size_t most = 0;
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        most += sources[kind].class_count;
    const char **names = pool_alloc(&dataset->pool, most, sizeof *names);
    enum status status = (dataset->classes = names) ? STATUS_OK : error_memory(err);
    for (int kind = 0; kind < SPLIT_COUNT; kind++) {
        for (size_t c = 0; c < sources[kind].class_count && status == STATUS_OK; c++) {
            if (dictionary_find(&seen, sources[kind].classes[c]) >= 0)
                continue;
            names[dataset->class_count++] = sources[kind].classes[c];
            status = dictionary_add(&seen, sources[kind].classes[c], 0, err);
        }
    }
    dictionary_free(&seen);
    return status;
}

static enum status take_classes(struct dataset *dataset, struct dataset_options options,
                                struct error *err)
{
    const struct dataset_purpose *purpose = options.purpose;
    const struct source *train = &dataset->sources[SPLIT_TRAIN];
    struct known_classes known = dataset_known_classes(options);
    if (known.count > 0 && !dataset->labeling->is_open_set) {
        const char **names = pool_alloc(&dataset->pool, (size_t)known.count, sizeof *names);
        for (int i = 0; i < known.count; i++)
            if (!names || !(names[i] = pool_string(&dataset->pool, known.names[i])))
                return error_memory(err);
        dataset->classes = names;
        dataset->class_count = known.count;
        return STATUS_OK;
    }
    if (options.takes_any_class && !dataset->labeling->is_open_set)
        return take_all_classes(dataset, err);
    dataset->classes = train->classes;
    dataset->class_count = (int)train->class_count;
    if (dataset->class_count < 2 && !purpose && !options.is_audited)
        return error_set(err, ERR_INPUT,
                         "%s: it has only one class, \"%s\"; training needs two or more",
                         train->path, train->classes[0]);
    return STATUS_OK;
}

enum status dataset_match_classes(struct dataset *dataset, struct dataset_options options,
                                  struct error *err)
{
    TRY(take_classes(dataset, options, err));
    struct dictionary classes = {0};
    enum status status = STATUS_OK;
    for (int i = 0; i < dataset->class_count && status == STATUS_OK; i++)
        if (dictionary_find(&classes, dataset->classes[i]) < 0)
            status = dictionary_add(&classes, dataset->classes[i], i, err);
    for (enum split_kind split = 0; split < SPLIT_COUNT && status == STATUS_OK; split++)
        if (dataset->sources[split].path)
            status = adopt(dataset, split, &classes, err);
    dictionary_free(&classes);
    return status;
}
