/* What a rank other than the leader does with each piece of work that it is sent. */
#pragma once

#include "train/workers.h"

/* Only a failure that the leader cannot know of is returned. */
enum status worker_serve(struct trainer *trainer, const struct work *work, struct error *err);
