#include "cli/study/slurm.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "base/json_writer.h"
#include "base/strings.h"
#include "base/system.h"
#include "cli/session/recorded.h"
#include "folder/folder.h"
#include "remote/tool.h"

enum { MOST_SCRIPT_BYTES = 1000000 };

/* The user's options for sbatch follow, on the same line. */
static const char opening[] = "#!/bin/bash\n"
                              "# One worker of a study. `stoker study --slurm` writes this anew.\n"
                              "# --sbatch: ";

/* The shell must outlive the worker, since Slurm kills whatever it leaves behind. A signal cuts
 * `wait` short, and the last one gives the worker's own status. */
static const char preamble[] =
    "\n"
    "#SBATCH --nodes=1 --ntasks=1 --requeue --signal=B:USR1@120 --open-mode=append\n"
    "\n"
    "# USR1 comes before Slurm's time limit, and TERM once Slurm has decided the job's fate.\n"
    "trap 'is_late=1; kill $!' USR1\n"
    "trap 'is_ended=1; kill $!' TERM\n"
    "is_late=0 is_ended=0\n";

static const char closing[] =
    " &\n"
    "while kill -0 $! 2>/dev/null; do wait $!; done\n"
    "wait $!\n"
    "status=$?\n"
    "if ((!is_ended && (status == 75 || (is_late && status == 143)))); then\n"
    "    scontrol requeue \"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\"\n"
    "fi\n"
    "exit \"$status\"\n";

struct submission {
    const struct arguments *arguments;
    struct path folder, script; /* absolute */
    int workers;
    struct text options; /* the user's, for sbatch */
    struct tool_result answer;
    int64_t job;
};

/* Control characters are spelled out, since sbatch reads the script by lines before bash does. */
static void add_word(struct text *script, const char *before, const char *word)
{
    text_printf(script, "%s'", before);
    for (; *word; word++)
        if (*word == '\'' || iscntrl((unsigned char)*word))
            text_printf(script, "'$'\\x%02x''", *word);
        else
            text_append(script, word, 1);
    text_add(script, "'");
}

static void add_worker(const struct submission *submission, struct text *script)
{
    const struct arguments *arguments = submission->arguments;
    add_word(script, "", system_program().text);
    add_word(script, " study ", path_join(submission->folder.text, FOLDER_STUDY).text);
    add_word(script, " \\\n    --out ", submission->folder.text);
    text_add(script, " --headless --jobs 1");
    for (int i = 0; i < arguments->setting_count; i++) {
        struct setting setting = arguments->settings[i];
        if (setting_is_runtime(setting))
            add_word(script, " --set ", path_format("%s=%s", setting.key, setting.value).text);
    }
    if (arguments->given[OPTION_TIME_LIMIT])
        add_word(script, " --time-limit ", arguments->given[OPTION_TIME_LIMIT]);
}

/* More workers must go where the first went, unless the user says otherwise. */
static enum status find_options(struct submission *submission, struct error *err)
{
    const char *path = submission->script.text,
               *given = submission->arguments->given[OPTION_SBATCH];
    struct text *options = &submission->options;
    bool is_ours = file_has_at(path, 0, opening, strlen(opening));
    TRY(file_check_replaceable(path, is_ours, err));
    if (is_ours && !given) {
        TRY(file_read(path, MOST_SCRIPT_BYTES, options, err));
        text_consume(options, strlen(opening));
        options->data[options->length = strcspn(options->data, "\n")] = '\0';
        return STATUS_OK;
    }
    for (; given && *given; given++)
        text_append(options, isspace((unsigned char)*given) ? " " : given, 1);
    return text_check(options, err);
}

static enum status write_script(const struct submission *submission, struct error *err)
{
    struct text script = {0};
    text_printf(&script, "%s%s%s", opening, text_string(&submission->options), preamble);
    add_worker(submission, &script);
    text_add(&script, closing);
    enum status status = durable_save(submission->script.text, &script, err);
    text_free(&script);
    return status;
}

/* In place, at spaces outside quotes. Nothing is expanded. */
static enum status split(char *line, char **words, int *count, struct error *err)
{
    while (*(line += strspn(line, " "))) {
        char *end = words[(*count)++] = line, quote = 0;
        for (; *line && (quote || *line != ' '); line++)
            if (quote ? *line == quote : *line == '"' || *line == '\'')
                quote = (char)(quote ? 0 : *line);
            else
                *end++ = *line;
        if (quote)
            return error_set(err, ERR_INPUT, "--sbatch: a %c is not closed", quote);
        line += *line == ' ';
        *end = '\0';
    }
    return STATUS_OK;
}

