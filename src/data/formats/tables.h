/* CSV, TSV and JSON's records: a row an image, or a row for each of its labels. */
#pragma once

#include "base/json.h"
#include "data/formats/manifest.h"

/* Whether a .txt file is a table, as a spreadsheet's "Unicode text" is, and not a list. */
bool tables_recognise(const char *text);
enum status tables_parse(struct manifest *manifest, struct error *err);
enum status tables_take_records(struct manifest *manifest, const struct json *list,
                                struct error *err);
