/* The top line of a run's views: what it is, what it is busy with, and its state. */
#pragma once

#include "ui/context.h"

void heading_draw(const struct context *context, struct area area);
