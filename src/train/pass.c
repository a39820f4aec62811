#include "train/pass.h"

#include <stdlib.h>

/* A fair flip has shown both views of every image long before this. */
enum { MOST_LISTED_EPOCHS = 64 };

struct lister {
    const struct trainer *trainer;
    struct sampler sampler;
    bool *is_drawn; /* for each view */
    int undrawn;    /* of the views that training may be shown, and that are not cached */
};

static int count_missing(const struct trainer *trainer)
{
    const struct dataset *dataset = trainer->parts.dataset;
    int missing = 0, sides = trainer->parts.experiment->data.augment.count > 0 ? 2 : 1;
    for (int position = 0; position < dataset->splits[SPLIT_TRAIN].count; position++)
        for (int side = 0; side < sides; side++)
            missing += !probe_has(trainer->probe, view_at(dataset, SPLIT_TRAIN, position, side));
    return missing;
}

/* A view is left to the rank that draws it first, and the others find it on disk. */
static void list_step(struct lister *lister, int64_t step)
{
    const struct trainer *trainer = lister->trainer;
    const struct experiment *experiment = trainer->parts.experiment;
    for (int item = 0; item < trainer->batch_size && lister->undrawn > 0; item++) {
        struct draw draw = sampler_draw(&lister->sampler, (step - 1) * trainer->batch_size + item);
        int view = view_of_draw(trainer->parts.dataset, &experiment->data,
                                (uint64_t)experiment->seed, draw);
        if (lister->is_drawn[view] || probe_has(trainer->probe, view))
            continue;
        lister->is_drawn[view] = true;
        lister->undrawn--;
        if (item >= trainer->share.first && item < trainer->share.first + trainer->share.count)
            probe_list(trainer->probe, view, step);
    }
}

/* One of so many equal parts of a split, each of which is a fair sample of it. */
static void list_part(const struct trainer *trainer, enum split_kind split, int64_t part,
                      int64_t parts, int64_t step)
{
    const struct dataset *dataset = trainer->parts.dataset;
    int count = dataset->splits[split].count;
    for (int64_t i = count * part / parts; i < count * (part + 1) / parts; i++) {
        int position = random_permute(0, 0, count, (int)i);
        if (evaluator_rank_of(trainer->evaluators[0], position) == comm_ranks().rank)
            probe_list(trainer->probe, view_at(dataset, split, position, false), step);
    }
}

/* What the first evaluation will read is spread over the epoch that leads to it, so that there is a
 * part to score early. */
static void list_steps(struct lister *lister, int64_t first, int64_t last)
{
    const struct trainer *trainer = lister->trainer;
    bool shows_test = trainer->parts.experiment->eval.show_test;
    int64_t span = trainer_epoch(trainer, first) * trainer->steps_per_epoch - first + 1;
    int64_t end = MIN(last + 1, first + MOST_LISTED_EPOCHS * trainer->steps_per_epoch);
    probe_begin_list(trainer->probe, first, last);
    lister->undrawn = count_missing(trainer);
    for (int64_t step = first; step < end && (step < first + span || lister->undrawn > 0); step++) {
        list_step(lister, step);
        if (step < first + span)
            list_part(trainer, SPLIT_VAL, step - first, span, step);
        if (step < first + span && shows_test)
            list_part(trainer, SPLIT_TEST, step - first, span, step);
    }
    if (!shows_test)
        list_part(trainer, SPLIT_TEST, 0, 1, last);
    probe_end_list(trainer->probe);
}

static enum status list(const struct trainer *trainer, int64_t first, int64_t last,
                        struct error *err)
{
    const struct dataset *dataset = trainer->parts.dataset;
    struct lister lister = {trainer, .is_drawn = calloc((size_t)view_count(dataset), sizeof(bool))};
    enum status status = lister.is_drawn
                             ? sampler_init(&lister.sampler, dataset,
                                            sampler_for(trainer->parts.experiment, dataset), err)
                             : error_memory(err);
    if (status == STATUS_OK)
        list_steps(&lister, first, last);
    sampler_free(&lister.sampler);
    free(lister.is_drawn);
    return status;
}

bool pass_is_listed(const struct trainer *trainer, int64_t step, int64_t last_step)
{
    const struct probe *probe = trainer->probe;
    return probe->pass.last_step == last_step && probe->pass.first_step <= step;
}

bool pass_is_due(const struct trainer *trainer, int64_t step, int64_t last_step)
{
    const struct probe *probe = trainer->probe;
    return probe && (!pass_is_listed(trainer, step, last_step) || probe_is_due(probe, step));
}

enum status pass_advance(struct trainer *trainer, int64_t step, int64_t last_step,
                         struct error *err)
{
    struct probe *probe = trainer->probe;
    if (comm_leads())
        workers_broadcast(&(struct work){WORK_PASS, .step = step, .last_step = last_step});
    TRY(comm_agree(pass_is_listed(trainer, step, last_step) ? probe_advance(probe, err)
                                                            : list(trainer, step, last_step, err),
                   err));
    float counts[] = {(float)probe->pass.count, (float)(probe->pass.count - probe->pass.done)};
    comm_sum(counts, COUNT_OF(counts));
    trainer->pass = (struct pass_tally){(int)counts[0], (int)counts[1]};
    return STATUS_OK;
}
