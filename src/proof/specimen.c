#include "proof/specimen.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "proof/closeness.h"
#include "proof/seeding.h"

/* A block has enough for statistics to be well conditioned, and for a fault to show. */
enum { LEAST_ELEMENTS = 16384, LEAST_ROWS = 32 };

enum { A = 1 << 0, B = 1 << 1, C = 1 << 2, D = 1 << 3, ALL = 0xff };
enum {
    NORM_DYS = 1 << NORM_BACK_DY | 1 << NORM_BACK_MORE_DY,
    PEERS = 1 << LOSS_PEER | 1 << LOSS_EARLIER
};

/* A bit for each operand that goes by samples, and for each output that is a sum over them. Any
 * other output is the same for a block as for the batch. An op with no row is given whole. */
static const struct form {
    unsigned inputs, outputs, sums;
} forms[OP_KIND_COUNT] = {
    [OP_NORMALIZE] = {A, A},
    [OP_CONVERT] = {A, A},
    [OP_FLATTEN] = {A, A},
    [OP_UNFLATTEN] = {A, A},
    [OP_SLICE] = {A, A},
    [OP_PAD] = {A, A},
    [OP_REPEAT_BACKWARD] = {A, 0, A},
    [OP_ADD] = {ALL, A},
    [OP_SCALE] = {A, A},
    [OP_SCALE_BACKWARD] = {ALL, 0, A},
    [OP_ACTIVATION] = {A, A},
    [OP_ACTIVATION_BACKWARD] = {ALL, A},
    [OP_GATE] = {ALL, A},
    [OP_GATE_BACKWARD] = {ALL, A},
    [OP_QUANTIZE] = {A, A},
    [OP_QUANTIZE_BACKWARD] = {A | C, A},
    [OP_OBSERVE] = {A},
    [OP_CONV] = {A, A},
    [OP_CONV_BACKWARD_DATA] = {A, A},
    [OP_CONV_BACKWARD_WEIGHTS] = {ALL, 0, ALL},
    [OP_LINEAR] = {A, A},
    [OP_LINEAR_BACKWARD_DATA] = {A, A},
    [OP_LINEAR_BACKWARD_WEIGHTS] = {ALL, 0, ALL},
    [OP_BATCH_NORM] = {A | D, A},
    [OP_BATCH_NORM_BACKWARD] = {A | D | NORM_DYS, A | D, B | C},
    [OP_FROZEN_NORM] = {A, A},
    [OP_LAYER_NORM] = {A, ALL},
    [OP_LAYER_NORM_BACKWARD] = {A | C | D, A, B | C},
    [OP_GROUP_NORM] = {A, ALL},
    [OP_GROUP_NORM_BACKWARD] = {A | C | D, A, B | C},
    [OP_RESPONSE_NORM] = {A, ALL},
    [OP_RESPONSE_NORM_BACKWARD] = {A | C | D, A, B | C},
    [OP_ATTENTION] = {ALL, ALL},
    [OP_ATTENTION_BACKWARD] = {ALL, ALL},
    [OP_LSTM] = {A | D, ALL},
    [OP_LSTM_BACKWARD] = {A | C, ALL},
    [OP_GRU] = {A | D, ALL},
    [OP_GRU_BACKWARD] = {A | C, ALL},
    [OP_MAX_POOL] = {ALL, ALL},
    [OP_MAX_POOL_BACKWARD] = {ALL, ALL},
    [OP_AVERAGE_POOL] = {ALL, ALL},
    [OP_AVERAGE_POOL_BACKWARD] = {ALL, ALL},
    [OP_LOSS] = {A | B | PEERS, A, B},
    [OP_COMBINE] = {A | B, A},
    [OP_MASK] = {ALL, A},
    [OP_UPDATE] = {A, ALL},
    [OP_BLEND] = {A, A},
};

/* The loss of a part of a batch is tried as if that were the whole. */
static struct op as_tried(struct op op)
{
    if (op.kind == OP_LOSS && !op_has(&op.inputs[LOSS_PARTNERS])) {
        op.params.loss.first_row = 0;
        op.inputs[LOSS_TARGETS].shape.dims[0] = op.inputs[LOSS_LOGITS].shape.dims[0];
    }
    return op;
}

