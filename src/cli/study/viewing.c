/* Looking at a study, and telling it things, from a process that is not its worker. */
#include <limits.h>
#include <unistd.h>

#include "cli/study/results.h"
#include "cli/study/study.h"
#include "folder/folder.h"
#include "study/commands.h"

enum { FOLLOWING_MICROSECONDS = 250000 };

static int print_results(struct study *study, enum status status, bool as_json, struct error *err)
{
    struct text text = {0};
    if (status == STATUS_OK)
        status = results_write(study, as_json, INT_MAX, &text, err);
    study_close(study);
    return cli_emit(&text, status == STATUS_OK ? EXIT_DONE : cli_fail(err));
}

int cli_compare_study(const struct arguments *arguments)
{
    struct study study;
    struct error err;
    return print_results(&study, study_open(&study, arguments->operand, &err),
                         arguments->given[OPTION_JSON], &err);
}

static enum status follow(struct study *study, struct text *news, struct error *err)
{
    TRY(study_look(study, err));
    if (study_count_workers(study) > 0)
        cli_print_line(stdout, "attached to %s", results_heading(study).text);
    for (study->news = news; study_count_workers(study) > 0;) {
        usleep(FOLLOWING_MICROSECONDS);
        TRY(study_look(study, err));
        TRY(cli_write(news, err));
    }
    return STATUS_OK;
}

int cli_follow_study(const struct arguments *arguments)
{
    struct study study;
    struct text news = {0};
    struct error err;
    enum status status = study_open(&study, arguments->operand, &err);
    if (status == STATUS_OK)
        status = follow(&study, &news, &err);
    study.news = NULL;
    text_free(&news);
    return print_results(&study, status, false, &err);
}

static int print_answer(const char *line, const char *answer, bool is_accepted)
{
    struct text text = {0};
    struct json_writer writer = {&text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "command", line);
    json_put_flag(&writer, "accepted", is_accepted);
    json_put_printable(&writer, "answer", answer);
    json_end_object(&writer);
    text_add(&text, "\n");
    return cli_emit(&text, is_accepted ? EXIT_DONE : EXIT_BAD_INPUT);
}

/* As for a run, `stop` is answered once all has been saved. */
static enum status give(struct study *study, const char *line, struct path *answer,
                        struct error *err)
{
    TRY(study_look(study, err));
    int halts = study->halts, workers = study->worker_count;
    TRY(study_command(study, line, answer, err));
    for (int i = 0; study->halts > halts && i < workers; i += !study->workers[i].is_alive) {
        usleep(study->workers[i].is_alive ? FOLLOWING_MICROSECONDS / 5 : 0);
        TRY(study_look(study, err));
    }
    if (study->halts > halts)
        *answer = results_heading(study);
    else if (string_equal(study_standing_word(study), "stopped"))
        *answer = path_format("%s; no worker is there, so run `%s`", answer->text,
                              results_resume_command(study).text);
    return STATUS_OK;
}

int cli_control_study(const struct arguments *arguments, const char *line)
{
    struct study study;
    struct path answer;
    struct error err;
    enum status status = study_open(&study, arguments->operand, &err);
    if (status != STATUS_OK || string_equal(line, "status"))
        return print_results(&study, status, true, &err);
    status = give(&study, line, &answer, &err);
    study_close(&study);
    if (arguments->given[OPTION_JSON] && (status == STATUS_OK || status == ERR_INPUT))
        return print_answer(line, status == STATUS_OK ? answer.text : err.message,
                            status == STATUS_OK);
    if (status != STATUS_OK)
        return cli_fail(&err);
    cli_print_line(stdout, "%s", answer.text);
    return EXIT_DONE;
}

void cli_settle_study_of(const char *run)
{
    struct path folder = path_folder(path_resolve(NULL, run).text);
    struct study study;
    struct error err;
    if (!folder_is_study(folder.text))
        return;
    if (study_open(&study, folder.text, &err) != STATUS_OK ||
        study_settle(&study, &err) != STATUS_OK)
        cli_print_line(stderr, "stoker: warning: %s", err.message);
    study_close(&study);
}
