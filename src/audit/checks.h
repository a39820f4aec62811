/* Which findings are worth a look, and which are sure enough to act on unseen. */
#pragma once

#include "audit/subject.h"

/* Runs every check, and leaves the findings sorted. */
enum status checks_run(const struct subject *subject, struct findings *findings, struct error *err);
