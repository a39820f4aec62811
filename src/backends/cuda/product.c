/* Convolution and linear ops.
 *
 * The libraries want their operands in one type, and tensor cores want channels in multiples, which
 * groups cannot be padded to. An operand that is not so already has a stand-in in the workspace: it
 * is recast into that before the product, or out of it afterwards, which is also when a bias is
 * added that the library has not. Most weights need none: see graph/halves.h. */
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

static struct gpu_matrix matrix_of(struct shape shape, enum gpu_type type)
{
    int columns = shape.dims[shape.rank - 1];
    return (struct gpu_matrix){shape_count(&shape) / (size_t)columns, columns, type};
}

static struct operand make_room(struct cuda_product *product, struct operand operand)
{
    operand.offset = product->library_offset;
    if (operand.has_stand_in)
        product->library_offset += cuda_room_for(operand.given);
    return operand;
}

/* What the channels are padded to a multiple of. cuBLASLt's TF32 takes any. */
static int multiple_of(const struct product_problem *problem)
{
    const struct arithmetic arithmetic = problem->arithmetic;
    bool pads = arithmetic.is_tf32 ? problem->is_conv : arithmetic.type != GPU_F32;
    return pads && !problem->is_grouped ? TENSOR_CORE_BYTES / (int)gpu_type_bytes(arithmetic.type)
                                        : 1;
}

static void lay_out(struct cuda_product *product, const struct op_product *view, int input_multiple)
{
    const struct tensor_desc *descs[ROLE_COUNT] = {&view->x, &view->weights, &view->y};
    struct product_problem *problem = &product->problem;
    product->library_offset = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct tensor_desc *desc = descs[role];
        struct shape *shape = &problem->shapes[role];
        *shape = desc->shape;
        shape->dims[shape->rank - 1] =
            roundup(tensor_channels(desc), role == ROLE_Y ? multiple_of(problem) : input_multiple);
        if (role == ROLE_WEIGHTS)
            shape->dims[0] = roundup(shape->dims[0], multiple_of(problem));

        struct operand operand = {matrix_of(desc->shape, cuda_type(desc->dtype)),
                                  matrix_of(*shape, problem_type(problem, role))};
        operand.has_stand_in =
            !shape_equal(shape, &desc->shape) || operand.own.type != operand.given.type;
        product->operands[role] = make_room(product, operand);
    }
}

static enum status check_sizes(const struct product_problem *problem, struct error *err)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        TRY(cuda_check_size(&problem->shapes[role], err));
    return STATUS_OK;
}

/* For cuBLASLt it always has a stand-in, which is as aligned as any algorithm could want. */
static void lay_out_bias(struct cuda_product *product)
{
    const struct operand *y = &product->operands[ROLE_Y];
    product->bias = make_room(product, (struct operand){{1, y->own.columns, GPU_F32},
                                                        {1, y->given.columns, y->given.type},
                                                        product->matmul.adds_bias});
}

/* cuDNN has kernels for a first layer of four channels, which do half the work of eight. So a stem
 * has the engines of both, and those come first. */
static enum status plan_convolution(const struct cuda_backend *cuda, struct cuda_product *product,
                                    const struct op_product *view, struct choice *choice,
                                    struct error *err)
{
    enum { STEM_CHANNELS = 4 };
    const struct product_problem *problem = &product->problem;
    const int usual = multiple_of(problem);
    const bool is_stem = tensor_channels(&view->x) <= STEM_CHANNELS && usual > STEM_CHANNELS;
    const struct {
        int multiple;
        bool as_last_resort;
        const char *variant;
    } attempts[] = {{STEM_CHANNELS, false, " on 4 channels"}, {usual}, {usual, true}};
    struct plan *plan = &product->convolution;
    plan->cuda = cuda;
    for (int i = is_stem ? 0 : 1; i < COUNT_OF(attempts) && !plan->execution; i++) {
        plan_release(plan);
        lay_out(product, view, attempts[i].multiple);
        TRY(check_sizes(problem, err));
        TRY(convolution_plan(plan, problem, attempts[i].as_last_resort, attempts[i].variant, choice,
                             err));
    }
    if (plan->execution || choice_count(choice) > 0)
        return STATUS_OK;
    if (choice->wanted)
        return error_set(err, ERR_BACKEND, "cuDNN does not offer %s here", choice->wanted);
    return error_set(err, ERR_INPUT,
                     "cuDNN has no deterministic engine for %s under a %s filter in %s%s%.500s; "
                     "use another runtime.precision, or "
                     "--device cpu",
                     shape_format(&problem->shapes[ROLE_X]).text,
                     shape_format(&problem->shapes[ROLE_WEIGHTS]).text,
                     arithmetic_name(problem->arithmetic), plan->refusal.status ? ": " : "",
                     plan->refusal.message);
}

