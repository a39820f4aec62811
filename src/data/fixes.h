/* What a user has decided about some images, as a table with the columns file, action and label.
 * The data itself is never changed. An image goes by dataset_image_name(). */
#pragma once

#include "base/dictionary.h"
#include "base/memory.h"

#define FIXES_USUAL_FILE "fixes.csv"

enum fix_action { FIX_RELABEL, FIX_DROP, FIX_KEEP, FIX_NONE };

/* The spellings of the first three, ending in NULL. */
extern const char *const fix_action_names[];

struct fix {
    const char *file;
    enum fix_action action;
    const char *label; /* a class's name with FIX_RELABEL, and otherwise NULL */
    size_t line;       /* of the table, once it has been read from one */
};

/* One for each file, in the table's order. A zeroed one is empty. */
struct fixes {
    struct fix *items;
    size_t count, capacity;
    struct dictionary places;
    struct pool pool;
};

/* A table that is not there is empty. Call fixes_free() whatever the result. */
enum status fixes_read(const char *path, struct fixes *fixes, struct error *err);
void fixes_free(struct fixes *fixes);

/* The same in two steps. The first needs the file, and gives its bytes if they are sound. */
enum status fixes_load(const char *path, struct pool *pool, const char **text, struct error *err);
enum status fixes_from_text(const char *text, struct fixes *fixes, struct error *err);

/* Whether a file that is come across is such a table, sound or not, and so is none of labels. */
bool fixes_recognise(const char *path);

/* Or NULL. */
const struct fix *fixes_find(const struct fixes *fixes, const char *file);

/* Whether it is likely another data set's, if so many of its rows name no file that is there. */
static inline bool fixes_are_foreign(const struct fixes *fixes, int gone)
{
    return 2 * (size_t)gone > fixes->count;
}

/* In all but their files. */
bool fixes_agree(const struct fix *a, const struct fix *b);

/* Puts these in place of what the table says of their files, and makes it if need be. FIX_NONE
 * takes a decision back. They are on the disk when it returns, whatever else is in the table stays,
 * and any number of processes may do this at once. */
enum status fixes_record(const char *path, const struct fix *fixes, int count, struct error *err);
