#include "ui/review/mistakes.h"

#include <stdlib.h>

#include "base/file.h"
#include "folder/fixes_copy.h"
#include "folder/folder.h"

static const char *image_of(const struct mistakes *mistakes, int row)
{
    return json_string(cJSON_GetArrayItem(mistakes->cases, row), "image", NULL);
}

static void list_classes(struct mistakes *mistakes, const cJSON *names)
{
    free(mistakes->classes);
    mistakes->classes = calloc((size_t)cJSON_GetArraySize(names) + 1, sizeof *mistakes->classes);
    mistakes->class_count = 0;
    for (const cJSON *name = names ? names->child : NULL; mistakes->classes && name;
         name = name->next)
        if (cJSON_IsString(name))
            mistakes->classes[mistakes->class_count++] = name->valuestring;
}

/* What is wrong with a table is said when a decision cannot be saved in it. */
static void open_desk(struct mistakes *mistakes, const char *run)
{
    struct path table = fixes_copy_find_original(run), copy = path_join(run, FOLDER_FIXES);
    mistakes->is_named = path_exists(copy.text) && !file_is_same(copy.text, table.text);
    desk_open(&mistakes->desk, table.text, copy.text, &(struct error){0});
}

void mistakes_refresh(struct mistakes *mistakes, const char *run, const cJSON *evaluation)
{
    mistakes->cases = json_member(evaluation, "cases");
    list_classes(mistakes, json_member(evaluation, "classes"));
    if (*mistakes->desk.table.text)
        desk_read(&mistakes->desk, &(struct error){0});
    else if (cJSON_GetArraySize(mistakes->cases) > 0)
        open_desk(mistakes, run);
}

void mistakes_clear(struct mistakes *mistakes)
{
    free(mistakes->classes);
    desk_close(&mistakes->desk);
    *mistakes = (struct mistakes){0};
}

/* Only a mistake between classes has both a truth and a prediction. */
const char *mistakes_matter(struct mistakes *mistakes, int row, struct matter *matter)
{
    int count = cJSON_GetArraySize(mistakes->cases);
    *matter = (struct matter){&mistakes->desk, MIN(row, count - 1)};
    if (count == 0)
        return "there is no image to decide on";
    if (!(matter->file = image_of(mistakes, matter->place)))
        return "this evaluation does not say which image of the data that is";
    const cJSON *found = cJSON_GetArrayItem(mistakes->cases, matter->place);
    const char *truth = json_string(found, "truth", NULL);
    const char *predicted = json_string(found, "predicted", NULL);
    if (truth && predicted) {
        matter->label = truth;
        matter->suggested = predicted;
        matter->classes = (struct choices){mistakes->classes, mistakes->class_count};
    }
    return NULL;
}

int mistakes_find_undecided(const struct mistakes *mistakes, int row)
{
    int count = cJSON_GetArraySize(mistakes->cases);
    for (int i = 1; i < count; i++) {
        const char *image = image_of(mistakes, (row + i) % count);
        if (image && desk_find(&mistakes->desk, image).action == FIX_NONE)
            return (row + i) % count;
    }
    return row;
}

void mistakes_draw_advice(const struct mistakes *mistakes, struct area area)
{
    enum { LEGEND_WIDTH = 14 };
    struct path table = path_from_here(mistakes->desk.table.text);
    struct rect edge = {1, area.rect.height - 1, area.rect.width - 1 - LEGEND_WIDTH, 1};
    pen_write_fitted(
        &(struct pen){area_within(area, edge)}, STYLE_WARNING,
        mistakes->is_named
            ? path_format(" fixes apply from the next run, and are in %s ", table.text).text
            : path_format(" fixes apply from the next run: --set data.fixes=%s ", table.text).text);
}
