/* A frame with a title in its top edge and a legend in its bottom one. */
#pragma once

#include "ui/paint.h"

struct panel {
    struct area whole, inside; /* the second has a margin on each side */
    struct pen title;          /* after the title, for the values that go with it */
};

struct panel panel_begin(struct area area, const char *title);

/* Ends the title. `legend` may be NULL, and is left out if it does not fit. */
void panel_end(struct panel *panel, const char *legend);

/* A cleared panel in the middle of `area`, with this much room inside. Its title is ended. */
struct panel panel_dialog(struct area area, const char *title, int width, int height);

/* A panel with nothing to show but why. */
void panel_draw_empty(struct area area, const char *title, const char *words);
