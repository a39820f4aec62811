/* One pass of a convolution or a linear op, as a library is given it. */
#pragma once

#include "ops/op.h"

enum { TENSOR_CORE_CHANNELS = 8 };

/* A product's operands, by their part in the forward pass. */
enum role { ROLE_X, ROLE_WEIGHTS, ROLE_Y, ROLE_COUNT };

/* The operands are dense, with their channels last. */
struct product_problem {
    enum op_pass pass;
    bool bf16;
    struct shape shapes[ROLE_COUNT];
    struct window window;
    bool is_conv, is_grouped, has_bias;
    bool gives_f32; /* even from factors in bf16, which cuBLAS can and cuDNN cannot */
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

static inline bool problem_is_bf16(const struct product_problem *problem, enum role role)
{
    return problem->bf16 && !(problem->gives_f32 && role == roles_of(problem->pass).output);
}
