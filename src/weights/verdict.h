/* Whether enough has been matched, in words. */
#pragma once

#include "weights/offers.h"

/* Fails with the cause and perhaps advice, or else adds to the report. */
enum status verdict_give(struct matching *matching, const struct match *matches, size_t count,
                         struct text *report, struct error *err);
