#include "protocol/command.h"

#include <string.h>

#include "base/strings.h"

const struct command_help command_helps[COMMAND_SPELLED_COUNT] = {
    [COMMAND_PAUSE] = {"pause", "", "Pause after this step"},
    [COMMAND_RESUME] = {"resume", "[STEP]", "Resume training; a diverged run is rewound first"},
    [COMMAND_STEP] = {"step", "[N]", "Train for N steps, then pause"},
    [COMMAND_CHECKPOINT] = {"checkpoint", "", "Save a checkpoint, and keep it"},
    [COMMAND_EVAL] = {"eval", "", "Evaluate on the validation set"},
    [COMMAND_LR_FIND] = {"lr-find", "[MODE]", "Search for a learning rate: range, grid or tpe"},
    [COMMAND_CANCEL] = {"cancel", "", "Cancel a learning rate search or an evaluation"},
    [COMMAND_SET] = {"set", "KEY VALUE", "Change a setting; the change is recorded for replay"},
    [COMMAND_STOP] = {"stop", "", "Save a checkpoint and stop"},
    [COMMAND_STATUS] = {"status", "", "Show the run's state, step and learning rate"},
};

struct command command_of(enum command_type type)
{
    struct command command = {type, UNSET};
    if (type < COMMAND_SPELLED_COUNT)
        string_copy(command.text, sizeof command.text, command_helps[type].name);
    return command;
}

struct setting command_setting(const struct command *command)
{
    return (struct setting){command->key, command->text + command->value_at};
}

static enum status refuse_usage(enum command_type type, struct error *err)
{
    const struct command_help *help = &command_helps[type];
    return error_set(err, ERR_INPUT, "usage: %s%s%s", help->name, *help->arguments ? " " : "",
                     help->arguments);
}

/* "set KEY=VALUE" is taken too, since --set is spelled so. */
static enum status parse_set(char *rest, struct command *command, struct error *err)
{
    size_t key_length = strcspn(rest, " \t=");
    const char *value = rest + key_length + strspn(rest + key_length, " \t=");
    if (key_length == 0 || key_length >= sizeof command->key || *value == '\0')
        return refuse_usage(COMMAND_SET, err);
    memcpy(command->key, rest, key_length);
    string_format(command->text, sizeof command->text, "set %s %s", command->key, value);
    command->value_at = strlen("set ") + key_length + 1;
    return STATUS_OK;
}

static enum status parse_arguments(char *rest, struct command *command, struct error *err)
{
    enum command_type type = command->type;
    if (type == COMMAND_SET)
        return parse_set(rest, command, err);
    if (*rest == '\0')
        return STATUS_OK;
    if (type == COMMAND_LR_FIND && string_index(search_mode_names, rest) < 0)
        return error_set(err, ERR_INPUT, "usage: lr-find [range|grid|tpe]");
    if (type == COMMAND_LR_FIND)
        command->mode = (enum search_mode)string_index(search_mode_names, rest);
    else if ((type != COMMAND_STEP && type != COMMAND_RESUME) ||
             !string_to_integer(rest, &command->number) || command->number < (type == COMMAND_STEP))
        return refuse_usage(type, err);
    string_format(command->text, sizeof command->text, "%s %s", command_helps[type].name, rest);
    return STATUS_OK;
}

void command_write(const struct command *command, struct text *line)
{
    if (command->type == COMMAND_WAIT)
        text_printf(line, "wait %d %lld\n", (int)command->wait.kind,
                    (long long)command->wait.target);
    else if (command->type <= COMMAND_MODEL_VIEW)
        text_printf(line, "%s\n", command->type == COMMAND_MODEL_VIEW ? "exhibit" : command->text);
}

bool command_parse_any(const char *line, struct command *command)
{
    const char *wait = string_after(line, "wait ");
    *command = command_of(wait ? COMMAND_WAIT : COMMAND_MODEL_VIEW);
    if (!wait)
        return string_equal(line, "exhibit") ||
               command_parse(line, command, &(struct error){0}) == STATUS_OK;
    if (*wait < '0' || *wait > '0' + WAIT_EVENT || wait[1] != ' ')
        return false;
    command->wait.kind = (enum wait_kind)(*wait - '0');
    return string_to_integer(wait + 2, &command->wait.target);
}

enum status command_parse(const char *line, struct command *command, struct error *err)
{
    char words[COMMAND_LONGEST];
    if (strlen(line) >= sizeof words)
        return error_set(err, ERR_INPUT, "a command may have at most %d characters",
                         COMMAND_LONGEST - 1);
    string_copy(words, sizeof words, line);
    char *rest = string_trim(words);
    struct nearest nearest = {string_take_word(&rest)};
    for (enum command_type type = 0; type < COMMAND_SPELLED_COUNT; type++) {
        if (string_equal(command_helps[type].name, nearest.word)) {
            *command = command_of(type);
            return parse_arguments(rest, command, err);
        }
        nearest_offer(&nearest, command_helps[type].name);
    }
    if (nearest_is_close(&nearest))
        return error_set(err, ERR_INPUT, "unknown command \"%s\"; did you mean \"%s\"?",
                         nearest.word, nearest.best);
    return error_set(err, ERR_INPUT, "unknown command \"%s\"", nearest.word);
}

char *setting_cut(char **rest)
{
    char *setting = *rest;
    for (char *space = setting; (space = strchr(space, ' ')); space++) {
        size_t key = strspn(space + 1, "abcdefghijklmnopqrstuvwxyz0123456789_.");
        if (key > 0 && space[1 + key] == '=') {
            *space = '\0';
            *rest = space + 1;
            return string_trim(setting);
        }
    }
    *rest += strlen(setting);
    return string_trim(setting);
}
