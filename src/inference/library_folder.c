#include "inference/library_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/file.h"
#include "experiment/described.h"
#include "fetch/fetch.h"
#include "weights/libraries/configs.h"
#include "weights/libraries/keys.h"

static const char *const contents[] = {HUB_WEIGHTS, HUB_CONFIG, HUB_PROCESSOR, NULL};

struct plan {
    const struct saved_model *saved;
    enum library library;
    struct json *card; /* and the model in it, which is the saved one as it is written */
    struct model_spec model;
    struct spelling spelling;
    struct text config, processor;
    struct pool pool;
};

enum library library_folder_reader(const struct model_spec *model)
{
    return model_spec_library(model) == LIBRARY_TRANSFORMERS ? LIBRARY_TRANSFORMERS : LIBRARY_TIMM;
}

struct path library_folder_weights(const char *path)
{
    return path_join(path, HUB_WEIGHTS);
}

static enum status check_plain(const struct model *model, struct error *err)
{
    const char *why =
        model->spec.arch == UNSET      ? "model.layers: no library has these layers as a model"
        : model->spec.neck             ? "model.neck: the libraries' models have none"
        : model->cosine_scale > 0      ? "loss.type: the libraries' models have no cosine head"
        : model->spec.last_stride != 2 ? "model.last_stride: the libraries' is 2"
                                       : NULL;
    return why ? error_set(err, ERR_INPUT, "%s", why) : STATUS_OK;
}

static bool is_transformers_dinov2(const struct plan *plan)
{
    const struct model_config *config = &plan->saved->model->config;
    return plan->library == LIBRARY_TRANSFORMERS && config->image_size > 0 &&
           config->layer_scale > 0;
}

/* A ViT's table of positions is written as it is used, at the size of the images, unless the
 * library resizes it in just the same way: transformers does for DINOv2. No antialiasing then
 * counts. */
static enum status fit_model(struct plan *plan, struct error *err)
{
    const struct model *model = plan->saved->model;
    const struct model_config *config = &model->config;
    const int *size = model->input.size.items;
    bool antialias = plan->library == LIBRARY_TIMM || config->registers > 0;
    bool is_resized_alike = is_transformers_dinov2(plan) && config->antialias == antialias;
    if (!(plan->card = json_copy(plan->saved->pretrained.card.experiment)))
        return error_memory(err);
    struct json *section = json_member(plan->card, "model");
    if (config->image_size > 0 && size[0] == size[1] && !is_resized_alike) {
        if (!json_is(json_member(section, "config"), JSON_OBJECT))
            TRY(keys_set(section, "config", json_new(JSON_OBJECT), err));
        TRY(keys_set(json_member(section, "config"), "image_size", json_new_number(*size), err));
        TRY(keys_set(json_member(section, "config"), "antialias", json_new_flag(antialias), err));
    }
    return described_read(section, &plan->pool, &plan->model, err);
}

static enum status write_configs(struct plan *plan, struct error *err)
{
    const struct saved_model *saved = plan->saved;
    struct config_writing writing = {&plan->model, &saved->experiment->data, saved->classes,
                                     saved->model->classes,
                                     loss_is_binary(&saved->experiment->loss)};
    struct json_writer config = {&plan->config, .pretty = true};
    if (plan->library == LIBRARY_TIMM)
        return timm_write(writing, &config, &plan->spelling, err);
    TRY(transformers_write(writing, &config, &plan->spelling, err));
    return processor_write(writing.data, &(struct json_writer){&plan->processor, .pretty = true},
                           err);
}

/* Whatever the config could not say shows as a difference when it is read again. */
static enum status check_said(const struct plan *plan, struct error *err)
{
    struct json *config;
    struct card card = {0};
    TRY(text_check(&plan->config, err));
    TRY(json_parse(plan->config.data, plan->config.length, JSON_STRICT, &config, err));
    enum status status = card_from_config(&card, config, NULL, err);
    const char *library = library_names[plan->library];
    const char *key = status == STATUS_OK && card.has_model
                          ? described_find_difference(&plan->model, &card.model, true)
                          : NULL;
    if (status == STATUS_OK && card.refusal)
        status = error_set(err, ERR_INPUT, "model.config: in %s it would be another model: %s",
                           library, card.refusal);
    else if (key)
        status = error_set(err, ERR_INPUT, "model.config.%s: no model of %s has this one's", key,
                           library);
    card_free(&card);
    json_free(config);
    return status;
}

static enum status prepare(struct plan *plan, struct error *err)
{
    TRY(check_plain(plan->saved->model, err));
    plan->library = library_folder_reader(&plan->saved->model->spec);
    TRY(fit_model(plan, err));
    TRY(write_configs(plan, err));
    return check_said(plan, err);
}

