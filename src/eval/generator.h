/* Continues a stream of tokens, one at a time, by a model's own predictions. It only reads the
 * weights that it is given, and its state is its own. Only the backend's thread may use it.
 *
 * A model that reads a window is shown the last row's worth of tokens. If it has a state too, it
 * takes them row by row, as in training. */
#pragma once

#include "eval/evaluator.h"

struct generator;

struct generator_options {
    double temperature; /* 0 takes the likeliest token */
    uint64_t seed;
    int classes; /* only so many of the first are ever chosen */
};

/* It runs the evaluator's model, as that would. Borrows the weights. The caller frees *out; it is
 * NULL on failure. */
enum status generator_new(const struct evaluator *evaluator, const struct buffer *weights,
                          struct generator_options options, struct generator **out,
                          struct error *err);
void generator_free(struct generator *generator);

enum status generator_read(struct generator *generator, int token, struct error *err);

/* Chooses the next token, and reads it. At least one must have been read. A model whose logits are
 * not finite gives ERR_DIVERGED. */
enum status generator_write(struct generator *generator, int *token, struct error *err);
