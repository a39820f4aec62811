/* One checkpoint: a snapshot, and all else that makes the file enough on its own, or with its
 * run's frozen weights. */
#pragma once

#include "data/dataset.h"
#include "folder/environment.h"
#include "state/snapshot.h"
#include "weights/frozen.h"

struct checkpoint_contents {
    const struct snapshot *snapshot;
    const struct experiment *experiment;
    const struct dataset *dataset; /* for its classes, and the images that were seen */
    const struct environment *environment;
    const char *validation; /* the latest in full, as JSON; may be empty */
    bool by_hand;
};

enum status checkpoint_write(const char *path, const struct checkpoint_contents *contents,
                             struct error *err);

/* A zeroed one is empty. */
struct checkpoint {
    struct snapshot snapshot;
    struct environment environment;
    struct json *classes;
    const char *validation;
    bool by_hand;
    struct tensor_file file;
};

/* Verifies the whole file, and any frozen weights. Call checkpoint_free() whatever the result. */
enum status checkpoint_read(const char *path, struct checkpoint *checkpoint, struct error *err);
void checkpoint_free(struct checkpoint *checkpoint);

/* Fails unless the data has the checkpoint's classes, in its order. */
enum status checkpoint_check_classes(const struct checkpoint *checkpoint,
                                     const struct dataset *dataset, struct error *err);

/* Fails if `experiment` would not have led to the checkpoint. */
enum status checkpoint_check_experiment(const struct checkpoint *checkpoint,
                                        const struct experiment *experiment, struct error *err);

/* Each from the header alone. The first takes any file of weights, and is false unless that holds a
 * training state. */
bool checkpoint_peek_state(const struct tensor_file *file, struct train_state *state);
enum status checkpoint_peek_environment(const struct tensor_file *file,
                                        struct environment *environment, struct error *err);
enum status checkpoint_peek_experiment(const struct tensor_file *file, struct experiment **out,
                                       struct error *err);
enum status checkpoint_is_by_hand(const char *path, bool *by_hand, struct error *err);
