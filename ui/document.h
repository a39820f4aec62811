/* A JSON file as it was when last read. A zeroed document is empty, and so is one that cannot be
 * read. */
#pragma once

#include "base/json.h"

struct document {
    struct json *root; /* or NULL */
    double modified;
};

/* Reads it again if it has changed, and returns whether it had. */
bool document_refresh(struct document *document, const char *path);

/* Leaves it empty. */
void document_clear(struct document *document);
