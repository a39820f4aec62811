/* Whether a plan fits in the backend's memory, and if not, what would. */
#pragma once

#include "train/trainer.h"

enum status fit_check(const struct trainer *trainer, struct error *err);

/* Fails if a run of so many epochs would thaw more than there is room for. */
enum status fit_check_length(const struct trainer *trainer, int epochs, struct error *err);

/* Adds advice to `err`, which says why these parts were too large even to plan. */
enum status fit_advise(struct trainer_parts parts, struct error *err);
