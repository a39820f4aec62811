/* Whether an experiment suits its data and its models, which only opening them can tell. Each
 * refusal names both sides. */
#pragma once

#include "data/dataset.h"
#include "model/model.h"

/* Also fills in model.classes and eval.metric. */
enum status validate_data(struct experiment *experiment, const struct dataset *dataset,
                          struct error *err);

/* The names in train.open_layers and optimizer.groups must each match something. There is a model
 * for each learner. */
enum status validate_models(struct experiment *experiment, struct model *const *models,
                            struct error *err);

/* The part of the first that steering can change. */
enum status validate_schedules(const struct experiment *experiment, const struct dataset *dataset,
                               struct error *err);
