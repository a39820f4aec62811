#include "tests/conformance/judge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Lies after every operand and fills the workspace. It is a NaN in f32 and in bf16. */
enum { FENCE_BYTES = 256, POISON = 0xff };

static void *random_operand(struct judge *judge, const struct tensor_desc *desc)
{
    if (!op_has(desc))
        return NULL;
    uint8_t *data = must_allocate(tensor_bytes(desc));
    for (size_t i = 0; i < tensor_count(desc); i++) {
        if (dtype_is_float(desc->dtype))
            tensor_store(desc->dtype, data, i, random_normal(&judge->random));
        else if (desc->dtype == DTYPE_U8 && desc->shape.rank > 1)
            data[i] = (uint8_t)random_bits(&judge->random);
    }
    return data;
}

struct trial trial_new(struct judge *judge, struct op op)
{
    struct error err;
    if (op_type(op.kind)->infer)
        assert_ok(op_type(op.kind)->infer(&op, &err));
    struct trial trial = {op};
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        trial.in[i] = random_operand(judge, &op.inputs[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        trial.out[i] = random_operand(judge, &op.outputs[i]);
    return trial;
}

void trial_free(struct trial *trial)
{
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        free(trial->in[i]);
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        free(trial->out[i]);
}

/* `contents` may be NULL, for poison throughout. */
static struct buffer place(struct backend *backend, const void *contents, size_t bytes)
{
    struct error err;
    struct buffer buffer = {bytes + FENCE_BYTES};
    char *staged = memset(must_allocate(buffer.bytes), POISON, buffer.bytes);
    if (contents)
        memcpy(staged, contents, bytes);
    assert_ok(buffer_allocate(backend, &buffer, &err));
    assert_ok(buffer_upload(backend, &buffer, staged, &err));
    free(staged);
    return buffer;
}

/* Releases the buffer. The caller frees the result. */
static void *collect(struct backend *backend, struct buffer *buffer, const struct op *op)
{
    struct error err;
    uint8_t *contents = must_allocate(buffer->bytes);
    assert_ok(buffer_download(backend, buffer, contents, &err));
    for (size_t i = buffer->bytes - FENCE_BYTES; i < buffer->bytes; i++)
        if (contents[i] != POISON)
            fail_with("%s wrote past an operand's end", op_type(op->kind)->name);
    buffer_release(backend, buffer);
    return contents;
}

static void run_on(struct backend *backend, const struct trial *trial,
                   void *results[OP_MAX_OUTPUTS])
{
    const struct op *op = &trial->op;
    struct buffer in[OP_MAX_INPUTS], out[OP_MAX_OUTPUTS];
    struct call call = {op};
    struct error err;
    size_t workspace_bytes;
    assert_ok(backend->api->prepare(backend, op, &call.prepared, &workspace_bytes, &err));
    struct buffer workspace = place(backend, NULL, workspace_bytes);
    call.workspace = workspace.data;
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        in[i] = place(backend, trial->in[i], tensor_bytes(&op->inputs[i]));
        call.in[i] = trial->in[i] ? in[i].data : NULL;
    }
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        out[i] = place(backend, trial->out[i], tensor_bytes(&op->outputs[i]));
        call.out[i] = trial->out[i] ? out[i].data : NULL;
    }

    assert_ok(backend->api->run(backend, &call, 1, &err));
    backend->api->release(backend, op, call.prepared);
    free(collect(backend, &workspace, op));
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        void *after = collect(backend, &in[i], op);
        if (trial->in[i])
            assert_memory_equal(after, trial->in[i], tensor_bytes(&op->inputs[i]));
        free(after);
    }
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        results[i] = collect(backend, &out[i], op);
}

static void compare_reports(const struct step_report *got, const struct step_report *want)
{
    assert_int_equal(got->halted, want->halted);
    assert_near("the count of right answers", (double)got->correct, (double)want->correct, 0);
    if (want->halted)
        return;
    assert_near("loss", (double)got->loss, (double)want->loss, 1e-5 * fabs((double)want->loss));
    assert_near("mutual loss", (double)got->mutual_loss, (double)want->mutual_loss,
                1e-5 * fabs((double)want->mutual_loss));
    assert_near("the clipping", (double)got->gradient_scale, (double)want->gradient_scale,
                1e-5 * (double)want->gradient_scale);
    assert_near("gradient norm", (double)got->gradient_norm, (double)want->gradient_norm,
                1e-5 * (double)want->gradient_norm);
    assert_near("distance", (double)got->ema_distance, (double)want->ema_distance,
                1e-5 * (double)want->ema_distance);
}

/* A sum's error follows its terms, not its result, so part of the tolerance follows the tensor's
 * usual size; or its largest, for a GPU's attention, whose terms are rounded to bf16 one by one.
 * Where the reference has a NaN, so must the candidate. */
