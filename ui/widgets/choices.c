#include "ui/widgets/choices.h"

#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/strings.h"
#include "ui/key.h"

enum fit { FIT_EXACT, FIT_BUT_FOR_CASE, FIT_LIKELY, FIT_START, FIT_WORD, FIT_INSIDE, FIT_NONE };

static enum fit fit_of(const struct choices *choices, const char *name, const char *typed)
{
    const char *found = strcasestr(name, typed);
    if (!found)
        return FIT_NONE;
    if (found > name)
        return strchr(" _-/", found[-1]) ? FIT_WORD : FIT_INSIDE;
    if (!name[strlen(typed)])
        return string_equal(name, typed) ? FIT_EXACT : FIT_BUT_FOR_CASE;
    return choices->likely && string_equal(name, choices->likely) ? FIT_LIKELY : FIT_START;
}

const char *choices_at(const struct choices *choices, const char *typed, int place)
{
    for (enum fit fit = FIT_EXACT; fit < FIT_NONE; fit++)
        for (int i = 0; i < choices->count; i++)
            if (fit_of(choices, choices->names[i], typed) == fit && place-- == 0)
                return choices->names[i];
    return NULL;
}

static int count_fitting(const struct choices *choices, const char *typed)
{
    int count = 0;
    for (int i = 0; i < choices->count; i++)
        count += fit_of(choices, choices->names[i], typed) != FIT_NONE;
    return count;
}

bool choices_move(const struct choices *choices, const char *typed, uint32_t key, int *picked)
{
    bool is_next = key == PRESS_TAB || key == PRESS_DOWN || key == PRESS_RIGHT;
    bool is_back = key == PRESS_BACK_TAB || key == PRESS_UP || key == PRESS_LEFT;
    int count = count_fitting(choices, typed);
    if (count == 0 || !(is_next || is_back))
        return false;
    *picked = (*picked + (is_next ? 1 : count - 1)) % count;
    return true;
}

/* Those that fit, the best first, and then NULL. The caller frees them. */
static const char **rank(const struct choices *choices, const char *typed)
{
    const char **names = calloc((size_t)choices->count + 1, sizeof *names), **end = names;
    for (enum fit fit = FIT_EXACT; names && fit < FIT_NONE; fit++)
        for (int i = 0; i < choices->count; i++)
            if (fit_of(choices, choices->names[i], typed) == fit)
                *end++ = choices->names[i];
    return names;
}

/* Returns the place of the first that it has no room for. The first is cut to fit. */
static int write_from(const char *const *names, int first, int picked, struct pen pen)
{
    int place = first;
    for (; names[place]; place++, pen.column += 2) {
        if (place > first && paint_width(pen.area.theme, names[place]) + 1 > pen_room(&pen))
            break;
        enum style style = place == picked ? STYLE_SELECTED : STYLE_PLAIN;
        pen_write(&pen, style, place == picked ? ">" : " ");
        pen_write_fitted(&pen, style, names[place]);
    }
    return place;
}

void choices_draw(const struct choices *choices, const char *typed, int picked, struct area area)
{
    enum { MORE_WIDTH = 12 };
    int count = count_fitting(choices, typed), first = 0, end;
    struct area line = area_within(area, (struct rect){0, 0, area.rect.width - MORE_WIDTH, 1});
    const char **names = count > 0 ? rank(choices, typed) : NULL;
    if (!names) {
        pen_write(&(struct pen){area}, STYLE_WARNING,
                  count > 0 ? "out of memory" : "no name has that in it");
        return;
    }
    while ((end = write_from(names, first, picked, (struct pen){line, 0, -1})) <= picked &&
           end < count)
        first = end;
    write_from(names, first, picked, (struct pen){line});
    if (end < count)
        pen_printf(&(struct pen){area, line.rect.width + 1}, STYLE_FAINT, "%s more",
                   format_count(count - end).text);
    free((void *)names);
}
