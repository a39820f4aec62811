#include "ui/keymap.h"

#include <assert.h>

#include "ui/actions.h"
#include "ui/review/decisions.h"
#include "ui/tabs.h"

static void add(struct keymap *keymap, const struct action *action)
{
    assert(keymap->count < KEYMAP_MOST_ACTIONS);
    keymap->actions[keymap->count++] = action;
}

static void add_those_after(struct keymap *keymap, const struct action *actions, uint32_t key)
{
    for (const struct action *action = actions; action->act; action++)
        if (action->after == key)
            add(keymap, action);
}

static bool is_replaced(const struct action *shared, const struct view *view)
{
    for (const struct action *action = view->actions; action->act; action++)
        if (action->after == shared->keys[0] && action->keys[0] == shared->keys[0])
            return true;
    return false;
}

static void add_shared(struct keymap *keymap, const struct action *actions, const struct view *view)
{
    for (const struct action *shared = actions; shared->act; shared++) {
        if (!is_replaced(shared, view))
            add(keymap, shared);
        add_those_after(keymap, view->actions, shared->keys[0]);
    }
}

struct keymap keymap_of_view(const struct view_row *row)
{
    const struct view *view = row->view;
    struct keymap keymap = {0};
    add_those_after(&keymap, view->actions, PRESS_NONE);
    if (view->reviewer)
        add_shared(&keymap, decision_actions, view);
    add_shared(&keymap, tab_sets[row->tabs].actions, view);
    add_those_after(&keymap, global_actions, PRESS_NONE);
    return keymap;
}

struct keymap keymap_of_dialog(const struct action *actions)
{
    struct keymap keymap = {0};
    add_those_after(&keymap, actions, PRESS_NONE);
    add_those_after(&keymap, global_actions, PRESS_NONE);
    return keymap;
}

static bool has_key(const struct action *action, uint32_t key)
{
    for (int i = 0; i < COUNT_OF(action->keys); i++)
        if (action->keys[i] == key)
            return true;
    return false;
}

bool keymap_press(const struct keymap *keymap, struct context *context, uint32_t key)
{
    struct board *board = context->board;
    for (int i = 0; i < keymap->count; i++) {
        const struct action *action = keymap->actions[i];
        if (!has_key(action, key))
            continue;
        if (action->needs_engine && board_why_idle(board))
            board_notify(board, board->finished ? NOTICE_INFO : NOTICE_WARNING, "%s",
                         board_why_idle(board));
        else
            action->act(context, key);
        return true;
    }
    return false;
}

const char *keymap_footer(const struct context *context, const struct action *action)
{
    if (action->needs_engine && board_why_idle(context->board))
        return NULL;
    return action->footer_now ? action->footer_now(context, action->footer) : action->footer;
}
