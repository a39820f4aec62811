#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/study/study.h"
#include "folder/overview.h"
#include "protocol/command.h"
#include "remote/wire.h"

enum { RETRY_MICROSECONDS = 50000 };

/* One that has the lock here, but no socket yet, is still opening its data. */
static int reach(const char *folder)
{
    for (;; usleep(RETRY_MICROSECONDS)) {
        struct overview overview;
        int fd = wire_connect(folder);
        if (fd >= 0)
            return fd;
        overview_read(folder, &overview);
        if (!overview.is_live || overview.state != STATE_STARTING || !folder_is_held_here(folder))
            return wire_connect(folder);
    }
}

static enum status refuse_unreached(const char *folder, struct error *err)
{
    struct overview overview;
    overview_read(folder, &overview);
    if (overview.is_live)
        return error_set(
            err, ERR_INPUT,
            "%s: it can be controlled only by its owner, on the machine that trains it", folder);
    if (overview.state == STATE_DONE)
        return error_set(err, ERR_INPUT,
                         "%s: the run is done; `stoker fork %s` can train it longer", folder,
                         path_for_shell(folder).text);
    return error_set(err, ERR_INPUT, "%s: the run is %s; `stoker resume %s` continues it", folder,
                     state_names[overview.state], path_for_shell(folder).text);
}

static enum status converse(struct wire *wire, const struct command *command, struct json **answer,
                            struct error *err)
{
    const char *line = NULL;
    command_write(command, &wire->out);
    for (bool is_there = true; is_there && !line; line = wire_line(wire)) {
        poll(&(struct pollfd){wire->fd, wire_wants(wire)}, 1, -1);
        is_there = wire_send(wire) && wire_receive(wire);
    }
    return line ? json_parse(line, strlen(line), JSON_STRICT, answer, err)
                : error_set(err, ERR_IO, "the run went away before it answered");
}

static enum status ask(const char *folder, const struct command *command, struct json **answer,
                       struct error *err)
{
    struct wire wire = {reach(folder)};
    if (wire.fd < 0)
        return refuse_unreached(folder, err);
    enum status status = converse(&wire, command, answer, err);
    wire_close(&wire);
    return status == STATUS_OK ? status : error_prefix(err, "%s", folder);
}

/* A live run has just brought its summary up to date. */
static int print_status(const char *folder)
{
    struct json *summary;
    struct error err;
    bool is_live;
    if (folder_read_summary(folder, &summary, &err) != STATUS_OK)
        return cli_fail(&err);
    struct text text = {0};
    struct json_writer writer = {&text, .pretty = true};
    json_begin_object(&writer, NULL);
    json_put_printable(&writer, "run", folder);
    json_put_string(&writer, "state", state_names[overview_find_state(folder, summary, &is_live)]);
    json_put_flag(&writer, "live", is_live);
    for (const struct json *member = summary->child; member; member = member->next)
        if (member->key && !string_equal(member->key, "state"))
            json_put_tree(&writer, member->key, member);
    json_end_object(&writer);
    text_add(&text, "\n");
    json_free(summary);
    return cli_emit(&text, EXIT_DONE);
}

static int print_answer(const struct json *answer, bool as_json)
{
    bool is_accepted = json_flag(answer, "accepted");
    struct text text = {0};
    if (as_json) {
        json_put_tree(&(struct json_writer){&text, .pretty = true}, NULL, answer);
        text_add(&text, "\n");
    }
    struct path lines = path_format("%s", json_string(answer, "answer", ""));
    for (char *rest = as_json ? NULL : lines.text; rest;)
        cli_print_line(is_accepted ? stdout : stderr, "%s%s",
                       is_accepted ? "" : "stoker: ", strsep(&rest, "\n"));
    return cli_emit(&text, is_accepted ? EXIT_DONE : EXIT_BAD_INPUT);
}

static int control_run(const struct arguments *arguments, const char *line)
{
    const char *folder = arguments->operand;
    struct command command;
    struct error err;
    struct json *answer = NULL;
    if (folder_expect_run(folder, &err) != STATUS_OK ||
        command_parse(line, &command, &err) != STATUS_OK)
        return cli_fail(&err);
    enum status status = ask(folder, &command, &answer, &err);
    int exit_status = command.type == COMMAND_STATUS ? print_status(folder)
                      : status == STATUS_OK ? print_answer(answer, arguments->given[OPTION_JSON])
                                            : cli_fail(&err);
    json_free(answer);
    return exit_status;
}

static int run(const struct arguments *arguments)
{
    struct text line = {0};
    for (int i = 1; i < arguments->operand_count; i++)
        text_add_item(&line, " ", arguments->operands[i]);
    for (char *end = line.data; end && (end = strpbrk(end, "\r\n"));)
        *end = ' ';
    int exit_status = (folder_is_study(arguments->operand) ? cli_control_study : control_run)(
        arguments, text_string(&line));
    text_free(&line);
    return exit_status;
}

const struct subcommand subcommand_ctl = {
    .name = "ctl",
    .operand = "RUN COMMAND...",
    .summary = "Send a command to a live run, and wait for its answer",
    .details = "It exits with status 2 if the command is refused. A study has [commands of its "
               "own](studies.md#controlling-a-running-study).",
    .options = OPTION_BIT(JSON),
    .run = run,
    .takes_more = true,
};
