/* How a study stands, in words: at the top of the screen, and under its views. */
#pragma once

#include "ui/context.h"

void standing_draw_header(const struct context *context, struct area area);
void standing_draw_progress(const struct context *context, struct area area);

/* The trial under the cursor, with its setting. */
void standing_draw_choice(const struct roster *roster, struct area area);

/* The conclusion, over that and why it failed. The first gives the height that the second needs in
 * an area so wide. */
int standing_verdict_height(const struct roster *roster, struct area area);
void standing_draw_verdict(const struct roster *roster, struct area area);
