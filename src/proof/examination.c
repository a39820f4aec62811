#include "proof/examination.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "proof/closeness.h"

/* The CPU's Winograd, and sums of millions of terms, each err by about a tenth of this. */
static const double f32_tolerance = 0x1p-10;

enum { STAGE_BYTES = 8 << 20 }; /* that cross at once, if blocks are smaller */

/* An op that is ready to run, with memory of its own for each operand. */
struct bench {
    struct backend *backend;
    struct call call;
    struct buffer in[OP_MAX_INPUTS], out[OP_MAX_OUTPUTS], workspace;
    struct buffer sum; /* for what a deferred op adds to its own output */
    struct buffer allocations[OP_MAX_INPUTS + OP_MAX_OUTPUTS + 2]; /* in which all those lie */
    int allocation_count;

    /* To be judged. The host's memory is for a stage of blocks, and two more. */
    const struct specimen *specimen;
    char *stage, *block, *sound_block;
    size_t stage_bytes;
    int dirt; /* the byte that outputs, workspace and fences hold before a run */
};

/* A program promises no more alignment than this, and a new allocation would have much more. */
enum { MISALIGNMENT = 16 };

/* The buffer is zeros, and has room for a fence at its end. */
static enum status allocate(struct bench *bench, struct buffer *buffer, size_t bytes,
                            struct error *err)
{
    struct buffer *whole = &bench->allocations[bench->allocation_count++];
    size_t offset = buffer == &bench->workspace ? MEMORY_ALIGNMENT : MISALIGNMENT;
    whole->bytes = offset + bytes + EXERCISE_FENCE_BYTES;
    TRY(buffer_allocate(bench->backend, whole, err));
    *buffer = (struct buffer){whole->bytes - offset, whole->data + offset};
    return STATUS_OK;
}

static enum status open_bench(struct bench *bench, const char *engine, struct error *err)
{
    struct backend *backend = bench->backend;
    struct call *call = &bench->call;
    const struct op *op = call->op;
    size_t workspace_bytes;
    TRY(engine ? backend->api->prepare_engine(backend, op, engine, &call->prepared,
                                              &workspace_bytes, err)
               : backend->api->prepare(backend, op, &call->prepared, &workspace_bytes, err));
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        if (op_has(&op->inputs[i]))
            TRY(allocate(bench, &bench->in[i], tensor_bytes(&op->inputs[i]), err));
        call->in[i] = bench->in[i].data;
    }
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        if (op_has(&op->outputs[i]))
            TRY(allocate(bench, &bench->out[i], tensor_bytes(&op->outputs[i]), err));
        call->out[i] = bench->out[i].data;
    }
    TRY(allocate(bench, &bench->workspace, workspace_bytes, err));
    call->workspace = bench->workspace.data;
    return STATUS_OK;
}

static void close_bench(struct bench *bench)
{
    struct backend *backend = bench->backend;
    backend->api->release(backend, bench->call.op, bench->call.prepared);
    for (int i = 0; i < bench->allocation_count; i++)
        buffer_release(backend, &bench->allocations[i]);
    free(bench->stage);
    free(bench->block);
    free(bench->sound_block);
}

enum status examination_time(struct backend *backend, const struct op *op, const char *engine,
                             double *seconds, struct error *err)
{
    struct bench bench = {backend, {op}};
    enum status status = open_bench(&bench, engine, err);
    if (status == STATUS_OK)
        status = backend->api->time(backend, &bench.call, seconds, err);
    close_bench(&bench);
    return status;
}

static enum status open_stage(struct bench *bench, struct error *err)
{
    const struct op *op = &bench->specimen->block.op;
    size_t most = EXERCISE_FENCE_BYTES;
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        most = MAX(most, tensor_bytes(&op->inputs[i]));
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        most = MAX(most, tensor_bytes(&op->outputs[i]));
    bench->stage_bytes = MAX(most, (size_t)STAGE_BYTES);
    bench->stage = malloc(bench->stage_bytes);
    bench->block = malloc(most);
    bench->sound_block = malloc(most);
    return bench->stage && bench->block && bench->sound_block ? STATUS_OK : error_memory(err);
}

/* The blocks from `first` on that the stage has room for. */
static struct buffer stage_of(const struct bench *bench, const struct buffer *buffer, size_t bytes,
                              int first, int blocks)
{
    size_t count = MIN(bench->stage_bytes / bytes, (size_t)(blocks - first));
    return buffer_part(buffer, (size_t)first * bytes, count * bytes);
}

static enum status load(struct bench *bench, const struct buffer *buffer, const void *own,
                        size_t bytes, bool is_sampled, struct error *err)
{
    const struct specimen *specimen = bench->specimen;
    if (!is_sampled)
        return buffer_upload(bench->backend, &(struct buffer){bytes, buffer->data}, own, err);
    for (int number = 0; number < specimen->blocks;) {
        struct buffer part = stage_of(bench, buffer, bytes, number, specimen->blocks);
        for (char *to = bench->stage; to < bench->stage + part.bytes; to += bytes)
            specimen_write_block(specimen, number++, own, bytes, to);
        TRY(buffer_upload(bench->backend, &part, bench->stage, err));
    }
    return STATUS_OK;
}

