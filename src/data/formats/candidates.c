/* Where two things in a folder could each be the data, finds out whether it matters, and asks. */
#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/strings.h"
#include "data/formats/formats.h"

/* Its being unfit is no error here, but leaves *is_sound false. Free `trial` whatever the result.
 */
static enum status try_table(struct source_options options, const char *path, enum split_kind split,
                             struct source *trial, bool *is_sound, struct error *err)
{
    const struct format *format = format_table.claims(path) ? &format_table : &format_list;
    struct progress quiet;
    *trial = (struct source){path, split};
    enum status status = format->read(trial, source_options_quiet(options, &quiet), err);
    *is_sound = status == STATUS_OK;
    return status == ERR_INPUT ? STATUS_OK : status;
}

static bool may_label_images(const struct source *trial, bool is_sound)
{
    return is_sound ? trial->sample_count > 0 : trial->names_images || trial->may_name_images;
}

int candidates_resemble_labels(const struct listing_entry *entry)
{
    const char *name = entry->name;
    bool is_named = names_mention((const char *const[]){"label", "annot", "meta", NULL}, name) ||
                    string_equal(name, "_classes.csv");
    if (!entry->is_file || strcasestr(name, "submission"))
        return 0;
    if (!format_table.claims(name)) /* Label Studio names an export for its project's number */
        return format_list.claims(name) &&
               (is_named || (string_after(name, "project-") && string_ends_with(name, ".json")));
    return 2 + 2 * is_named + (strcasestr(name, "sv") || string_ends_with(name, ".jsonl"));
}

struct selection {
    struct source_options options;
    const char *folder;
    const struct format *format;
    enum split_kind split;
    struct path *chosen;
    bool is_chosen_fit;
    struct hash_text contents; /* of the chosen table's images and labels */
};

static struct hash_text hash_rows(const struct source *table)
{
    struct hash hash;
    hash_begin(&hash);
    hash_add_string(&hash, table->contents.text);
    for (size_t i = 0; i < table->sample_count; i++)
        hash_add_string(&hash, table->samples[i].name);
    return hash_end(&hash);
}

/* Only a table that labels images is a rival, and only if it does so in another way. */
static enum status enter(struct selection *selection, const char *name, struct error *err)
{
    struct path path = path_join(selection->folder, name);
    struct source trial = {0};
    bool is_text = !selection->format || selection->format == &format_table ||
                   selection->format == &format_list,
         is_sound = false;
    enum status status =
        is_text ? try_table(selection->options, path.text, selection->split, &trial, &is_sound, err)
                : STATUS_OK;
    bool is_fit = !is_text || (may_label_images(&trial, is_sound) && !trial.only_describes &&
                               !names_are_workbook(name));
    struct hash_text contents = hash_rows(&trial);
    source_free(&trial);
    if (status != STATUS_OK || !is_fit)
        return status;
    if (!selection->is_chosen_fit) {
        *selection->chosen = path;
        selection->contents = contents;
        selection->is_chosen_fit = true;
        return STATUS_OK;
    }
    const char *first = path_name(selection->chosen->text);
    if ((is_sound && string_equal(contents.text, selection->contents.text)) ||
        file_is_same(path.text, selection->chosen->text))
        return STATUS_OK;
    struct source_options options = selection->options;
    struct path doubt = path_format(
        "both %s and %s could be the %s", first, name,
        selection->format ? path_format("%s split", split_names[selection->split]).text : "labels");
    return question_ask(
        options,
        (struct question){
            selection->folder,
            doubt.text,
            {"it is the first", "prefer", source_options_preferring(options, first).text},
            {"it is the second", "prefer", source_options_preferring(options, name).text}},
        err);
}

static int likeness(const struct selection *selection, const struct listing_entry *entry)
{
    enum { ABOVE_ALL = 100 };
    int usual = selection->format
                    ? selection->format->resembles(selection->folder, entry, selection->split)
                    : candidates_resemble_labels(entry);
    return usual > 0 && source_options_prefer(selection->options, entry->name) ? ABOVE_ALL : usual;
}

