#include "workload/sequel_recipe.h"

#include <math.h>
#include <string.h>

#include "base/unicode.h"
#include "data/sampler.h"
#include "train/phase.h"
#include "workload/validate.h"

enum { SHARE = 4 }; /* a fork takes one part in so many of a fresh run's steps */

/* A copy of the parent's experiment, whose lists are replaced and never written to. */
struct draft {
    struct experiment experiment;
    struct learner_spec peers[SPEC_MOST_MODELS];
    struct compression_spec compression[COMPRESSION_COUNT];
    struct pool pool;
};

static bool is_set(struct sequel_basis basis, const char *key)
{
    for (int i = 0; i < basis.setting_count; i++)
        if (string_equal(basis.settings[i].key, key))
            return true;
    return false;
}

/* A new class weighs as much as the others do on average. */
static enum status move_class_weights(struct sequel_basis basis, struct loss_spec *loss,
                                      struct pool *pool, struct error *err)
{
    int known = MIN(loss->class_weights.count, basis.classes.count);
    int count = basis.dataset->class_count;
    if (known == 0)
        return STATUS_OK;
    double *weights = pool_alloc(pool, (size_t)count, sizeof *weights), sum = 0;
    if (!weights)
        return error_memory(err);
    for (int old = 0; old < known; old++)
        sum += loss->class_weights.items[old];
    for (int c = 0; c < count; c++) {
        int old = 0;
        while (old < known && !unicode_equal(basis.classes.items[old], basis.dataset->classes[c]))
            old++;
        weights[c] = old < known ? loss->class_weights.items[old] : sum / known;
    }
    loss->class_weights.items = weights;
    loss->class_weights.count = count;
    return STATUS_OK;
}

/* The early epochs' phases served a model that knew nothing yet. A teacher that never learns would
 * teach that a new class does not exist. */
static void stay_in_last_phase(struct sequel_basis basis, struct experiment *experiment,
                               struct sequel_recipe *recipe)
{
    unsigned phase = phase_of(experiment, experiment->train.epochs);
    const struct epoch_range always = {true, UNSET, UNSET, true}, never = {0};
    if (!(phase & PHASE_BASE_FROZEN)) {
        experiment->train.fixbase_epochs = 0;
        experiment->train.open_layers.count = 0;
    }
    recipe->drops_teachers = basis.has_new_classes && phase & PHASE_PEERS_FROZEN &&
                             !(phase & PHASE_MUTUAL_OFF) && !is_set(basis, "mutual.freeze_aux");
    if (recipe->drops_teachers) {
        experiment->aux_models.count = 0;
        phase &= ~(unsigned)PHASE_PEERS_FROZEN;
    }
    experiment->mutual.freeze_aux = phase & PHASE_PEERS_FROZEN ? always : never;
    experiment->mutual.off = phase & PHASE_MUTUAL_OFF ? always : never;
    recipe->keeps_peers = !is_set(basis, "aux_models");
}

static enum status begin_draft(struct sequel_basis basis, struct draft *draft,
                               struct sequel_recipe *recipe, struct error *err)
{
    struct experiment *experiment = &draft->experiment;
    *experiment = *basis.parent;
    experiment->steering.count = 0;
    experiment->model.weights = NULL;
    experiment->model.classes = UNSET;
    TRY(move_class_weights(basis, &experiment->loss, &draft->pool, err));
    for (int i = 0; i < experiment->aux_models.count; i++) {
        draft->peers[i] = experiment->aux_models.items[i];
        draft->peers[i].model.weights = NULL;
        draft->peers[i].model.classes = UNSET;
        TRY(move_class_weights(basis, &draft->peers[i].loss, &draft->pool, err));
    }
    experiment->aux_models.items = draft->peers;
    for (int i = 0; i < experiment->compression.count; i++) {
        draft->compression[i] = experiment->compression.items[i];
        /* So that the zeros which it has stay. */
        if (!compression_state_is_pending(&basis.state->compressed))
            draft->compression[i].begin = draft->compression[i].end = 0;
    }
    experiment->compression.items = draft->compression;
    stay_in_last_phase(basis, experiment, recipe);
    experiment->train.steps_per_epoch = recipe->full.steps_per_epoch;
    return STATUS_OK;
}

/* Every time in an entry is multiplied by that of its unit. */
struct shrinkage {
    double epochs, steps;
};

static enum status shrink_schedule(struct schedule_list *schedule, struct shrinkage by,
                                   struct pool *pool, struct error *err)
{
    struct schedule_spec *entries = pool_alloc(pool, (size_t)schedule->count, sizeof *entries);
    if (!entries)
        return error_memory(err);
    for (int i = 0; i < schedule->count; i++) {
        struct schedule_spec *entry = memcpy(&entries[i], &schedule->items[i], sizeof *entry);
        double factor = entry->unit == UNIT_EPOCH ? by.epochs : by.steps;
        double *milestones = pool_alloc(pool, (size_t)entry->milestones.count, sizeof(double));
        if (!milestones)
            return error_memory(err);
        for (int n = 0; n < entry->milestones.count; n++)
            milestones[n] = factor * entry->milestones.items[n];
        entry->milestones.items = milestones;
        entry->begin *= factor;
        entry->end *= factor;
        entry->every *= factor;
        entry->restarts.cycle *= factor;
        entry->restarts.warmup *= factor;
        entry->plateau.patience = (int)lround(entry->plateau.patience * fmin(by.epochs, 1));
        if (by.epochs < 1) /* there may be too few epochs left to move by */
            entry->update = UNIT_STEP;
    }
    schedule->items = entries;
    return STATUS_OK;
}

