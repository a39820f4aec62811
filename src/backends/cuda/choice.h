/* Choosing among an op's engines. Whoever plans an op goes through them in an order of its own, and
 * tries to plan each that the choice considers, until the choice takes one. So one walk serves to
 * take the first, to find one by name, and to list them all. */
#pragma once

#include "backends/cuda/internal.h"

struct choice {
    const char *wanted;       /* NULL for the first that can be planned */
    struct engine_list *list; /* if given, none is taken, and each is added to this */
};

bool choice_considers(const struct choice *choice, const struct engine_name *name);

/* For one that has been planned. A last resort is listed after the others, and is never timed. */
bool choice_takes(struct choice *choice, const struct engine_name *name, bool is_last_resort);

/* How many have been listed. */
static inline int choice_count(const struct choice *choice)
{
    return choice->list ? choice->list->count : 0;
}
