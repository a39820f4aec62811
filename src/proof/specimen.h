/* Seeded operands for an op of any size, and what the CPU makes of them, at a cost that does not
 * grow with the batch.
 *
 * An op that goes by samples is given a few, over and over. Its operands are made of blocks, each
 * of which has those samples in another order. So the CPU need work out only one block, and a sum
 * over the batch is a multiple of that block's. */
#pragma once

#include "proof/exercise.h"

struct specimen {
    struct op op;          /* at its full size */
    struct exercise block; /* one block of it: its inputs, and the outputs that it starts from */
    struct exercise
        wanted;  /* the same in f32. Of its outputs, those that are sums are the batch's. */
    int samples; /* in a block */
    int blocks;
    unsigned sampled_inputs, sampled_outputs; /* a bit for each that is made of blocks */
    int negated_blocks;                       /* in which input 0 has the other sign */
};

/* Call specimen_free() whatever the result. */
enum status specimen_make(struct specimen *specimen, const struct op *op, struct backend *cpu,
                          struct error *err);
void specimen_free(struct specimen *specimen);

/* Writes block `number` of an operand, from `own`, which is that operand of the specimen's block.
 */
void specimen_write_block(const struct specimen *specimen, int number, const void *own,
                          size_t bytes, void *to);

/* The reverse, for an output. */
void specimen_read_block(const struct specimen *specimen, int number, const void *from,
                         size_t bytes, void *own);
