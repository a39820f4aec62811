/* From the text of one JSON value to its tree. json.h has what files are read with.
 *
 * Stored runs rely on what it lets pass: any bytes in a string, as a file's name may have; any
 * control character as a space; and any number that strtod() takes and that begins as JSON's do. */
#pragma once

#include "base/json_tree.h"

enum { JSON_DEEPEST = 100 };

struct json_cursor {
    const char *at; /* in a terminated text: after the value, or at the fault */
    bool is_out_of_memory;
    int depth;
};

/* NULL if there is no value there, or memory has run out. */
struct json *json_syntax_read(struct json_cursor *cursor);
