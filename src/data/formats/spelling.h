/* When two names of classes are one name. */
#pragma once

#include "base/path.h"
#include "experiment/spec.h"

/* Whether it is written as 1,500 and 20 000 000 are. */
bool spelling_has_thousands(const char *name);

/* What is the same in names that differ only in letter case or idle punctuation. */
struct path spelling_fold(const char *name);

/* What is the same in the names that are one class under data.spellings. */
struct path spelling_key(const struct data_spec *spec, const char *name);

/* Whether the first is the English plural of the second. Both are folded. */
bool spelling_is_plural(const char *plural, const char *singular);
