/* The evaluations of a run that the workbench can lay hands on, and which model `stoker export`
 * would write. They are told apart by their keys, and never by the file that they came in, so a
 * view that is out of date cannot pass for another. A zeroed shelf is empty. */
#pragma once

#include "review/casebook.h"

/* Of two with one key, the earlier here is preferred. */
enum shelf_place {
    SHELF_SCORED, /* three that other processes have made for this viewer, always in f32 */
    SHELF_BEST = SHELF_SCORED + 3, /* these three are the run's files under views/ */
    SHELF_TEST,
    SHELF_LATEST,
    SHELF_CHECKPOINT, /* the rest have only scores */
    SHELF_SUMMARY_TEST,
    SHELF_SUMMARY_VAL,
    SHELF_OLD_VIEW,
    SHELF_PLACES
};

struct shelf {
    struct volume {
        struct casebook book;
        int edition;     /* changes whenever the book does, and is 0 until there has been one */
        double modified; /* its file */
    } volumes[SHELF_PLACES];
    int editions;
    struct exported {
        bool exists, is_best; /* or else it is the latest checkpoint */
        int64_t step;
        enum variant variant;
    } exported;
};

/* Reads what has changed. It leaves `spared` as it is, which may be NULL. */
void shelf_refresh(struct shelf *shelf, const char *run, const struct volume *spared);
void shelf_clear(struct shelf *shelf);

/* Takes in a casebook's bytes, in place of the oldest that came so. */
enum status shelf_add(struct shelf *shelf, const struct text *bytes, const struct volume **added,
                      struct error *err);

/* Both give NULL if there is none. */
const struct volume *shelf_find(const struct shelf *shelf, struct casebook_key key);
const struct volume *shelf_latest(const struct shelf *shelf);

static inline struct casebook_key shelf_exported_key(const struct shelf *shelf, int split)
{
    return (struct casebook_key){shelf->exported.step, shelf->exported.variant, split};
}

static inline bool shelf_is_exported(const struct shelf *shelf, struct casebook_key key)
{
    return shelf->exported.exists && casebook_key_equal(key, shelf_exported_key(shelf, key.split));
}
