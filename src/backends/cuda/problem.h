/* One pass of a convolution or a linear op, as a library is given it. */
#pragma once

#include "kernels/cuda/kernels.h"
#include "ops/op.h"

enum { TENSOR_CORE_BYTES = 16 }; /* of channels, at a time */

/* What a product's factors are, and how they are multiplied. Sums are always in f32. */
struct arithmetic {
    enum gpu_type type;
    bool is_tf32;
};

static inline bool arithmetic_suits_tensor_cores(struct arithmetic arithmetic)
{
    return arithmetic.type != GPU_F32 || arithmetic.is_tf32;
}

static inline const char *arithmetic_name(struct arithmetic arithmetic)
{
    static const char *const names[] = {[GPU_F32] = "f32", [GPU_BF16] = "bf16", [GPU_F16] = "f16"};
    return arithmetic.is_tf32 ? "tf32" : names[arithmetic.type];
}

/* A product's operands, by their part in the forward pass. */
enum role { ROLE_X, ROLE_WEIGHTS, ROLE_Y, ROLE_COUNT };

/* The operands are dense, with their channels last. */
struct product_problem {
    enum op_pass pass;
    struct arithmetic arithmetic;
    struct shape shapes[ROLE_COUNT];
    struct window window;
    bool is_conv, is_grouped, has_bias;
    bool gives_f32; /* even from factors that are halves, which cuBLAS can and cuDNN cannot */
};

/* The roles of a pass's inputs 0 and 1, and of its output 0. */
struct roles {
    enum role inputs[2], output;
};

static inline struct roles roles_of(enum op_pass pass)
{
    static const struct roles passes[] = {
        [PASS_FORWARD] = {{ROLE_X, ROLE_WEIGHTS}, ROLE_Y},
        [PASS_BACKWARD_DATA] = {{ROLE_Y, ROLE_WEIGHTS}, ROLE_X},
        [PASS_BACKWARD_WEIGHTS] = {{ROLE_Y, ROLE_X}, ROLE_WEIGHTS},
    };
    return passes[pass];
}

static inline enum gpu_type problem_type(const struct product_problem *problem, enum role role)
{
    return problem->gives_f32 && role == roles_of(problem->pass).output ? GPU_F32
                                                                        : problem->arithmetic.type;
}
