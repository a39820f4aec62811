/* How a run's data has changed, from its inventory then and now. */
#pragma once

#include "base/json_writer.h"
#include "data/inventory.h"

/* An image may be both relabelled and edited. One that is `moved` has only another name, or lies in
 * another of the data's splits. A zeroed one says that nothing has changed. */
struct changes {
    int added, removed, relabelled, edited, moved;
    int added_held; /* of the added ones, those that are held out */
    struct name_list new_classes, lost_classes;
};

/* Sets the counts. */
enum status changes_count(const struct inventory *was, const struct inventory *is,
                          struct changes *changes, struct error *err);

/* Sets the lists, which come from the pool and borrow the names. */
enum status changes_list_classes(struct name_list was, struct name_list is, struct pool *pool,
                                 struct changes *changes, struct error *err);

bool changes_are_any(const struct changes *changes);

/* In a phrase: "new class: frog; 300 images added, 2 relabelled". */
void changes_describe(const struct changes *changes, struct text *text);

/* As members of the object that is being written. */
void changes_write(const struct changes *changes, struct json_writer *writer);
