/* Keeps the meaning of an experiment that an earlier release stored. */
#pragma once

#include "base/json.h"

/* Whether the file is a run's record of its experiment, and not one that a user wrote. */
bool migrate_is_stored(const char *path);

/* Adds the keys that the document's release lacked, with the values that it had built in. */
enum status migrate_stored(struct json *document, struct error *err);
