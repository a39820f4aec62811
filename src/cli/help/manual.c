/* stoker manual: the man page, which is also the manual's page of commands. */
#include "base/strings.h"
#include "base/system.h"
#include "cli/help/help.h"
#include "cli/options.h"

struct entry {
    const char *term, *meaning;
};

/* clang-format off */
static const struct entry exit_statuses[] = {
    {"0", "Done, or stopped as asked."},
    {"1", "The work failed: it diverged, a file could not be written, a script's `expect` failed, or a replay was `different`."},
    {"2", "Bad usage or input."},
    {"3", "A replay was `not comparable`."},
    {"75", "Stopped by `--time-limit`."},
    {"128 + N", "Stopped by signal N."},
    {NULL},
};

static const struct entry signals[] = {
    {"SIGTERM, SIGINT", "Save a checkpoint and exit. A second SIGINT exits at once."},
    {"SIGUSR1", "Save a checkpoint and continue training."},
    {"SIGHUP, or a terminal that dies", "The workbench closes and training continues. A paused run resumes."},
    {NULL},
};

static const struct entry variables[] = {
    {"`NO_COLOR`", "No colours."},
    {"`ESCDELAY`", "How many milliseconds to wait for the rest of a key's escape sequence (default: 25). Raise it if arrow keys act as Esc over a slow connection."},
    {"`LINES`, `COLUMNS`", "The terminal's size, used only if the terminal does not report one."},
    {"`COLORFGBG`", "If it names a light background, the workbench uses colours that suit one."},
    {"`LC_ALL`, `LC_CTYPE`, `LANG`", "A UTF-8 locale gives Braille charts; any other gives ASCII."},
    {"`XDG_CACHE_HOME`, `XDG_DATA_DIRS`, `STOKER_DATA_MIRROR`", "Where [named data sets](layouts.md#named-sets) are looked for. `XDG_CACHE_HOME` also holds downloads, and the cached features of linear probes."},
    {"`STOKER_FEATURES_MB`", "The maximum disk space for [cached features](probes.md#the-cache), in MB (default: 5000)."},
    {"`HF_HOME`, `HF_HUB_CACHE`, `HUGGINGFACE_HUB_CACHE`", "The location of the Hugging Face cache."},
    {"`HF_ENDPOINT`", "The address of a mirror of the Hugging Face Hub."},
    {"`HF_HUB_OFFLINE`, `TRANSFORMERS_OFFLINE`", "With `1`, `hf://` uses only the caches."},
    {"`HF_TOKEN`, `HUGGING_FACE_HUB_TOKEN`", "The access token for private repositories. If it is not set, the token comes from `HF_TOKEN_PATH` or from your Hugging Face login. It is sent only to the Hub's own host and port, and is never written to a file."},
    {"`HF_HUB_DISABLE_IMPLICIT_TOKEN`", "With `1`, no token is sent."},
    {"`HF_HUB_ETAG_TIMEOUT`", "How many seconds to wait for the Hub to say whether a file has changed (default: 10)."},
    {"`HF_HUB_DOWNLOAD_TIMEOUT`", "An attempt to [download](downloads.md), from any server, fails after this many seconds without data."},
    {"`CURL_CA_BUNDLE`, `REQUESTS_CA_BUNDLE`, `SSL_CERT_FILE`, `SSL_CERT_DIR`", "Your own CA certificates. As in curl, `SSL_CERT_DIR` is a folder of certificates, and is ignored if `CURL_CA_BUNDLE` is set."},
    {"`https_proxy`, `http_proxy`, `no_proxy`", "As for curl."},
    {"`ONEDNN_MAX_CPU_ISA`", "Limits oneDNN, and Stoker's own kernels with it, to an instruction set such as `AVX2`."},
    {"`GOMP_SPINCOUNT`, `OMP_WAIT_POLICY`", "How long an idle OpenMP thread busy-waits. If neither is set, Stoker sets `GOMP_SPINCOUNT` to 3000 and restarts itself, so set one of them under Valgrind."},
    {"`CUDA_VISIBLE_DEVICES`", "The GPUs that Stoker may use. Empty or `-1` means none."},
    {"`STOKER_MPI`", "With `0`, a process that [mpirun or srun](ranks.md) started runs on its own, without distributed training."},
    {"`STOKER_FONT`", "The font for plots and for a script's screenshots (default: DejaVu Sans Mono)."},
    {NULL},
};
/* clang-format on */

