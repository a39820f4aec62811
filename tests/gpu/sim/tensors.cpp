/* Written apart from Stoker's own conversions, so that the two check each other. */
#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/gpu/sim/sim.h"

double sim::rounded(type to, double value)
{
    if (to == type::F32)
        return (double)(float)value;
    int exponent = 0, digits = to == type::BF16 ? 8 : 11;
    std::frexp(value, &exponent);
    if (to == type::F16)
        exponent = std::max(exponent, -13);
    double result =
        std::ldexp(std::nearbyint(std::ldexp(value, digits - exponent)), exponent - digits);
    return to == type::F16 && std::fabs(result) > 65504 ? result * HUGE_VAL : result;
}

double sim::load(const void *array, type of, int64_t index)
{
    uint32_t bits = of == type::F32 ? static_cast<const uint32_t *>(array)[index]
                                    : (uint32_t) static_cast<const uint16_t *>(array)[index] << 16;
    if (of ==
        type::F16) { /* its fields, put where a float has them, give a power of two too little */
        uint32_t fields = (bits & 0x7fff0000U) >> 3;
        bits = (bits & 0x80000000U) | fields | (fields >= 0x0f800000U ? 0x7f800000U : 0);
    }
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return (double)value * (of == type::F16 ? 0x1p112 : 1);
}

void sim::store(void *array, type of, int64_t index, double value)
{
    auto stored = (float)(rounded(of, value) * (of == type::F16 ? 0x1p-112 : 1));
    uint32_t bits = 0;
    memcpy(&bits, &stored, sizeof bits);
    if (of == type::F32)
        static_cast<float *>(array)[index] = stored;
    else if (of == type::BF16)
        static_cast<uint16_t *>(array)[index] = (uint16_t)(bits >> 16);
    else
        static_cast<uint16_t *>(array)[index] =
            (uint16_t)((bits >> 16 & 0x8000U) | (bits >> 13 & 0x7fffU));
}
