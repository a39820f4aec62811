/* The Train view's panel for a run that compresses its model. */
#pragma once

#include "ui/context.h"

void compression_draw(const struct context *context, struct area area);
