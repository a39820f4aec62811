#include "train/schedule.h"

#include <math.h>

#include "base/macros.h"

/* Where an entry stands, in moves of its factor: `done` of `length`, and no further. */
struct position {
    double done, length;
    double unit; /* the moves in one of the entry's units */
    int cuts;
};

static double half_cosine(double from, double to, double share)
{
    return to + (from - to) * (1 + cos(M_PI * share)) / 2;
}

static double straight(double from, double to, double share)
{
    return from + (to - from) * share;
}

static double quadratic_warmup(const struct schedule_spec *entry, struct position at)
{
    (void)entry;
    return pow(fmin(1, (at.done + 1) / at.length), 2);
}

static double linear_warmup(const struct schedule_spec *entry, struct position at)
{
    return straight(entry->start, 1, at.done / at.length);
}

static double linear(const struct schedule_spec *entry, struct position at)
{
    return straight(1, entry->final, at.done / at.length);
}

static double cosine(const struct schedule_spec *entry, struct position at)
{
    return half_cosine(1, entry->final, at.done / at.length);
}

/* A length's product with the unit may fall a hair short of a whole number of moves. */
static const double hair = 1e-9;

static double step(const struct schedule_spec *entry, struct position at)
{
    return pow(entry->gamma, floor(at.done / fmax(entry->every * at.unit, hair) + hair));
}

static double multi_step(const struct schedule_spec *entry, struct position at)
{
    int passed = 0;
    for (int i = 0; i < entry->milestones.count; i++)
        passed += at.done + hair >= entry->milestones.items[i] * at.unit;
    return pow(entry->gamma, passed);
}

static const double high_momentum = 0.95, low_momentum = 0.85;

static double cycle_turn(const struct schedule_spec *entry, struct position at)
{
    return entry->cycle.pct_start * at.length - 1;
}

/* From `first` to `peak` and on to `last`, with OneCycleLR's turning points. */
static double cycle(const struct schedule_spec *entry, struct position at, double first,
                    double peak, double last)
{
    double end = at.length - 1, turn = cycle_turn(entry, at);
    double done = fmin(at.done, end);
    bool rising = done <= turn;
    double share = !rising ? (done - turn) / (end - turn) : turn > 0 ? done / turn : 1;
    return (entry->cycle.anneal == ANNEAL_COS ? half_cosine : straight)(
        rising ? first : peak, rising ? peak : last, share);
}

static double one_cycle(const struct schedule_spec *entry, struct position at)
{
    return cycle(entry, at, 1 / entry->cycle.div, 1, 1 / entry->cycle.div / entry->cycle.final_div);
}

static double cosine_restarts(const struct schedule_spec *entry, struct position at)
{
    enum { MOST_GROWING = 1000 };
    double rise = entry->restarts.warmup * at.unit;
    double fall = fmax(entry->restarts.cycle * at.unit - rise, hair), within = at.done;
    int grown = 0, growing = entry->restarts.mult > 1 ? MOST_GROWING : 0;
    for (; grown < growing && within + hair >= rise + fall; grown++) {
        within -= rise + fall;
        fall *= entry->restarts.mult;
    }
    double cycles = grown;
    if (grown == growing) {
        double even = floor(within / (rise + fall) + hair);
        within = fmax(within - even * (rise + fall), 0);
        cycles += even;
    }
    double peak = pow(entry->gamma, cycles), low = entry->restarts.floor;
    return within < rise && rise > 0 ? straight(low, peak, within / rise)
                                     : half_cosine(peak, low, (within - rise) / fall);
}

static double plateau(const struct schedule_spec *entry, struct position at)
{
    return fmax(pow(entry->gamma, at.cuts), 1 / entry->plateau.decay_factor);
}

static bool until_its_end(const struct schedule_spec *entry, struct position at)
{
    (void)entry;
    return at.done < at.length;
}

static bool until_its_peak(const struct schedule_spec *entry, struct position at)
{
    return at.done <= cycle_turn(entry, at);
}

static const struct {
    double (*factor)(const struct schedule_spec *entry, struct position at);
    bool (*is_rising)(const struct schedule_spec *entry, struct position at); /* or NULL */
} schedules[SCHEDULE_COUNT] = {
    [SCHEDULE_QUADRATIC_WARMUP] = {quadratic_warmup, until_its_end},
    [SCHEDULE_LINEAR_WARMUP] = {linear_warmup, until_its_end},
    [SCHEDULE_LINEAR] = {linear},
    [SCHEDULE_COSINE] = {cosine},
    [SCHEDULE_STEP] = {step},
    [SCHEDULE_MULTI_STEP] = {multi_step},
    [SCHEDULE_ONE_CYCLE] = {one_cycle, until_its_peak},
    [SCHEDULE_COSINE_RESTARTS] = {cosine_restarts},
    [SCHEDULE_PLATEAU] = {plateau},
};

