/* The layouts that data comes in. Each file calls only those that come after it here:
 *
 *     described.c, candidates.c        choose among a folder's entries
 *     folders.c, lists.c               the formats that may hand over to a table
 *     folder_scan.h                    the walk through folders of images
 *     tables.c, cifar.c, idx.c, reid.c, shapes.c, classes.c
 *     cells.h, columns.h, sheet.h      what a table says
 *     manifest.h                       from rows to samples
 *     sieve.h, merges.h, spelling.h    what is left out, and which names are one class
 *     options.c, names.c */
#pragma once

#include "base/file.h"
#include "data/formats/sieve.h"
#include "data/formats/spelling.h"
#include "data/source.h"

enum { FORMAT_LARGEST_LIST = 2000000000 };
#define FORMAT_LARGEST_ARRAY 16e9 /* bytes of a file whose images are all kept in memory */
#define FORMAT_TINY_IMAGENET_TABLE "val_annotations.txt"

struct format {
    /* Whether the split at this path is of this format. */
    bool (*claims)(const char *path);
    /* Of the entries of a folder that holds a whole data set: 0 for one that is not this split, and
     * more the surer it is. */
    int (*resembles)(const char *folder, const struct listing_entry *entry, enum split_kind split);
    /* Reads the split at source->path. One that has no labels is left with no samples. */
    enum status (*read)(struct source *source, struct source_options options, struct error *err);
};

extern const struct format format_folders, format_list, format_table, format_cifar, format_idx;

/* options.c */

struct reading_choice {
    const char *meaning;     /* what follows "if" */
    const char *key, *value; /* of the data; or with no key, what to do instead */
};

/* Two readings of the data, of which the caller goes on with the first if this returns STATUS_OK.
 */
struct question {
    const char *path, *doubt;
    struct reading_choice first, second;
};

/* Stops with an error that names both readings, and how to choose each. The one exception is a run
 * that has begun, which cannot change how its data is read, and only gets a note. */
enum status question_ask(struct source_options options, struct question question,
                         struct error *err);

/* The same options for a first look, which asks and says nothing. `quiet` must outlive them. */
struct source_options source_options_quiet(struct source_options options, struct progress *quiet);

/* Whether data.prefer has this path's name; and the value that would make it so. */
bool source_options_prefer(struct source_options options, const char *path);
struct path source_options_preferring(struct source_options options, const char *path);

/* Whether a word such as NA is a missing label. `is_likely` is the first reading. */
enum status question_is_missing(struct source_options options, const char *path, const char *place,
                                const char *word, bool is_likely, bool *is_missing,
                                struct error *err);

/* Reads a table or a list, as data.encoding says. */
enum status source_read_text(struct source_options options, const char *path, struct text *contents,
                             struct error *err);

/* As listing_read(), less any table of fixes, which is no part of the data. */
enum status source_list_folder(const char *folder, struct listing *listing, struct error *err);

/* classes.c: makes one class of the spellings of one name, and spells it as the known ones do. */
enum status classes_unify(struct source *source, struct source_options options, struct error *err);

/* Gives each class the name that data.merge says, and makes one of those that then share a name. */
enum status classes_merge(struct source *source, const struct merges *merges, struct error *err);

/* The one known class that this is a spelling of; or UNSET. */
int classes_find_alike(struct known_classes known, const char *name);

/* candidates.c: the entries of a folder that could each be the data. */

/* Of those that `resembles` likes best, the one to read; empty if there is none. `format` reads
 * them, and is NULL if they are tables and lists that belong to no split. */
enum status candidates_choose(struct source_options options, const char *folder,
                              const struct listing *listing, const struct format *format,
                              enum split_kind split, struct path *chosen, struct error *err);

/* Whether a split's images, in `folder`, take their labels from `table` and not from their folders.
 */
enum status candidates_weigh_table(struct source_options options, const char *table,
                                   const char *folder, enum split_kind split, bool *is_taken,
                                   struct error *err);

/* How much an entry looks like a table of labels that belongs to no split; 0 if not at all. */
int candidates_resemble_labels(const struct listing_entry *entry);

/* described.c: a split's folder that holds its own table, such as train/metadata.csv. It only finds
 * such folders, which are then read as their tables. */
extern const struct format format_described;

/* Empty unless the folder's images take their labels from a table in it. */
enum status described_find_table(struct source_options options, const char *folder,
                                 enum split_kind split, struct path *table, struct error *err);

/* names.c: what people call things. Letter case never matters. */

/* "train", "valid" and the like, or UNSET. */
int names_split(const char *word);

/* For a format whose files are called train.txt, or less surely Train_labels.csv, trainLabels.csv
 * or train2017. */
int names_resemble_split(const char *file, enum split_kind split);

/* Whether a path is of what systems leave lying about, which is never data. */
bool names_are_litter(const char *path);

/* Whether a folder or a heading is for masks, thumbnails or the like. */
bool names_are_auxiliary(const char *name);

/* "Unlabeled" and the like. */
bool names_say_unlabelled(const char *name);

/* Whether one of the words is anywhere in the name. */
bool names_mention(const char *const *words, const char *name);

bool names_are_workbook(const char *path);
bool names_include(const char *const *list, const char *name);
bool names_have_extension(const char *const *extensions, const char *path);

/* folder_scan.c: how many folders are inside. One that cannot be read has some, so that reading it
 * gives the error. */
int folders_count(const char *path);

/* Takes each path that is a file, and the images inside each that is a folder. */
enum status folders_read_unlabelled(struct source *source, char *const *paths, int count,
                                    const struct progress *progress, struct error *err);

/* reid.c: a folder of re-identification data, whose query and gallery make one test split. */
bool sightings_are_in(const char *folder);
enum status sightings_read(const char *folder, struct source_options options,
                           struct source sources[SPLIT_COUNT], struct error *err);

/* shapes.c: the generated set, drawn at `shape`. */
enum status shapes_read(struct source *source, enum split_kind split, struct image_shape shape,
                        struct error *err);
