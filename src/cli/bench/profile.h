/* Where a program's time goes, beside what the machine could do. */
#pragma once

#include "base/json_writer.h"
#include "graph/program.h"

/* The ops of one kind and shape. Figures are for them all, in one pass. */
struct profile_row {
    char op[32], shape[96];
    int count;
    bool is_bf16_product; /* a dense one, which has a peak of its own */
    double seconds, flops;
    double bytes; /* of their operands; NaN if they leave their work to their readers */
};

/* A zeroed one is empty. */
struct profile {
    struct profile_row *rows; /* the slowest first */
    size_t count;
    double seconds;
    struct backend_limits limits;
};

/* The program must have run, on a backend that can measure its limits. Call profile_free() whatever
 * the result. */
enum status profile_take(struct profile *profile, struct backend *backend,
                         const struct program *program, struct error *err);
void profile_free(struct profile *profile);

void profile_write_table(const struct profile *profile, struct text *text);
void profile_write_json(const struct profile *profile, struct json_writer *writer); /* members */
