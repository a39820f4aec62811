#include "cli/eval/mistakes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/format.h"
#include "cli/eval/queue.h"
#include "comm/comm.h"
#include "folder/checkpoint_folder.h"
#include "folder/fixes_copy.h"
#include "weights/card.h"

enum { WIDEST_LABEL = 24 };

bool eval_mistakes_are_wanted(const struct arguments *arguments)
{
    return arguments->given[OPTION_MISTAKES] || arguments->given[OPTION_AS_VIEW];
}

enum status eval_mistakes_begin(struct eval_mistakes *mistakes, struct error *err)
{
    const struct arguments *arguments = mistakes->arguments;
    const char *const *given = arguments->given;
    if (!given[OPTION_MISTAKES] && (given[OPTION_SCRIPT] || given[OPTION_HEADLESS]))
        return error_set(err, ERR_INPUT, "%s goes with --mistakes",
                         given[OPTION_SCRIPT] ? "--script" : "--headless");
    if (eval_mistakes_are_wanted(arguments) && eval_is_of_many(arguments))
        return error_set(err, ERR_INPUT, "--mistakes takes one model at a time");
    if (given[OPTION_SCRIPT] && (given[OPTION_JSON] || given[OPTION_OUTPUT]))
        return error_set(
            err, ERR_INPUT,
            "--script controls the interactive browser, so it cannot be used with --json or -o");
    if (given[OPTION_AS_VIEW] && isatty(STDOUT_FILENO))
        return error_set(err, ERR_INPUT, "--as-view is not for a terminal; see --mistakes");
    if (given[OPTION_SCRIPT] && comm_ranks().count > 1)
        return error_set(err, ERR_INPUT, "--script needs one process; several list the mistakes");
    mistakes->review.is_bounded = given[OPTION_AS_VIEW] != NULL;
    return given[OPTION_MISTAKES] && comm_ranks().count == 1
               ? reviewing_begin(&mistakes->reviewing, arguments, err)
               : STATUS_OK;
}

void eval_mistakes_free(struct eval_mistakes *mistakes)
{
    if (mistakes->reviewing.is_wanted)
        reviewing_end(&mistakes->reviewing);
    review_free(&mistakes->review);
    text_free(&mistakes->bytes);
    casebook_free(&mistakes->book);
    free(mistakes->list.items);
}

enum status eval_mistakes_check(const struct eval_mistakes *mistakes, const struct eval_job *job,
                                struct error *err)
{
    const struct dataset *dataset = job->data.dataset;
    const struct split *split = &dataset->splits[dataset->scored];
    if (!mistakes->arguments->given[OPTION_MISTAKES])
        return STATUS_OK;
    if (job->task->scorer.cases == REVIEW_NO_CASES)
        return error_set(err, ERR_INPUT,
                         "--mistakes shows images that a model gets wrong, and this data is for "
                         "%s, which keeps none",
                         job->task->name);
    if (!dataset_has_labels(dataset, split))
        return error_set(err, ERR_INPUT,
                         "%s: its images have no labels, so there are no mistakes to find; `stoker "
                         "predict` says what the model predicts for them",
                         split->source->path);
    return STATUS_OK;
}

enum status eval_mistakes_gather(struct eval_mistakes *mistakes, const struct eval_job *job,
                                 const struct accumulator *accumulator, struct error *err)
{
    const struct dataset *dataset = job->data.dataset;
    bool is_ema = string_equal(job->saved.pretrained.prefix, variant_prefixes[VARIANT_EMA]);
    struct casebook_key key = {job->step, is_ema ? VARIANT_EMA : VARIANT_RAW,
                               dataset->is_whole ? UNSET : (int)dataset->scored};
    const char *precision = saved_model_precision(&job->saved);
    casebook_write_cases((struct casebook_contents){key, false, precision, job->plan, accumulator,
                                                    &mistakes->review},
                         &mistakes->bytes);
    casebook_write_images(&mistakes->review, &mistakes->bytes);
    review_free(&mistakes->review);
    TRY(text_check(&mistakes->bytes, err));
    TRY(casebook_parse(&mistakes->book, &mistakes->bytes, err));
    return casebook_select(&mistakes->book, CASEBOOK_ALL_MISTAKES, &mistakes->list, err);
}

