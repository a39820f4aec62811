/* The splits of re-identification data, each of which has identities of its own. */
#pragma once

#include "data/hold_out.h"

/* Whole identities. Once their samples have moved, the second picks their queries, and makes
 * classes of the identities that are left. */
enum status identities_hold_out(struct hold_out *hold_out, struct error *err);
enum status identities_part(struct dataset *dataset, struct error *err);

/* Fails if no query of the split can be scored. */
enum status identities_check_matches(const struct dataset *dataset, enum split_kind kind,
                                     struct error *err);
