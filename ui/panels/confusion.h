/* An evaluation's confusion map, and its most confused pairs. */
#pragma once

#include "base/json.h"
#include "ui/paint.h"

/* Empty if it has no such class. */
const char *confusion_class_name(const cJSON *evaluation, int class);

/* `selected` is a class, or UNSET. */
void confusion_draw(const cJSON *evaluation, int selected, struct area area);
