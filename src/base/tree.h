/* A folder with all that is in it, or a file. A link that is met inside is never followed. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A file with several names counts by its share. What cannot be read counts for nothing. */
double tree_bytes(const char *path);

/* These two take only the entries of a folder whose names are wanted, with all that is in them. The
 * folder need not be there. */
typedef bool tree_filter(const char *name);
double tree_bytes_of(const char *folder, tree_filter *is_wanted);
enum status tree_remove(const char *folder, tree_filter *is_wanted, struct error *err);
