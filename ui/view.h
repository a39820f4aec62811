/* What a view is: a state of its own, a way to draw it, and its keys. It calls down into the
 * context, and the workbench knows it only by its row in views/views.c. */
#pragma once

#include "ui/context.h"
#include "ui/key.h"

/* One row of keys, which also makes its part of the footer and of the help. */
struct action {
    uint32_t keys[9];
    const char *label;  /* of the keys */
    const char *footer; /* NULL keeps it out of the footer */
    const char *help;   /* NULL keeps it out of the help */
    void (*act)(struct context *context, uint32_t key);
    bool needs_engine; /* so a run that is over, or read-only, does not offer it */

    /* Where the footer depends on the run: gives `usual`, other words, or NULL. It may be NULL. */
    const char *(*footer_now)(const struct context *context, const char *usual);

    /* A view's rows come before those that it shares with others, unless this is the first key of
     * the shared row to follow. One that has that key itself takes the shared row's place. */
    uint32_t after;
};

/* The keys that list_move() takes, and a view's row for them. */
/* clang-format off */
#define SCROLL_KEYS {PRESS_UP, PRESS_DOWN, 'j', 'k', PRESS_PAGE_UP, PRESS_PAGE_DOWN, PRESS_HOME, PRESS_END}
#define SCROLL_ACTION(act) {SCROLL_KEYS, "↑ ↓", "move", "Move; also j k, pages, Home", act}
/* clang-format on */

struct view {
    const char *title;
    size_t state_size;            /* the state starts zeroed */
    const struct action *actions; /* ends in a zeroed row; of two for one key, the first counts */
    void (*draw)(const struct context *context, struct area area);

    /* The rest may be left out. */
    void (*refresh)(struct context *context); /* reads its files, now and then, while it is shown */
    bool asks_engine;                         /* to write the files that its next refresh reads */

    int (*count)(const struct context *context, const struct view *view); /* for its tab */
    const struct reviewer *reviewer; /* with which it has the keys of review/decisions.h too */

    /* Draws the dialog of a job that has succeeded; or is false, to have its lines shown. */
    bool (*draw_result)(const struct context *context, const struct job *job, struct area area);

    /* Takes in a job that has just succeeded, whose dialog then closes; or is false. */
    bool (*take_result)(struct context *context, const struct job *job);

    /* A command has been sent. It is told even while another view is shown, so it is given its own
     * state. */
    void (*on_command)(struct context *context, void *state, const struct command *command);

    /* Each drops what the state holds for that long. As the workbench ends, all three are called.
     */
    void (*end_visit)(void *state); /* it leaves the screen */
    void (*end_run)(void *state);   /* another run is opened */
    void (*end)(void *state);
};

/* Whose tabs they are. See tabs.h. */
enum tabs {
    TABS_OF_RUN,
    TABS_OF_STUDY,
    TABS_OF_AUDIT,
    TABS_OF_GUESSES,
    TABS_OF_EVALUATION,
    TABS_COUNT
};

/* A row of the table of views. */
struct view_row {
    const struct view *view;
    uint32_t key;            /* of its tab */
    const char *short_title; /* for a narrow screen; NULL if it lies under an earlier row's tab */
    enum tabs tabs;
};