/* A site's wrapper may speak first, and a cluster's name may follow the number. */
static bool read_job(struct text *output, int64_t *job)
{
    char *line = NULL;
    for (char *rest = output->data ? string_trim(output->data) : NULL; rest;)
        line = strsep(&rest, "\n");
    return line && string_to_integer(strsep(&line, ";"), job);
}

/* Slurm reads the whole path as a pattern, in which a doubled sign stands for itself. One that has
 * a backslash is not filled in at all, so its tasks must share a log. */
static struct path output_option(const char *folder)
{
    char sign = strchr(folder, '\\') ? '\\' : '%';
    struct path option = {"--output="};
    for (const char *found; (found = strchr(folder, sign)); folder = found + 1)
        option = path_format("%s%.*s%c", option.text, (int)(found + 1 - folder), folder, sign);
    return path_format("%s%s/slurm-%s.out", option.text, folder, sign == '%' ? "%A_%a" : "all");
}

/* The user's options come last, and so prevail. */
static enum status submit(struct submission *submission, struct error *err)
{
    struct text name = {0};
    text_add_printable(&name, path_name(submission->folder.text));
    struct path own[] = {
        path_format("sbatch"),
        path_format("--parsable"),
        path_format("--array=1-%d", submission->workers),
        path_format("--job-name=%s", text_string(&name)),
        output_option(submission->folder.text),
    };
    text_free(&name);
    char **words = calloc(COUNT_OF(own) + submission->options.length + 2, sizeof *words);
    if (!words)
        return error_memory(err);
    int count = 0;
    for (; count < COUNT_OF(own); count++)
        words[count] = own[count].text;
    enum status status =
        submission->options.data ? split(submission->options.data, words, &count, err) : STATUS_OK;
    words[count] = submission->script.text;
    if (status == STATUS_OK)
        status = tool_run(words, &submission->answer, err);
    free(words);
    TRY(status);
    return submission->answer.has_succeeded &&
                   read_job(&submission->answer.output, &submission->job)
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "sbatch has not taken the job");
}

static int report(const struct submission *submission, const char *folder)
{
    struct text text = {0};
    long long job = submission->job;
    if (submission->arguments->given[OPTION_JSON]) {
        struct json_writer writer = {&text, .pretty = true};
        json_begin_object(&writer, NULL);
        json_put_printable(&writer, "study", folder);
        json_put_integer(&writer, "job", job);
        json_put_integer(&writer, "workers", submission->workers);
        json_end_object(&writer);
        text_add(&text, "\n");
    } else {
        text_add_line(&text, "%s: submitted as job %lld, an array of %s", folder, job,
                      format_plural(submission->workers, "worker").text);
        text_add_line(&text, "  %-9sstoker attach %s", "watch", path_for_shell(folder).text);
        text_add_line(&text, "  %-9ssqueue --jobs %lld", "queue", job);
        text_add_line(&text, "  %-9sscancel %lld", "stop", job);
    }
    return cli_emit(&text, EXIT_DONE);
}

int slurm_submit(const struct arguments *arguments, const struct study *study, int workers)
{
    const char *folder = study->folder.text;
    struct submission submission = {arguments, path_resolve(NULL, folder), .workers = workers};
    struct error err;
    submission.script = path_join(submission.folder.text, SLURM_SCRIPT);
    bool is_taken = find_options(&submission, &err) == STATUS_OK &&
                    write_script(&submission, &err) == STATUS_OK &&
                    submit(&submission, &err) == STATUS_OK;
    for (char *rest = submission.answer.errors.data; rest && *rest;)
        cli_print_line(stderr, "%s", strsep(&rest, "\n"));
    int exit_status = is_taken ? report(&submission, folder) : cli_fail(&err);
    if (!is_taken)
        cli_print_line(stderr,
                       "  the study is kept; to submit it: stoker study --resume --slurm --out %s",
                       path_for_shell(folder).text);
    text_free(&submission.options);
    text_free(&submission.answer.output);
    text_free(&submission.answer.errors);
    return exit_status;
}
