/* The backend memory that training works in. It is sized at once, and allocated later. */
#pragma once

#include "data/dataset.h"
#include "model/model.h"

/* Those before LEARNER_KEPT_COUNT last from step to step. Here and below, a buffer that is not
 * needed has no bytes. */
enum learner_buffer {
    LEARNER_WEIGHTS, /* these two are in the order of enum variant */
    LEARNER_AVERAGE,
    LEARNER_SLOTS,
    LEARNER_MASK = LEARNER_SLOTS + 3, /* 0 for a parameter that compression has removed, else 1 */
    LEARNER_KEPT_COUNT,
    LEARNER_GRADIENTS = LEARNER_KEPT_COUNT,
    LEARNER_PART, /* the gradients of a later part of a batch, before they are added */
    LEARNER_CLASS_WEIGHTS,
    LEARNER_BUFFER_COUNT
};

/* One model that is trained: the main one, or a peer. */
struct learner {
    const struct model *model;
    struct learner_spec spec; /* as the run began */
    uint64_t seed;
    struct buffer buffers[LEARNER_BUFFER_COUNT];
    char prefixes[LEARNER_KEPT_COUNT][48]; /* of their tensors' names in a snapshot */
    size_t scalars_at; /* in STORE_SCALARS: its step_scalars, then update_scalars for each span */
};

/* The first four are the step's inputs. */
enum store_buffer {
    STORE_PIXELS,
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
    struct tensor_desc targets;       /* of that share */
    int learner_count;
    struct learner learners[SPEC_MOST_MODELS];
    struct buffer buffers[STORE_COUNT];
};

/* Sizes all but the scratch. `models` has one for each learner, and is borrowed. Graphs point into
 * the store, so it must not move afterwards. */
void store_init(struct store *store, const struct experiment *experiment,
                const struct dataset *dataset, struct model *const *models, int batch_size,
                int whole_batch_size);

/* Makes the scratch large enough for one more of the programs that share it. */
void store_reserve_scratch(struct store *store, size_t bytes);

size_t store_bytes(const struct store *store);
enum status store_allocate(struct store *store, struct backend *backend, struct error *err);
void store_release(struct store *store, struct backend *backend);

static inline size_t learner_update_scalars_at(const struct learner *learner, int span)
{
    return learner->scalars_at + sizeof(struct step_scalars) +
           (size_t)span * sizeof(struct update_scalars);
}

/* A range of an arena as a vector; absent if the learner has no such arena. */
int learner_value(struct graph *graph, const struct learner *learner, enum learner_buffer arena,
                  struct model_range range);

/* A record of kernels/math/step.h. */
int record_value(struct graph *graph, struct home home, size_t bytes);