void eval_mistakes_write(const struct eval_mistakes *mistakes, struct json_writer *writer)
{
    const struct casebook *book = &mistakes->book;
    json_begin_array(writer, "mistakes");
    for (int i = 0; i < mistakes->list.count; i++) {
        int number = mistakes->list.items[i].number;
        const struct review_case *found = &book->cases[number];
        json_begin_object(writer, NULL);
        json_flatten(writer);
        json_put_printable(writer, "file", casebook_file(book, found->image).text);
        json_put_string(writer, "label", casebook_label(book, found->truth));
        json_put_string(writer, "predicted", casebook_label(book, found->predicted));
        json_put_float(writer, "probability", found->probability);
        if (book->queries)
            json_put_integer(writer, "first_match", book->queries[number].first_match);
        json_end_object(writer);
    }
    json_end_array(writer);
}

enum status eval_mistakes_print_view(const struct eval_mistakes *mistakes, struct error *err)
{
    const struct text *bytes = &mistakes->bytes;
    if (fwrite(bytes->data, 1, bytes->length, stdout) < bytes->length || fflush(stdout) == EOF)
        return error_system(err, ERR_IO, "standard output: cannot write");
    return STATUS_OK;
}

static const char *label_or_dash(const struct casebook *book, int label)
{
    return label == UNSET ? "-" : book->labels[label];
}

static enum status print_list(const struct eval_mistakes *mistakes, struct error *err)
{
    const struct casebook *book = &mistakes->book;
    int count = mistakes->list.count, width = (int)strlen("predicted");
    for (int i = 0; i < book->label_count; i++)
        width = CLAMP((int)strlen(book->labels[i]), width, WIDEST_LABEL);
    struct text text = {0};
    if (count == 0)
        text_add(&text, "\nThere are no mistakes.\n");
    else
        text_printf(
            &text, "\n%s, the %s first:\n%11s  %-*s  %-*s  file\n",
            format_plural(count, "mistake").text, book->queries ? "worst" : "most confident",
            book->queries ? "first match" : "probability", width, "label", width, "predicted");
    for (int i = 0; i < count; i++) {
        int number = mistakes->list.items[i].number;
        const struct review_case *found = &book->cases[number];
        struct path figure = book->queries ? path_format("%d", book->queries[number].first_match)
                             : isnan(found->probability)
                                 ? path_format("-")
                                 : path_format("%.1f%%", 100 * (double)found->probability);
        text_add_line(&text, "%11s  %-*s  %-*s  %s", figure.text, width,
                      label_or_dash(book, found->truth), width,
                      label_or_dash(book, found->predicted),
                      path_from_here(casebook_file(book, found->image).text).text);
    }
    enum status status = cli_write(&text, err);
    text_free(&text);
    return status;
}

/* The run's table is for the run's images, and others may well have the same names. */
static void choose_table(const struct arguments *arguments, const struct eval_job *job,
                         const char *run, struct ui_evaluation *evaluation)
{
    const char *own = job->plan->data.fixes, *data = arguments->given[OPTION_DATA];
    if (own && (!*run || arguments_setting(arguments, "data.fixes"))) {
        struct path folder = path_folder(own);
        bool is_copy = string_equal(path_name(own), FOLDER_FIXES) &&
                       fixes_copy_is_beside(path_join(folder.text, FOLDER_EXPERIMENT).text);
        evaluation->applied = path_format("%s", own);
        evaluation->table = is_copy ? fixes_copy_find_original(folder.text) : evaluation->applied;
    } else if (own || !data) {
        evaluation->applied = own ? path_join(run, FOLDER_FIXES) : (struct path){""};
        evaluation->table = fixes_copy_find_original(run);
    } else {
        struct path name = path_stem(path_resolve(NULL, data).text);
        evaluation->table = path_resolve(NULL, path_format("%s-" FIXES_USUAL_FILE, name.text).text);
    }
}

