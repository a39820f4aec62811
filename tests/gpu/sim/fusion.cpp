/* Carries out a graph of several operations one by one, each by its definition, from nothing but
 * what its descriptors say. A product's factors are rounded to halves, as tensor cores take them.
 */
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "tests/gpu/sim/descriptors.h"

namespace
{

using descriptor = cudnnBackendDescriptor_t;
using sim::integers;

enum fault { SOUND, DROPS_A_TERM, UNSTEADY, IGNORES_THE_MASK };

struct operation {
    enum { PRODUCT, RESHAPE, POINTWISE, REDUCTION } kind;
    int64_t mode;
    descriptor a, b, result;
    descriptor condition; /* of a selection */
    integers axis;        /* whose indices are made, if any */
};

/* Laid out by the tensor's strides. */
struct value : sim::tensor {
    std::vector<double> at;

    /* An axis of length one is repeated. */
    double &operator()(int64_t n, int64_t h, int64_t row, int64_t column)
    {
        return at[(size_t)index(n % dims[0], h % dims[1], row % dims[2], column % dims[3])];
    }

    template <class Visit> void each(Visit visit) const
    {
        for (int64_t n = 0; n < dims[0]; n++)
            for (int64_t h = 0; h < dims[1]; h++)
                for (int64_t row = 0; row < dims[2]; row++)
                    for (int64_t column = 0; column < dims[3]; column++)
                        visit(n, h, row, column);
    }
};

operation operation_of(descriptor of)
{
    using sim::part;
    if (part(of, CUDNN_ATTR_OPERATION_MATMUL_DESC) != nullptr)
        return {operation::PRODUCT, 0, part(of, CUDNN_ATTR_OPERATION_MATMUL_ADESC),
                part(of, CUDNN_ATTR_OPERATION_MATMUL_BDESC),
                part(of, CUDNN_ATTR_OPERATION_MATMUL_CDESC)};
    if (descriptor rule = part(of, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR))
        return {operation::POINTWISE,
                sim::attribute(rule, CUDNN_ATTR_POINTWISE_MODE).at(0),
                part(of, CUDNN_ATTR_OPERATION_POINTWISE_XDESC),
                part(of, CUDNN_ATTR_OPERATION_POINTWISE_BDESC),
                part(of, CUDNN_ATTR_OPERATION_POINTWISE_YDESC),
                part(of, CUDNN_ATTR_OPERATION_POINTWISE_TDESC),
                sim::attribute(rule, CUDNN_ATTR_POINTWISE_AXIS)};
    if (descriptor rule = part(of, CUDNN_ATTR_OPERATION_REDUCTION_DESC))
        return {operation::REDUCTION, sim::attribute(rule, CUDNN_ATTR_REDUCTION_OPERATOR).at(0),
                part(of, CUDNN_ATTR_OPERATION_REDUCTION_XDESC), nullptr,
                part(of, CUDNN_ATTR_OPERATION_REDUCTION_YDESC)};
    return {operation::RESHAPE, 0, part(of, CUDNN_ATTR_OPERATION_RESHAPE_XDESC), nullptr,
            part(of, CUDNN_ATTR_OPERATION_RESHAPE_YDESC)};
}

double pointwise(int64_t mode, double a, double b, double condition)
{
    switch (mode) {
    case CUDNN_POINTWISE_ADD:
        return a + b;
    case CUDNN_POINTWISE_SUB:
        return a - b;
    case CUDNN_POINTWISE_MUL:
        return a * b;
    case CUDNN_POINTWISE_DIV:
        return a / b;
    case CUDNN_POINTWISE_EXP:
        return std::exp(a);
    case CUDNN_POINTWISE_LOG:
        return std::log(a);
    case CUDNN_POINTWISE_CMP_GE:
        return a >= b ? 1 : 0;
    case CUDNN_POINTWISE_BINARY_SELECT:
        return condition != 0 ? a : b;
    default:
        sim::violation("a pointwise operation that is not simulated");
    }
}

value in_halves(value of, sim::type half)
{
    for (double &number : of.at)
        number = sim::rounded(half, number);
    return of;
}

void multiply(value a, value b, value &result)
{
    int64_t terms = a.dims[3] - (sim::setting("SIM_FUSION_FAULT", SOUND) == DROPS_A_TERM ? 1 : 0);
    result.each([&](int64_t n, int64_t h, int64_t row, int64_t column) {
        const double *across = &a(n, h, row, 0), *down = &b(n, h, 0, column);
        double sum = 0;
        for (int64_t i = 0; i < terms; i++)
            sum += across[i * a.strides[3]] * down[i * b.strides[2]];
        result(n, h, row, column) = sum;
    });
}

void compute(const operation &step, value &a, value &b, value &condition, value &result,
             sim::type half)
{
    bool ignores = step.mode == CUDNN_POINTWISE_BINARY_SELECT &&
                   sim::setting("SIM_FUSION_FAULT", SOUND) == IGNORES_THE_MASK;
    bool is_max = step.kind == operation::REDUCTION && step.mode == CUDNN_REDUCE_TENSOR_MAX;
    result.at.assign(result.elements(), is_max ? -HUGE_VAL : 0);
    if (step.kind == operation::PRODUCT)
        multiply(in_halves(a, half), in_halves(b, half), result);
    else if (step.kind == operation::RESHAPE) /* the same memory, under other strides */
        result.at = a.at;
    else if (step.kind == operation::POINTWISE && step.mode == CUDNN_POINTWISE_GEN_INDEX)
        result.each([&](auto... at) {
            result(at...) = (double)std::array{at...}.at((size_t)step.axis.at(0));
        });
    else if (step.kind == operation::POINTWISE)
        result.each([&](auto... at) {
            result(at...) =
                pointwise(step.mode, a(at...), b(at...), ignores ? 1 : condition(at...));
        });
    else if (is_max)
        a.each([&](auto... at) { result(at...) = std::max(result(at...), a(at...)); });
    else if (step.mode == CUDNN_REDUCE_TENSOR_ADD)
        a.each([&](auto... at) { result(at...) += a(at...); });
    else
        sim::violation("a reduction that is not simulated");
}

/* An input is read as it is first needed, so what has been written over it by then shows. */
void run(const std::vector<operation> &steps, std::map<descriptor, value> values)
{
    static int runs;
    bool strays = sim::setting("SIM_FUSION_FAULT", SOUND) == UNSTEADY && ++runs % 2 == 0;
    for (const operation &step : steps) {
        value &a = values[step.a], &b = step.b != nullptr ? values[step.b] : a;
        value &condition = step.condition != nullptr ? values[step.condition] : a;
        value &result = values[step.result];
        for (value *input : {&a, &b})
            if (input->at.empty())
                input->at = input->read();
        compute(step, a, b, condition, result, values[steps[0].a].of);
        if (result.array != nullptr)
            result.each([&](auto... at) {
                sim::store(result.array, result.of, result.index(at...),
                           result(at...) * (strays ? 1.0001 : 1));
            });
    }
}

} // namespace

/* A number that the host has is copied now, as it is for a real launch or capture. */
sim::work sim::fusion(const std::vector<descriptor> &operations, descriptor addresses)
{
    std::vector<operation> steps;
    std::map<descriptor, value> values;
    for (descriptor each : operations) {
        steps.push_back(operation_of(each));
        for (descriptor described : {steps.back().a, steps.back().b, steps.back().result}) {
            if (described == nullptr)
                continue;
            value &operand = values[described] = {tensor_of(described, addresses)};
            if (attribute(described, CUDNN_ATTR_TENSOR_IS_BY_VALUE).at(0) != 0)
                operand.at = operand.read();
        }
    }
    trace("fusion of %zu", steps.size());
    return [=] { run(steps, values); };
}
