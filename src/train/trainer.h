/* The trainer makes updates and evaluations, and is the only holder of training state. When to do
 * which is its caller's business. Only the backend's thread may use it. */
#pragma once

#include "comm/comm.h"
#include "data/loader.h"
#include "eval/scoring.h"
#include "state/snapshot.h"
#include "train/phase.h"
#include "train/pruning.h"
#include "train/stopping.h"
#include "train/store.h"
#include "weights/pretrained.h"

/* All borrowed, for the trainer's life. */
struct trainer_parts {
    const struct experiment *experiment;
    const struct dataset *dataset;
    struct model *const *models; /* one for each learner */
    struct backend *backend;
    enum dtype dtype;
    const struct scorer *scorer;
};

/* Callers read what they like, and may write what `state` holds about validation. */
struct trainer {
    struct trainer_parts parts;
    int batch_size;   /* train.batch_size, or as much of a smaller set as makes equal parts */
    int step_samples; /* in all its rows */
    struct comm_share share; /* of each batch, that this rank takes */
    int64_t steps_per_epoch;
    struct train_state state;
    struct store store;
    struct hash_text frozen_hash; /* of the weights that snapshots leave out; see struct snapshot */
    struct program *plans[PHASE_COUNT]; /* for the phases that the run can meet */
    struct program *step;               /* the one that has been started, or NULL */
    struct evaluator *evaluators[SPEC_MOST_MODELS];
    unsigned omitted; /* statistics that its evaluations have no memory to spare for */
    struct loader *loader;
    struct program *calibration; /* these two only if compression needs them */
    struct pruner pruner;

    /* Where features are cached, steps and evaluations run only the heads. See train/pass.h. */
    struct probe *probe;
    char why_uncached[128]; /* for a probe that has none; else empty */
    struct pass_tally {
        int total, left;
    } pass;

    /* On the host, for a step's inputs. */
    char *scalars, *vectors;
    float *class_weights[SPEC_MOST_MODELS];
    struct mix_plan unmixed;
    struct batch batch;              /* the last that the loader lent */
    const struct batch *given_batch; /* a caller may set it, to be used in place of the loader's */

    bool is_ahead;       /* the next update is under way; see struct step_options */
    double collected_at; /* when the last one was seen to be over */
};

/* Plans, but allocates no backend memory until it is initialised or restored. The caller frees
 * *out; it is NULL on failure. */
enum status trainer_new(struct trainer_parts parts, struct trainer **out, struct error *err);
void trainer_free(struct trainer *trainer);

/* Of backend memory, at most: in a run of so many epochs, or of as many as it began with. On the
 * CPU the largest evaluation's scores are among it. */
size_t trainer_bytes_for(const struct trainer *trainer, int epochs);
size_t trainer_bytes(const struct trainer *trainer);

/* Fails if those scores would not fit in the host's memory. */
enum status trainer_check_scoring(const struct trainer *trainer, struct error *err);

/* Of a step in which nothing is frozen that ever thaws. */
double trainer_flops(const struct trainer *trainer);

/* The epoch that update `step` belongs to; 0 for step 0. */
int trainer_epoch(const struct trainer *trainer, int64_t step);

/* The main model's, as its schedule stands now. */
struct rates trainer_rates(const struct trainer *trainer, const struct experiment *live,
                           int64_t step);

struct loader_options trainer_loader_options(const struct trainer *trainer);

/* Makes it ready for these phases too. Initialising, restoring and stepping do it themselves. */
enum status trainer_allocate(struct trainer *trainer, unsigned phases, struct error *err);

/* Sets or lifts the guard's halt, on this rank. */
enum status trainer_set_halt(const struct trainer *trainer, bool halted, struct error *err);

struct trainer_evaluation {
    int learner;
    enum split_kind split;
    enum variant variant;
    const struct progress *progress; /* these two may be NULL */
    struct review
        *review;   /* which is replaced; without one, nobody will see the large statistics */
    bool is_early; /* as in struct evaluation */
    struct ledger *ledger; /* as in struct scoring_options */
};

/* Changes no state. `accumulator` is as for scoring_run(). */
enum status trainer_evaluate(struct trainer *trainer, struct trainer_evaluation asked,
                             struct accumulator *accumulator, struct error *err);

/* Only the scores, of the main model's raw weights on the validation split. */
enum status trainer_validate(struct trainer *trainer, const struct progress *progress,
                             struct scores *scores, struct error *err);

/* transfer.c: state, between the backend and the host. */

/* Goes to step 0. `starts` has one for each learner, of which those not open are passed over;
 * `report` says what came from the others. */
enum status trainer_initialise(struct trainer *trainer, const struct pretrained *starts,
                               struct text *report, struct error *err);

/* Once the leader has changed its tensors: gives them to the other ranks, and lifts any halt. */
enum status trainer_enter_state(struct trainer *trainer, struct train_state state,
                                struct error *err);

/* Capturing replaces what `snapshot` held. */
enum status trainer_capture(const struct trainer *trainer, struct snapshot *snapshot,
                            struct error *err);
enum status trainer_restore(struct trainer *trainer, const struct snapshot *snapshot,
                            struct error *err);

/* Adds the weights that snapshots leave out. */
enum status trainer_capture_frozen(const struct trainer *trainer, struct tensor_set *frozen,
                                   struct error *err);

/* step.c: the host's side of an update. */

struct step_options {
    const struct experiment *live; /* as steered so far */
    /* Above 0, it replaces the main model's base rate, and no schedule applies. */
    double fixed_lr;
    /* Above 0, the update is made in that epoch's phase, and compression stands still. */
    int fixed_epoch;
    /* Promises that the next call will be for the next update, with these options. A GPU may then
     * begin that too, so that it never waits for the host, and the trainer `is_ahead`. */
    bool runs_on;
};

struct step_result {
    struct step_report reports[SPEC_MOST_MODELS];
    struct rates rates; /* the main model's */
    unsigned phase;
    double seconds, data_seconds; /* the second is the part spent waiting for the batch */
    double feature_seconds; /* and the part spent on features that will not be computed again */
};

/* Makes the next update, allocating nothing unless a phase begins. On ERR_DIVERGED, or a failure to
 * read the batch, no state has changed. */
enum status trainer_step(struct trainer *trainer, struct step_options options,
                         struct step_result *result, struct error *err);
