#include "inference/saved_model.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "experiment/schema.h"
#include "folder/checkpoint.h"
#include "weights/safetensors.h"
#include "workload/inherit.h"
#include "workload/provenance.h"

/* What bare weights are taken to be, where the user names only their architecture. */
static const char imagenet[] =
    "{\"data\": {\"size\": [224, 224], \"crop_fraction\": 0.875, \"crop_rounding\": \"pixel\","
    " \"interpolation\": \"bilinear\", " CARD_IMAGENET_COLOURS "},"
    " \"model\": {\"classes\": 1000}}";

static enum status check_setting(struct setting setting, bool is_bare, struct error *err)
{
    const char *of_data = string_after(setting.key, "data.");
    if (is_bare && string_after(setting.key, "model.config"))
        return STATUS_OK;
    if (is_bare &&
        string_index((const char *const[]){"model.arch", "model.classes", "model.last_stride",
                                           "model.neck", "data.channels", NULL},
                     setting.key) >= 0)
        return STATUS_OK;
    if (string_after(setting.key, "runtime.") ||
        (of_data && string_index(card_data_keys, of_data) >= 0 &&
         !string_equal(of_data, "channels") && !string_equal(of_data, "tokens")))
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "--set %s: of a trained model only runtime.* can change, and of data.* only "
                     "size, resize, crop_fraction, "
                     "crop_rounding, interpolation, orientation, levels, background, mean, std and "
                     "sequence_length",
                     setting.key);
}

/* One value of a list stands for all that it needs. */
static enum status fill_list(struct experiment *experiment, const char *key, const double *items,
                             int count, int needed, struct error *err)
{
    if (count == needed)
        return STATUS_OK;
    if (count != 1)
        return error_set(err, ERR_INPUT, "%s: it has %d values, and needs %d", key, count, needed);
    struct path list = {"["};
    for (int i = 0; i < needed; i++)
        list = path_format("%s%.17g%c", list.text, *items, i + 1 < needed ? ',' : ']');
    return experiment_set(experiment, (struct setting){key, list.text}, err);
}

static enum status apply_settings(const struct saved_model *saved,
                                  struct saved_model_request request, struct error *err)
{
    struct experiment *experiment = saved->experiment;
    const struct data_spec *data = &experiment->data;
    for (int i = 0; i < request.setting_count; i++) {
        TRY(check_setting(request.settings[i], !saved->pretrained.card.experiment, err));
        TRY(experiment_set(experiment, request.settings[i], err));
    }
    if (saved->pretrained.card.is_config && experiment->model.classes == UNSET)
        experiment->model.classes = 2; /* of a classifier that stands in for none */
    bool has_pixels = media[data->medium].has_pixels;
    if ((has_pixels ? data->channels : data->sequence_length) == UNSET ||
        experiment->model.classes == UNSET)
        return error_set(err, ERR_INPUT, "it does not give its %s and classes",
                         has_pixels ? "channels" : "sequence_length");
    if (!has_pixels)
        return STATUS_OK;
    double side = data->size.count ? data->size.items[0] : 0;
    TRY(fill_list(experiment, "data.size", &side, data->size.count, 2, err));
    TRY(fill_list(experiment, "data.mean", data->mean.items, data->mean.count, data->channels,
                  err));
    return fill_list(experiment, "data.std", data->std.items, data->std.count, data->channels, err);
}

static enum status read_experiment(struct saved_model *saved, struct saved_model_request request,
                                   struct error *err)
{
    const char *name = saved->pretrained.file.name;
    const struct json *card = saved->pretrained.card.experiment;
    struct path data =
        path_format("data.%s", media[medium_of_card(json_member(card, "data"))].whole_key);
    /* f32, so that the answers are the same on every machine, and the same as an export's. */
    struct setting settings[4] = {
        {"runtime.precision", "f32"}, {data.text, "/"}, {"data.formats", "null"}};
    if (saved->pretrained.card.refusal)
        return error_set(err, ERR_INPUT, "%s: %s", name, saved->pretrained.card.refusal);
    for (int i = 0; !card && i < request.setting_count; i++)
        if (string_equal(request.settings[i].key, "model.arch"))
            settings[3] = request.settings[i];
    if (!card && !settings[3].key)
        return error_set(
            err, ERR_INPUT,
            "%s: it does not say what model it is for. Tell `stoker predict` with --set "
            "model.arch=NAME; model.classes and data.* are then ImageNet's unless set",
            name);
    struct json *document = card ? json_copy(card) : json_from(imagenet);
    struct text json = {0};
    enum status status = document ? STATUS_OK : error_memory(err);
    for (int i = 0; i < COUNT_OF(settings) && settings[i].key && status == STATUS_OK; i++)
        status = schema_patch(document, settings[i].key, settings[i].value, err);
    if (status == STATUS_OK) {
        json_put_tree(&(struct json_writer){&json}, NULL, document);
        status = text_check(&json, err);
    }
    if (status == STATUS_OK)
        status = experiment_parse_stored(json.data, json.length, name, NULL, NULL, 0,
                                         &saved->experiment, err);
    json_free(document);
    text_free(&json);
    return status;
}

