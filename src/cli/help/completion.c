/* stoker completion: a script for bash or zsh. Both hold one function, _stoker_offers, that says
 * what may stand for an operand or follow an option. */
#include <string.h>

#include "cli/help/help.h"
#include "cli/options.h"
#include "experiment/schema.h"
#include "experiment/shipped.h"
#include "protocol/command.h"

static void add_experiments(struct text *script)
{
    for (const struct shipped_experiment *shipped = shipped_experiments; shipped->name; shipped++)
        text_printf(script, " %s", shipped->name);
}

static void add_engine_commands(struct text *script)
{
    for (int i = 0; i < COMMAND_SPELLED_COUNT; i++)
        text_printf(script, " %s", command_helps[i].name);
}

static void add_setting(void *script, const char *key, const char *value)
{
    text_printf(script, " %s=%s", key, value);
}

static void add_settings(struct text *script)
{
    schema_each_setting(add_setting, script);
}

static void add_shells(struct text *script)
{
    text_add(script, "bash zsh");
}

/* By the names that the help gives to operands and values. Any other has nothing to offer. */
static const struct placeholder {
    const char *name;
    const char *paths;                      /* "files", "folders" or "" */
    void (*add_words)(struct text *script); /* or NULL */
} placeholders[] = {
    {"EXP", "files", add_experiments},
    {"MODEL", "files"},
    {"DATA", "files"},
    {"DATA|EXP", "files"},
    {"IMAGE", "files"},
    {"PATH", "files"},
    {"FILE", "files"},
    {"FILE.png", "files"},
    {"RUN", "folders"},
    {"DIR", "folders"},
    {"COMMAND", "", add_engine_commands},
    {"KEY=VALUE", "", add_settings},
    {"SHELL", "", add_shells},
};

/* What an option's value is called in _stoker_offers. */
static const char *offer_name(const struct option *option)
{
    return option->choices ? option->name : option->value;
}

static void add_offers(struct text *script)
{
    text_add(script, "_stoker_offers() {\n    case $1 in\n");
    for (int i = 0; i < COUNT_OF(placeholders); i++) {
        text_printf(script, "    '%s') paths='%s' offered='", placeholders[i].name,
                    placeholders[i].paths);
        if (placeholders[i].add_words)
            placeholders[i].add_words(script);
        text_add(script, "' ;;\n");
    }
    for (const struct option *option = options; option < options + OPTION_COUNT; option++)
        if (option->choices)
            text_printf(script, "    %s) offered='%s' ;;\n", option->name, option->choices);
    text_add(script, "    esac\n}\n\n");
}

struct operand {
    const char *name; /* not terminated */
    int length;
    bool repeats;
};

/* Takes the next from such a list as "MODEL IMAGE..." or "[DIR]", which may be NULL. */
static bool next_operand(const char **list, struct operand *operand)
{
    if (!*list || !**list)
        return false;
    operand->name = *list + strspn(*list, " [");
    operand->length = (int)strcspn(operand->name, " ].");
    operand->repeats = operand->name[operand->length] == '.';
    *list = operand->name + strcspn(operand->name, " ");
    return true;
}

static void add_bash_subcommand(struct text *script, const struct subcommand *subcommand)
{
    text_printf(script, "    %s) options='", subcommand->name);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (option_applies(subcommand, id))
            text_printf(script, " %s", options[id].name);
    text_add(script, "' operands=(");
    struct operand operand = {0};
    for (const char *list = subcommand->operand; next_operand(&list, &operand);)
        text_printf(script, " '%.*s'", operand.length, operand.name);
    text_printf(script, " ) more='%.*s' ;;\n", operand.repeats ? operand.length : 0,
                operand.repeats ? operand.name : "");
}

/* Bash cuts words at "=" and ":", and replaces only what follows the last. */
static const char bash_ending[] =
    "    for ((i = 2; i <= COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if [[ $word =~ ^[=:]+$ || ($word && ${COMP_WORDS[i - 1]} =~ ^[=:]+$) ]]; then\n"
    "            words[-1]+=$word\n"
    "        else words+=(\"$word\"); fi\n"
    "    done\n"
    "    local current=${words[-1]} expected='' position=0\n"
    "    for word in \"${words[@]:1:${#words[@]}-1-(COMP_CWORD > 1)}\"; do\n"
    "        if [[ -n $expected ]]; then expected=''\n"
    "        elif [[ $word == -* ]]; then expected=${values[$word]-}\n"
    "        else position=$((position + 1)); fi\n"
    "    done\n"
    "    if ((COMP_CWORD == 1)); then offered=\"$commands help --help --version\"\n"
    "    elif [[ -n $expected ]]; then _stoker_offers \"$expected\"\n"
    "    elif [[ $current == --*=* ]]; then\n"
    "        _stoker_offers \"${values[${current%%=*}]-}\"\n"
    "        current=${current#*=}\n"
    "    elif [[ $current == -* ]]; then offered=$options\n"
    "    else _stoker_offers \"${operands[position]-$more}\"; fi\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$offered\" -- \"$current\")\n"
    "    if [[ $current == *=* && \"$offered \" == *\" ${current%%=*}= \"* ]]; then\n"
    "        COMPREPLY=() current=${current#*=} paths=files # any value, so perhaps a path\n"
    "    fi\n"
    "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace\n"
    "    if [[ -n $paths ]]; then\n"
    "        [[ $paths == files ]] && paths=-f || paths=-d\n"
    "        mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen \"$paths\" -- \"$current\")\n"
    "        compopt -o filenames\n"
    "    fi\n"
    "    word=${current%\"${current##*[=:]}\"}\n"
    "    COMPREPLY=(\"${COMPREPLY[@]#\"$word\"}\")\n"
    "}\n"
    "\n"
    "complete -F _stoker stoker\n";

