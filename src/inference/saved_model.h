/* A model brought back from weights that describe themselves, with no run, experiment file or data:
 * a checkpoint, an export, or a hub's repository. */
#pragma once

#include "base/path.h"
#include "experiment/experiment.h"
#include "export/onnx.h"
#include "train/start.h"

/* A zeroed one is closed. */
struct saved_model {
    struct pretrained pretrained;
    /* Of this only the model, the data's form and the runtime mean anything. */
    struct experiment *experiment;
    struct model *model;
    struct match *matches; /* one for each of its tensors, and each has a source */
    bool is_headless; /* but for the classifier's: its weights have none, so its logits mean nothing
                       */
    const char **classes;     /* a name for each output */
    struct progress progress; /* its request's */
};

struct saved_model_request {
    const char *location, *key;     /* as pretrained_open() takes them */
    const struct setting *settings; /* of the runtime, or of how images are prepared */
    int setting_count;
    const struct progress *progress;
    bool takes_headless; /* only its features are wanted */
};

/* Call saved_model_close() whatever the result. */
enum status saved_model_open(struct saved_model *saved, struct saved_model_request request,
                             struct error *err);
void saved_model_close(struct saved_model *saved);

/* The name of that in which it computes. */
const char *saved_model_precision(const struct saved_model *saved);

/* Fails unless it is a model of that. */
enum status saved_model_require(const struct saved_model *saved, enum medium_kind wanted,
                                struct error *err);

/* Writes its bare weights, as state_dict() would have them in the library that named its
 * architecture, with its card as metadata. */
enum status saved_model_write(const struct saved_model *saved, const char *path, struct error *err);

struct saved_form {
    struct spelling spelling;
    const struct json *card;
    int image_size;      /* that a ViT's table of positions is to be for */
    bool has_mask_token; /* of zeros, for a library that would miss it */
};

enum status saved_model_write_as(const struct saved_model *saved, struct saved_form form,
                                 const char *path, struct error *err);

enum status saved_model_write_onnx(const struct saved_model *saved, const char *path,
                                   struct onnx_contents *contents, struct error *err);

/* Whether it is a checkpoint of a main model that was still being compressed. */
bool saved_model_is_unfinished(const struct saved_model *saved);
