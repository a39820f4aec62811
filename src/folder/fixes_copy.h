/* A run or a study keeps a copy of its table of fixes, and reads only that. Its experiment still
 * names the user's table, to which new decisions go. */
#pragma once

#include "experiment/experiment.h"

/* These two do nothing for an experiment that has no table. The first needs its `fixes_text`, and
 * replaces no file; the second sets that. */
enum status fixes_copy_write(const char *folder, const struct data_spec *data, struct error *err);
enum status fixes_copy_read(const char *folder, struct experiment *experiment, struct error *err);

/* Whether this is the experiment file of a run or of a study. */
bool fixes_copy_is_beside(const char *file);

/* Whether this table is the copy of a run or of a study, which nothing may change. */
bool fixes_copy_is_one(const char *table);

/* Adds a line if the user's table says other things than the copy. `owner` is "run" or "study". */
void fixes_copy_warn(const struct data_spec *data, const char *owner, struct text *warnings);

/* The table that decisions about a run's images should go to: the one that its experiment names,
 * or else the usual one in the working folder. It is never a copy, and need not exist. */
struct path fixes_copy_find_original(const char *run);
