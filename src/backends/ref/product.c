/* Convolution and linear ops. All three passes walk the same triples (x, w, y) that the forward
 * pass multiplies, and differ only in which of the three they add into. A linear op is a
 * convolution of 1x1 images. */
#include "backends/ref/ops.h"
#include "kernels/math/bf16.h"

static struct shape as_images(const struct tensor_desc *desc)
{
    return desc->shape.rank == 4 ? desc->shape
                                 : SHAPE(desc->shape.dims[0], 1, 1, desc->shape.dims[1]);
}

/* One of the two inputs that a pass multiplies. Weights are f32, and round to the other's type. */
struct factor {
    const void *data;
    enum dtype own, rounded;
};

static struct factor factor_of(const struct call *call, int input)
{
    const struct tensor_desc *inputs = call->op->inputs;
    return (struct factor){call->in[input], inputs[input].dtype, inputs[0].dtype};
}

static double element_in_f16(struct factor factor, size_t index)
{
    uint16_t half;
    tensor_store(DTYPE_F16, &half, 0, tensor_load(factor.own, factor.data, index));
    return tensor_load(DTYPE_F16, &half, 0);
}

static inline double element(struct factor factor, size_t index)
{
    if (factor.rounded == DTYPE_F16)
        return element_in_f16(factor, index);
    if (factor.own == DTYPE_BF16)
        return (double)bf16_to_float(((const uint16_t *)factor.data)[index]);
    float value = ((const float *)factor.data)[index];
    return (double)(factor.rounded == DTYPE_BF16 ? bf16_to_float(bf16_from_float(value)) : value);
}

/* One spot of the window, over one group's input channels, which start at elements `x` and `w`. */
static void multiply(const struct call *call, enum op_pass pass, size_t channels, size_t x,
                     size_t w, size_t y)
{
    struct factor first = factor_of(call, 0), second = factor_of(call, 1);
    double *sums = ref_sums(call, 0);
    if (pass == PASS_FORWARD) {
        double sum = sums[y];
        for (size_t c = 0; c < channels; c++)
            sum += element(first, x + c) * element(second, w + c);
        sums[y] = sum;
        return;
    }
    size_t to = pass == PASS_BACKWARD_DATA ? x : w, from = pass == PASS_BACKWARD_DATA ? w : x;
    double dy = element(first, y);
    for (size_t c = 0; c < channels; c++)
        sums[to + c] += dy * element(second, from + c);
}

static void apply_bias(const struct call *call, const struct op_product *product)
{
    double *sums = ref_sums(call, 0);
    size_t channels = (size_t)tensor_channels(&product->y), count = tensor_count(&product->y);
    for (size_t c = 0; c < channels; c++) {
        double gradient = 0;
        for (size_t i = c; i < count; i += channels) {
            if (product->pass == PASS_FORWARD)
                sums[i] += ref_get(call, 2, c);
            else
                gradient += ref_get(call, 0, i);
        }
        if (product->pass == PASS_BACKWARD_WEIGHTS)
            ref_put(call, 1, c, gradient);
    }
}

void ref_product(const struct call *call)
{
    struct op_product product;
    op_product(call->op, &product);
    struct shape x = as_images(&product.x), w = as_images(&product.weights);
    struct shape y = as_images(&product.y);
    struct window window = product.is_conv ? call->op->params.window : (struct window){1, 1, 1, 0};

    for (size_t i = 0, count = shape_count(&y); i < count; i++) {
        struct place output = ref_place(&y, i), input;
        int first_channel = output.c / (y.dims[3] / product.groups) * w.dims[3];
        for (int ky = 0; ky < window.height; ky++) {
            for (int kx = 0; kx < window.width; kx++) {
                if (!ref_under_window(&x, window, output, ky, kx, &input))
                    continue;
                input.c = first_channel;
                multiply(call, product.pass, (size_t)w.dims[3], ref_index(&x, input),
                         ref_index(&w, (struct place){output.c, ky, kx, 0}), i);
            }
        }
    }
    if (op_has(&product.bias))
        apply_bias(call, &product);
}
