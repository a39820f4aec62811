/* The files in which timm and transformers say what a model is and how its images are prepared. */
#pragma once

#include "base/json_writer.h"
#include "experiment/spec.h"
#include "weights/libraries/naming.h"

/* What reading fills in: the members of two objects that are there already, and a list. The model's
 * `arch` may be only the start of what its `config` changes, and it has `classes` only if it has a
 * classifier. On ERR_INPUT the rest is filled as far as it could be. */
struct config_reading {
    struct json *model, *data;
    struct json *classes; /* their names, or NULL */
    bool is_multi_label;
    bool guesses_data; /* nothing said how its images are prepared */
};

/* What writing is given. The lists of `data` are whole. */
struct config_writing {
    const struct model_spec *model;
    const struct data_spec *data;
    const char *const *classes;
    int class_count;
    bool is_multi_label;
};

/* Writing leaves out of the model's config what the library cannot say, which shows on reading it
 * back. It gives the names that the tensors must have. */

/* timm.c */
bool timm_claims(const struct json *config);
enum status timm_read(const struct json *config, struct config_reading *reading, struct error *err);
enum status timm_write(struct config_writing writing, struct json_writer *writer,
                       struct spelling *spelling, struct error *err);

/* transformers.c. `processor` is preprocessor_config.json, or NULL. */
bool transformers_claims(const struct json *config);
enum status transformers_read(const struct json *config, const struct json *processor,
                              struct config_reading *reading, struct error *err);
enum status transformers_write(struct config_writing writing, struct json_writer *writer,
                               struct spelling *spelling, struct error *err);

/* processor.c. `kind` is such as "ViT", and serves where the file names none. */
enum status processor_read(const struct json *processor, const char *kind, int channels,
                           struct json *data, struct error *err);
enum status processor_write(const struct data_spec *data, struct json_writer *writer,
                            struct error *err);