static bool is_export(const char *weights)
{
    struct tensor_file file;
    tensor_file_open(&file, weights, weights, &(struct error){0});
    bool has_card = json_member(file.metadata, CARD_EXPERIMENT_KEY) != NULL;
    tensor_file_close(&file);
    return has_card;
}

/* Hidden files count too: a repository's history must not go with it. */
enum status library_folder_check(const char *path, struct error *err)
{
    struct path tidy = path_resolve(NULL, path);
    DIR *folder = opendir(tidy.text);
    if (!folder)
        return errno == ENOENT ? STATUS_OK : error_system(err, ERR_INPUT, "-o %s", path);
    bool is_ours = is_export(library_folder_weights(tidy.text).text);
    enum status status = STATUS_OK;
    for (const struct dirent *entry; status == STATUS_OK && (entry = readdir(folder));)
        if (!string_equal(entry->d_name, ".") && !string_equal(entry->d_name, "..") &&
            !(is_ours && string_index(contents, entry->d_name) >= 0))
            status =
                error_set(err, ERR_INPUT,
                          "-o %s: it holds %s, which is no part of an earlier export and would "
                          "be lost; give a new folder",
                          path, entry->d_name);
    closedir(folder);
    if (status == STATUS_OK && file_is_same(tidy.text, "."))
        return error_set(err, ERR_INPUT, "-o %s: the working folder cannot be replaced", path);
    return status;
}

static enum status fill(struct plan *plan, const char *folder, struct error *err)
{
    text_add(&plan->config, "\n");
    TRY(durable_save(path_join(folder, HUB_CONFIG).text, &plan->config, err));
    if (plan->library == LIBRARY_TRANSFORMERS) {
        text_add(&plan->processor, "\n");
        TRY(durable_save(path_join(folder, HUB_PROCESSOR).text, &plan->processor, err));
    }
    struct saved_form form = {plan->spelling, plan->card,
                              model_spec_config(&plan->model).image_size,
                              is_transformers_dinov2(plan)};
    return saved_model_write_as(plan->saved, form, library_folder_weights(folder).text, err);
}

static void remove_export(const char *folder)
{
    for (const char *const *name = contents; *name; name++)
        unlink(path_join(folder, *name).text);
    rmdir(folder);
}

/* What was at `path` ends up at `ready`. NFS cannot exchange two names in one step, so there the
 * earlier export first steps aside. */
static bool put_in_place(const char *ready, const char *path)
{
    if (rename(ready, path) == 0)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return false;
    if (renameat2(AT_FDCWD, ready, AT_FDCWD, path, RENAME_EXCHANGE) == 0)
        return true;
    struct path aside = path_format("%s-earlier", ready);
    if ((errno != EINVAL && errno != ENOSYS) || rename(path, aside.text) != 0)
        return false;
    bool is_placed = rename(ready, path) == 0;
    int cause = errno;
    rename(aside.text, is_placed ? ready : path);
    errno = cause;
    return is_placed;
}

static enum status write_folder(struct plan *plan, const char *given, struct error *err)
{
    struct path path;
    if (!realpath(given, path.text))
        path = path_resolve(NULL, given);
    struct path ready = path_format("%s/.stoker-partial-%.100s-%d", path_folder(path.text).text,
                                    path_name(path.text), (int)getpid());
    remove_export(ready.text);
    if (mkdir(ready.text, 0777) != 0)
        return error_system(err, ERR_IO, "%s: cannot write", given);
    enum status status = fill(plan, ready.text, err);
    if (status == STATUS_OK)
        status = library_folder_check(given, err);
    if (status == STATUS_OK && !put_in_place(ready.text, path.text))
        status = error_system(err, ERR_IO, "%s: cannot write", given);
    if (status == STATUS_OK)
        status = durable_sync_name(path.text, err);
    remove_export(ready.text);
    return status;
}

enum status library_folder_write(const struct saved_model *saved, const char *path,
                                 struct error *err)
{
    struct plan plan = {saved};
    enum status status = prepare(&plan, err);
    if (status == ERR_INPUT)
        error_format(err, ERR_INPUT,
                     "-o %s: %s; export it to FILE.onnx or FILE.safetensors instead", path,
                     path_format("%s", err->message).text);
    if (status == STATUS_OK)
        status = write_folder(&plan, path, err);
    json_free(plan.card);
    text_free(&plan.config);
    text_free(&plan.processor);
    pool_free(&plan.pool);
    return status;
}
