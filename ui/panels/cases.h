/* The Eval view's pictures: the worst mistakes, or the worst queries beside their nearest. */
#pragma once

#include "base/json.h"
#include "ui/paint.h"

/* `selected` may be UNSET. */
void cases_draw(const cJSON *evaluation, int selected, struct area area);
