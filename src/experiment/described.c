#include "experiment/described.h"

#include <math.h>
#include <string.h>

#include "base/path.h"
#include "experiment/rules.h"
#include "experiment/schema_rows.h"

static bool is_convention(const struct field *field)
{
    static const char *const keys[] = {"image_size", "antialias", "class_position",
                                       "readout",    "eps",       NULL};
    return string_index(keys, field->key) >= 0;
}

static enum family family_of(const struct model_spec *model)
{
    return architectures[model->arch].family;
}

static bool has_key(const struct model_spec *model, const struct field *field)
{
    return string_index(family_keys(family_of(model)), field->key) >= 0;
}

static const void *member(const struct model_config *config, const struct field *field)
{
    return (const char *)config + field->offset;
}

static bool is_given(const struct model_spec *model, const struct field *field)
{
    return model->config.enabled && !schema_is_open(field, member(&model->config, field));
}

/* What layer scales start at makes no difference to weights that have learned. */
static bool is_same(const struct field *field, const struct model_config *a,
                    const struct model_config *b)
{
    if (field->offset == offsetof(struct model_config, layer_scale))
        return (a->layer_scale > 0) == (b->layer_scale > 0);
    if (!field->most_items)
        return memcmp(member(a, field), member(b, field), field->bytes) == 0;
    struct any_list first, second;
    memcpy(&first, member(a, field), sizeof first);
    memcpy(&second, member(b, field), sizeof second);
    return first.count == second.count &&
           (!first.count ||
            memcmp(first.items, second.items, (size_t)first.count * field->bytes) == 0);
}

static struct model_config open_config(void)
{
    struct model_config config = {.enabled = true};
    for (const struct field *field = config_section.fields; field->key; field++) {
        char *to = (char *)&config + field->offset;
        if (field->type == FIELD_NUMBER)
            memcpy(to, &(double){(double)NAN}, sizeof(double));
        else if (!field->most_items)
            memcpy(to, &(int){UNSET}, sizeof(int));
    }
    return config;
}

static void give(struct model_spec *model, const struct field *field,
                 const struct model_config *from)
{
    if (!model->config.enabled)
        model->config = open_config();
    memcpy((char *)&model->config + field->offset, member(from, field),
           field->most_items ? sizeof(struct any_list) : field->bytes);
}

enum status described_read(const struct json *section, struct pool *pool, struct model_spec *model,
                           struct error *err)
{
    *model = (struct model_spec){0};
    return schema_read_section(&model_section, section, pool, model, err);
}

static enum status write_given(const struct model_spec *model, struct json **out, struct error *err)
{
    struct text json = {0};
    schema_write_section(&config_section, &model->config, &(struct json_writer){&json});
    *out = NULL;
    enum status status = text_check(&json, err);
    if (status == STATUS_OK)
        status = json_parse(json.data, json.length, JSON_STRICT, out, err);
    text_free(&json);
    TRY(status);
    for (const struct field *field = config_section.fields; field->key; field++)
        if (!is_given(model, field))
            json_remove(*out, field->key);
    return STATUS_OK;
}

enum status described_write(const struct model_spec *model, struct json **out, struct error *err)
{
    struct json *config = NULL;
    *out = json_new(JSON_OBJECT);
    if (!json_add(*out, "arch", json_new_string(model_spec_name(model))) ||
        !json_add(*out, "library", json_new_string(library_names[model_spec_library(model)])))
        return error_memory(err);
    if (!model->config.enabled)
        return STATUS_OK;
    TRY(write_given(model, &config, err));
    return json_attach(*out, "config", config) ? STATUS_OK : error_memory(err);
}

enum status described_write_config(const struct model_spec *model, struct json **out,
                                   struct error *err)
{
    struct model_config config = model_spec_config(model);
    struct model_spec whole = {model->arch, .config = open_config()};
    for (const struct field *field = config_section.fields; field->key; field++)
        if (has_key(model, field))
            give(&whole, field, &config);
    return write_given(&whole, out, err);
}

