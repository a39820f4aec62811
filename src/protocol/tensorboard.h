/* Events as TensorBoard's files hold them: protocol buffers, each between its length and a
 * checksum. */
#pragma once

#include "protocol/event.h"

/* What a file begins with. It tells a reader that is already running to forget what it has. */
void tensorboard_begin(double time, struct text *bytes);

/* Appends the scalars of a step, an evaluation or compression, and nothing for other events. */
void tensorboard_add(const struct event *event, struct text *bytes);
