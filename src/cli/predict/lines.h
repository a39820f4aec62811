/* An image's line on standard output. */
#pragma once

#include "base/json_writer.h"
#include "cli/cli.h"
#include "cli/predict/verdict.h"

void lines_write_words(const struct arguments *arguments, const struct verdict *verdict,
                       struct text *line);

/* The members of an object that the caller has begun. */
void lines_write_json(const struct arguments *arguments, const struct verdict *verdict,
                      struct json_writer *writer);
