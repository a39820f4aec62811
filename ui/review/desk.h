/* The user's table of fixes, as it is on disk, and the way back from each change that was made
 * here. Nothing shows in `fixes` before it has been saved. A zeroed desk is closed. */
#pragma once

#include "base/path.h"
#include "data/fixes.h"

/* That one key decides on: an image, and perhaps its twin. */
enum { DESK_MOST_AT_ONCE = 2 };

struct desk {
    struct path table;
    struct fixes fixes;
    struct fixes applied; /* those that made the labels which are shown */
    struct undoing {
        struct fix before[DESK_MOST_AT_ONCE];
        int count;
        int place; /* where the view was */
    } * undoings;
    size_t undoing_count, undoing_capacity;
    struct pool pool;

    /* Carries out a decision, before the table is written. It may be NULL. */
    enum status (*enact)(void *subject, struct fix fix, struct error *err);
    void *subject;
};

/* Neither file need be there. After a failure it is open still, with no decisions. */
enum status desk_open(struct desk *desk, const char *table, const char *applied, struct error *err);
void desk_close(struct desk *desk);

/* Takes in what others have decided. After a failure it is as it was. */
enum status desk_read(struct desk *desk, struct error *err);

/* Its action is FIX_NONE if there is none. Its label lasts until the next reading or change. */
struct fix desk_find(const struct desk *desk, const char *file);

/* What to record so that an image stays, under the label that is shown, which may be NULL. That may
 * take a relabelling, since `keep` stands for the label in the data. */
struct fix desk_keeping(const struct desk *desk, const char *file, const char *label);

enum status desk_decide(struct desk *desk, const struct fix *fixes, int count, int place,
                        struct error *err);

/* There must be something to undo. *undone lasts until the next change. */
enum status desk_undo(struct desk *desk, const struct undoing **undone, struct error *err);
