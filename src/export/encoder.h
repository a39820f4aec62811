/* The part of ONNX's protocol buffers that an export needs. The first failure sticks, and
 * encoder_save() reports it. */
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "tensor/tensor.h"

/* A zeroed one is empty. Values go by names, which last as long as it does. */
struct encoder {
    struct text graph, metadata;
    struct pool names;
    const char *layer; /* which the names of new values begin with */
    int named;         /* how many there are so far */
};

struct attribute {
    const char *name;
    enum { ATTRIBUTE_FLOAT = 1, ATTRIBUTE_INT = 2, ATTRIBUTE_INTS = 7 } type;
    int count, ints[SHAPE_MAX_RANK]; /* a lone integer has no count */
    float real;
};

static inline struct attribute attribute_int(const char *name, int value)
{
    return (struct attribute){name, ATTRIBUTE_INT, .ints = {value}};
}

static inline struct attribute attribute_float(const char *name, float value)
{
    return (struct attribute){name, ATTRIBUTE_FLOAT, .real = value};
}

/* Both lists end in a zeroed item. */
#define OPERANDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ATTRIBUTES(...) ((const struct attribute[]){__VA_ARGS__, {NULL}})

/* Each gives the name of the value that it makes. `attributes` may be NULL. */
const char *encoder_node(struct encoder *encoder, const char *type, const char *const *operands,
                         const struct attribute *attributes);
const char *encoder_constant(struct encoder *encoder, struct tensor_desc desc, const void *data);
const char *encoder_scalar(struct encoder *encoder, float value);

/* A node with several outputs, whose names it puts in `outputs`. */
void encoder_node_into(struct encoder *encoder, const char *type, const char *const *operands,
                       const struct attribute *attributes, const char **outputs, int count);

/* In a port's shape, these are dimensions that the caller of the graph chooses. */
enum { ANY_BATCH = -1, ANY_TIME = -2 };

/* Ports are listed in the order of these calls. Outputs are f32, and get their values later. */
void encoder_input(struct encoder *encoder, const char *name, struct tensor_desc desc);
void encoder_output(struct encoder *encoder, const char *name, struct shape shape);
void encoder_give(struct encoder *encoder, const char *output, const char *value);

void encoder_metadata(struct encoder *encoder, const char *key, const struct text *value);

enum status encoder_save(struct encoder *encoder, const char *graph_name, const char *path,
                         struct error *err);

/* Whether the file there is one that was saved so. */
bool encoder_wrote(const char *path);

void encoder_free(struct encoder *encoder);
