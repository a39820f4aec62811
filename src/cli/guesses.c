#include "cli/guesses.h"

#include "base/format.h"
#include "base/json_writer.h"
#include "cli/reviewing.h"
#include "folder/lineage.h"
#include "sorting/adding.h"

enum { LISTED = 10 };

struct guesses_job {
    const struct arguments *arguments;
    struct experiment *experiment; /* for how to read images */
    struct sorted sorted;
    int *order;
    struct dataset *originals;
    struct reviewing reviewing;
    struct adding adding;
    struct text output;
    struct pool pool;
};

/* The first key that is set and is not of that kind; or NULL. */
static const char *find_other_key(const struct arguments *arguments,
                                  bool (*is_taken)(const char *key))
{
    for (int i = 0; i < arguments->setting_count; i++)
        if (!is_taken(arguments->settings[i].key))
            return arguments->settings[i].key;
    return NULL;
}

static bool is_of_drawing(const char *key)
{
    static const char *const keys[] = {"data.background", "data.orientation", "data.levels", NULL};
    return string_index(keys, key) >= 0;
}

bool guesses_are_meant(const struct arguments *arguments)
{
    const char *const *given = arguments->given;
    bool wants_audit = given[OPTION_FIX] || given[OPTION_WEIGHTS] || given[OPTION_OUTPUT] ||
                       find_other_key(arguments, is_of_drawing);
    return given[OPTION_ADD_TO] || (sorted_recognise(arguments->operand) && !wants_audit);
}

static void add_count(struct text *list, int count, const char *words)
{
    if (count > 0)
        text_add_item(list, ", ", path_format("%s %s", format_count(count).text, words).text);
}

void guesses_describe(const struct sorted *sorted, struct text *lines)
{
    struct sorted_tally tally = sorted_count(sorted);
    struct text parts = {0};
    add_count(&parts, tally.accepted, "accepted");
    add_count(&parts, tally.corrected, "corrected");
    add_count(&parts, tally.unchecked, "sorted by a guess");
    add_count(&parts, tally.unsure, "unsure");
    add_count(&parts, tally.dropped, "dropped");
    text_add_line(lines, "%s has %s%s%s.", sorted->path.text,
                  format_plural((int64_t)sorted->count, "image").text, parts.length ? ": " : "",
                  text_string(&parts));
    lines->failed |= parts.failed;
    text_free(&parts);
}

static struct path for_command(const char *path, const char *stand_in)
{
    return path_for_shell(path ? path_from_here(path).text : stand_in);
}

static void advise(const struct sorted *sorted, struct text *lines)
{
    int labelled = sorted_labelled(sorted_count(sorted));
    guesses_describe(sorted, lines);
    if (labelled > 0)
        text_add_line(lines,
                      "To copy the %s with a class to your data: stoker audit %s --add-to %s",
                      format_count(labelled).text, path_for_shell(sorted->path.text).text,
                      for_command(sorted->data, "FOLDER").text);
}

/* Only the way in which they are drawn matters, and no frame. */
static enum status list_originals(struct guesses_job *job, struct error *err)
{
    const struct sorted *sorted = &job->sorted;
    struct data_spec spec = job->experiment->data;
    int size[] = {1, 1};
    char **paths = pool_alloc(&job->pool, sorted->count, sizeof *paths);
    for (size_t i = 0; i < sorted->count; i++)
        if (!paths || !(paths[i] = pool_string(&job->pool, sorted->images[i].original)))
            return error_memory(err);
    spec.size.items = size;
    spec.size.count = COUNT_OF(size);
    return dataset_of_images(&spec, paths, (int)sorted->count, NULL, &job->originals, err);
}

static enum status review(struct guesses_job *job, struct error *err)
{
    struct ui_result result = {0};
    TRY(list_originals(job, err));
    struct ui_guesses guesses = {&job->sorted, job->order, job->originals};
    viewer_run(&job->reviewing.viewer, (struct ui_options){.guesses = &guesses}, &result);
    if (result.failure.status == STATUS_OK)
        advise(&job->sorted, &job->output);
    else
        *err = result.failure;
    return result.failure.status;
}

static void write_list(struct guesses_job *job)
{
    const struct sorted *sorted = &job->sorted;
    int listed = 0;
    for (size_t i = 0; i < sorted->count && listed < LISTED; i++) {
        const struct sorted_image *image = &sorted->images[job->order[i]];
        if (image->action != FIX_NONE)
            continue;
        text_add(&job->output, listed++ ? "" : "The least sure:\n");
        text_add_line(&job->output, "%6.1f%%  %s  %s/%s", 100 * image->guesses[0].probability,
                      image->guesses[0].label, image->folder, image->name);
    }
    text_add(&job->output, listed ? "\n" : "");
    advise(sorted, &job->output);
}

