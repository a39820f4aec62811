#include "data/dataset.h"

#include <stdlib.h>

#include "base/strings.h"
#include "data/opening.h"

static const struct dataset_type *const types[MEDIUM_COUNT] = {
    [MEDIUM_IMAGES] = &image_set,
    [MEDIUM_TEXT] = &text_set,
};

static struct dataset *create(const struct data_spec *spec)
{
    struct dataset *dataset = malloc(sizeof *dataset);
    if (dataset)
        *dataset = (struct dataset){.medium = &media[spec->medium], types[spec->medium]};
    return dataset;
}

static enum status keep_if_sound(enum status status, struct dataset **dataset)
{
    if (status != STATUS_OK) {
        dataset_free(*dataset);
        *dataset = NULL;
    }
    return status;
}

enum status dataset_open(struct dataset_options options, labeling_chooser *choose,
                         struct dataset **out, struct error *err)
{
    *out = create(options.spec);
    return keep_if_sound(*out ? (*out)->type->open(*out, options, choose, err) : error_memory(err),
                         out);
}

enum status dataset_of_images(const struct data_spec *spec, char *const *paths, int count,
                              const struct progress *progress, struct dataset **out,
                              struct error *err)
{
    *out = create(spec);
    return keep_if_sound(
        *out ? image_set_list(*out, spec, paths, count, progress, err) : error_memory(err), out);
}

void dataset_free(struct dataset *dataset)
{
    if (!dataset)
        return;
    if (dataset->type->close)
        dataset->type->close(dataset);
    dataset_end_reading(dataset);
    for (int split = 0; split < SPLIT_COUNT; split++) {
        free(dataset->splits[split].samples);
        free(dataset->class_maps[split]);
        source_free(&dataset->sources[split]);
        census_free(&dataset->censuses[split]);
    }
    fixes_free(&dataset->fixes);
    exposure_free(&dataset->exposure);
    inventory_free(&dataset->inventory);
    free(dataset->is_held);
    pool_free(&dataset->pool);
    text_free(&dataset->warnings);
    free(dataset);
}

/* 1.0.0 recorded only the first part. */
bool fingerprint_matches(const char *recorded, const char *taken)
{
    const char *rest = string_after(taken, recorded);
    return rest && (*rest == '\0' || *rest == '-');
}
