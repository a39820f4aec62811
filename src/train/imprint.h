/* A head start for classes that the starting weights do not know. Each one's row of the classifier
 * is pointed from the other images' mean features to its own, and scaled to fit beside the old
 * rows, which stay as they are. So a short run need not spend its steps on finding the class. */
#pragma once

#include "train/trainer.h"

/* For the leader, at step 0. `is_new` has a flag for each of the data's classes. A model whose
 * classifier is not one layer that reads its backbone's features keeps the rows that were drawn. */
enum status imprint_classes(struct trainer *trainer, int learner, const bool *is_new,
                            const struct progress *progress, struct error *err);
