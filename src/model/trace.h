/* A model's forward pass as a graph to be read rather than run: one row, in f32 and evaluation
 * mode, with nothing fused. */
#pragma once

#include "model/model.h"

/* A zeroed one is empty. */
struct trace {
    const struct model *model;
    struct graph graph;
    int logits, features; /* the second only for re-identification */
    struct trace_value {
        const struct node *producer, *reader; /* the second is the only one, or NULL */
        int uses;                             /* being an output of the model is one */
        const struct model_tensor *tensor;    /* that it is, or is worked out from */
    } * values;
};

/* Borrows the model. Call trace_free() whatever the result. */
enum status trace_model(struct trace *trace, const struct model *model, struct error *err);
void trace_free(struct trace *trace);
