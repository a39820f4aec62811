/* Builds a source from a file that names images and their labels: a list, a table or JSON. */
#pragma once

#include "base/dictionary.h"
#include "data/formats/formats.h"

struct manifest {
    struct source *source;
    struct source_options options;
    const char *unit;       /* what an entry's number counts, for messages */
    struct text contents;   /* the file, as UTF-8 */
    bool has_fixed_classes; /* in the order in which they were declared */
    bool has_label_twice;   /* some entry does */
    bool has_annotators;    /* so that an image's rows are opinions */
    bool keeps_unlabelled;

    struct dictionary classes;
    struct dictionary files, labelled_later; /* to the first sample; the first that has a label */
    struct pool pool;
    int *pending;     /* the next image's labels */
    bool *is_pending; /* the same, by class */
    size_t pending_count, pending_capacity, is_pending_capacity;
    struct hash hash;
    size_t missing_count;
    struct error first_missing;

    struct {
        size_t count, number; /* of entries that give an image other labels; and the first's */
        const char *name;
    } conflicts;

    struct listing beside; /* the file's folder, once it is needed */
    bool has_looked_beside;
    const char *folder; /* the entry of that which holds the root, or NULL */
};

/* Reads the source's file, has `parse` go through it, and completes the source. Errors get the
 * file's name. */
enum status manifest_read(struct source *source, struct source_options options,
                          enum status (*parse)(struct manifest *manifest, struct error *err),
                          struct error *err);

enum status manifest_declare(struct manifest *manifest, const char *class, struct error *err);

/* Gives the next image a label. */
enum status manifest_label(struct manifest *manifest, const char *class, struct error *err);

/* `group` may be NULL. `number` is the entry's, and `share` how far through the file it is. */
enum status manifest_add(struct manifest *manifest, const char *name, const char *group,
                         size_t number, double share, struct error *err);

/* locate.c: from a name in the file to an image on disk. */

struct found {
    struct path name; /* under the root */
    int64_t bytes;
};

/* The file that a name leads to: beside the list, in a folder beside it, or from its parent. Empty
 * if there is none. */
struct path manifest_locate(struct manifest *manifest, const char *name);

/* If the name leads to a file in that way, makes the source's root the folder that it starts from.
 */
enum status manifest_settle_root(struct manifest *manifest, const char *name, struct error *err);

/* Once there is a root. */
bool manifest_find_file(const struct manifest *manifest, const char *name, struct found *found);

/* repeats.c: images that several entries name. The first is told of each new sample, and the
 * second may then make one sample of each image's. */
enum status manifest_note_repeat(struct manifest *manifest, size_t number, struct error *err);
enum status manifest_settle_repeats(struct manifest *manifest, struct error *err);