/* Those with which `predict` takes the same weights, and prepares an image in the same way. */
static enum status list_options(const struct arguments *arguments, struct pool *pool,
                                const char *const **out, struct error *err)
{
    static const struct {
        enum option_id id;
        const char *name;
    } passed[] = {{OPTION_VARIANT, "--variant"}, {OPTION_AUX, "--aux"}};
    const char **words =
        pool_alloc(pool, (size_t)arguments->setting_count + COUNT_OF(passed) + 1, sizeof *words);
    if (!(*out = words))
        return error_memory(err);
    for (int i = 0; i < COUNT_OF(passed); i++) {
        const char *value = arguments->given[passed[i].id];
        if (value &&
            !(*words++ = pool_string(pool, path_format("%s=%s", passed[i].name, value).text)))
            return error_memory(err);
    }
    for (int i = 0; i < arguments->setting_count; i++) {
        struct setting setting = arguments->settings[i];
        const char *of_data = string_after(setting.key, "data.");
        bool is_passed =
            of_data ? string_index(card_data_keys, of_data) >= 0
                    : string_after(setting.key, "runtime.") || string_after(setting.key, "model.");
        if (is_passed && !(*words++ = pool_string(
                               pool, path_format("--set=%s=%s", setting.key, setting.value).text)))
            return error_memory(err);
    }
    return STATUS_OK;
}

/* A live run's best may change meanwhile, so its checkpoint is named by its step. */
static enum status browse(struct eval_mistakes *mistakes, const struct eval_job *job,
                          struct error *err)
{
    const struct arguments *arguments = mistakes->arguments;
    const char *file = job->saved.pretrained.file.name;
    struct path run = checkpoint_folder_find_run(file);
    struct path checkpoint = checkpoint_folder_path(run.text, job->step);
    bool is_of_run =
        *run.text && path_is_folder(arguments->operand) && path_exists(checkpoint.text);
    struct ui_evaluation evaluation = {&mistakes->bytes, arguments->operand,
                                       is_of_run ? checkpoint
                                                 : path_format("%s", arguments->operand)};
    TRY(list_options(arguments, &mistakes->book.pool, &evaluation.options, err));
    choose_table(arguments, job, run.text, &evaluation);
    double modified = file_modified(evaluation.table.text);
    struct ui_result result = {0};
    viewer_run(&mistakes->reviewing.viewer, (struct ui_options){.evaluation = &evaluation},
               &result);
    if (file_modified(evaluation.table.text) != modified) {
        struct path table = path_from_here(evaluation.table.text);
        cli_print_line(stderr, "stoker: your decisions are in %s; to train with them, add --set %s",
                       table.text,
                       path_for_shell(path_format("data.fixes=%s", table.text).text).text);
    }
    if (result.failure.status != STATUS_OK)
        *err = result.failure;
    return result.failure.status;
}

enum status eval_mistakes_show(struct eval_mistakes *mistakes, const struct eval_job *job,
                               struct error *err)
{
    return mistakes->reviewing.is_wanted ? browse(mistakes, job, err) : print_list(mistakes, err);
}

void eval_mistakes_hint(const struct eval_job *job, const struct accumulator *accumulator)
{
    if (job->task->scorer.cases != REVIEW_NO_CASES && accumulator->sums.samples > 0 &&
        isatty(STDOUT_FILENO) && isatty(STDERR_FILENO))
        cli_print_line(stderr, "stoker: add --mistakes to browse the images that it gets wrong");
}
