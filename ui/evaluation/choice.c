#include "ui/evaluation/choice.h"

static const enum choice_kind cycle[] = {CHOICE_TEST, CHOICE_VAL, CHOICE_LATEST};

/* The test split is not offered before the run has used it, unless there is no other. */
static bool find_in_cycle(enum choice_kind kind, const struct shelf *shelf,
                          const struct board *board, struct casebook_key *key)
{
    const struct volume *latest = shelf_latest(shelf);
    bool has_val = board->run.samples[SPLIT_VAL] > 0;
    if (kind == CHOICE_LATEST) {
        *key = latest ? latest->book.key : (struct casebook_key){0};
        return latest != NULL;
    }
    *key = shelf_exported_key(shelf, kind == CHOICE_VAL ? SPLIT_VAL : SPLIT_TEST);
    return shelf->exported.exists &&
           (shelf_find(shelf, *key) ||
            (kind == CHOICE_VAL ? has_val : !has_val && board->run.samples[SPLIT_TEST] > 0));
}

/* What has been scored comes before what could be. */
static bool find_usual(const struct shelf *shelf, const struct board *board,
                       struct casebook_key *key)
{
    for (int i = 0; i < COUNT_OF(cycle); i++)
        if (find_in_cycle(cycle[i], shelf, board, key) && shelf_find(shelf, *key))
            return true;
    return find_in_cycle(CHOICE_VAL, shelf, board, key) ||
           find_in_cycle(CHOICE_TEST, shelf, board, key);
}

bool choice_find(struct choice choice, const struct shelf *shelf, const struct board *board,
                 struct casebook_key *key)
{
    const struct volume *latest = shelf_latest(shelf);
    if (choice.kind == CHOICE_KEY) {
        *key = choice.key;
        return true;
    }
    if (choice.kind == CHOICE_BY_HAND)
        choice.kind =
            latest && json_flag(latest->book.head, "by_hand") ? CHOICE_LATEST : CHOICE_USUAL;
    return (choice.kind != CHOICE_USUAL && find_in_cycle(choice.kind, shelf, board, key)) ||
           find_usual(shelf, board, key);
}

bool choice_next(struct casebook_key shown, const struct shelf *shelf, const struct board *board,
                 struct choice *next)
{
    struct casebook_key key;
    int after = 0;
    for (int i = COUNT_OF(cycle); i-- > 0;)
        if (find_in_cycle(cycle[i], shelf, board, &key) && casebook_key_equal(key, shown))
            after = i + 1;
    for (int i = after; i < after + COUNT_OF(cycle); i++) {
        *next = (struct choice){cycle[i % COUNT_OF(cycle)]};
        if (find_in_cycle(next->kind, shelf, board, &key) && !casebook_key_equal(key, shown))
            return true;
    }
    return false;
}
