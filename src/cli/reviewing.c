#include "cli/reviewing.h"

#include "base/format.h"
#include "base/strings.h"
#include "data/fixes.h"

enum status reviewing_begin(struct reviewing *reviewing, const struct arguments *arguments,
                            struct error *err)
{
    const char *const *given = arguments->given;
    bool wants_output = given[OPTION_JSON] || given[OPTION_OUTPUT] || given[OPTION_FIX];
    *reviewing = (struct reviewing){0};
    if (given[OPTION_SCRIPT] && wants_output)
        return error_set(err, ERR_INPUT,
                         "--script controls the interactive review, so it cannot be used with "
                         "--json, -o or --fix");
    if (given[OPTION_SCRIPT])
        TRY(script_load(given[OPTION_SCRIPT], &reviewing->script, err));
    reviewing->is_wanted =
        reviewing->script || (!wants_output && !given[OPTION_HEADLESS] && ui_has_terminal());
    return reviewing->is_wanted ? viewer_open(&reviewing->viewer, reviewing->script, err)
                                : STATUS_OK;
}

void reviewing_end(struct reviewing *reviewing)
{
    viewer_close(&reviewing->viewer);
    script_free(reviewing->script);
}

static struct path tally(const struct fixes *fixes, const char *table)
{
    int counts[FIX_NONE + 1] = {0};
    for (size_t i = 0; i < fixes->count; i++)
        counts[fixes->items[i].action]++;
    return path_format("%s relabels %s, drops %s and keeps %s", table,
                       format_plural(counts[FIX_RELABEL], "image").text,
                       format_count(counts[FIX_DROP]).text, format_count(counts[FIX_KEEP]).text);
}

void reviewing_advise(struct reviewed reviewed, struct text *lines)
{
    const char *file = reviewed.is_experiment ? reviewed.name : CLI_USUAL_EXPERIMENT;
    struct path command = !reviewed.is_experiment && !path_exists(file)
                              ? path_format("stoker init %s", path_for_shell(reviewed.name).text)
                          : string_equal(file, CLI_USUAL_EXPERIMENT)
                              ? path_format("stoker train")
                              : path_format("stoker train %s", path_for_shell(file).text);
    if (reviewed.is_named_in_file)
        text_add_line(lines, "%s names that table, so its next run uses it.", file);
    else
        text_add_line(lines, "To use it: %s --set %s", command.text,
                      path_for_shell(path_format("data.fixes=%s", reviewed.table).text).text);
}

static enum status report(struct reviewed reviewed, int undecided, struct text *lines,
                          struct error *err)
{
    struct fixes fixes = {0};
    enum status status = fixes_read(reviewed.table, &fixes, err);
    struct path rest =
        undecided == 1 ? path_format("; 1 finding is undecided")
                       : path_format("; %s findings are undecided", format_count(undecided).text);
    if (status == STATUS_OK && fixes.count > 0) {
        text_add_line(lines, "%s%s.", tally(&fixes, reviewed.table).text,
                      undecided > 0 ? rest.text : "");
        reviewing_advise(reviewed, lines);
    } else if (status == STATUS_OK && undecided > 0) {
        text_add_line(lines, "Nothing was decided.");
    }
    fixes_free(&fixes);
    return status;
}

enum status reviewing_run(struct reviewing *reviewing, struct reviewed reviewed, struct text *lines,
                          struct error *err)
{
    struct ui_audit audit = {reviewed.findings, reviewed.name, reviewed.table};
    struct ui_result result = {0};
    viewer_run(&reviewing->viewer, (struct ui_options){.audit = &audit}, &result);
    if (result.failure.status == STATUS_OK)
        return report(reviewed, result.undecided, lines, err);
    *err = result.failure;
    return err->status;
}
