/* A study's table: a row for each setting, and where there are seeds, its trials under it. */
#pragma once

#include "ui/context.h"

/* What it would take to show every setting that is planned. */
int trials_height(const struct roster *roster);

/* A brief one has only the settings' rows. */
void trials_draw(const struct context *context, struct area area, bool is_brief);