enum status candidates_choose(struct source_options options, const char *folder,
                              const struct listing *listing, const struct format *format,
                              enum split_kind split, struct path *chosen, struct error *err)
{
    struct selection selection = {options, folder, format, split, chosen};
    int best = 0, count = 0;
    *chosen = (struct path){""};
    for (size_t i = 0; i < listing->count; i++) {
        int own = likeness(&selection, &listing->entries[i]);
        if (own > best)
            *chosen = path_join(folder, listing->entries[i].name);
        count = own > best ? 1 : count + (own > 0 && own == best);
        best = MAX(best, own);
    }
    /* The files of IDX and CIFAR come gzipped and not, side by side. */
    if (count < 2 || format == &format_idx || format == &format_cifar)
        return STATUS_OK;
    for (size_t i = 0; i < listing->count; i++)
        if (likeness(&selection, &listing->entries[i]) == best)
            TRY(enter(&selection, listing->entries[i].name, err));
    return STATUS_OK;
}

struct pairing {
    struct dictionary folders; /* to each one's label */
    bool *has_folder;          /* by label */
    struct pool pool;
    bool agrees;
};

/* They agree if they part the images in the same way, whatever they call the parts. */
static enum status pair_labels(const struct source *table, const char *folder,
                               struct pairing *pairing, struct error *err)
{
    struct path top = path_join(path_resolve(NULL, folder).text, "");
    if (!(pairing->has_folder = pool_alloc(&pairing->pool, table->class_count + 1, sizeof(bool))))
        return error_memory(err);
    for (size_t i = 0; i < table->sample_count && pairing->agrees; i++) {
        const struct sample *sample = &table->samples[i];
        struct path path = path_resolve(NULL, source_locate(table, sample).text);
        if (!string_after(path.text, top.text))
            continue;
        char *rest = path.text + strlen(top.text);
        const char *name = strsep(&rest, "/");
        int label = rest ? dictionary_find(&pairing->folders, name) : UNSET;
        pairing->agrees =
            rest && !table->is_multi_label &&
            (label < 0 ? !pairing->has_folder[sample->label] : label == sample->label);
        pairing->has_folder[sample->label] = true;
        if (label < 0)
            TRY((name = pool_string(&pairing->pool, name))
                    ? dictionary_add(&pairing->folders, name, sample->label, err)
                    : error_memory(err));
    }
    return STATUS_OK;
}

/* For a table whose paths lead nowhere. */
static bool has_folders_of_labels(const struct source *table, const char *folder)
{
    for (size_t i = 0; i < table->class_count; i++)
        if (!path_is_folder(path_join(folder, table->classes[i]).text))
            return false;
    return table->class_count > 0;
}

static enum status agrees_with_folders(const struct source *trial, bool is_sound,
                                       const char *folder, bool *agrees, struct error *err)
{
    struct pairing pairing = {.agrees = is_sound || has_folders_of_labels(trial, folder)};
    enum status status = is_sound ? pair_labels(trial, folder, &pairing, err) : STATUS_OK;
    *agrees = pairing.agrees;
    dictionary_free(&pairing.folders);
    pool_free(&pairing.pool);
    return status;
}

enum status candidates_weigh_table(struct source_options options, const char *table,
                                   const char *folder, enum split_kind split, bool *is_taken,
                                   struct error *err)
{
    enum layout_choice layout = options.spec->layout;
    struct source trial;
    bool is_sound, agrees = true;
    *is_taken = false;
    for (enum split_kind other = SPLIT_VAL; other < SPLIT_COUNT; other++)
        if (other != split && names_resemble_split(table, other))
            return STATUS_OK;
    if (!*table || layout == LAYOUT_FOLDERS)
        return STATUS_OK;
    enum status status = try_table(options, table, split, &trial, &is_sound, err);
    if (status == STATUS_OK && may_label_images(&trial, is_sound)) {
        *is_taken = layout == LAYOUT_TABLE || (is_sound && (trial.uses_label || trial.uses_file));
        if (!*is_taken && !trial.only_describes)
            status = agrees_with_folders(&trial, is_sound, folder, &agrees, err);
    }
    source_free(&trial);
    *is_taken |= !agrees && folders_count(folder) < 2;
    if (status != STATUS_OK || agrees || *is_taken)
        return status;
    struct path doubt = path_format("its folders could be the classes, but %.300s %s", table,
                                    is_sound ? "labels their images otherwise"
                                             : "may hold other labels for their images");
    return question_ask(options,
                        (struct question){folder,
                                          doubt.text,
                                          {"the folders are the classes", "layout", "folders"},
                                          {"that file has the labels", "layout", "table"}},
                        err);
}
