/* What a model's tensor is, as the layer that makes it declares, and all that follows from that.
 * Nothing follows from its shape. */
#pragma once

#include <stdbool.h>

enum tensor_kind {
    TENSOR_FILTER,    /* a convolution's weights */
    TENSOR_MATRIX,    /* a linear layer's */
    TENSOR_VECTOR,    /* a number for each channel: a bias, or a norm's gain */
    TENSOR_TABLE,     /* activations that are learned, of any shape: positions, a class token */
    TENSOR_EMBEDDING, /* a vector for each class of token */
    TENSOR_STATISTIC, /* a running mean or variance */
    TENSOR_RANGE,     /* a quantiser's: see kernels/math/quantize.h */
    TENSOR_KIND_COUNT
};

struct tensor_traits {
    bool is_buffer;         /* it is measured, not learned */
    bool is_channels_last;  /* PyTorch's [O, I, KH, KW] lies in an arena as [O, KH, KW, I] */
    bool always_decays;     /* optimizer.no_decay_1d does not spare it */
    bool is_orthogonalised; /* by Muon, as a matrix with a row for each output */
    bool is_thinned;        /* by sparsity */
    bool follows_channels;  /* it has a row for each, which goes if pruning removes that */
    bool makes_channels;    /* its rows are the filters that pruning counts and ranks */
    bool is_rounded;        /* in a quantised model, row by row */
};

extern const struct tensor_traits tensor_traits[TENSOR_KIND_COUNT];
