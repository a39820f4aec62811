/* The Train view's panels of figures. */
#pragma once

#include "ui/context.h"

void gauge_draw_ema(const struct context *context, struct area area);
void gauge_draw_eta(const struct context *context, struct area area);
void gauge_draw_machine(const struct context *context, struct area area);

/* The label, then load, memory, temperature and power, as far as they are known and fit. */
void gauge_write_gpu(struct pen *pen, const char *label, const struct gpu_usage *gpu);