static int common_divisor(int a, int b)
{
    while (b != 0) {
        int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Calls `visit` on the leading dimension of each operand that goes by samples. */
static void each_leading(struct op *op, const struct form *form,
                         void (*visit)(int *dim, int *number), int *number)
{
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (form->inputs >> i & 1 && op_has(&op->inputs[i]))
            visit(&op->inputs[i].shape.dims[0], number);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (form->outputs >> i & 1 && op_has(&op->outputs[i]))
            visit(&op->outputs[i].shape.dims[0], number);
}

static void find_batch(int *dim, int *batch)
{
    *batch = common_divisor(*dim, *batch);
}

static void shrink(int *dim, int *blocks)
{
    *dim /= *blocks;
}

/* The fewest samples that divide the batch, and are enough. */
static int samples_in_block(const struct op *op, int batch)
{
    const struct tensor_desc *x = &op->inputs[0];
    size_t elements = tensor_count(x) / (size_t)batch;
    size_t rows = x->shape.rank > 1 ? MAX(tensor_rows(x) / (size_t)batch, (size_t)1) : 1;
    size_t least =
        MAX(howmany((size_t)LEAST_ELEMENTS, elements), howmany((size_t)LEAST_ROWS, rows));
    int blocks = batch / (int)MAX(least, (size_t)2);
    while (blocks > 1 && batch % blocks != 0)
        blocks--;
    return batch / MAX(blocks, 1);
}

/* Blocks that all added up alike would hide the loss of one sample from a gradient. With their
 * signs so mixed, it counts for as much as it would among samples that all differ. */
static int blocks_to_negate(const struct op *op, int blocks)
{
    struct op_product product;
    bool sums = op_product(op, &product) && product.pass == PASS_BACKWARD_WEIGHTS;
    return sums ? (blocks - (int)ceil(sqrt(blocks))) / 2 : 0;
}

static void multiply(const struct tensor_desc *desc, void *values, double factor)
{
    bool is_report = closeness_is_record(desc); /* whose sums come first */
    for (size_t i = 0, count = is_report ? STEP_REPORT_SUMS : tensor_count(desc); i < count; i++)
        ((float *)values)[i] *= (float)factor;
}

static void extend_to_batch(struct specimen *specimen, const struct form *form)
{
    struct exercise *wanted = &specimen->wanted;
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (form->sums >> i & 1 && wanted->out[i])
            multiply(&wanted->op.outputs[i], wanted->out[i],
                     specimen->blocks - 2 * specimen->negated_blocks);
    if (wanted->op.kind == OP_BATCH_NORM && wanted->out[NORM_BATCH_VARIANCE]) { /* it is unbiased */
        double few = (double)tensor_rows(wanted->op.inputs), all = few * specimen->blocks;
        multiply(&wanted->op.outputs[NORM_BATCH_VARIANCE], wanted->out[NORM_BATCH_VARIANCE],
                 (few - 1) / few * all / (all - 1));
    }
}

enum status specimen_make(struct specimen *specimen, const struct op *op, struct backend *cpu,
                          struct error *err)
{
    const bool is_mixed = op->kind == OP_LOSS && op_has(&op->inputs[LOSS_PARTNERS]);
    const struct form form = is_mixed ? (struct form){0} : forms[op->kind];
    struct op block = as_tried(*op);
    int batch = 0;
    *specimen = (struct specimen){block, .samples = 1, 1, form.inputs, form.outputs};
    each_leading(&block, &form, find_batch, &batch);
    if (batch > 0) {
        specimen->samples = samples_in_block(&block, batch);
        specimen->blocks = batch / specimen->samples;
        specimen->negated_blocks = blocks_to_negate(&block, specimen->blocks);
        each_leading(&block, &form, shrink, &specimen->blocks);
    }
    TRY(exercise_open(&specimen->block, &block, err));
    TRY(seeding_fill(&specimen->block, cpu, err));
    TRY(seeding_run_wide(&specimen->block, cpu, &specimen->wanted, err));
    extend_to_batch(specimen, &form);
    return STATUS_OK;
}

void specimen_free(struct specimen *specimen)
{
    exercise_free(&specimen->block);
    exercise_free(&specimen->wanted);
}

/* A block has the samples in a circle, from one that its number decides. Gives that one's offset.
 */
static size_t turn_of(const struct specimen *specimen, int number, size_t bytes)
{
    struct random random = random_stream(0, 1, (uint32_t)number);
    return (size_t)random_below(&random, specimen->samples) * (bytes / (size_t)specimen->samples);
}

static void negate(enum dtype dtype, unsigned char *values, size_t bytes)
{
    for (size_t size = dtype_bytes(dtype), last = size - 1; last < bytes; last += size)
        values[last] ^= 0x80; /* the sign is in a float's last byte */
}

void specimen_write_block(const struct specimen *specimen, int number, const void *own,
                          size_t bytes, void *to)
{
    size_t turn = turn_of(specimen, number, bytes);
    memcpy(to, (const char *)own + turn, bytes - turn);
    memcpy((char *)to + bytes - turn, own, turn);
    if (own == specimen->block.in[0] && specimen->negated_blocks > 0 &&
        random_permute(0, 0, specimen->blocks, number) < specimen->negated_blocks)
        negate(specimen->op.inputs[0].dtype, to, bytes);
}

void specimen_read_block(const struct specimen *specimen, int number, const void *from,
                         size_t bytes, void *own)
{
    size_t turn = turn_of(specimen, number, bytes);
    memcpy((char *)own + turn, from, bytes - turn);
    memcpy(own, (const char *)from + bytes - turn, turn);
}