const char *described_find_difference(const struct model_spec *a, const struct model_spec *b,
                                      bool conventions_count)
{
    const struct architecture *ours = &architectures[a->arch], *theirs = &architectures[b->arch];
    struct model_config first = model_spec_config(a), second = model_spec_config(b);
    if (ours->family != theirs->family || (!*family_keys(ours->family) && ours != theirs))
        return "arch";
    for (const struct field *field = config_section.fields; field->key; field++)
        if (has_key(a, field) && (conventions_count || !is_convention(field)) &&
            !is_same(field, &first, &second))
            return field->key;
    return NULL;
}

static int find_row(const struct model_spec *model)
{
    int found = UNSET;
    for (int row = 0; architectures[row].name; row++) {
        const struct architecture *architecture = &architectures[row];
        if (architecture->family != family_of(model))
            continue;
        bool fits = !described_find_difference(model, &(struct model_spec){row}, false);
        if (architecture->is_generic
                ? found == UNSET
                : fits && (row == model->arch || found == UNSET || architectures[found].is_generic))
            found = row;
    }
    return found == UNSET ? model->arch : found;
}

void described_name(struct model_spec *model)
{
    struct model_config config = model_spec_config(model);
    model->library = (int)model_spec_library(model);
    model->arch = find_row(model);
    model->config.enabled = false;
    for (const struct field *field = config_section.fields; field->key; field++)
        if (has_key(model, field) && !is_same(field, &config, &architectures[model->arch].config))
            give(model, field, &config);
}

static void adopt_architecture(struct model_spec *ours, const struct model_spec *theirs)
{
    ours->arch = theirs->arch;
    ours->layers = theirs->layers;
    ours->neck |= theirs->neck;
    ours->last_stride = MIN(ours->last_stride, theirs->last_stride);
}

static enum status refuse_arch(const struct model_spec *ours, const struct model_spec *theirs,
                               const char *difference, struct error *err)
{
    return error_set(err, ERR_INPUT,
                     "it is %s, which differs from %s in %s; leave model.arch out, to take its own",
                     model_spec_name(theirs), model_spec_name(ours), difference);
}

static enum status adopt_config(struct model_spec *ours, const struct model_spec *theirs,
                                bool takes_sizes, bool may_differ, struct error *err)
{
    struct model_config config = model_spec_config(theirs);
    if (!*family_keys(family_of(ours)) && ours->arch != theirs->arch && !may_differ)
        return refuse_arch(ours, theirs, "its sizes", err);
    for (const struct field *field = config_section.fields; field->key; field++) {
        if (!has_key(ours, field) || is_given(ours, field) ||
            is_same(field, &config, &architectures[ours->arch].config))
            continue;
        if (takes_sizes || is_convention(field))
            give(ours, field, &config);
        else if (!may_differ)
            return refuse_arch(ours, theirs, path_format("model.config.%s", field->key).text, err);
    }
    return STATUS_OK;
}

enum status described_adopt(struct experiment *experiment, int learner,
                            const struct model_spec *theirs, bool is_partial, struct error *err)
{
    struct learner_spec *peers = rules_writable(experiment->aux_models.items);
    struct model_spec *ours = learner ? &peers[learner - 1].model : &experiment->model;
    bool is_open = ours->arch == UNSET;
    if (is_open)
        adopt_architecture(ours, theirs);
    if (ours->arch != UNSET) {
        /* Of the others, a deeper one's weights may start a shallower one. */
        bool is_strict = family_of(ours) == FAMILY_VIT || family_of(ours) == FAMILY_CONVNEXT ||
                         family_of(ours) == FAMILY_EFFICIENTNET;
        TRY(adopt_config(ours, theirs, is_open || architectures[ours->arch].is_generic,
                         is_partial || !is_strict, err));
        if (ours->library == UNSET)
            ours->library = (int)model_spec_library(theirs);
    }
    return rules_apply(experiment, err);
}

struct model_spec described_fill_like(struct model_spec given, const struct model_spec *recorded)
{
    if (!given.weights || given.layers.count > 0)
        return given;
    if (given.arch == UNSET)
        adopt_architecture(&given, recorded);
    if (given.library == UNSET)
        given.library = recorded->library;
    for (const struct field *field = config_section.fields; field->key; field++)
        if (is_given(recorded, field) && !is_given(&given, field))
            give(&given, field, &recorded->config);
    return given;
}
