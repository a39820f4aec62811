/* A folder with all that is in it, or a file. A link that is met inside is never followed. */
#pragma once

#include "base/error.h"

/* A file with several names counts by its share. What cannot be read counts for nothing. */
double tree_bytes(const char *path);

/* Leaves the folder itself, which need not be there. */
enum status tree_empty(const char *folder, struct error *err);
