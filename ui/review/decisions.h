/* The keys that decide on an image, and what they do, for any view that puts images up for that: an
 * audit's findings, a run's mistakes, and a sorted folder's guesses. */
#pragma once

#include "ui/review/desk.h"
#include "ui/view.h"

/* The image under the cursor. All is borrowed from the view. */
struct matter {
    struct desk *desk;
    int place;
    const char *file;
    const char *label;     /* NULL unless it has exactly one */
    const char *suggested; /* a class, or NULL */
    bool suggests_drop;
    struct choices classes; /* none if it cannot be relabelled */
    struct path twin;       /* of which it is a copy, or empty */
    bool is_last_copy;      /* it has copies or an original, and they are all dropped */
    /* Its label is undecided at another place. A row that keeps it would approve of that unseen. */
    bool is_doubted;
    int doubt_place;
};

/* What a view that has these keys provides. */
struct reviewer {
    /* Returns why there is nothing to decide on, or NULL. It must fill in the desk even so. */
    const char *(*matter)(const struct context *context, struct matter *matter);

    /* The table has changed. With UNSET, go on to the next that is undecided; else to that place.
     */
    void (*go_to)(struct context *context, int place);

    /* Offers to make a class of a name that fits none. NULL where no class can be added. */
    void (*ask_for_new_class)(struct context *context, const char *name);
};

/* It ends in a zeroed row. */
extern const struct action decision_actions[];

/* For a view that has pairs. `o` drops the twin and keeps the image; `X` drops even the last copy.
 */
void decision_drop_twin(struct context *context, uint32_t key);
void decision_drop(struct context *context, uint32_t key);

/* As `r` does, once it has its answer. */
void decision_relabel(struct context *context, const char *label);

/* "relabelled dog", "dropped", "kept" or "undecided", of an image that is shown under `label`. */
struct path decision_describe(struct fix fix, const char *label);
enum style decision_style(struct fix fix);
