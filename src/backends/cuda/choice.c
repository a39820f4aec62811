#include "backends/cuda/choice.h"

#include "base/strings.h"

bool choice_considers(const struct choice *choice, const struct engine_name *name)
{
    for (int i = 0; i < choice_count(choice); i++)
        if (string_equal(choice->list->names[i].text, name->text))
            return false;
    return choice_count(choice) < BACKEND_MOST_ENGINES &&
           (!choice->wanted || string_equal(choice->wanted, name->text));
}

bool choice_takes(struct choice *choice, const struct engine_name *name, bool is_last_resort)
{
    struct engine_list *list = choice->list;
    if (!list)
        return true;
    list->names[list->count++] = *name;
    if (!is_last_resort)
        list->contenders = list->count;
    return false;
}
