/* A sorted folder on screen: its top line, one image beside its guesses, and the list of all. */
#pragma once

#include "ui/context.h"
#include "ui/review/guesswork.h"

void guess_draw_header(const struct context *context, struct area area);

/* Beside the tab: how many of the unsure are left. */
void guess_draw_unsure(const struct context *context, struct area area);

void guess_draw(struct guesswork *work, struct area area);
void guess_draw_list(const struct guesswork *work, struct area area);
