/* Finding the engine that one op is to be run by: the fastest of those that prove sound. Only what
 * no verdict has settled is asked of the examiner. */
#pragma once

#include "proof/examiner.h"
#include "proof/verdicts.h"

struct contest {
    struct examiner *examiner;
    struct verdicts *verdicts;
    const struct op *op;
    const char *name; /* under which its verdicts go */
    const char
        *recorded; /* an engine that a run has used, and must again if it is sound; or NULL */
    bool is_timed; /* or else the first to pass is taken */

    /* These begin as zeros. */
    bool has_asked, has_forgotten; /* the examiner; and a verdict, which could not be written */
    struct error first_fault;
};

/* *winner has passed on this card. If none does, that is ERR_BACKEND. */
enum status contest_hold(struct contest *contest, struct verdict *winner, struct error *err);