static enum status set_length(struct sequel_basis basis, struct draft *draft, int epochs,
                              int64_t steps, struct error *err)
{
    struct experiment *experiment = &draft->experiment;
    double was = experiment->train.epochs;
    struct shrinkage by = {epochs / was,
                           (double)steps / (was * (double)MAX(basis.state->steps_per_epoch, 1))};
    TRY(shrink_schedule(&experiment->schedule, by, &draft->pool, err));
    for (int i = 0; i < experiment->aux_models.count; i++)
        TRY(shrink_schedule(&draft->peers[i].schedule, by, &draft->pool, err));
    for (int i = 0; i < experiment->compression.count; i++) {
        draft->compression[i].begin = fmin(draft->compression[i].begin * by.epochs, epochs);
        draft->compression[i].end *= by.epochs;
        if (draft->compression[i].end > epochs)
            draft->compression[i].end = epochs;
    }
    experiment->train.epochs = epochs;
    if (experiment->train.fixbase_epochs > 0)
        experiment->train.fixbase_epochs = MAX(experiment->train.fixbase_epochs, epochs);
    experiment->eval.start_epoch = (int)fmin(experiment->eval.start_epoch * by.epochs, epochs);
    experiment->eval.every_epochs = (int)ceil(experiment->eval.every_epochs * fmin(by.epochs, 1));
    return STATUS_OK;
}

/* By way of a file's text, so that the settings are judged together. */
static enum status finish(struct sequel_basis basis, const struct draft *draft,
                          struct experiment **out, struct error *err)
{
    struct text json = {0};
    experiment_free(*out);
    *out = NULL;
    experiment_write(&draft->experiment, false, &json);
    enum status status = text_check(&json, err);
    if (status == STATUS_OK)
        status = experiment_parse(json.data, json.length, basis.parent->origin, NULL,
                                  basis.settings, basis.setting_count, out, err);
    text_free(&json);
    return status;
}

/* A fresh run draws its own hold-out, which may leave it a few images fewer. */
static int count_fresh_images(const struct dataset *dataset, const struct data_spec *data,
                              struct pool *pool)
{
    const struct source *source = &dataset->sources[SPLIT_TRAIN];
    int *sizes = pool_alloc(pool, source->class_count, sizeof *sizes);
    int count = (int)source->sample_count;
    for (size_t i = 0; sizes && i < source->sample_count; i++)
        sizes[MAX(source->samples[i].label, 0)]++;
    for (size_t c = 0; sizes && dataset->is_held && c < source->class_count; c++)
        count -= (int)lround(data->val_fraction * sizes[c]);
    return MIN(count, dataset->splits[SPLIT_TRAIN].count);
}

static int64_t count_epoch_steps(const struct experiment *experiment, const struct dataset *dataset,
                                 int images)
{
    int64_t steps = MAX(images / MAX(sampler_for(experiment, dataset).batch_size, 1), 1);
    int most = experiment->train.steps_per_epoch;
    return most == UNSET ? steps : MIN(steps, most);
}

/* Whole epochs where there are enough of them for the rounding not to matter, and otherwise short
 * ones. */
static enum status choose_length(struct sequel_basis basis, struct draft *draft,
                                 struct sequel_recipe *recipe, struct error *err)
{
    const struct experiment *given = recipe->experiment;
    const struct dataset *dataset = basis.dataset;
    int full = recipe->full.epochs;
    int64_t whole = count_epoch_steps(given, dataset, dataset->splits[SPLIT_TRAIN].count);
    recipe->fresh_steps =
        full *
        count_epoch_steps(given, dataset, count_fresh_images(dataset, &given->data, &draft->pool));
    int64_t most = MAX(recipe->fresh_steps / SHARE, 1), per_epoch = whole;
    int epochs = (int)MIN(full >= 2 * SHARE ? full / SHARE : howmany(full, SHARE), most);
    if (is_set(basis, "train.epochs") || is_set(basis, "train"))
        epochs = given->train.epochs;
    else if (most / epochs < whole && !is_set(basis, "train.steps_per_epoch"))
        per_epoch = draft->experiment.train.steps_per_epoch = (int)(most / epochs);
    recipe->steps = epochs * per_epoch;
    return set_length(basis, draft, epochs, recipe->steps, err);
}

static enum status check_settings(const struct experiment *experiment, struct error *err)
{
    for (int i = 0; i <= experiment->aux_models.count; i++)
        if (experiment_learner(experiment, i).model.weights)
            return error_set(err, ERR_INPUT,
                             "--set %smodel.weights: a fork starts from its parent's weights; for "
                             "others, use `stoker train`",
                             experiment_learner_key(i).text);
    return STATUS_OK;
}

static enum status write_recipe(struct sequel_basis basis, struct draft *draft,
                                struct sequel_recipe *recipe, struct error *err)
{
    TRY(begin_draft(basis, draft, recipe, err));
    TRY(finish(basis, draft, &recipe->experiment, err));
    TRY(choose_length(basis, draft, recipe, err));
    TRY(finish(basis, draft, &recipe->experiment, err));
    TRY(check_settings(recipe->experiment, err));
    return validate_data(recipe->experiment, basis.dataset, err);
}

enum status sequel_recipe_write(struct sequel_basis basis, struct sequel_recipe *recipe,
                                struct error *err)
{
    struct draft draft = {0};
    *recipe = (struct sequel_recipe){.full = start_file_find_length(basis.parent)};
    enum status status = write_recipe(basis, &draft, recipe, err);
    pool_free(&draft.pool);
    return status;
}