/* In a program an output is written over whatever was there, unless it is read too. */
static enum status run(struct bench *bench, struct error *err)
{
    const struct specimen *specimen = bench->specimen;
    const struct op *op = &specimen->block.op;
    TRY(buffer_fill(bench->backend, &bench->workspace, bench->dirt, err));
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        TRY(buffer_fill(bench->backend, &bench->out[i], bench->dirt, err));
        if (specimen->block.out[i] &&
            (op->kind == OP_UPDATE || op->kind == OP_BLEND || closeness_is_record(&op->outputs[i])))
            TRY(load(bench, &bench->out[i], specimen->block.out[i], tensor_bytes(&op->outputs[i]),
                     specimen->sampled_outputs >> i & 1, err));
    }
    return bench->backend->api->run(bench->backend, &bench->call, 1, err);
}

static enum status check_fence(struct bench *bench, const struct buffer *buffer, struct error *err)
{
    struct buffer fence =
        buffer_part(buffer, buffer->bytes - EXERCISE_FENCE_BYTES, EXERCISE_FENCE_BYTES);
    TRY(buffer_download(bench->backend, &fence, bench->stage, err));
    for (size_t i = 0; i < fence.bytes; i++)
        if ((unsigned char)bench->stage[i] != bench->dirt)
            return error_set(err, ERR_BACKEND, "it writes past the end of its memory");
    return STATUS_OK;
}

/* Adds an output to the hash, and compares it with `wanted` unless that is NULL. Most engines give
 * every block the same bits, and then only the first takes any time. */
static enum status read_output(struct bench *bench, int output, const struct buffer *buffer,
                               const void *wanted, struct hash *hash, struct error *err)
{
    const struct specimen *specimen = bench->specimen;
    const struct closeness closeness = {bench->backend, &specimen->block.op, output,
                                        specimen->wanted.op.outputs[output].dtype, f32_tolerance};
    const size_t bytes = tensor_bytes(&specimen->block.op.outputs[output]);
    const bool is_sampled = specimen->sampled_outputs >> output & 1;
    const int blocks = is_sampled ? specimen->blocks : 1;
    for (int number = 0; number < blocks;) {
        struct buffer part = stage_of(bench, buffer, bytes, number, blocks);
        TRY(buffer_download(bench->backend, &part, bench->stage, err));
        hash_add(hash, bench->stage, part.bytes);
        for (char *from = bench->stage; from < bench->stage + part.bytes; from += bytes, number++) {
            if (wanted && is_sampled)
                specimen_read_block(specimen, number, from, bytes, bench->block);
            const char *got = is_sampled ? bench->block : from;
            if (!wanted || (number > 0 && memcmp(got, bench->sound_block, bytes) == 0))
                continue;
            TRY(closeness_check(&closeness, got, wanted, err));
            memcpy(bench->sound_block, got, bytes);
        }
    }
    return check_fence(bench, buffer, err);
}

static enum status run_and_read(struct bench *bench, bool compares, struct hash_text *bits,
                                struct error *err)
{
    struct hash hash;
    hash_begin(&hash);
    TRY(run(bench, err));
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (bench->out[i].data)
            TRY(read_output(bench, i, &bench->out[i],
                            compares ? bench->specimen->wanted.out[i] : NULL, &hash, err));
    *bits = hash_end(&hash);
    return check_fence(bench, &bench->workspace, err);
}

/* A linear op that is deferred into an addition is another call of its library. Here it adds its
 * own earlier output, and so must give twice that. */
static enum status judge_deferred(struct bench *bench, struct error *err)
{
    const struct specimen *specimen = bench->specimen;
    const struct tensor_desc *y = &specimen->op.outputs[0];
    const struct op add = {OP_ADD, .inputs = {*y, *y}, {*y}};
    const size_t count = tensor_count(&specimen->wanted.op.outputs[0]);
    TRY(allocate(bench, &bench->sum, tensor_bytes(y), err));
    TRY(buffer_fill(bench->backend, &bench->sum, bench->dirt, err));
    struct call calls[] = {
        bench->call,
        {&add, .in = {NULL, bench->out[0].data}, {bench->sum.data}, .makers = {&calls[0]}}};
    calls[0].defers = true;
    TRY(bench->backend->api->run(bench->backend, calls, COUNT_OF(calls), err));
    float *twice = calloc(count, sizeof *twice);
    if (!twice)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        twice[i] = 2 * ((const float *)specimen->wanted.out[0])[i];
    struct hash unused;
    hash_begin(&unused);
    enum status status = read_output(bench, 0, &bench->sum, twice, &unused, err);
    free(twice);
    return status == ERR_BACKEND ? error_prefix(err, "adding a residual") : status;
}

static enum status judge(struct bench *bench, struct error *err)
{
    const struct specimen *specimen = bench->specimen;
    struct hash_text first, second;
    TRY(open_stage(bench, err));
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (specimen->block.in[i])
            TRY(load(bench, &bench->in[i], specimen->block.in[i],
                     tensor_bytes(&specimen->block.op.inputs[i]), specimen->sampled_inputs >> i & 1,
                     err));
    bench->dirt = EXERCISE_POISON;
    TRY(run_and_read(bench, true, &first, err));
    bench->dirt = 0x3c; /* a small number, in every type */
    TRY(run_and_read(bench, false, &second, err));
    if (strcmp(first.text, second.text) != 0)
        return error_set(err, ERR_BACKEND, "it gives other bits when it is run again");
    bool is_deferred =
        bench->backend->is_gpu && backend_streaming(bench->backend, &specimen->op).can_defer;
    return is_deferred ? judge_deferred(bench, err) : STATUS_OK;
}

enum status examination_judge(struct backend *backend, const struct specimen *specimen,
                              const char *engine, struct error *err)
{
    struct bench bench = {backend, {&specimen->op}, .specimen = specimen};
    enum status status = open_bench(&bench, engine, err);
    if (status == STATUS_OK)
        status = judge(&bench, err);
    close_bench(&bench);
    return status;
}
