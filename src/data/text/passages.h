/* Which text a model has been trained on. About one passage of 64 tokens in a thousand stands for
 * the rest, as a picture does in an exposure. They are chosen by their contents, so that copies
 * have the same ones wherever they lie, and in whatever vocabulary. */
#pragma once

#include "data/dataset.h"

/* Completes the data set's exposure, and warns of each scored split that has much in it. */
enum status passages_find_seen(struct dataset *dataset, struct dataset_options options,
                               struct error *err);
