/* An audit on screen: its top line, one finding's pictures, and the list of a kind. */
#pragma once

#include "ui/context.h"
#include "ui/review/docket.h"

/* Any review's top line, with how far it has come. The pen is for what is reviewed. */
struct pen finding_begin_header(struct area area, int decided, int count);

void finding_draw_header(const struct context *context, struct area area);

/* The image beside its twin, or else beside its nearest neighbours. */
void finding_draw(struct docket *docket, int place, struct area area);

void finding_draw_list(const struct docket *docket, const struct shelf *shelf, struct area area);
