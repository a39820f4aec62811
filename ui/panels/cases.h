/* The cases that are on show, as pictures with the user's decisions on them. */
#pragma once

#include "ui/review/mistakes.h"

/* `selected` may be UNSET. Returns how many there are to a page. */
int cases_draw(struct mistakes *mistakes, int selected, bool is_large, struct area area);
