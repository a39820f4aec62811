/* The user's own prefixes. One may lead to another, and the longest that fits wins. */
#include <string.h>

#include "base/address.h"
#include "base/path.h"
#include "base/strings.h"
#include "experiment/experiment.h"
#include "experiment/rules.h"

enum { MOST_HOPS = 8 };

static const struct path_alias *find_alias(struct path_aliases aliases, const char *path)
{
    const struct path_alias *best = NULL;
    for (int i = 0; i < aliases.count; i++)
        if (string_after(path, aliases.items[i].prefix) &&
            (!best || strlen(aliases.items[i].prefix) > strlen(best->prefix)))
            best = &aliases.items[i];
    return best;
}

static enum status replace(const struct experiment *experiment, const char **path, struct path with,
                           struct error *err)
{
    *path = pool_string(experiment->pool, with.text);
    return *path ? STATUS_OK : error_memory(err);
}

static enum status expand(const struct experiment *experiment, const char **path, struct error *err)
{
    const struct path_alias *alias;
    for (int hops = 0; *path && (alias = find_alias(experiment->paths, *path)); hops++) {
        if (hops == MOST_HOPS)
            return error_set(err, ERR_INPUT,
                             "paths: \"%s\" leads back to itself, or through more than %d prefixes",
                             alias->prefix, MOST_HOPS);
        const char *rest = *path + strlen(alias->prefix);
        bool is_folder = string_ends_with(alias->prefix, "/") && *rest && *rest != '?';
        TRY(replace(experiment, path,
                    is_folder ? path_join(alias->target, rest)
                              : path_format("%s%s", alias->target, rest),
                    err));
    }
    return STATUS_OK;
}

enum status rules_expand_data_path(const struct experiment *experiment, const char **path,
                                   struct error *err)
{
    TRY(expand(experiment, path, err));
    if (!*path || !path_is_url(*path))
        return STATUS_OK;
    const char *rest = string_after(*path, "file://");
    if (rest)
        return replace(experiment, path, path_resolve(NULL, address_local_path(rest).text), err);
    return error_set(err, ERR_INPUT,
                     "data: %s is not on this machine, and no prefix in `paths` leads there",
                     address_for_logs(*path).text);
}

enum status experiment_pin_weights(struct experiment *experiment, int learner, const char *pinned,
                                   struct error *err)
{
    struct learner_spec *peers = rules_writable(experiment->aux_models.items);
    struct model_spec *model = learner ? &peers[learner - 1].model : &experiment->model;
    return replace(experiment, &model->weights, path_format("%s", pinned), err);
}

enum status rules_expand_paths(struct experiment *experiment, struct error *err)
{
    struct data_spec *data = &experiment->data;
    TRY(rules_expand_data_path(experiment, &data->root, err));
    TRY(rules_expand_data_path(experiment, &data->path, err));
    TRY(rules_expand_data_path(experiment, &data->fixes, err));
    for (int split = 0; split < SPLIT_COUNT; split++)
        TRY(rules_expand_data_path(experiment, &data->splits[split], err));
    struct learner_spec *peers = rules_writable(experiment->aux_models.items);
    for (int i = 0; i < experiment->aux_models.count; i++)
        TRY(expand(experiment, &peers[i].model.weights, err));
    return expand(experiment, &experiment->model.weights, err);
}