/* Outputs beyond the classes that have names go by their numbers. */
static enum status name_classes(struct saved_model *saved, struct error *err)
{
    struct pool *pool = saved->experiment->pool;
    const struct json *names = saved->pretrained.card.classes, *name = names ? names->child : NULL;
    if (!(saved->classes = pool_alloc(pool, (size_t)saved->model->classes, sizeof(char *))))
        return error_memory(err);
    for (int i = 0; i < saved->model->classes; i++, name = name ? name->next : NULL) {
        char digits[16];
        string_format(digits, sizeof digits, "%d", i);
        const char *given = json_as_string(name);
        if (!(saved->classes[i] = given ? given : pool_string(pool, digits)))
            return error_memory(err);
    }
    return STATUS_OK;
}

static bool has_no_classifier(const struct saved_model *saved, struct spelling spelling)
{
    const struct pretrained *pretrained = &saved->pretrained;
    if (pretrained->card.experiment)
        return pretrained->card.is_config && pretrained->card.model.classes == UNSET;
    const struct match *last = &saved->matches[saved->model->tensor_count - 1];
    return !last->sources[0] &&
           !spelling_find(spelling, &pretrained->file, pretrained->prefix, last->name);
}

static enum status match_every_tensor(struct saved_model *saved, struct error *err)
{
    const char *file = saved->pretrained.file.name;
    struct spelling spelling = start_spelling(saved->model, &saved->pretrained);
    struct text report = {0};
    enum status status =
        start_match(saved->model, &saved->pretrained, &saved->matches, &report, err);
    text_free(&report);
    TRY(status);
    saved->is_headless = has_no_classifier(saved, spelling);
    for (const struct match *match = saved->matches;
         match < saved->matches + saved->model->tensor_count; match++)
        if (!match->sources[0] && !match->is_optional &&
            !(match->is_classifier && saved->is_headless))
            return error_set(err, ERR_INPUT,
                             "%s: it has no tensor %s of shape %s, which %s needs%s", file,
                             spelling_apply(spelling, match->name).pieces[0],
                             shape_format(&match->shape).text, model_name(saved->model),
                             match->is_classifier && saved->pretrained.card.is_config
                                 ? " for the classes that its config.json has"
                                 : "");
    return STATUS_OK;
}

enum status saved_model_open(struct saved_model *saved, struct saved_model_request request,
                             struct error *err)
{
    *saved = (struct saved_model){.progress =
                                      request.progress ? *request.progress : (struct progress){0}};
    TRY(pretrained_open(&saved->pretrained, request.location, request.key, request.progress, err));
    const char *file = saved->pretrained.file.name;
    TRY(read_experiment(saved, request, err));
    if (apply_settings(saved, request, err) != STATUS_OK)
        return error_prefix(err, "%s", file);
    if (!saved->pretrained.card.experiment)
        TRY(inherit_model(saved->experiment, 0, &saved->pretrained, request.progress, err));
    if (model_new(saved->experiment, 0, &saved->model, err) != STATUS_OK)
        return error_prefix(err, "%s", file);
    TRY(name_classes(saved, err));
    TRY(match_every_tensor(saved, err));
    if (saved->is_headless && !request.takes_headless)
        return error_set(
            err, ERR_INPUT,
            "%s: it has no classifier of two or more classes. `stoker predict` gives its features "
            "with "
            "--features pooled -o FILE.npy; to train a classifier, give it as model.weights",
            file);
    return STATUS_OK;
}

const char *saved_model_precision(const struct saved_model *saved)
{
    enum precision precision = saved->experiment->runtime.precision;
    return precision_names[precision == PRECISION_AUTO ? PRECISION_F32 : precision];
}

enum status saved_model_require(const struct saved_model *saved, enum medium_kind wanted,
                                struct error *err)
{
    const struct medium *own = &media[saved->experiment->data.medium];
    return own == &media[wanted]
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "%s: it is a model of %s, not of %s; see `stoker %s`",
                           saved->pretrained.file.name, own->name, media[wanted].name,
                           own->subcommand);
}

void saved_model_close(struct saved_model *saved)
{
    free(saved->matches);
    model_free(saved->model);
    experiment_free(saved->experiment);
    pretrained_close(&saved->pretrained);
    *saved = (struct saved_model){0};
}

static enum status gather_tensor(const struct saved_model *saved, struct saved_form form,
                                 struct match match, struct tensor_set *state, struct error *err)
{
    if (match.is_positions) {
        int side = form.image_size / saved->model->config.patch;
        match.shape.dims[1] = match.first_patch + side * side;
    }
    struct spelt spelt = spelling_apply(form.spelling, match.name);
    struct tensor_desc piece = {DTYPE_F32, spelt_shape(&spelt, match.shape)};
    float *values = malloc(shape_count(&match.shape) * sizeof *values);
    enum status status =
        values ? matching_read(&saved->pretrained, &match, values, err) : error_memory(err);
    for (int i = 0; i < spelt.count && status == STATUS_OK; i++) {
        void *data;
        if ((status = tensor_set_add(state, "", spelt.pieces[i], piece, &data, err)) == STATUS_OK)
            memcpy(data, values + (size_t)i * tensor_count(&piece), tensor_bytes(&piece));
    }
    free(values);
    return status;
}

