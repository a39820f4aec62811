/* Carries out a plan by the definition of convolution, from nothing but what its descriptors say.
 */
#include <cstring>

#include "tests/gpu/sim/descriptors.h"

namespace
{

using descriptor = cudnnBackendDescriptor_t;
using sim::integers;
using sim::tensor; /* whose dimensions are N, C, H, W; or for a filter K, C, R, S */

enum role { X, W, Y, ROLES };

struct problem {
    tensor tensors[ROLES];
    role result;
    integers padding, stride, dilation;
};

#define NAMES(pass, x, w, y) \
    { \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##x, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##w, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##y, \
    }, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_ALPHA, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_BETA

const struct pass {
    role result;
    cudnnBackendAttributeName_t tensors[ROLES], geometry, alpha, beta;
} passes[] = {
    {Y, NAMES(FORWARD, X, W, Y)},
    {X, NAMES(BWD_DATA, DX, W, DY)},
    {W, NAMES(BWD_FILTER, X, DW, DY)},
};

problem problem_of(descriptor operation, descriptor addresses)
{
    const pass *names = passes;
    while (sim::part(operation, names->geometry) == nullptr)
        names++;
    descriptor geometry = sim::part(operation, names->geometry);
    problem result = {{},
                      names->result,
                      sim::attribute(geometry, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                      sim::attribute(geometry, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                      sim::attribute(geometry, CUDNN_ATTR_CONVOLUTION_DILATIONS)};
    for (role which : {X, W, Y})
        result.tensors[which] =
            sim::tensor_of(sim::part(operation, names->tensors[which]), addresses);
    if (sim::attribute(geometry, CUDNN_ATTR_CONVOLUTION_CONV_MODE).at(0) !=
            CUDNN_CROSS_CORRELATION ||
        sim::attribute(operation, names->alpha).at(0) != 1 ||
        sim::attribute(operation, names->beta).at(0) != 0)
        sim::violation("only a plain cross-correlation is simulated");
    return result;
}

/* One tensor's values at one pixel, or at one tap of the filter: by N or K, and then by channel. */
struct slice {
    double *values;
    int64_t rows, channels, row_stride, channel_stride;
};

slice slice_of(const tensor &t, std::vector<double> &values, int64_t row, int64_t column)
{
    return {&values[(size_t)t.index(0, 0, row, column)], t.dims[0], t.dims[1], t.strides[0],
            t.strides[1]};
}

/* Every product that one tap adds to one pixel of y. Groups follow from the filter's channels. Most
 * of the simulator's time goes here, on copies in which a sanitizer has nothing of Stoker's to
 * check. */
template <role result>
__attribute__((no_sanitize("address", "undefined"))) void add_products(slice x, slice w, slice y)
{
    int64_t groups = x.channels / w.channels, filters = w.rows / groups;
    for (int64_t n = 0; n < y.rows; n++) {
        for (int64_t group = 0; group < groups; group++) {
            double *x_row = x.values + n * x.row_stride + group * w.channels * x.channel_stride;
            for (int64_t k = group * filters; k < (group + 1) * filters; k++) {
                double *w_row = w.values + k * w.row_stride;
                double *y_at = y.values + n * y.row_stride + k * y.channel_stride, y_value = *y_at;
                for (int64_t c = 0; c < w.channels; c++) {
                    double &x_at = x_row[c * x.channel_stride], &w_at = w_row[c * w.channel_stride];
                    if constexpr (result == Y)
                        y_value += x_at * w_at;
                    else if constexpr (result == X)
                        x_at += y_value * w_at;
                    else
                        w_at += y_value * x_at;
                }
                if constexpr (result == Y)
                    *y_at = y_value;
            }
        }
    }
}

void compute(const problem &p, bool is_tf32, double factor)
{
    const tensor &x = p.tensors[X], &w = p.tensors[W], &y = p.tensors[Y];
    const tensor &result = p.tensors[p.result];
    std::vector<double> values[ROLES];
    for (role which : {X, W, Y})
        values[which] =
            which == p.result ? std::vector<double>(result.elements()) : p.tensors[which].read();
    for (std::vector<double> &each : values)
        for (size_t i = 0; is_tf32 && i < each.size(); i++)
            each[i] = sim::rounded(sim::type::TF32, each[i]);
    auto *add = p.result == Y ? add_products<Y> : p.result == X ? add_products<X> : add_products<W>;
    for (int64_t pixel = 0; pixel < y.dims[2] * y.dims[3]; pixel++) {
        int64_t row = pixel / y.dims[3], column = pixel % y.dims[3];
        for (int64_t tap = 0; tap < w.dims[2] * w.dims[3]; tap++) {
            int64_t r = tap / w.dims[3], s = tap % w.dims[3];
            int64_t down = row * p.stride[0] - p.padding[0] + r * p.dilation[0];
            int64_t across = column * p.stride[1] - p.padding[1] + s * p.dilation[1];
            if (down >= 0 && down < x.dims[2] && across >= 0 && across < x.dims[3])
                add(slice_of(x, values[X], down, across), slice_of(w, values[W], r, s),
                    slice_of(y, values[Y], row, column));
        }
    }
    for (size_t i = 0; i < values[p.result].size(); i++)
        sim::store(result.array, result.of, (int64_t)i, factor * values[p.result][i]);
}

} // namespace

/* The result is spoiled first, so that any overlap with the inputs shows. */
sim::work sim::convolution(descriptor operation, descriptor addresses, int64_t engine,
                           bool on_tensor_cores)
{
    problem p = problem_of(operation, addresses);
    tensor result = p.tensors[p.result];
    return by_engine(engine, result.array, result.of, result.elements(), [=](double factor) {
        memset(result.array, 0xff, result.bytes());
        compute(p, on_tensor_cores && result.of == type::F32, factor);
    });
}
