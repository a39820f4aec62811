#include "cli/predict/explaining.h"

#include "base/file.h"

enum status explaining_open_own_image(const struct arguments *arguments, struct eval_job *job,
                                      struct error *err)
{
    const char *split = arguments->given[OPTION_FROM_SPLIT];
    struct eval_job_request request = {.split = string_index(split_names, split)};
    char key[CLI_KEY_BYTES];
    if (request.split == UNSET)
        return error_set(err, ERR_INPUT, "--from-split: \"%s\" is not train, val or test", split);
    if (arguments->operand_count != 2)
        return error_set(err, ERR_INPUT, "--explain takes one image at a time");
    TRY(arguments_request_model(arguments, key, &request.model, err));
    return eval_job_open_image(job, &request, arguments->operands[1], err);
}

static enum status find_class(const struct saved_model *saved, const char *name, int *class,
                              struct error *err)
{
    struct nearest nearest = {name};
    for (*class = 0; *class < saved->model->classes; ++*class) {
        if (string_equal(name, saved->classes[*class]))
            return STATUS_OK;
        nearest_offer(&nearest, saved->classes[*class]);
    }
    return error_set(err, ERR_INPUT, "--class: the model has no \"%s\"; the nearest is \"%s\"",
                     name, nearest.best);
}

enum status explaining_prepare(struct explaining *explaining, const struct arguments *arguments,
                               const struct eval_job *job, struct error *err)
{
    const char *const *given = arguments->given, *path = given[OPTION_EXPLAIN];
    const struct split *split = &job->data.dataset->splits[job->data.dataset->scored];
    explaining->class = UNSET;
    if (split->count > 1)
        return error_set(err, ERR_INPUT, "--explain takes one image at a time, and there are %s",
                         format_count(split->count).text);
    if (string_equal(path, "-") && !given[OPTION_JSON])
        return error_set(err, ERR_INPUT, "--explain: - gives only the map, and so needs --json");
    if (file_is_same(path, dataset_sample_name(split, 0).text))
        return error_set(err, ERR_INPUT, "--explain: %s is the image itself; choose another name",
                         path);
    if (grad_cam_find_layer(job->saved.model, &explaining->layer, err) != STATUS_OK)
        return error_prefix(err, "--explain");
    return given[OPTION_CLASS]
               ? find_class(&job->saved, given[OPTION_CLASS], &explaining->class, err)
               : STATUS_OK;
}

enum status explaining_draw(struct explaining *explaining, const struct arguments *arguments,
                            const struct eval_job *job, int likeliest, struct error *err)
{
    const char *path = arguments->given[OPTION_EXPLAIN];
    if (explaining->class == UNSET)
        explaining->class = likeliest;
    TRY(explanation_make(&explaining->explanation, &job->predictor, job->data.dataset,
                         explaining->layer, explaining->class, err));
    if (heat_is_blank(&explaining->explanation.map))
        cli_print_line(
            stderr, "stoker: warning: no part of the image supports %s, so the heat map is blank",
            job->saved.classes[explaining->class]);
    return string_equal(path, "-") ? STATUS_OK
                                   : image_write_png(path, &explaining->explanation.picture, err);
}

void explaining_write_json(const struct explaining *explaining, const struct saved_model *saved,
                           struct json_writer *writer)
{
    json_begin_object(writer, "explanation");
    json_put_string(writer, "label", saved->classes[explaining->class]);
    json_put_string(writer, "layer", saved->model->layers[explaining->layer.number].name);
    explanation_write_map(&explaining->explanation, writer);
    json_end_object(writer);
}