static enum status plan_linear(const struct cuda_backend *cuda, struct cuda_product *product,
                               const struct op_product *view, struct choice *choice,
                               struct error *err)
{
    lay_out(product, view, multiple_of(&product->problem));
    TRY(check_sizes(&product->problem, err));
    return matmul_plan(cuda, &product->matmul, &product->problem, choice, err);
}

static enum status plan(struct cuda_backend *cuda, const struct op *op, struct choice *choice,
                        void **out, size_t *workspace_bytes, struct error *err)
{
    struct cuda_product *product = *out = calloc(1, sizeof *product);
    if (!product)
        return error_memory(err);
    struct op_product view;
    op_product(op, &view);
    struct product_problem *problem = &product->problem;
    *problem =
        (struct product_problem){.pass = view.pass,
                                 .arithmetic = cuda_arithmetic(cuda, view.x.dtype),
                                 .window = op->params.window,
                                 .is_conv = view.is_conv,
                                 .is_grouped = view.groups > 1,
                                 .has_bias = op_has(&view.bias),
                                 .gives_f32 = !view.is_conv && view.pass == PASS_BACKWARD_WEIGHTS};
    TRY((view.is_conv ? plan_convolution : plan_linear)(cuda, product, &view, choice, err));
    lay_out_bias(product);

    size_t rest = product->convolution.workspace_bytes;
    if (problem->has_bias && view.pass == PASS_BACKWARD_WEIGHTS)
        rest = MAX(rest, gpu_columns_workspace_bytes(product->operands[ROLE_Y].own));
    *workspace_bytes = CUDA_WORKSPACE_ALIGNMENT + product->library_offset + rest;
    return STATUS_OK;
}

static bool fills_tensor_cores(int channels)
{
    return channels % (TENSOR_CORE_BYTES / 2) == 0;
}

/* A residual has no stand-in, so y must need none. */
bool cuda_product_can_add(const struct op *op)
{
    const struct tensor_desc *y = &op->outputs[0];
    return op->kind == OP_LINEAR &&
           (y->dtype == DTYPE_F32 || fills_tensor_cores(tensor_channels(y)));
}

/* Weights that must be padded have a stand-in anyway. */
bool cuda_product_wants_halves(const struct op *op)
{
    struct op_product view;
    return op_product(op, &view) && dtype_is_half(view.x.dtype) &&
           op->kind != OP_LINEAR_BACKWARD_WEIGHTS &&
           (view.groups > 1 || (fills_tensor_cores(tensor_channels(&view.x)) &&
                                fills_tensor_cores(tensor_channels(&view.y))));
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
        given[roles.inputs[i]] = roles.inputs[i] == ROLE_WEIGHTS && call->packed
                                     ? call->packed
                                     : hand_over(cuda->stream, &product->operands[roles.inputs[i]],
                                                 call->in[i], workspace);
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

size_t cuda_product_packed_bytes(const struct backend *backend, const struct call *call)
{
    (void)backend;
    const struct operand *weights =
        &((const struct cuda_product *)call->prepared)->operands[ROLE_WEIGHTS];
    return weights->has_stand_in ? cuda_room_for(weights->given) : 0;
}

enum status cuda_product_pack(struct backend *backend, const struct call *call, struct error *err)
{
    const struct operand *weights =
        &((const struct cuda_product *)call->prepared)->operands[ROLE_WEIGHTS];
    gpu_recast(cuda_of(backend)->stream, weights->own, call->in[1], weights->given, call->packed,
               NULL);
    return cuda_check(cudaGetLastError(), "launching a kernel", err);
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