static void compare(const struct backend *candidate, const struct op *op, int output,
                    const void *got, const void *want)
{
    const struct tensor_desc *desc = &op->outputs[output];
    if (desc->dtype == DTYPE_U8 && desc->shape.rank == 1) {
        compare_reports(got, want);
        return;
    }
    if (!dtype_is_float(desc->dtype)) {
        assert_memory_equal(got, want, tensor_bytes(desc));
        return;
    }
    size_t count = tensor_count(desc);
    struct op_product product;
    /* A recurrence's h may round either way before a product, which its f32 outputs then show. */
    bool rounds_state = (op->kind == OP_LSTM || op->kind == OP_GRU) &&
                        op->inputs[0].dtype == DTYPE_BF16 && op->inputs[0].shape.dims[1] > 1;
    bool may_round = desc->dtype == DTYPE_BF16 || rounds_state ||
                     (output == 0 && op_product(op, &product) && product.x.dtype == DTYPE_BF16);
    double usual = 0, tolerance = may_round ? 0x1p-6 : 2e-5; /* two roundings */
    bool rounds_terms = may_round && candidate->is_gpu &&
                        (op->kind == OP_ATTENTION || op->kind == OP_ATTENTION_BACKWARD);
    for (size_t i = 0; i < count; i++) {
        double size = fmax(fabs(tensor_load(desc->dtype, want, i)), 0);
        usual = rounds_terms ? fmax(usual, size) : usual + size / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        double ours = tensor_load(desc->dtype, got, i), theirs = tensor_load(desc->dtype, want, i);
        if (isnan(theirs) ? !isnan(ours)
                          : !(fabs(ours - theirs) <= tolerance * (fabs(theirs) + usual)))
            fail_with("%s of %s %s: output %d, element %zu is %.9g, not %.9g",
                      op_type(op->kind)->name, dtype_name(op->inputs[0].dtype),
                      shape_format(&op->inputs[0].shape).text, output, i, ours, theirs);
    }
}

void judge_trial(struct judge *judge, struct trial *trial)
{
    void *want[OP_MAX_OUTPUTS], *got[OP_MAX_OUTPUTS], *again[OP_MAX_OUTPUTS];
    run_on(judge->reference, trial, want);
    run_on(judge->candidate, trial, got);
    run_on(judge->candidate, trial, again);
    judge->seen[trial->op.kind] = true;
    for (int i = 0; i < OP_MAX_OUTPUTS; i++) {
        if (trial->out[i]) {
            compare(judge->candidate, &trial->op, i, got[i], want[i]);
            assert_memory_equal(got[i], again[i], tensor_bytes(&trial->op.outputs[i]));
            memcpy(trial->out[i], want[i], tensor_bytes(&trial->op.outputs[i]));
        }
        free(want[i]);
        free(got[i]);
        free(again[i]);
    }
}

static void judge_gradient_step(struct judge *judge, const struct trial *forward,
                                const struct gradient_step *step)
{
    struct op op = {step->kind, forward->op.params};
    const void *sources[OP_MAX_INPUTS] = {NULL};
    for (int i = 0; i < OP_MAX_INPUTS; i++) {
        struct gradient_operand from = step->inputs[i];
        if (from.role == OPERAND_INPUT) {
            op.inputs[i] = forward->op.inputs[from.index];
            sources[i] = forward->in[from.index];
        } else if (from.role == OPERAND_EARLIER) {
            op.inputs[i] = forward->op.inputs[step[-1].gradient_of[from.index].index];
        } else if (from.role != OPERAND_NONE) {
            op.inputs[i] = forward->op.outputs[from.index];
            sources[i] = from.role == OPERAND_OUTPUT ? forward->out[from.index] : NULL;
        }
    }
    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (step->gradient_of[i].role != OPERAND_NONE)
            op.outputs[i] = forward->op.inputs[step->gradient_of[i].index];
    if (op.kind == OP_CONVERT)
        op.params.convert_to = op.outputs[0].dtype;
    if (op.kind == OP_BATCH_NORM_BACKWARD && random_below(&judge->random, 2))
        op.inputs[NORM_BACK_MORE_DY] = op.inputs[NORM_BACK_DY];

    struct trial trial = trial_new(judge, op);
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (sources[i] && trial.in[i])
            memcpy(trial.in[i], sources[i], tensor_bytes(&op.inputs[i]));
    judge_trial(judge, &trial);
    trial_free(&trial);
}

void judge_with_gradients(struct judge *judge, struct trial *trial)
{
    const struct op_type *type = op_type(trial->op.kind);
    judge_trial(judge, trial);
    for (int i = 0; i < type->step_count; i++)
        judge_gradient_step(judge, trial, &type->steps[i]);
    trial_free(trial);
}

void judge_op(struct judge *judge, struct op op)
{
    struct trial trial = trial_new(judge, op);
    judge_with_gradients(judge, &trial);
}
