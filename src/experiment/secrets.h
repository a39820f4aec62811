/* For JSON that comes from a file, which may have been written with secrets in its addresses. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* Gives each string that is such an address its public form, and drops any member whose key is one.
 * Sets *changed if there was either. */
enum status secrets_hide_in_tree(struct json *tree, bool *changed, struct error *err);

/* The same for a member of `metadata` that is JSON in a string, as a checkpoint's experiment is. */
enum status secrets_hide_in_member(struct json *metadata, const char *key, bool *changed,
                                   struct error *err);
