/* What the schema's table cannot say: rules between keys, and defaults that follow other keys.
 * rules.c calls the other files. */
#pragma once

#include "base/error.h"
#include "experiment/spec.h"

/* For an experiment that has just been read, whose lists nothing else shares yet. Errors begin
 * with the key's path. */
enum status rules_apply(struct experiment *experiment, struct error *err);

/* conflicts.c: the part of that which only refuses. */
enum status rules_check_conflicts(const struct experiment *experiment, struct error *err);

/* model_conflicts.c: the part of that which is about one learner's model. */
enum status rules_check_model(const struct experiment *experiment, int index, struct error *err);

/* aliases.c: puts the experiment's `paths` in place in all its other paths, or in one that is meant
 * for data, which must come out local. */
enum status rules_expand_paths(struct experiment *experiment, struct error *err);
enum status rules_expand_data_path(const struct experiment *experiment, const char **path,
                                   struct error *err);

/* Lists are const to everyone who is handed an experiment, but these are still being made. */
static inline void *rules_writable(const void *items)
{
    return (void *)(uintptr_t)items;
}
