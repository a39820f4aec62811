/* Reads a subcommand's words by the table of options. */
#include <math.h>
#include <string.h>

#include "base/path.h"
#include "base/strings.h"
#include "cli/options.h"
#include "experiment/schema.h"

/* `stoker` alone has no name of its own. */
static struct path command_line(const struct subcommand *subcommand)
{
    return path_format("stoker%s%s", *subcommand->name ? " " : "", subcommand->name);
}

/* The experiment's key that such as --batch-size would mean, if the subcommand takes settings. */
static struct dotted_key key_like(const struct subcommand *subcommand, const char *name)
{
    struct path word = path_format("%s", name + strspn(name, "-"));
    for (char *dash = word.text; (dash = strchr(dash, '-'));)
        *dash = '_';
    return option_applies(subcommand, OPTION_SET) ? schema_complete_key(word.text)
                                                  : (struct dotted_key){""};
}

static enum status find_option(const struct subcommand *subcommand, const char *name, int *id,
                               struct error *err)
{
    struct nearest nearest = {string_equal(name, "-h") ? "--help" : name};
    bool is_anothers = false;
    for (*id = 0; *id < OPTION_COUNT; ++*id) {
        bool is_named = string_equal(options[*id].name, nearest.word);
        if (is_named && option_applies(subcommand, *id))
            return STATUS_OK;
        is_anothers |= is_named;
        if (option_applies(subcommand, *id))
            nearest_offer(&nearest, options[*id].name);
    }
    struct dotted_key key = key_like(subcommand, name);
    struct path advice = path_format("see `%s --help`", command_line(subcommand).text);
    if (nearest_is_close(&nearest) && !is_anothers && (nearest.distance == 1 || !*key.text))
        advice = path_format("did you mean %s?", nearest.best);
    else if (*key.text)
        advice = path_format("did you mean --set %s=VALUE?", key.text);
    if (is_anothers)
        return error_set(err, ERR_INPUT, "%s does not apply to %s; %s", name,
                         *subcommand->name ? subcommand->name : "the workbench", advice.text);
    return error_set(err, ERR_INPUT, "unknown option %s; %s", name, advice.text);
}

static enum status take_value(int id, char *value, struct arguments *arguments, struct error *err)
{
    const struct option *option = &options[id];
    int least = option->count == FROM_ONE;
    if (option->count && value &&
        (!string_to_integer(value, &arguments->counts[id]) || arguments->counts[id] < least))
        return error_set(err, ERR_INPUT, "\"%s\" is not a whole number from %d", value, least);
    if (option->key)
        return arguments_add_setting(arguments,
                                     (struct setting){option->key, value ? value : "true"}, err);
    return option->take ? option->take(arguments, value, err) : STATUS_OK;
}

/* Takes "--name", "--name=value" or "--name" "value", and leaves *words at the last it used. */
static enum status take_option(const struct subcommand *subcommand, char ***words,
                               struct arguments *arguments, struct error *err)
{
    char *value = **words;
    int id;
    TRY(find_option(subcommand, strsep(&value, "="), &id, err));
    const struct option *option = &options[id];
    if (value && !option->value)
        return error_set(err, ERR_INPUT, "%s takes no value", option->name);
    if (!value && option->value && (*words)[1] &&
        (option->takes_options || !string_after((*words)[1], "--")))
        value = *++*words;
    if (option->value && (!value || !*value))
        return error_set(err, ERR_INPUT, "%s needs %s", option->name, option->value);

    arguments->given[id] = value ? value : "";
    if (take_value(id, value, arguments, err) != STATUS_OK)
        return error_prefix(err, "%s", option->name);
    return STATUS_OK;
}

static enum status check_needs(const struct arguments *arguments, const struct option *option,
                               struct error *err)
{
    char names[64] = "";
    for (int other = 0; other < OPTION_COUNT; other++) {
        if (!(option->needs & OPTION_OF(other)))
            continue;
        if (arguments->given[other])
            return STATUS_OK;
        string_format(names + strlen(names), sizeof names - strlen(names), "%s%s",
                      *names ? " or " : "", options[other].name);
    }
    return *names ? error_set(err, ERR_INPUT, "%s goes with %s", option->name, names) : STATUS_OK;
}

static enum status check_whole(const struct subcommand *subcommand,
                               const struct arguments *arguments, struct error *err)
{
    const char *const *given = arguments->given;
    if (given[OPTION_HELP] || given[OPTION_VERSION])
        return STATUS_OK;
    for (int id = 0; id < OPTION_COUNT; id++)
        for (int other = 0; given[id] && other < OPTION_COUNT; other++)
            if (given[other] && options[id].excludes & OPTION_OF(other))
                return error_set(err, ERR_INPUT, "%s and %s cannot both be given", options[id].name,
                                 options[other].name);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (given[id])
            TRY(check_needs(arguments, &options[id], err));
    if (given[OPTION_RESUME] && !given[OPTION_OUT])
        return error_set(err, ERR_INPUT, "--resume needs --out DIR, to know which run is meant");
    const char *second = subcommand->takes_more ? strchr(subcommand->operand, ' ') : NULL;
    bool needs_more = second && second[1] != '[';
    if ((subcommand->operand && *subcommand->operand != '[' && !arguments->operand &&
         !given[OPTION_LIST]) ||
        (needs_more && arguments->operand_count < 2))
        return error_set(err, ERR_INPUT, "usage: stoker %s %s [OPTIONS]%s", subcommand->name,
                         subcommand->operand,
                         subcommand->operand && string_equal(subcommand->operand, "EXP")
                             ? "; name an experiment, since there is no " CLI_USUAL_EXPERIMENT
                               " here, or write one with `stoker init DATA`"
                             : "");
    return STATUS_OK;
}

enum status arguments_parse(const struct subcommand *subcommand, char **words,
                            struct arguments *arguments, struct error *err)
{
    *arguments = (struct arguments){subcommand->name, words, .timeout = (double)INFINITY,
                                    .variant = UNSET, .deadline = (double)INFINITY};
    for (int id = 0; id < OPTION_COUNT; id++)
        arguments->counts[id] = UNSET;
    for (bool options_over = false; *words; words++) {
        if (!options_over && string_equal(*words, "--"))
            options_over = true;
        else if (!options_over && **words == '-')
            TRY(take_option(subcommand, &words, arguments, err));
        else if (subcommand->takes_more || (subcommand->operand && arguments->operand_count == 0))
            arguments->operands[arguments->operand_count++] = *words;
        else
            return error_set(err, ERR_INPUT, "\"%s\" is not expected here; see `%s --help`", *words,
                             command_line(subcommand).text);
    }
    if (arguments->operand_count > 0)
        arguments->operand = arguments->operands[0];
    else if (subcommand->operand && string_equal(subcommand->operand, "EXP") &&
             path_exists(CLI_USUAL_EXPERIMENT))
        arguments->operand = CLI_USUAL_EXPERIMENT;
    return check_whole(subcommand, arguments, err);
}
