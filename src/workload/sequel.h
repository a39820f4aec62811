/* A sequel is a fork on data that has changed: a new run, which starts from the model that its
 * parent would export. The parent is only read, and may be live. */
#pragma once

#include "data/changes.h"
#include "folder/folder.h"
#include "workload/sequel_recipe.h"

/* All is borrowed, for the sequel's life. */
struct sequel_request {
    const char *parent;
    const struct experiment
        *experiment;                /* the parent's, with its fixes, and the data's new place */
    const struct json *summary;     /* or NULL */
    int64_t step;                   /* or UNSET, for the best model */
    const struct setting *settings; /* of any key */
    int setting_count;
    const struct progress *progress;
};

struct sequel {
    struct sequel_request request;
    bool has_changed;
    struct changes changes;
    struct experiment experiment; /* the parent's, with the user's fixes and settings of the data */
    struct dataset *dataset;      /* as the fork would have it; NULL if it need not be opened */
    struct inventory inventory;   /* the parent's */
    struct exposure exposure;     /* likewise */
    bool has_only_names;          /* of its images, as with a run of 1.0.0 */
    struct name_list classes;     /* of its model; empty if it has none yet */
    struct pretrained checkpoint;
    struct train_state state;
    struct sequel_recipe recipe;
    struct pool pool;
};

/* Whether a setting bears on what the data is. */
bool sequel_setting_is_of_data(struct setting setting);

/* Finds what has changed, and reads no weights. Call sequel_close() whatever the result. */
enum status sequel_examine(struct sequel *sequel, struct sequel_request request, struct error *err);

/* If something has: opens the parent's model, and writes the recipe. */
enum status sequel_plan(struct sequel *sequel, struct error *err);

/* Adds a line for each thing to say, of what is known so far. */
void sequel_describe(const struct sequel *sequel, struct text *lines);

/* Makes and locks a run folder, which resumes at step 0 with the recipe's experiment. On failure it
 * leaves nothing behind. `out` may be NULL, for runs/NAME-N. */
enum status sequel_create(struct sequel *sequel, const char *out, struct folder *child,
                          struct error *err);

void sequel_close(struct sequel *sequel);
