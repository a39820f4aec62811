/* The backend memory that training works in. It is sized for the phases that the run has come to,
 * so a tensor has no gradient, slot or average until it is about to learn, and it never shrinks. A
 * buffer that is not needed has no bytes. */
#pragma once

#include "data/dataset.h"
#include "train/learner.h"
#include "train/phase.h"

/* The first four are the step's inputs. */
enum store_buffer {
    STORE_INPUTS,
    STORE_TARGETS,
    STORE_SCALARS,
    STORE_MIX, /* a mix_plan's mask and partners */
    STORE_REPORTS,
    STORE_ZEROS,
    STORE_SCRATCH,
    STORE_COUNT
};

struct store {
    int batch_size, whole_batch_size; /* this rank's share, and that of them all */
    int parts, part_size;             /* that its share is taken in */
    int row_samples;                  /* in each row of those */
    struct tensor_desc targets;       /* of that share */
    enum model_part part;             /* of each model, that a step runs */
    int learner_count;
    struct learner learners[SPEC_MOST_MODELS];
    struct buffer buffers[STORE_COUNT];
    size_t divisors_at; /* in STORE_SCALARS, after the learners': see train/loss_scale.h */
    size_t scratch_needs[PHASE_COUNT];
    unsigned phases; /* a bit for each that it is ready for */
};

/* Sizes what no phase changes. `models` has one for each learner, and is borrowed. Graphs point
 * into the store, so it must not move afterwards. */
void store_init(struct store *store, const struct experiment *experiment,
                const struct dataset *dataset, struct model *const *models, int batch_size,
                int whole_batch_size, enum model_part part);

/* Makes the scratch large enough, in every phase, for one more of the programs that share it. */
void store_reserve_scratch(struct store *store, size_t bytes);

/* What it takes once it is ready for these phases too. */
size_t store_bytes(const struct store *store, unsigned phases);

/* Makes it so. Buffers keep their contents but may move, so no program may be running on them. */
enum status store_allocate(struct store *store, struct backend *backend, unsigned phases,
                           struct error *err);
void store_release(struct store *store, struct backend *backend);