/* False before the entry begins. `done` counts the run's updates. */
static bool locate(struct scheduler scheduler, const struct schedule_spec *entry, int64_t done,
                   struct position *at)
{
    double per_epoch = (double)scheduler.steps_per_epoch;
    double unit = entry->unit == UNIT_EPOCH ? per_epoch : 1, begin = round(entry->begin * unit);
    double end = isnan(entry->end) ? per_epoch * scheduler.experiment->train.epochs
                                   : round(entry->end * unit);
    double move = entry->update == UNIT_EPOCH ? per_epoch : 1, first = floor(begin / move);
    *at =
        (struct position){.length = fmax(ceil(end / move) - first, 1), unit / move, scheduler.cuts};
    at->done = fmin(floor((double)done / move) - first, at->length);
    return (double)done >= begin;
}

static struct schedule_list entries_of(struct scheduler scheduler)
{
    return experiment_learner(scheduler.experiment, scheduler.learner).schedule;
}

struct rates schedule_rates(struct scheduler scheduler, int64_t step)
{
    struct learner_spec learner = experiment_learner(scheduler.experiment, scheduler.learner);
    const struct optimizer_spec *base = &learner.optimizer;
    double product[] = {[PARAM_LR] = 1, [PARAM_MOMENTUM] = 1, [PARAM_WEIGHT_DECAY] = 1};
    double momentum = base->momentum;
    for (int i = 0; i < learner.schedule.count; i++) {
        const struct schedule_spec *entry = &learner.schedule.items[i];
        struct position at;
        if (!locate(scheduler, entry, step - 1, &at))
            continue;
        product[entry->param] *= schedules[entry->type].factor(entry, at);
        if (entry->cycle.cycle_momentum)
            momentum = cycle(entry, at, high_momentum, low_momentum, high_momentum);
    }
    return (struct rates){base->lr * product[PARAM_LR], momentum * product[PARAM_MOMENTUM],
                          base->weight_decay * product[PARAM_WEIGHT_DECAY], product[PARAM_LR],
                          product[PARAM_WEIGHT_DECAY]};
}

bool schedule_cycles_momentum(struct scheduler scheduler)
{
    struct schedule_list entries = entries_of(scheduler);
    for (int i = 0; i < entries.count; i++)
        if (entries.items[i].cycle.cycle_momentum)
            return true;
    return false;
}

struct rates schedule_bases(struct scheduler scheduler)
{
    struct optimizer_spec base =
        experiment_learner(scheduler.experiment, scheduler.learner).optimizer;
    double momentum =
        schedule_cycles_momentum(scheduler) ? (high_momentum + low_momentum) / 2 : base.momentum;
    return (struct rates){base.lr, momentum, base.weight_decay, 1, 1};
}

/* A factor is zero for good, or else only at the start of a rise, which lasts an epoch at most. */
bool schedule_still_learns(struct scheduler scheduler, int64_t done)
{
    int64_t last = scheduler.steps_per_epoch * scheduler.experiment->train.epochs;
    return schedule_rates(scheduler, done + 1).lr > 0 ||
           schedule_rates(scheduler, MIN(done + 2, last)).lr > 0 ||
           schedule_rates(scheduler, MIN(done + 1 + scheduler.steps_per_epoch, last)).lr > 0;
}

bool schedule_is_rising(struct scheduler scheduler, int64_t done)
{
    struct schedule_list entries = entries_of(scheduler);
    for (int i = 0; i < entries.count; i++) {
        const struct schedule_spec *entry = &entries.items[i];
        struct position at;
        locate(scheduler, entry, done, &at);
        if (schedules[entry->type].is_rising && schedules[entry->type].is_rising(entry, at))
            return true;
    }
    return false;
}

const struct schedule_spec *schedule_plateau(struct scheduler scheduler)
{
    struct schedule_list entries = entries_of(scheduler);
    for (int i = 0; i < entries.count; i++)
        if (entries.items[i].type == SCHEDULE_PLATEAU)
            return &entries.items[i];
    return NULL;
}

bool schedule_is_open(struct scheduler scheduler, const struct schedule_spec *entry, int64_t done)
{
    struct position at;
    return locate(scheduler, entry, done - 1, &at) && at.done < at.length;
}
