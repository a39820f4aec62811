/* Convolution and linear ops.
 *
 * The libraries want their operands in one type, and tensor cores want channels in eights, which
 * groups cannot be padded to. An operand that is not so already has a stand-in in the workspace: it
 * is recast into that before the product, or out of it afterwards, which is also when a bias is
 * added that the library has not. */
#include <stdlib.h>

#include "backends/cuda/convolution.h"
#include "backends/cuda/matmul.h"
#include "backends/cuda/ops.h"

struct operand {
    struct gpu_matrix own, given; /* as Stoker has it, and as the library does */
    bool has_stand_in;
    size_t offset; /* of that in the workspace */
};

struct cuda_product {
    struct product_problem problem;
    struct operand operands[ROLE_COUNT], bias;
    size_t library_offset; /* of the rest of the workspace */
    struct plan convolution;
    struct matmul matmul; /* of a linear op */
};

static struct gpu_matrix matrix_of(struct shape shape, bool bf16)
{
    int columns = shape.dims[shape.rank - 1];
    return (struct gpu_matrix){shape_count(&shape) / (size_t)columns, columns, bf16};
}

static struct operand make_room(struct cuda_product *product, struct operand operand)
{
    operand.offset = product->library_offset;
    if (operand.has_stand_in)
        product->library_offset += cuda_room_for(operand.given);
    return operand;
}

static void lay_out(struct cuda_product *product, enum role role, const struct tensor_desc *desc)
{
    struct product_problem *problem = &product->problem;
    struct shape *shape = &problem->shapes[role];
    int multiple = problem->bf16 && !problem->is_grouped ? TENSOR_CORE_CHANNELS : 1;
    *shape = desc->shape;
    shape->dims[shape->rank - 1] = roundup(tensor_channels(desc), multiple);
    if (role == ROLE_WEIGHTS)
        shape->dims[0] = roundup(shape->dims[0], multiple);

    struct operand operand = {matrix_of(desc->shape, desc->dtype == DTYPE_BF16),
                              matrix_of(*shape, problem_is_bf16(problem, role))};
    operand.has_stand_in =
        !shape_equal(shape, &desc->shape) || operand.own.bf16 != operand.given.bf16;
    product->operands[role] = make_room(product, operand);
}

/* For cuBLASLt it always has a stand-in, which is as aligned as any algorithm could want. */
static void lay_out_bias(struct cuda_product *product)
{
    const struct operand *y = &product->operands[ROLE_Y];
    product->bias = make_room(product, (struct operand){{1, y->own.columns, false},
                                                        {1, y->given.columns, y->given.bf16},
                                                        product->matmul.adds_bias});
}

static enum status plan(struct cuda_backend *cuda, const struct op *op, void **out,
                        size_t *workspace_bytes, struct error *err)
{
    struct cuda_product *product = *out = calloc(1, sizeof *product);
    if (!product)
        return error_memory(err);
    struct op_product view;
    op_product(op, &view);
    const struct tensor_desc *descs[ROLE_COUNT] = {&view.x, &view.weights, &view.y};
    struct product_problem *problem = &product->problem;
    *problem =
        (struct product_problem){.pass = view.pass,
                                 .bf16 = view.x.dtype == DTYPE_BF16,
                                 .window = op->params.window,
                                 .is_conv = view.is_conv,
                                 .is_grouped = view.groups > 1,
                                 .has_bias = op_has(&view.bias),
                                 .gives_f32 = !view.is_conv && view.pass == PASS_BACKWARD_WEIGHTS};
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        lay_out(product, role, descs[role]);
        TRY(cuda_check_size(&problem->shapes[role], err));
    }
    product->convolution.cudnn = cuda->cudnn;
    TRY(view.is_conv ? convolution_plan(&product->convolution, problem, err)
                     : matmul_plan(cuda, &product->matmul, problem, err));
    lay_out_bias(product);

    size_t rest = product->convolution.workspace_bytes;
    if (problem->has_bias && view.pass == PASS_BACKWARD_WEIGHTS)
        rest = MAX(rest, gpu_columns_workspace_bytes(product->operands[ROLE_Y].own));
    *workspace_bytes = CUDA_WORKSPACE_ALIGNMENT + product->library_offset + rest;
    return STATUS_OK;
}

/* A residual has no stand-in, so y must need none. */
bool cuda_product_can_add(const struct op *op)
{
    const struct tensor_desc *y = &op->outputs[0];
    return op->kind == OP_LINEAR &&
           (y->dtype == DTYPE_F32 || tensor_channels(y) % TENSOR_CORE_CHANNELS == 0);
}

static void *hand_over(cudaStream_t stream, const struct operand *input, const void *own,
                       char *workspace)
{
    if (!input->has_stand_in)
        return cuda_address(own);
    gpu_recast(stream, input->own, own, input->given, workspace + input->offset, NULL);
    return workspace + input->offset;
}

enum status cuda_product_run(const struct cuda_backend *cuda, const struct call *call,
                             const void *residual, void *y, struct error *err)
{
    const struct cuda_product *product = call->prepared;
    const struct product_problem *problem = &product->problem;
    const struct roles roles = roles_of(problem->pass);
    const struct operand *output = &product->operands[roles.output];
    const float *bias = problem->pass == PASS_FORWARD ? call->in[2] : NULL;
    char *workspace = cuda_align_workspace(call->workspace);
    void *rest = workspace + product->library_offset, *given[ROLE_COUNT];
    for (int i = 0; i < 2; i++)
        given[roles.inputs[i]] =
            hand_over(cuda->stream, &product->operands[roles.inputs[i]], call->in[i], workspace);
    given[roles.output] = output->has_stand_in ? workspace + output->offset : y;

    TRY(problem->is_conv
            ? plan_run(&product->convolution, given, rest, err)
            : matmul_run(cuda, &product->matmul, given,
                         hand_over(cuda->stream, &product->bias, bias, workspace), residual, err));

    const float *late_bias = product->matmul.adds_bias ? NULL : bias;
    if (output->has_stand_in || late_bias)
        gpu_recast(cuda->stream, output->given, given[roles.output], output->own, y, late_bias);
    if (problem->has_bias && problem->pass == PASS_BACKWARD_WEIGHTS)
        gpu_sum_columns(cuda->stream, product->operands[ROLE_Y].own, call->in[0], NULL,
                        call->out[1], rest);
    return STATUS_OK;
}

static enum status run(const struct cuda_backend *cuda, const struct call *call, struct error *err)
{
    return cuda_product_run(cuda, call, NULL, call->out[0], err);
}

static void release(void *prepared)
{
    struct cuda_product *product = prepared;
    plan_release(&product->convolution);
    matmul_release(&product->matmul);
    free(product);
}

const struct cuda_op cuda_product_ops[OP_KIND_COUNT] = {
    [OP_CONV] = {.plan = plan, run, release},
    [OP_CONV_BACKWARD_DATA] = {.plan = plan, run, release},
    [OP_CONV_BACKWARD_WEIGHTS] = {.plan = plan, run, release},
    [OP_LINEAR] = {.plan = plan, run, release},
    [OP_LINEAR_BACKWARD_DATA] = {.plan = plan, run, release},
    [OP_LINEAR_BACKWARD_WEIGHTS] = {.plan = plan, run, release},
};
