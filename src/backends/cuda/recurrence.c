/* LSTM and GRU: for each token, one product of all the streams by cuBLASLt, and one kernel.
 *
 * Forwards the product is a linear op's, from h to its share of the gates. Backwards it is that
 * op's backward pass. Its result is f32, and the kernel leaves the next one's factor as tensor
 * cores want it, so only the weights are ever recast, and only once. */
#include <stdlib.h>

#include "backends/cuda/matmul.h"
#include "backends/cuda/ops.h"

/* What the workspace holds. All but the last begin as zeros, and the factor's padding stays so. */
enum piece { FACTOR, PRODUCT, CARRIED, WEIGHTS, PIECE_COUNT };

struct recurrence {
    struct matmul matmul;
    struct gpu_matrix pieces[PIECE_COUNT];
    size_t offsets[PIECE_COUNT + 1];
};

static enum status plan(struct cuda_backend *cuda, const struct op *op, struct choice *choice,
                        void **out, size_t *workspace_bytes, struct error *err)
{
    const bool backward = op->kind == OP_LSTM_BACKWARD || op->kind == OP_GRU_BACKWARD;
    const struct arithmetic arithmetic = cuda_arithmetic(cuda, op->inputs[0].dtype);
    const bool has_halves = arithmetic.type != GPU_F32;
    const int *weights = op->inputs[RECURRENCE_WEIGHTS].shape.dims;
    const int streams = op->inputs[0].shape.dims[0],
              multiple = has_halves ? TENSOR_CORE_BYTES / 2 : 1;
    const int shares = roundup(weights[0], multiple), width = roundup(weights[1], multiple);
    const struct product_problem problem = {
        backward ? PASS_BACKWARD_DATA : PASS_FORWARD,
        arithmetic,
        {SHAPE(streams, width), SHAPE(shares, width), SHAPE(streams, shares)},
        .gives_f32 = true};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        TRY(cuda_check_size(&problem.shapes[role], err));

    struct recurrence *recurrence = *out = malloc(sizeof *recurrence);
    if (!recurrence)
        return error_memory(err);
    *recurrence = (struct recurrence){
        .pieces = {[FACTOR] = {(size_t)streams, backward ? shares : width, arithmetic.type},
                   [PRODUCT] = {(size_t)streams, backward ? width : shares},
                   [CARRIED] = {(size_t)streams, backward ? width : 0},
                   [WEIGHTS] = {has_halves ? (size_t)shares : 0, width, arithmetic.type}}};
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        recurrence->offsets[piece + 1] =
            recurrence->offsets[piece] + cuda_room_for(recurrence->pieces[piece]);
    *workspace_bytes = CUDA_WORKSPACE_ALIGNMENT + recurrence->offsets[PIECE_COUNT];
    return matmul_plan(cuda, &recurrence->matmul, &problem, choice, err);
}

static void release(void *prepared)
{
    struct recurrence *recurrence = prepared;
    matmul_release(&recurrence->matmul);
    free(recurrence);
}

static void *piece_of(const struct call *call, enum piece piece)
{
    const struct recurrence *recurrence = call->prepared;
    return cuda_align_workspace(call->workspace) + recurrence->offsets[piece];
}

static struct cell_args cell_args_of(const struct call *call)
{
    const struct op *op = call->op;
    const struct recurrence *recurrence = call->prepared;
    return (struct cell_args){.is_lstm = op->kind == OP_LSTM || op->kind == OP_LSTM_BACKWARD,
                              .type = cuda_type(op->inputs[0].dtype),
                              .streams = op->inputs[0].shape.dims[0],
                              .tokens = op->inputs[0].shape.dims[1],
                              .width = tensor_channels(&op->inputs[RECURRENCE_WEIGHTS]),
                              .product_columns = recurrence->pieces[PRODUCT].columns,
                              .factor_columns = recurrence->pieces[FACTOR].columns,
                              .product = piece_of(call, PRODUCT),
                              .factor = piece_of(call, FACTOR)};
}

static enum status fill_workspace(const struct cuda_backend *cuda, const struct call *call,
                                  struct error *err)
{
    const struct recurrence *recurrence = call->prepared;
    if (recurrence->pieces[WEIGHTS].rows > 0)
        gpu_recast(cuda->stream, cuda_matrix(&call->op->inputs[RECURRENCE_WEIGHTS]),
                   call->in[RECURRENCE_WEIGHTS], recurrence->pieces[WEIGHTS],
                   piece_of(call, WEIGHTS), NULL);
    return cuda_check(
        cudaMemsetAsync(piece_of(call, FACTOR), 0, recurrence->offsets[WEIGHTS], cuda->stream),
        "clearing memory", err);
}

static enum status multiply(const struct cuda_backend *cuda, const struct call *call,
                            struct error *err)
{
    const struct recurrence *recurrence = call->prepared;
    const struct roles roles = roles_of(recurrence->matmul.pass);
    void *operands[ROLE_COUNT] = {[ROLE_WEIGHTS] =
                                      recurrence->pieces[WEIGHTS].rows > 0
                                          ? piece_of(call, WEIGHTS)
                                          : cuda_address(call->in[RECURRENCE_WEIGHTS])};
    operands[roles.inputs[0]] = piece_of(call, FACTOR);
    operands[roles.output] = piece_of(call, PRODUCT);
    return matmul_run(cuda, &recurrence->matmul, operands, NULL, NULL, err);
}

static enum status run(const struct cuda_backend *cuda, const struct call *call, struct error *err)
{
    const struct cell_values values = {.gates = call->in[RECURRENCE_GATES],
                                       .bias = call->in[RECURRENCE_BIAS],
                                       .state = call->out[RECURRENCE_NEXT],
                                       .y = call->out[RECURRENCE_Y],
                                       .before = call->out[RECURRENCE_BEFORE],
                                       .saved = call->out[RECURRENCE_SAVED]};
    struct cell_args args = cell_args_of(call);
    TRY(fill_workspace(cuda, call, err));
    gpu_cell_begin(cuda->stream, args, call->in[RECURRENCE_STATE], values.state);
    for (args.token = 0; args.token < args.tokens; args.token++) {
        TRY(multiply(cuda, call, err));
        gpu_cell(cuda->stream, args, values);
    }
    return STATUS_OK;
}

static enum status run_backward(const struct cuda_backend *cuda, const struct call *call,
                                struct error *err)
{
    const struct cell_gradients gradients = {.dy = call->in[RECURRENCE_DY],
                                             .saved = call->in[RECURRENCE_BACK_SAVED],
                                             .carried = piece_of(call, CARRIED),
                                             .dgates = call->out[0],
                                             .dshares = call->out[1]};
    struct cell_args args = cell_args_of(call);
    TRY(fill_workspace(cuda, call, err));
    for (args.token = args.tokens - 1; args.token >= 0; args.token--) {
        gpu_cell_backward(cuda->stream, args, gradients);
        if (args.token > 0)
            TRY(multiply(cuda, call, err));
    }
    return STATUS_OK;
}

const struct cuda_op cuda_recurrence_ops[OP_KIND_COUNT] = {
    [OP_LSTM] = {.plan = plan, run, release},
    [OP_LSTM_BACKWARD] = {.plan = plan, run_backward, release},
    [OP_GRU] = {.plan = plan, run, release},
    [OP_GRU_BACKWARD] = {.plan = plan, run_backward, release},
};
