/* Training on several ranks. Only the leader's trainer has a state, a schedule or a caller.
 * Whenever it is about to do something that takes them all, it broadcasts what that work is,
 * and the other ranks, its workers, do their part of it. */
#pragma once

#include "train/trainer.h"

struct work {
    enum work_kind {
        WORK_LEAVE,
        WORK_OPEN,  /* a workload, which is described next */
        WORK_STATE, /* take the leader's tensors */
        WORK_PHASE,
        WORK_SUBMIT,
        WORK_COLLECT,
        WORK_LIFT_HALT,
        WORK_EVALUATE,
        WORK_PASS,
        WORK_CAPTURE, /* these two are of the carried states */
        WORK_RESTORE,
    } kind;
    unsigned
        phase;    /* for WORK_PHASE; for WORK_STATE, a bit for each that the leader is ready for */
    int64_t step; /* this and the next two for WORK_SUBMIT */
    double mix_prob;
    bool is_batch_given; /* so the loader is not asked */
    int learner;         /* this and the next three for WORK_EVALUATE */
    enum split_kind split;
    enum variant variant;
    bool is_early;
    int64_t last_step; /* with `step`, for WORK_PASS */
};

/* The leader's is sent, and the others' is replaced by it. WORK_LEAVE is sent only once. */
void workers_broadcast(struct work *work);

/* For the leader, whose backend has failed in the middle of some work: nothing more is sent. */
void workers_abandon(void);
bool workers_are_in_step(void);

/* For worker_serve(): the parts of the trainer's work that every rank does. */
enum status trainer_share_state(struct trainer *trainer, unsigned phases, struct error *err);
enum status trainer_enter_phase(struct trainer *trainer, unsigned phase, struct error *err);
enum status trainer_follow_submit(struct trainer *trainer, const struct work *work,
                                  struct error *err);
