/* A folder of images with their table among them, as Hugging Face and Roboflow make each split. */
#include "base/strings.h"
#include "data/formats/formats.h"

static bool has_table(const char *folder)
{
    struct listing listing;
    bool has = false;
    source_list_folder(folder, &listing, &(struct error){0});
    for (size_t i = 0; i < listing.count; i++)
        has |= candidates_resemble_labels(&listing.entries[i]) > 0;
    listing_free(&listing);
    return has;
}

static int resembles(const char *folder, const struct listing_entry *entry, enum split_kind split)
{
    static const char *const hugging_faces[SPLIT_COUNT][3] = {
        [SPLIT_VAL] = {"dev"}, [SPLIT_TEST] = {"eval", "evaluation"}};
    int likeness = names_include(hugging_faces[split], entry->name)
                       ? 1
                       : names_resemble_split(entry->name, split);
    return entry->is_folder && likeness && has_table(path_join(folder, entry->name).text) ? likeness
                                                                                          : 0;
}

const struct format format_described = {.resembles = resembles};

/* Without a table, a folder that has no folders is only good for scoring. */
static bool is_sure(struct source_options options, const char *folder, const char *table)
{
    return (options.train && string_equal(path_name(options.train->path), path_name(table))) ||
           (!options.is_for_scoring && folders_count(folder) == 0);
}

static enum status choose(struct source_options options, const char *folder,
                          const struct listing *listing, enum split_kind split, struct path *table,
                          struct error *err)
{
    struct progress quiet;
    TRY(candidates_choose(source_options_quiet(options, &quiet), folder, listing, NULL, split,
                          table, err));
    bool is_taken = *table->text && is_sure(options, folder, table->text);
    if (!is_taken)
        TRY(candidates_weigh_table(options, table->text, folder, split, &is_taken, err));
    *table = (struct path){""};
    return is_taken ? candidates_choose(options, folder, listing, NULL, split, table, err)
                    : STATUS_OK;
}

enum status described_find_table(struct source_options options, const char *folder,
                                 enum split_kind split, struct path *table, struct error *err)
{
    *table = (struct path){""};
    if (options.spec->layout == LAYOUT_FOLDERS ||
        path_exists(path_join(folder, FORMAT_TINY_IMAGENET_TABLE).text) ||
        (options.train && string_equal(options.train->path, folder)))
        return STATUS_OK;
    struct listing listing;
    enum status status = source_list_folder(folder, &listing, err);
    if (status == STATUS_OK)
        status = choose(options, folder, &listing, split, table, err);
    listing_free(&listing);
    return status;
}
