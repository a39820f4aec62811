/* A folder into which a model has sorted images, as links: DIR/CLASS/NAME, or DIR/unsure/NAME.
 *
 * Where a link lies is its image's label, whoever put it there, and an image with no link is
 * dropped. A hidden folder has what the links cannot say: a record of the guesses, and a table of
 * fixes that tells an accepted guess from one that nobody has seen. A link is moved before that
 * table is written, and opening makes the table agree with the links, so a kill loses nothing.
 *
 * The links are symbolic. Hard ones cannot cross file systems, are mostly forbidden to another
 * user's files, and would not say where an image came from.
 *
 * One process has a folder open at a time, and one thread uses it. A zeroed one is closed.
 * Each file calls only those after it: adding.c, dealing.c, sorted.c, placing.c, record.c. */
#pragma once

#include <stdint.h>

#include "base/path.h"
#include "data/fixes.h"

#define SORTED_UNSURE "unsure"
#define SORTED_OWN ".stoker-sorted"

enum { SORTED_MOST_GUESSES = 5 };

struct guess {
    const char *label;
    double probability;
};

struct sorted_image {
    const char *name; /* of its link, which no other in any of the folders has */
    const char *original;
    uint64_t contents;                         /* a hash of the file that was guessed at */
    struct guess guesses[SORTED_MOST_GUESSES]; /* at least one, the likeliest first */
    int guess_count;
    bool is_unsure;
    bool is_pending; /* its link is yet to be put where the guess says */

    /* These are found by looking. */
    const char *folder;     /* that has its link, or NULL */
    bool is_doubted;        /* the guess was sure, but the user has put it among the unsure */
    enum fix_action action; /* FIX_KEEP accepts the guess */
    const char *label;      /* with FIX_RELABEL */
};

struct sorted {
    struct path path;
    const char *run, *data; /* that the latest guesses came from, and its images; or NULL */
    const char **classes;   /* the models', and those that the user has named */
    struct sorted_image *images;
    size_t class_count, class_capacity, count, capacity;
    struct dictionary by_class, by_name, by_original;
    struct dictionary strangers; /* the names of what else is in the folders */
    bool is_open;
    int lock;
    struct pool pool;
};

bool sorted_recognise(const char *path);

/* The second also takes a folder that is empty or not there. Call sorted_close() whatever the
 * result. */
enum status sorted_open(struct sorted *sorted, const char *path, struct error *err);
enum status sorted_create(struct sorted *sorted, const char *path, struct error *err);
void sorted_close(struct sorted *sorted);

/* The table of fixes, whose files are the links' names. */
struct path sorted_table(const struct sorted *sorted);

/* Moves the link as the decision has it. The caller then records that in the table. */
enum status sorted_decide(struct sorted *sorted, struct fix fix, struct error *err);

/* Makes the table say what has been decided of each image. */
enum status sorted_write_table(const struct sorted *sorted, struct error *err);

/* Whether it lies among the unsure for as long as it is undecided. */
static inline bool sorted_is_unsure(const struct sorted_image *image)
{
    return image->is_unsure || image->is_doubted;
}

/* The class in whose folder it lies, or NULL. */
const char *sorted_label(const struct sorted_image *image);

/* The class of which a typed name is a spelling; or else that name. */
const char *sorted_spell_class(const struct sorted *sorted, const char *name);

/* Fills `order` with the images' numbers: the unsure first, and then the least sure. */
void sorted_rank(const struct sorted *sorted, int *order);

struct sorted_tally {
    int unsure, unchecked; /* the undecided: with no class, and in that of their guess */
    int accepted, corrected, dropped;
};

struct sorted_tally sorted_count(const struct sorted *sorted);

static inline int sorted_labelled(struct sorted_tally tally)
{
    return tally.unchecked + tally.accepted + tally.corrected;
}
