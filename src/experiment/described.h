/* A model as its weights describe it, and how that meets what an experiment says.
 *
 * Most keys of model.config are sizes, which decide what tensors there are. The rest are
 * conventions, in which two libraries' models of one size may differ. */
#pragma once

#include "base/json.h"
#include "experiment/spec.h"

/* From a `model` section on its own. Lists go into the pool. */
enum status described_read(const struct json *section, struct pool *pool, struct model_spec *model,
                           struct error *err);

/* Its `arch`, its `library` and any `config`, as such a section. The caller deletes *out. */
enum status described_write(const struct model_spec *model, struct json **out, struct error *err);

/* Every key of model.config that its family has, with its value. The caller deletes *out. */
enum status described_write_config(const struct model_spec *model, struct json **out,
                                   struct error *err);

/* Says the same by the named architecture that has these sizes, or else by the family's own name,
 * and leaves in the config only what differs from that. */
void described_name(struct model_spec *model);

/* For two models that have an architecture: the first key in which they differ, or NULL. */
const char *described_find_difference(const struct model_spec *a, const struct model_spec *b,
                                      bool conventions_count);

/* Fills in what a learner's model leaves open from `theirs`, whose lists the experiment must own.
 * A named ViT, ConvNeXt or EfficientNet of other sizes is refused, unless the weights are meant to
 * be `partial`.
 */
enum status described_adopt(struct experiment *experiment, int learner,
                            const struct model_spec *theirs, bool is_partial, struct error *err);

/* What that may have made of `given`, if it came to `recorded`. */
struct model_spec described_fill_like(struct model_spec given, const struct model_spec *recorded);
