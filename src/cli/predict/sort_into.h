/* `predict --sort-into`: what may be sorted where, and what is said of it. */
#pragma once

#include "cli/cli.h"
#include "cli/predict/verdict.h"

/* Call sorted_close() whatever the result. */
enum status sort_into_begin(struct sorted *sorted, const struct arguments *arguments,
                            const struct saved_model *saved, struct error *err);
enum status sort_into_add(struct sorted *sorted, const struct arguments *arguments,
                          const struct verdict *verdict, struct error *err);

/* `lines` gets what the folder holds, and what to do next. */
enum status sort_into_commit(struct sorted *sorted, const struct arguments *arguments,
                             struct text *lines, struct error *err);