static void write_image(struct json_writer *writer, const struct sorted_image *image)
{
    static const char *const decisions[] = {[FIX_RELABEL] = "corrected",
                                            [FIX_DROP] = "dropped",
                                            [FIX_KEEP] = "accepted",
                                            [FIX_NONE] = NULL};
    json_begin_object(writer, NULL);
    json_put_printable(writer, "file", image->original);
    json_put_printable(writer, "name", image->name);
    json_put_printable(writer, "guess", image->guesses[0].label);
    json_put_float(writer, "probability", (float)image->guesses[0].probability);
    json_put_string(writer, "decision", decisions[image->action]);
    if (sorted_label(image))
        json_put_printable(writer, "label", sorted_label(image));
    else
        json_put_null(writer, "label");
    json_end_object(writer);
}

static void write_json(struct guesses_job *job)
{
    struct json_writer writer = {&job->output};
    json_begin_object(&writer, NULL);
    json_begin_array(&writer, "guesses");
    for (size_t i = 0; i < job->sorted.count; i++)
        write_image(&writer, &job->sorted.images[job->order[i]]);
    json_end_array(&writer);
    json_end_object(&writer);
    text_add(&job->output, "\n");
}

static void describe_adding(struct guesses_job *job)
{
    const struct adding *adding = &job->adding;
    struct text *lines = &job->output;
    int unsure = sorted_count(&job->sorted).unsure;
    text_add_line(lines, "Copied %s into %s.", format_plural(adding->copied, "image").text,
                  adding->folder.text);
    const struct {
        int count;
        const char *words;
    } remarks[] = {{adding->unchecked, "of them with a predicted label that you have not reviewed"},
                   {adding->renamed, "of them renamed, since a name was taken"},
                   {adding->present, "more there already"},
                   {unsure, "left out as unsure"}};
    for (int i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i].count > 0)
            text_add_line(lines, "  %s %s", format_count(remarks[i].count).text, remarks[i].words);
    if (adding->new_classes.length > 0)
        text_add_line(lines, "  new classes: %s", adding->new_classes.data);
    const char *run = job->sorted.run;
    if (adding->copied + adding->present > 0)
        text_add_line(lines, "To continue training: stoker fork %s --data %s",
                      for_command(run ? lineage_find_latest(run).text : NULL, "RUN").text,
                      path_for_shell(job->arguments->given[OPTION_ADD_TO]).text);
}

static enum status add(struct guesses_job *job, struct error *err)
{
    const char *data = job->arguments->given[OPTION_ADD_TO];
    struct arguments of_data = *job->arguments;
    const char *idle = find_other_key(job->arguments, cli_is_reading_key);
    of_data.operand = data;
    if (idle)
        return error_set(err, ERR_INPUT, "--add-to cannot be used with %s", idle);
    if (!path_is_folder(data))
        return error_set(err, ERR_INPUT, "--add-to %s: it is not a folder", data);
    TRY(arguments_wrap_data(&of_data, "path", &job->experiment, err));
    TRY(sorted_open(&job->sorted, job->arguments->operand, err));
    enum status status =
        adding_run(&job->sorted, &job->experiment->data, &cli_counting, &job->adding, err);
    cli_warn(&job->adding.warnings);
    if (status == STATUS_OK)
        describe_adding(job);
    return status;
}

static enum status conduct(struct guesses_job *job, struct error *err)
{
    const struct arguments *arguments = job->arguments;
    if (!sorted_recognise(arguments->operand))
        return error_set(err, ERR_INPUT,
                         "--add-to: %s is not a folder that `stoker predict --sort-into` has made",
                         arguments->operand);
    if (arguments->given[OPTION_ADD_TO])
        return add(job, err);
    TRY(reviewing_begin(&job->reviewing, arguments, err));
    TRY(arguments_wrap_data(arguments, "path", &job->experiment, err));
    TRY(sorted_open(&job->sorted, arguments->operand, err));
    if (job->sorted.count == 0)
        return error_set(err, ERR_INPUT, "%s: no image has been sorted into it",
                         arguments->operand);
    if (!(job->order = pool_alloc(&job->pool, job->sorted.count, sizeof *job->order)))
        return error_memory(err);
    sorted_rank(&job->sorted, job->order);
    if (job->reviewing.is_wanted)
        return review(job, err);
    (arguments->given[OPTION_JSON] ? write_json : write_list)(job);
    return STATUS_OK;
}

int guesses_run(const struct arguments *arguments)
{
    struct guesses_job job = {arguments};
    struct error err;
    enum status status = conduct(&job, &err);
    int exit_status = cli_emit(&job.output, job.adding.failed ? EXIT_BAD_INPUT : EXIT_DONE);
    reviewing_end(&job.reviewing);
    dataset_free(job.originals);
    sorted_close(&job.sorted);
    experiment_free(job.experiment);
    text_free(&job.adding.new_classes);
    text_free(&job.adding.warnings);
    pool_free(&job.pool);
    return status == STATUS_OK ? exit_status : cli_fail(&err);
}
