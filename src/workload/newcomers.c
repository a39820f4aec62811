#include "workload/newcomers.h"

#include "data/changes.h"
#include "folder/starting_weights.h"
#include "train/imprint.h"

static enum status imprint_learner(struct trainer *trainer, int learner, const struct card *card,
                                   const struct progress *progress, struct pool *pool,
                                   struct error *err)
{
    const struct dataset *dataset = trainer->parts.dataset;
    struct name_list known;
    struct changes changes = {0};
    bool *is_new = pool_alloc(pool, (size_t)dataset->class_count, sizeof *is_new);
    TRY(is_new ? card_list_classes(card, pool, &known, err) : error_memory(err));
    TRY(changes_list_classes(known, (struct name_list){dataset->classes, dataset->class_count},
                             pool, &changes, err));
    for (int c = 0, n = 0; c < dataset->class_count && n < changes.new_classes.count; c++)
        n += is_new[c] = changes.new_classes.items[n] == dataset->classes[c];
    return imprint_classes(trainer, learner, is_new, progress, err);
}

enum status newcomers_imprint(struct trainer *trainer, const struct pretrained *starts,
                              const struct progress *progress, struct error *err)
{
    const struct experiment *experiment = trainer->parts.experiment;
    struct pool pool = {0};
    enum status status = STATUS_OK;
    for (int i = 0; i <= experiment->aux_models.count && status == STATUS_OK; i++)
        if (pretrained_is_open(&starts[i]) &&
            starting_weights_are_own(path_name(starts[i].file.name)) &&
            phase_learns(i, phase_of(experiment, 1)))
            status = imprint_learner(trainer, i, &starts[i].card, progress, &pool, err);
    pool_free(&pool);
    return status;
}
