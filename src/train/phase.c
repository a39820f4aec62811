#include "train/phase.h"

#include <limits.h>

#include "base/macros.h"

static bool holds(const struct epoch_range *range, int epoch)
{
    bool within = epoch >= range->first && (range->last == UNSET || epoch <= range->last);
    return range->enabled && within == range->inside;
}

unsigned phase_of(const struct experiment *experiment, int epoch)
{
    return (epoch <= experiment->train.fixbase_epochs ? PHASE_BASE_FROZEN : 0U) |
           (holds(&experiment->mutual.freeze_aux, epoch) ? PHASE_PEERS_FROZEN : 0U) |
           (holds(&experiment->mutual.off, epoch) ? PHASE_MUTUAL_OFF : 0U);
}

/* The first epoch after this one at which the phase may change, or INT_MAX. */
static int next_change(const struct experiment *experiment, int epoch)
{
    const struct mutual_spec *mutual = &experiment->mutual;
    const int changes[] = {experiment->train.fixbase_epochs + 1, mutual->freeze_aux.first,
                           mutual->freeze_aux.last + 1, mutual->off.first, mutual->off.last + 1};
    int next = INT_MAX;
    for (int i = 0; i < COUNT_OF(changes); i++)
        next = changes[i] > epoch ? MIN(next, changes[i]) : next;
    return next;
}

unsigned phases_met(const struct experiment *experiment, int epochs)
{
    unsigned met = 0;
    for (int epoch = 1; epoch <= epochs && epoch < INT_MAX; epoch = next_change(experiment, epoch))
        met |= 1U << phase_of(experiment, epoch);
    return met;
}

enum tier phases_depth(unsigned phases, int learner)
{
    enum tier depth = TIER_NONE;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        if (phases & 1U << phase && phase_learns(learner, phase))
            depth = MAX(depth, phase & PHASE_BASE_FROZEN ? TIER_OPEN : TIER_BASE);
    return depth;
}

int64_t phase_count_steps(const struct experiment *experiment, int64_t steps_per_epoch,
                          int64_t steps, unsigned excluded)
{
    int64_t count = 0;
    for (int epoch = 1, next; epoch < INT_MAX; epoch = next) {
        next = next_change(experiment, epoch);
        if (!(phase_of(experiment, epoch) & excluded))
            count += MIN((next - 1) * steps_per_epoch, steps) -
                     MIN((epoch - 1) * steps_per_epoch, steps);
    }
    return count;
}
