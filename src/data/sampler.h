/* Which sample each place of each training batch gets. It keeps no state, so any thread may ask, in
 * any order. */
#pragma once

#include "base/random.h"
#include "data/dataset.h"

struct sampling {
    enum sampler_type type;
    uint64_t seed;
    int batch_size;
    int instances; /* above 0, a batch has so many of each of its classes, whatever the type */
};

/* The batch is train.batch_size, or as much of a smaller set as makes equal parts of whole
 * identities; perhaps nothing. */
struct sampling sampler_for(const struct experiment *experiment, const struct dataset *dataset);

/* A zeroed one is empty. */
struct sampler {
    struct sampling how;
    int count, per_epoch; /* the split's samples, and how many an epoch draws */
    int sequence_length;  /* as in struct walk; a draw is then of a row's first sample */
    /* The samples' positions, a class after another, and where each class that has any starts and
     * ends. */
    int *members, *starts;
    int class_count;
};

struct draw {
    int position; /* in the split */
    /* Together these are unique to it, and key whatever else is random about it. */
    uint64_t epoch;
    uint32_t ticket;
};

/* Call sampler_free() whatever the result. */
enum status sampler_init(struct sampler *sampler, const struct dataset *dataset,
                         struct sampling how, struct error *err);
void sampler_free(struct sampler *sampler);

/* `number` counts all the run's draws, from 0. */
struct draw sampler_draw(const struct sampler *sampler, int64_t number);

/* The random numbers for one part of what is done to a draw. */
static inline struct random draw_random(struct draw draw, uint64_t seed,
                                        enum random_purpose purpose, int part)
{
    return random_stream(random_key(seed, purpose, (uint64_t)part), draw.epoch, draw.ticket);
}
