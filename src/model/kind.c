#include "model/kind.h"

#define WEIGHTS \
    .always_decays = true, .is_orthogonalised = true, .is_thinned = true, \
    .follows_channels = true, .makes_channels = true, .is_rounded = true

const struct tensor_traits tensor_traits[TENSOR_KIND_COUNT] = {
    [TENSOR_FILTER] = {WEIGHTS, .is_channels_last = true},
    [TENSOR_MATRIX] = {WEIGHTS},
    [TENSOR_VECTOR] = {.follows_channels = true},
    [TENSOR_TABLE] = {0},
    [TENSOR_EMBEDDING] = {.always_decays = true},
    [TENSOR_STATISTIC] = {.is_buffer = true, .follows_channels = true},
    [TENSOR_RANGE] = {.is_buffer = true},
};
