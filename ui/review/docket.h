/* An audit's findings under review: which of them are decided, and where the user is among those of
 * each kind. A place is a finding's number in the whole list. */
#pragma once

#include "findings/findings.h"
#include "ui/review/album.h"
#include "ui/review/desk.h"
#include "ui/ui.h"

struct docket {
    const struct findings *findings;
    const char *name;
    const char **files; /* for each place, its image's name */
    struct shelf {
        int first, count, decided;
        int row; /* of the cursor, counted from `first` */
    } shelves[FINDING_KINDS];
    struct desk desk;
    struct error complaint; /* if the table could not be read at the start */
    struct album album;
    struct pool pool;
};

/* The caller frees *out; it is NULL on failure. */
enum status docket_new(const struct ui_audit *audit, struct docket **out, struct error *err);
void docket_free(struct docket *docket);

/* As the table spells it. */
struct path docket_row_name(const struct docket *docket, int image);

/* What has been decided about the image of the finding there. */
static inline struct fix docket_decision(const struct docket *docket, int place)
{
    return desk_find(&docket->desk, docket->files[place]);
}

/* After the desk has changed. */
void docket_recount(struct docket *docket);
int docket_count_undecided(const struct docket *docket);

/* The first at `place` or after it, going round; UNSET if all are decided. */
int docket_find_undecided(const struct docket *docket, int place);

/* The place of the finding on the image's label, if that is undecided; or else UNSET. */
int docket_find_doubt(const struct docket *docket, int image);

/* Whether it is one of a pair, and every image that it is paired with is dropped. */
bool docket_is_last_copy(const struct docket *docket, int image);
