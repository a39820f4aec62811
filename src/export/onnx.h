/* Writes a model as an ONNX file, for opset 17. */
#pragma once

#include "model/model.h"

/* All borrowed during the call. */
struct onnx_options {
    const struct model *model;
    const float *arena; /* its weights, in host memory */
    const char *const *classes;
};

/* What the file holds. */
struct onnx_contents {
    size_t parameters; /* once batch norm has been folded */
    bool is_quantized;
};

enum status onnx_export(struct onnx_options options, const char *path,
                        struct onnx_contents *contents, struct error *err);
