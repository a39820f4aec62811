/* The Eval view's pictures: the worst mistakes, or the worst queries beside their nearest. */
#pragma once

#include "base/json.h"
#include "ui/paint.h"
#include "ui/review/desk.h"

/* `selected` may be UNSET. What the desk says of a case is marked on its picture. */
void cases_draw(const cJSON *evaluation, const struct desk *desk, int selected, struct area area);
