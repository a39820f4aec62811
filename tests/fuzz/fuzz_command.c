/* Lines as the prompt and a run's socket take them. Each `set` goes on to change an experiment. */
#include <stdlib.h>
#include <string.h>

#include "protocol/command.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_LINES = 4 };

static const char start[] =
    "{\"data\": {\"dataset\": \"shapes\", \"augment\": [{\"type\": \"flip\"}]}, \"ema\": true,"
    " \"model\": {\"layers\": [{\"type\": \"flatten\"}, {\"type\": \"linear\"}]},"
    " \"aux_models\": [{}]}";

static void check_travels(const struct command *command)
{
    struct text line = {0};
    struct command again;
    command_write(command, &line);
    line.data[line.length - 1] = '\0';
    assert_true(command_parse_any(line.data, &again));
    assert_int_equal(again.type, command->type);
    assert_int_equal(again.number, command->number);
    assert_int_equal(again.mode, command->mode);
    assert_int_equal(again.wait.kind, command->wait.kind);
    assert_int_equal(again.wait.target, command->wait.target);
    assert_string_equal(again.text, command->text);
    assert_string_equal(again.key, command->key);
    text_free(&line);
}

/* A refusal changes nothing, and a change can be recorded and read back. */
static void check_setting(struct experiment *experiment, struct setting setting)
{
    struct text before = {0}, after = {0};
    struct error err;
    experiment_write(experiment, false, &before);
    bool has_changed = accepts(experiment_steer(experiment, setting, &err), "") ||
                       accepts(experiment_set(experiment, setting, &err), "");
    experiment_write(experiment, false, &after);
    if (has_changed)
        experiment_free(must_parse(after.data));
    else
        assert_string_equal(after.data, before.data);
    text_free(&before);
    text_free(&after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct experiment *experiment = NULL;
    char *text = fuzz_string(data, size), *rest = text;
    for (int i = 0; i < MOST_LINES && rest; i++) {
        const char *line = strsep(&rest, "\n");
        struct command command;
        struct error err;
        bool is_spelled = accepts(command_parse(line, &command, &err), "");
        if (!command_parse_any(line, &command)) {
            assert_false(is_spelled);
            continue;
        }
        check_travels(&command);
        if (command.type != COMMAND_SET)
            continue;
        experiment = experiment ? experiment : must_parse(start);
        check_setting(experiment, command_setting(&command));
    }
    experiment_free(experiment);
    free(text);
    return 0;
}
