#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/path.h"
#include "base/strings.h"
#include "base/system.h"
#include "cli/cli.h"
#include "cli/help/help.h"
#include "cli/subcommands.h"
#include "proof/examiner.h"
#include "train/workers.h"
#include "ui/ui.h"
#include "workload/device.h"
#include "workload/worker.h"

static int print_version(void)
{
    char build[192];
    system_build_name(build, sizeof build);
    printf("stoker %s\n", build);
    return EXIT_DONE;
}

static int print_help(const char *name)
{
    const struct subcommand *named;
    struct error err;
    if (!name)
        return help_print_overview(subcommands);
    return subcommands_find(name, &named, &err) == STATUS_OK ? help_print(named) : cli_fail(&err);
}

/* Only the leader has an exit status to speak of, which the launcher passes on. */
static int run(const struct subcommand *subcommand, const struct arguments *arguments)
{
    struct error err;
    if (subcommand->ranks == RANKS_APART)
        return subcommand->run(arguments);
    if (comm_begin(&err) != STATUS_OK)
        return cli_fail(&err);
    int exit_status = EXIT_DONE;
    if (comm_leads() || subcommand->ranks == RANKS_TOGETHER) {
        exit_status = subcommand->run(arguments);
    } else if (worker_run(&cli_progress, &err) != STATUS_OK) {
        exit_status = cli_fail(&err);
        workers_abandon();
    }
    if (comm_leads() && subcommand->ranks == RANKS_LED)
        workers_broadcast(&(struct work){WORK_LEAVE});
    comm_end(workers_are_in_step(), exit_status);
    return exit_status;
}

/* Left alone, an OpenMP thread that waits for another spins for milliseconds, and where cores are
 * shared it does so in the very time that the other needs. libgomp reads how long to spin only as
 * it loads, so the program starts again to tell it. If that cannot be done, it carries on. */
static void limit_spinning(char **words)
{
    bool is_loader_run_by_hand = getauxval(AT_BASE) == 0; /* the program's file is then not ours */
    if (getenv("GOMP_SPINCOUNT") || getenv("OMP_WAIT_POLICY") || is_loader_run_by_hand)
        return;
    setenv("KMP_BLOCKTIME", "1", false); /* the same, in milliseconds, for clang's OpenMP */
    if (setenv("GOMP_SPINCOUNT", "3000", true) == 0)
        execv(system_program().text, words);
}

/* The ncurses in the tarball and the wheel files them in another way than the system's does. */
static void use_own_terminal_descriptions(void)
{
    struct path folder = path_folder(system_program().text);
    const char *others = getenv("TERMINFO_DIRS");
    setenv("TERMINFO_DIRS",
           path_format("%s/../share/stoker/terminfo:%s", folder.text, others ? others : "").text,
           true);
}

int main(int count, char **words)
{
    limit_spinning(words);
    if (STOKER_PORTABLE)
        use_own_terminal_descriptions();
    if (count == 4 && string_equal(words[1], EXAMINER_WORD)) {
        device_serve_as_examiner(words[2], words[3]);
        return EXIT_DONE;
    }
    bool is_bare = count < 2 ? ui_has_terminal() : string_after(words[1], "--script") != NULL;
    static const char *const ways_to_ask[] = {"--help", "-h", "help", NULL};
    if (!is_bare && (count < 2 || string_index(ways_to_ask, words[1]) >= 0))
        return print_help(count > 2 && *words[2] != '-' ? words[2] : NULL);
    if (!is_bare && string_equal(words[1], "--version"))
        return print_version();

    const struct subcommand *subcommand = &subcommand_workbench;
    struct arguments arguments;
    struct error err;
    if ((!is_bare && subcommands_find(words[1], &subcommand, &err) != STATUS_OK) ||
        arguments_parse(subcommand, words + 2 - is_bare, &arguments, &err) != STATUS_OK)
        return cli_fail(&err);
    if (arguments.given[OPTION_VERSION])
        return print_version();
    return arguments.given[OPTION_HELP] ? help_print(subcommand) : run(subcommand, &arguments);
}
