/* How a model of text goes on from a prompt, as an evaluation found it. */
#pragma once

#include "base/json.h"
#include "ui/paint.h"

int sample_count_lines(const struct json *evaluation);

/* From the line `first` of those. */
void sample_draw(const struct json *evaluation, int first, struct area area);
