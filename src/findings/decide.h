/* Acting on findings unseen, as --fix does. */
#pragma once

#include "data/fixes.h"
#include "findings/findings.h"

/* Adds a decision to the table at `path` for each image that has a sure finding, and counts those
 * by their actions. What the table says already stands. The fixes that the data was
 * opened with are added too, since the new ones build on them. */
enum status findings_decide(const struct findings *findings, const char *path, int counts[FIX_NONE],
                            struct error *err);
