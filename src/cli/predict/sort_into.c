#include "cli/predict/sort_into.h"

#include <stdlib.h>

#include "base/file.h"
#include "cli/guesses.h"
#include "folder/folder.h"
#include "sorting/dealing.h"
#include "tasks/tasks.h"

/* docs/predicting.md has the measurements behind it. */
static const double usual_unsure = 0.8;

static double threshold_of(const struct arguments *arguments)
{
    return arguments->given[OPTION_UNSURE] ? arguments->unsure : usual_unsure;
}

/* Neither need be there yet. */
static bool lies_in(const char *path, const char *folder)
{
    struct path above = path_resolve(NULL, path), real;
    for (; above.text[0] == '/' && above.text[1]; above = path_folder(above.text)) {
        if (path_is_folder(above.text) && realpath(above.text, real.text))
            above = real;
        if (file_is_same(above.text, folder))
            return true;
    }
    return false;
}

/* The next search of the images would find the links too. */
static enum status check_apart(const struct arguments *arguments, struct error *err)
{
    const char *into = arguments->given[OPTION_SORT_INTO];
    for (int i = 1; i < arguments->operand_count; i++) {
        const char *images = arguments->operands[i];
        if (path_is_folder(images) && lies_in(into, images))
            return error_set(err, ERR_INPUT,
                             "--sort-into %s: it lies among the images, in %s; name a folder "
                             "outside that",
                             into, images);
        if (lies_in(images, into))
            return error_set(err, ERR_INPUT,
                             "--sort-into %s: %s lies in it; give the original images, and keep "
                             "them outside it",
                             into, images);
    }
    return STATUS_OK;
}

static enum status check_model(const struct saved_model *saved, struct error *err)
{
    for (const struct task *const *task = tasks; *task; task++)
        if ((*task)->section && (*task)->predict_warning && (*task)->is_on(saved->experiment))
            return error_set(err, ERR_INPUT, "--sort-into: %s", (*task)->predict_warning);
    if (verdict_is_multiple(saved))
        return error_set(err, ERR_INPUT,
                         "--sort-into: this model has a binary loss, and so can give an image "
                         "several labels, which folders cannot hold; -o FILE.csv writes them all");
    return STATUS_OK;
}

/* The run that the model is, or is a checkpoint of; or empty. */
static struct path find_run(const char *model)
{
    struct path path = path_resolve(NULL, model);
    if (string_equal(path_name(path_folder(path.text).text), FOLDER_CHECKPOINTS))
        path = path_folder(path_folder(path.text).text);
    return folder_is_run(path.text) ? path : (struct path){""};
}

/* The folder of images that it was trained on; or empty. */
static struct path find_data(const char *run)
{
    struct experiment *experiment = NULL;
    struct path data = {""};
    if (*run && experiment_load(path_join(run, FOLDER_EXPERIMENT).text, &experiment,
                                &(struct error){0}) == STATUS_OK) {
        const char *whole = experiment->data.path;
        if (whole && path_is_folder(whole))
            data = path_format("%s", whole);
    }
    experiment_free(experiment);
    return data;
}

enum status sort_into_begin(struct sorted *sorted, const struct arguments *arguments,
                            const struct saved_model *saved, struct error *err)
{
    struct path run = find_run(arguments->operand), data = find_data(run.text);
    TRY(check_model(saved, err));
    TRY(check_apart(arguments, err));
    TRY(sorted_create(sorted, arguments->given[OPTION_SORT_INTO], err));
    return dealing_begin(sorted,
                         (struct dealer){saved->classes, saved->model->classes,
                                         *run.text ? run.text : NULL,
                                         *data.text ? data.text : NULL},
                         err);
}

/* A probability may round to 1, and still the user has asked to see them all. */
enum status sort_into_add(struct sorted *sorted, const struct arguments *arguments,
                          const struct verdict *verdict, struct error *err)
{
    double threshold = threshold_of(arguments);
    return dealing_add(sorted, verdict->file, verdict->guesses, verdict->guess_count,
                       verdict->guesses[0].probability < threshold || threshold >= 1, err);
}

enum status sort_into_commit(struct sorted *sorted, const struct arguments *arguments,
                             struct text *lines, struct error *err)
{
    TRY(dealing_commit(sorted, err));
    guesses_describe(sorted, lines);
    text_add_line(lines, "A guess below %g%% is unsure. To correct the guesses: stoker audit %s",
                  100 * threshold_of(arguments), path_for_shell(sorted->path.text).text);
    return STATUS_OK;
}
