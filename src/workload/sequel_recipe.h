/* The experiment of a fork on changed data, from its parent's: the same recipe as the parent ended
 * with, over a shorter time. */
#pragma once

#include "data/dataset.h"
#include "experiment/experiment.h"
#include "folder/start_file.h"
#include "state/state.h"

/* All is borrowed. */
struct sequel_basis {
    const struct experiment *parent; /* with its steering carried out, and the new data */
    const struct train_state *state; /* of the model that it goes on from */
    struct name_list classes;        /* that model's */
    bool has_new_classes;
    const struct dataset *dataset;
    const struct setting *settings; /* the user's, which have the last word */
    int setting_count;
};

struct sequel_recipe {
    struct experiment *experiment; /* which the caller frees; its models have no weights yet */
    struct full_length full;
    int64_t steps, fresh_steps; /* its own, and those of a fresh run on this data */
    bool keeps_peers;           /* they are the parent's */
    bool drops_teachers;
};

enum status sequel_recipe_write(struct sequel_basis basis, struct sequel_recipe *recipe,
                                struct error *err);
