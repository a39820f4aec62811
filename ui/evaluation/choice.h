/* Which of a run's evaluations is to be shown. A zeroed choice is the usual one: that of the model
 * which `stoker export` would write, on the split that `stoker eval` would take once it is tested.
 */
#pragma once

#include "ui/board.h"
#include "ui/evaluation/shelf.h"

struct choice {
    enum choice_kind {
        CHOICE_USUAL,
        CHOICE_TEST, /* of the model that would be exported, as is the next */
        CHOICE_VAL,
        CHOICE_LATEST,
        CHOICE_BY_HAND, /* the latest while that is one that the user asked for, and else the usual
                         */
        CHOICE_KEY,
    } kind;
    struct casebook_key key;
};

/* False if there is nothing to show. The shelf need not have the evaluation that `key` names. */
bool choice_find(struct choice choice, const struct shelf *shelf, const struct board *board,
                 struct casebook_key *key);

/* The next that would show something else than `shown`; or false. */
bool choice_next(struct casebook_key shown, const struct shelf *shelf, const struct board *board,
                 struct choice *next);
