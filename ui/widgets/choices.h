/* Picking one of some names by typing any part of it. Those that fit are shown along one line, the
 * best first: the name itself, those that begin so, and those that hold it. */
#pragma once

#include "ui/paint.h"

struct choices {
    const char *const *names; /* borrowed */
    int count;
    const char *likely; /* comes first among its equals; may be NULL */
};

/* Of those that fit, counted from 0; NULL past the last. */
const char *choices_at(const struct choices *choices, const char *typed, int place);

/* False if there are no choices, or the key is none that moves among them. */
bool choices_move(const struct choices *choices, const char *typed, uint32_t key, int *picked);

void choices_draw(const struct choices *choices, const char *typed, int picked, struct area area);
