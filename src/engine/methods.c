/* How a run is training just now, in a few words. */
#include <math.h>

#include "base/format.h"
#include "comm/comm.h"
#include "engine/run.h"
#include "experiment/schema.h"

static struct text *item(struct text *words)
{
    text_add(words, words->length > 0 ? ", " : "");
    return words;
}

static void describe_peers(int peers, unsigned phase, struct text *words)
{
    bool teach = phase & PHASE_PEERS_FROZEN && !(phase & PHASE_MUTUAL_OFF);
    if (peers > 0)
        text_printf(item(words), "%s%s", format_plural(peers, teach ? "teacher" : "aux model").text,
                    !(phase & PHASE_MUTUAL_OFF)  ? ""
                    : phase & PHASE_PEERS_FROZEN ? " (idle)"
                                                 : " (apart)");
}

/* What changes during a run comes first, since the end may not fit. */
void run_describe_methods(const struct run *run, struct text *words)
{
    const struct experiment *live = &run->live;
    const struct optimizer_spec *optimizer = &live->optimizer;
    const struct train_state *state = run_own_state(run);
    unsigned phase =
        phase_of(live, trainer_epoch(run->trainer, MIN(state->step + 1, run_total_steps(run))));
    if (live->model.tune == TUNE_HEAD)
        text_add(item(words), "head only");
    if (live->model.tune == TUNE_LORA)
        text_printf(item(words), "LoRA %d", live->model.lora.rank);
    if (phase & PHASE_BASE_FROZEN)
        text_add(item(words), "base frozen");
    if (state->compressed.is_used)
        text_add(item(words),
                 compression_state_is_pending(&state->compressed) ? "compressing" : "compressed");
    describe_peers(live->aux_models.count, phase, words);
    if (schedule_plateau(scheduler_of(state, live, 0)))
        text_printf(item(words), "plateau cuts %d", scheduler_of(state, live, 0).cuts);
    if (live->train.early_stop.enabled)
        text_printf(item(words), "patience %d/%d", state->stale, live->train.early_stop.patience);

    text_printf(item(words), "%s%s", schema_optimizer_name(optimizer->type),
                optimizer->sam.enabled ? "+SAM" : "");
    if (live->loss.type != LOSS_SOFTMAX)
        text_add(item(words), schema_loss_name(live->loss.type));
    if (live->loss.triplet.enabled)
        text_add(item(words), "triplet");
    if (comm_ranks().count > 1)
        text_printf(item(words), "%d ranks", comm_ranks().count);
    if (live->mix.type != MIX_NONE)
        text_printf(item(words), "%s %.0f%%", schema_mix_name(live->mix.type),
                    100 * live->mix.prob);
    if (!isnan(optimizer->clip_norm))
        text_printf(item(words), "clip %g", optimizer->clip_norm);
    if (optimizer->groups.count > 0)
        text_add(item(words), format_plural(optimizer->groups.count, "group").text);
    if (live->train.accumulate > 1)
        text_printf(item(words), "%d parts", live->train.accumulate);
}