static void add_section(struct page *page, const char *title, const char *terms,
                        const struct entry *entries)
{
    page_heading(page, title);
    page_list(page, terms, "meaning");
    for (; entries->term; entries++)
        page_entry(page, entries->term, entries->meaning);
}

static void begin_meaning(struct text *meaning, const char *summary, const char *details)
{
    text_clear(meaning);
    text_printf(meaning, "%s.%s%s", summary, details ? " " : "", details ? details : "");
}

static void add_subcommand(struct page *page, const struct subcommand *subcommand,
                           struct text *meaning)
{
    char name[32];
    string_format(name, sizeof name, "stoker%s%s", *subcommand->name ? " " : "", subcommand->name);
    begin_meaning(meaning, subcommand->summary, subcommand->details);
    for (int id = 0, count = 0; id < OPTION_COUNT; id++)
        if (subcommand->options & OPTION_OF(id))
            text_printf(meaning, "%s `%s`", count++ ? "" : " Options:", options[id].name);
    page_entry(page, help_term(name, subcommand->operand).text, text_string(meaning));
    page->text.failed |= meaning->failed;
}

static void add_usage(struct page *page, const struct subcommand *const *subcommands,
                      const struct subcommand *bare)
{
    struct text meaning = {0};
    help_add_operands(page);
    page_list(page, "command", "does");
    add_subcommand(page, bare, &meaning);
    for (const struct subcommand *const *each = subcommands; *each; each++)
        add_subcommand(page, *each, &meaning);

    page_heading(page, "Options");
    page_paragraph(page, "Each command accepts only the options that are listed for it above, and "
                         "`--help` and `--version`.");
    page_list(page, "option", "meaning");
    for (const struct option *option = options; option < options + OPTION_COUNT; option++) {
        begin_meaning(&meaning, option->help, option->details);
        page_entry(page, help_term(option->name, option->value).text, text_string(&meaning));
        page->text.failed |= meaning.failed;
    }
    text_free(&meaning);
}

static void begin_man_page(struct page *page)
{
    text_printf(&page->text,
                ".TH STOKER 1 \"\" \"Stoker %s\"\n.nh\n.ad l\n"
                ".SH NAME\nstoker \\- a terminal workbench for training image models\n"
                ".SH SYNOPSIS\n.B stoker\n.RI [ COMMAND ]\n.RI [ OPTIONS ]\n",
                system_version());
    page_heading(page, "Description");
    page_paragraph(page, "Stoker trains image models, and shows a run batch by batch. "
                         "`stoker demo` trains one at once. For your own images, `stoker init "
                         "FOLDER` writes an experiment, and `stoker train` runs it. In the "
                         "workbench, `?` lists the keys.");
    page_heading(page, "Commands");
}

static void end_man_page(struct page *page)
{
    page_heading(page, "Files");
    page_paragraph(page,
                   "These are under the prefix that Stoker was installed in, such as `/usr`.");
    page_entry(page, "`share/doc/stoker/`", "The rest of the manual. Begin at `README.md`.");
    page_entry(page, "`share/stoker/experiments/`", "The shipped experiments, to copy.");
    page_entry(page, "`share/stoker/experiment.schema.json`", "Their JSON Schema, for editors.");
}

static void begin_markdown(struct page *page, const struct subcommand *const *subcommands)
{
    struct page example = {0};
    for (; *subcommands; subcommands++)
        if (string_equal((*subcommands)->name, "runs"))
            help_add_subcommand(&example, *subcommands);
    text_printf(&page->text,
                "# Commands\n\nThis page, which `stoker manual --markdown` writes, lists every "
                "command and option. In a terminal, `stoker help` describes one command:\n\n"
                "```text\n$ stoker help runs\n%s```\n",
                text_string(&example.text));
    text_free(&example.text);
}

int help_print_manual(const struct subcommand *const *subcommands, const struct subcommand *bare,
                      enum markup markup)
{
    struct page page = {.markup = markup};
    if (page.markup == MARKUP_ROFF)
        begin_man_page(&page);
    else
        begin_markdown(&page, subcommands);
    add_usage(&page, subcommands, bare);
    page_heading(&page, "Engine commands");
    page_paragraph(
        &page,
        "Send these to a live run with `stoker ctl`, or type them after `:` in the workbench.");
    help_add_engine_commands(&page);
    add_section(&page, "Exit status", "status", exit_statuses);
    add_section(&page, "Signals", "signal", signals);
    add_section(&page, "Environment", "variable", variables);
    if (page.markup == MARKUP_ROFF)
        end_man_page(&page);
    return cli_emit(&page.text, EXIT_DONE);
}
