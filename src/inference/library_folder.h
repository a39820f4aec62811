/* A model as a folder that timm or transformers loads, laid out as a repository on their hub. */
#pragma once

#include "inference/saved_model.h"

/* transformers for its own models, and timm for all others. The model must have an architecture. */
enum library library_folder_reader(const struct model_spec *model);

/* Fails unless there is nothing at `path`, or an empty folder, or only an earlier export. */
enum status library_folder_check(const char *path, struct error *err);

/* Puts the whole folder in the place of what that allows. What the library cannot express is
 * refused by its key, before anything is written. */
enum status library_folder_write(const struct saved_model *saved, const char *path,
                                 struct error *err);

/* The file in it that has the weights. */
struct path library_folder_weights(const char *path);
