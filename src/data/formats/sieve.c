#include "data/formats/sieve.h"

#include <fnmatch.h>
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "data/formats/spelling.h"
#include "data/source.h"
#include "experiment/experiment.h"

/* Accents are composed, and bytes that are not text are \xNN, as JSON must have them. */
static struct path spell(const char *name)
{
    struct text printable = {0};
    text_add_printable(&printable, name);
    struct path spelt =
        unicode_normalise(printable.failed ? name : text_string(&printable), UNICODE_COMPOSED);
    text_free(&printable);
    return spelt;
}

static struct path locate(const struct sieve *sieve, const char *name)
{
    return path_join(*name == '/' ? "" : sieve->home, name);
}

static bool is_there(const struct sieve *sieve, const char *name)
{
    return (*name == '/' || sieve->home) && path_exists(locate(sieve, name).text);
}

/* Without ./ before it, a slash after it, or Windows' backslashes. */
static struct path trim(const struct sieve *sieve, const char *given)
{
    struct path name = path_format("%s", given);
    bool is_of_windows = !strstr(given, "\\x") && !is_there(sieve, given);
    for (char *at = name.text; is_of_windows && (at = strchr(at, '\\'));)
        *at = '/';
    for (size_t end = strlen(name.text); end > 1 && name.text[end - 1] == '/';)
        name.text[--end] = '\0';
    const char *rest = string_after(name.text, "./");
    return rest ? path_format("%s", rest) : name;
}

static enum status add_name(struct sieve *sieve, const char *name, int index, struct error *err)
{
    const char *key = pool_string(&sieve->pool, spell(name).text);
    if (!key)
        return error_memory(err);
    return dictionary_find(&sieve->names, key) >= 0
               ? STATUS_OK
               : dictionary_add(&sieve->names, key, index, err);
}

/* The name of a file that is there is no pattern, or a[1].jpg would take a1.jpg with it. */
static enum status add_entry(struct sieve *sieve, int index, struct error *err)
{
    struct sieve_entry *entry = &sieve->entries[index];
    struct path name = trim(sieve, sieve->spec->exclude.items[index]);
    entry->is_there = is_there(sieve, name.text);
    if (!(entry->text = pool_string(&sieve->pool, spell(name.text).text)))
        return error_memory(err);
    if (!entry->is_there && strpbrk(entry->text, "*?["))
        sieve->patterns[sieve->pattern_count++] = index;
    entry->is_used = dictionary_find(&sieve->names, entry->text) >= 0; /* its twin speaks for it */
    TRY(add_name(sieve, name.text, index, err));
    if (!entry->is_there)
        return STATUS_OK;
    /* It may be given by a roundabout way, as in ../photos/misc or cat//17.jpg. */
    return add_name(sieve, path_resolve(NULL, locate(sieve, name.text).text).text, index, err);
}

enum status sieve_open(struct sieve *sieve, const struct data_spec *spec, struct error *err)
{
    size_t count = (size_t)spec->exclude.count;
    struct path home =
        spec->exclude_home ? path_format("%s", spec->exclude_home) : experiment_data_folder(spec);
    *sieve = (struct sieve){spec};
    sieve->home = *home.text ? pool_string(&sieve->pool, home.text) : NULL;
    sieve->entries = pool_alloc(&sieve->pool, count, sizeof *sieve->entries);
    sieve->patterns = pool_alloc(&sieve->pool, count, sizeof *sieve->patterns);
    if ((*home.text && !sieve->home) || !sieve->entries || !sieve->patterns)
        return error_memory(err);
    for (int i = 0; i < spec->exclude.count; i++)
        TRY(add_entry(sieve, i, err));
    return merges_read(spec, &sieve->merges, err);
}

void sieve_close(struct sieve *sieve)
{
    dictionary_free(&sieve->names);
    dictionary_free(&sieve->known);
    dictionary_free(&sieve->strangers);
    merges_free(&sieve->merges);
    pool_free(&sieve->pool);
    *sieve = (struct sieve){0};
}

/* Tries the name and each folder that leads to it. A whole path meets only entries that are whole,
 * so that no pattern matches in the folders above the data. */
static bool matches(struct sieve *sieve, const char *given)
{
    struct path name = spell(given);
    bool is_matched = false;
    for (int i = 0; i < sieve->pattern_count; i++) {
        struct sieve_entry *entry = &sieve->entries[sieve->patterns[i]];
        if ((*entry->text == '/') == (*name.text == '/') &&
            fnmatch(entry->text, name.text, FNM_LEADING_DIR | FNM_NOESCAPE) == 0)
            is_matched = entry->is_used = true;
    }
    for (char *end = name.text + strlen(name.text); end; end = strrchr(name.text, '/')) {
        *end = '\0';
        int index = dictionary_find(&sieve->names, name.text);
        if (index >= 0)
            is_matched = sieve->entries[index].is_used = true;
    }
    return is_matched;
}

bool sieve_excludes(struct sieve *sieve, const char *path, bool is_folder)
{
    if (!sieve || sieve->names.count == 0)
        return false;
    struct path whole = path_resolve(NULL, path);
    bool is_excluded = matches(sieve, whole.text);
    if (sieve->home && *whole.text == '/')
        is_excluded |= matches(sieve, source_relate(sieve->home, whole.text).text);
    *(is_folder ? &sieve->folders : &sieve->files) += is_excluded;
    return is_excluded;
}

bool sieve_excludes_name(struct sieve *sieve, const char *name)
{
    bool is_excluded = sieve && sieve->names.count > 0 && matches(sieve, name);
    if (is_excluded)
        sieve->files++;
    return is_excluded;
}

bool sieve_passes_over(const struct sieve *sieve, const char *path, const char *label)
{
    return sieve && dictionary_find(&sieve->strangers, path) >= 0 &&
           dictionary_find(&sieve->known,
                           spelling_key(sieve->spec, merges_apply(&sieve->merges, label)).text) < 0;
}

/* One that is there may lie in a folder that another has excluded. */
void sieve_warn(const struct sieve *sieve, const char *example, struct text *warnings)
{
    int count = 0, first = 0;
    for (int i = 0; i < sieve->spec->exclude.count; i++)
        if (!sieve->entries[i].is_used && !sieve->entries[i].is_there && count++ == 0)
            first = i;
    if (count > 0)
        text_add_line(
            warnings, "data.exclude: \"%s\" matches nothing%s; the images have such names as %s",
            sieve->spec->exclude.items[first],
            count > 1 ? path_format(", nor do %s more", format_count(count - 1).text).text : "",
            example);
}
