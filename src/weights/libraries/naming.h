/* What each library calls a model's tensors. A naming turns Stoker's name into the library's, so
 * one table serves both to find a tensor in a file and to write it to one. */
#pragma once

#include "base/path.h"
#include "experiment/architecture.h"
#include "weights/tensor_file.h"

/* The axes of 1 that a library gives a tensor. */
enum padding { PADDING_NONE, PADDING_AS_FILTER, PADDING_AS_PIXEL };

/* A name is read from the left, and at each of its dotted parts the first rule that fits applies.
 * `#` is a number, which comes out as `times` that (if not 0) plus `plus`. `@` is where the root
 * goes. `{a,b,c}` makes several tensors, each an equal share of the rows. */
struct naming_rule {
    const char *ours, *theirs;
    int times, plus;
    enum padding padding;
};

enum { NAMING_MOST_TABLES = 3, NAMING_MOST_PIECES = 3 };

struct naming {
    enum family family;
    enum library library;
    const char *type; /* transformers' model_type, which is also the root of its backbone */
    const struct naming_rule *tables[NAMING_MOST_TABLES]; /* each ends in a zeroed row */
    const char *conventions; /* as members of model.config: what such weights are used with */
};

/* namings.c. Both end in a zeroed row. A family's first is Stoker's own. */
extern const struct naming namings[];
extern const struct naming naming_of_conv_mlp; /* timm's, for a ConvNeXt that has_conv_mlp */

/* Tensors that tell a family's namings apart, and then NULL. */
const char *const *naming_landmarks(enum family family);

/* A zeroed one changes no name. */
struct spelling {
    const struct naming *naming;
    bool has_root; /* as a backbone has inside a classifier, and not on its own */
};

struct spelt {
    char pieces[NAMING_MOST_PIECES][320];
    int count;
    enum padding padding;
};

struct spelt spelling_apply(struct spelling spelling, const char *name);

/* The library's own shape for a piece of that tensor. */
struct shape spelt_shape(const struct spelt *spelt, struct shape ours);

/* The one that a file's tensors under `prefix` have. It is zeroed if they are of none. */
struct spelling spelling_detect(const struct tensor_file *file, const char *prefix,
                                enum family family);

/* The first piece of the file's tensor that has this name in Stoker, or NULL. */
const struct stored_tensor *spelling_find(struct spelling spelling, const struct tensor_file *file,
                                          const char *prefix, const char *name);

/* Whether a file's tensor plays no part in classifying. */
bool spelling_is_spare(struct spelling spelling, const char *theirs);

/* The first of a library, and of a `type` unless that is NULL; or NULL. */
const struct naming *naming_find(enum family family, enum library library, const char *type);

/* The same, for the library's model of this name. */
const struct naming *naming_of_architecture(const struct architecture *architecture,
                                            enum library library);
