/* What the experiment says of how to read its data, and the questions that it leaves open. */
#include <string.h>

#include "base/encoding.h"
#include "base/strings.h"
#include "data/fixes.h"
#include "data/formats/formats.h"

static struct path describe(struct reading_choice choice)
{
    if (!choice.key)
        return path_format("%s, %s", choice.meaning, choice.value);
    return path_format(
        "%s, add --set %s", choice.meaning,
        path_for_shell(path_format("data.%s=%s", choice.key, choice.value).text).text);
}

enum status question_ask(struct source_options options, struct question question, struct error *err)
{
    if (!options.has_begun)
        return error_set(err, ERR_INPUT, "%.400s: %s. If %s; if %s", question.path, question.doubt,
                         describe(question.first).text, describe(question.second).text);
    progress_note(options.progress, "%s: %s. This run has begun, and takes it that %s",
                  question.path, question.doubt, question.first.meaning);
    return STATUS_OK;
}

struct source_options source_options_quiet(struct source_options options, struct progress *quiet)
{
    *quiet = options.progress ? *options.progress : (struct progress){0};
    quiet->note = NULL;
    return (struct source_options){options.spec, quiet, .has_begun = true};
}

bool source_options_prefer(struct source_options options, const char *path)
{
    return options.spec->prefer && strstr(path_format(",%s,", options.spec->prefer).text,
                                          path_format(",%s,", path_name(path)).text);
}

struct path source_options_preferring(struct source_options options, const char *path)
{
    const char *others = options.spec->prefer;
    return path_format("%s%s%s", others ? others : "", others ? "," : "", path_name(path));
}

enum status question_is_missing(struct source_options options, const char *path, const char *place,
                                const char *word, bool is_likely, bool *is_missing,
                                struct error *err)
{
    const struct reading_choice missing = {"those images have no label yet", "na", "missing"},
                                class = {"it is a class", "na", "class"};
    *is_missing = options.spec->na == NA_AUTO ? is_likely : options.spec->na == NA_MISSING;
    if (options.spec->na != NA_AUTO)
        return STATUS_OK;
    for (int i = 0; i < options.known.count; i++)
        *is_missing &= !string_equal(options.known.names[i], word);
    if (options.known.names)
        return STATUS_OK;
    struct path doubt = path_format("%s \"%s\" could be a class, or stand for none", place, word);
    return question_ask(options,
                        (struct question){path, doubt.text, is_likely ? missing : class,
                                          is_likely ? class : missing},
                        err);
}

enum status source_read_text(struct source_options options, const char *path, struct text *contents,
                             struct error *err)
{
    const char *other_way =
        options.has_begun
            ? ", as `iconv -f ENCODING -t UTF-8` does; the run goes on with the same data"
            : ", or if all of it is in one other encoding, name that, as in --set "
              "data.encoding=UTF-16 or --set data.encoding=WINDOWS-1252";
    TRY(file_read(path, FORMAT_LARGEST_LIST, contents, err));
    return encoding_decode(contents, options.spec->encoding, other_way, err) == STATUS_OK
               ? STATUS_OK
               : error_prefix(err, "%s", path);
}

enum status source_list_folder(const char *folder, struct listing *listing, struct error *err)
{
    static const char *const extensions[] = {".csv", ".tsv", ".tab", NULL};
    TRY(listing_read(folder, listing, err));
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        struct listing_entry entry = listing->entries[i];
        if (!entry.is_file || !names_have_extension(extensions, entry.name) ||
            !fixes_recognise(path_join(folder, entry.name).text))
            listing->entries[kept++] = entry;
    }
    listing->count = kept;
    return STATUS_OK;
}
