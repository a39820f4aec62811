/* A sorted folder's guesses under review. A place is an image's position in the order in which they
 * are shown, which stays as it was at the start. */
#pragma once

#include "sorting/sorted.h"
#include "ui/review/album.h"
#include "ui/review/desk.h"
#include "ui/ui.h"
#include "ui/widgets/choices.h"

struct guesswork {
    struct sorted *sorted;
    const int *order;
    int count, place;
    struct desk desk; /* whose decisions move the links */
    struct album album;
    const char **classes; /* as guesswork_classes() last gave them */
    size_t class_capacity;
};

/* The caller frees *out; it is NULL on failure. */
enum status guesswork_new(const struct ui_guesses *guesses, struct guesswork **out,
                          struct error *err);
void guesswork_free(struct guesswork *work);

static inline const struct sorted_image *guesswork_image(const struct guesswork *work, int place)
{
    return &work->sorted->images[work->order[place]];
}

/* The first at `place` or after it, going round; UNSET if all are decided. */
int guesswork_find_undecided(const struct guesswork *work, int place);

/* Every class, with the guesses for the image under the cursor first. None if memory ran out. */
struct choices guesswork_classes(struct guesswork *work);