/* PyTorch's batch norm has a count of batches after its variance. Nothing reads it, so it is 0. */
static enum status gather_state(const struct saved_model *saved, struct saved_form form,
                                struct tensor_set *state, struct error *err)
{
    static const char variance[] = "running_var";
    for (size_t i = 0; i < saved->model->tensor_count; i++)
        if (saved->model->tensors[i].kind != TENSOR_RANGE)
            TRY(gather_tensor(saved, form, saved->matches[i], state, err));
    if (form.has_mask_token)
        TRY(tensor_set_add(state, "", spelling_apply(form.spelling, "mask_token").pieces[0],
                           (struct tensor_desc){DTYPE_F32, SHAPE(1, saved->model->config.width)},
                           &(void *){0}, err));
    for (size_t i = 0, count = state->count; i < count; i++) {
        const char *name = state->tensors[i].name;
        if (string_ends_with(name, variance))
            TRY(tensor_set_add(
                state, path_format("%.*s", (int)(strlen(name) - strlen(variance)), name).text,
                "num_batches_tracked", (struct tensor_desc){DTYPE_I64}, &(void *){0}, err));
    }
    return STATUS_OK;
}

static enum status write_seen(const struct saved_model *saved, struct text *seen, struct error *err)
{
    struct exposure exposure = {0};
    enum status status =
        provenance_find(&saved->pretrained, (struct provenance_hint){0}, NULL, &exposure, err);
    if (exposure.trained.count > 0 && exposure_fits_header(&exposure))
        exposure_write(&exposure, seen);
    exposure_free(&exposure);
    return status == STATUS_OK ? text_check(seen, err) : status;
}

static enum status write_state(const struct saved_model *saved, struct saved_form form,
                               const char *path, struct tensor_set *state, struct text card[3],
                               struct error *err)
{
    json_put_tree(&(struct json_writer){&card[0]}, NULL, form.card);
    json_put_strings(&(struct json_writer){&card[1]}, NULL, saved->classes, saved->model->classes);
    TRY(text_check(&card[0], err));
    TRY(text_check(&card[1], err));
    TRY(write_seen(saved, &card[2], err));
    TRY(gather_state(saved, form, state, err));

    const char *seen = text_string(&card[2]);
    const struct safetensors_entry metadata[] = {{"format", "pt"},
                                                 {CARD_EXPERIMENT_KEY, card[0].data},
                                                 {CARD_CLASSES_KEY, card[1].data},
                                                 {EXPOSURE_KEY, seen}};
    struct durable_file file;
    TRY(durable_begin_shared(&file, path, err));
    return safetensors_commit(&file, state, metadata, COUNT_OF(metadata) - !*seen, err);
}

enum status saved_model_write_as(const struct saved_model *saved, struct saved_form form,
                                 const char *path, struct error *err)
{
    struct tensor_set state = {0};
    struct text card[3] = {{0}};
    enum status status = write_state(saved, form, path, &state, card, err);
    for (int i = 0; i < COUNT_OF(card); i++)
        text_free(&card[i]);
    tensor_set_free(&state);
    return status;
}

enum status saved_model_write(const struct saved_model *saved, const char *path, struct error *err)
{
    const struct model *model = saved->model;
    struct saved_form form = {{0}, saved->pretrained.card.experiment, model->config.image_size};
    if (model->spec.arch != UNSET)
        form.spelling.naming = naming_of_architecture(&architectures[model->spec.arch],
                                                      architectures[model->spec.arch].library);
    return saved_model_write_as(saved, form, path, err);
}

static enum status read_arena(const struct saved_model *saved, float *arena, float *workspace,
                              struct error *err)
{
    for (size_t i = 0; i < saved->model->tensor_count; i++) {
        const struct model_tensor *tensor = &saved->model->tensors[i];
        if (!saved->matches[i].sources[0])
            continue;
        TRY(matching_read(&saved->pretrained, &saved->matches[i], workspace, err));
        model_import_tensor(tensor, workspace, arena + tensor->offset);
    }
    return STATUS_OK;
}

enum status saved_model_write_onnx(const struct saved_model *saved, const char *path,
                                   struct onnx_contents *contents, struct error *err)
{
    const struct model *model = saved->model;
    float *arena = calloc(model->arena_floats + model->largest_floats, sizeof *arena);
    enum status status =
        arena ? read_arena(saved, arena, arena + model->arena_floats, err) : error_memory(err);
    if (status == STATUS_OK)
        status =
            onnx_export((struct onnx_options){model, arena, saved->classes}, path, contents, err);
    free(arena);
    return status;
}

bool saved_model_is_unfinished(const struct saved_model *saved)
{
    struct train_state state;
    return saved->experiment->compression.count > 0 &&
           checkpoint_peek_state(&saved->pretrained.file, &state) &&
           compression_state_is_pending(&state.compressed);
}