static void add_bash(struct text *script, const struct subcommand *const *subcommands)
{
    text_add(script, "# Completion for stoker, written by `stoker completion bash`.\n");
    add_offers(script);
    text_add(script, "_stoker() {\n    local commands='");
    for (const struct subcommand *const *each = subcommands; *each; each++)
        text_printf(script, " %s", (*each)->name);
    text_add(script, "'\n    local -A values=(");
    for (const struct option *option = options; option < options + OPTION_COUNT; option++)
        if (option->value)
            text_printf(script, " [%s]='%s'", option->name, offer_name(option));
    text_add(script, " )\n    local options='' operands=() more='' offered='' paths='' word i "
                     "words=(\"${COMP_WORDS[1]}\")\n    case ${words[0]} in\n");
    for (const struct subcommand *const *each = subcommands; *each; each++)
        add_bash_subcommand(script, *each);
    text_printf(script, "    esac\n%s", bash_ending);
}

/* As it must stand inside single quotes, and in a description there. */
static void add_zsh_words(struct text *script, const char *words)
{
    for (; *words; words++)
        if (*words == '\'')
            text_add(script, "'\\''");
        else
            text_printf(script, "%s%c", strchr("[]:", *words) ? "\\" : "", *words);
}

static void add_zsh_subcommand(struct text *script, const struct subcommand *subcommand)
{
    text_printf(script, "    %s) _arguments -S", subcommand->name);
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option *option = &options[id];
        if (!option_applies(subcommand, id))
            continue;
        bool joins = option->value && option->name[1] == '-';
        text_printf(script, " \\\n        '%s%s%s[", id == OPTION_SET ? "*" : "", option->name,
                    joins ? "=" : "");
        add_zsh_words(script, option->help);
        text_add(script, "]");
        if (option->value)
            text_printf(script, ":%s: _stoker_value %s", option->value, offer_name(option));
        text_add(script, "'");
    }
    struct operand operand;
    for (const char *list = subcommand->operand; next_operand(&list, &operand);)
        text_printf(script, " \\\n        '%s:%.*s: _stoker_value %.*s'",
                    operand.repeats ? "*" : "", operand.length, operand.name, operand.length,
                    operand.name);
    text_add(script, " ;;\n");
}

static const char zsh_value[] =
    "_stoker_value() {\n"
    "    local offered paths\n"
    "    _stoker_offers $1\n"
    "    if [[ $PREFIX == *=* && \"$offered \" == *\" ${PREFIX%%=*}= \"* ]]; then\n"
    "        compset -P 1 '*=' # any value, so perhaps a path\n"
    "        offered='' paths=files\n"
    "    fi\n"
    "    compadd -S '' -- ${(M)${=offered}:#*=}\n"
    "    compadd -- ${${=offered}:#*=}\n"
    "    case $paths in\n"
    "    files) _files ;;\n"
    "    folders) _files -/ ;;\n"
    "    esac\n"
    "    (( compstate[nmatches] ))\n"
    "}\n\n";

static void add_zsh(struct text *script, const struct subcommand *const *subcommands)
{
    text_add(script, "#compdef stoker\n# Written by `stoker completion zsh`.\n");
    add_offers(script);
    text_printf(script, "%s_stoker() {\n    local -a described=(\n", zsh_value);
    for (const struct subcommand *const *each = subcommands; *each; each++) {
        text_printf(script, "        '%s:", (*each)->name);
        add_zsh_words(script, (*each)->summary);
        text_add(script, "'\n");
    }
    text_add(script, "    )\n"
                     "    if (( CURRENT == 2 )); then _describe command described; return; fi\n"
                     "    shift words\n    (( CURRENT-- ))\n    case $words[1] in\n");
    for (const struct subcommand *const *each = subcommands; *each; each++)
        add_zsh_subcommand(script, *each);
    text_add(script, "    esac\n}\n\n# Loaded on demand, or sourced.\n"
                     "if [[ $funcstack[1] == _stoker ]]; then _stoker \"$@\"; "
                     "else compdef _stoker stoker; fi\n");
}

int help_print_completion(const struct subcommand *const *subcommands, const char *shell)
{
    struct text script = {0};
    struct error err;
    if (string_equal(shell, "bash")) {
        add_bash(&script, subcommands);
    } else if (string_equal(shell, "zsh")) {
        add_zsh(&script, subcommands);
    } else {
        error_format(&err, ERR_INPUT, "\"%s\" is not bash or zsh", shell);
        return cli_fail(&err);
    }
    return cli_emit(&script, EXIT_DONE);
}
