#include "train/worker.h"

#include "train/carried.h"
#include "train/pass.h"

enum status worker_serve(struct trainer *trainer, const struct work *work, struct error *err)
{
    struct accumulator accumulator = {0};
    switch (work->kind) {
    case WORK_STATE:
        trainer_share_state(trainer, work->phase, err);
        return STATUS_OK;
    case WORK_PHASE:
        return trainer_enter_phase(trainer, work->phase, err);
    case WORK_SUBMIT:
        return trainer_follow_submit(trainer, work, err);
    case WORK_COLLECT:
        return program_collect(trainer->step, (struct step_report[SPEC_MOST_MODELS]){{0}}, err);
    case WORK_LIFT_HALT:
        return trainer_set_halt(trainer, false, err);
    case WORK_EVALUATE:
        trainer_evaluate(trainer,
                         (struct trainer_evaluation){work->learner, work->split, work->variant,
                                                     .is_early = work->is_early},
                         &accumulator, err);
        accumulator_close(&accumulator);
        return STATUS_OK;
    case WORK_PASS:
        pass_advance(trainer, work->step, work->last_step, err);
        return STATUS_OK;
    case WORK_CAPTURE:
        carried_capture(trainer, NULL, err);
        return STATUS_OK;
    case WORK_RESTORE:
        carried_restore(trainer, NULL, err);
        return STATUS_OK;
    default:
        return error_set(err, ERR_BACKEND, "the processes (MPI ranks) are out of sync");
    }
}
