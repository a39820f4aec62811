#include "ui/review/desk.h"

#include <stdlib.h>

#include "base/strings.h"

enum status desk_read(struct desk *desk, struct error *err)
{
    struct fixes read = {0};
    enum status status = fixes_read(desk->table.text, &read, err);
    fixes_free(status == STATUS_OK ? &desk->fixes : &read);
    if (status == STATUS_OK)
        desk->fixes = read;
    return status;
}

enum status desk_open(struct desk *desk, const char *table, const char *applied, struct error *err)
{
    *desk = (struct desk){path_format("%s", table)};
    TRY(desk_read(desk, err));
    return fixes_read(applied, &desk->applied, err);
}

void desk_close(struct desk *desk)
{
    fixes_free(&desk->fixes);
    fixes_free(&desk->applied);
    free(desk->undoings);
    pool_free(&desk->pool);
    *desk = (struct desk){0};
}

struct fix desk_find(const struct desk *desk, const char *file)
{
    const struct fix *fix = fixes_find(&desk->fixes, file);
    return fix ? (struct fix){file, fix->action, fix->label} : (struct fix){file, FIX_NONE};
}

struct fix desk_keeping(const struct desk *desk, const char *file, const char *label)
{
    const struct fix *applied = fixes_find(&desk->applied, file);
    return applied && applied->label && label && string_equal(applied->label, label)
               ? (struct fix){file, FIX_RELABEL, label}
               : (struct fix){file, FIX_KEEP};
}

static enum status save(struct desk *desk, const struct fix *fixes, int count, struct error *err)
{
    for (int i = 0; desk->enact && i < count; i++)
        TRY(desk->enact(desk->subject, fixes[i], err));
    TRY(fixes_record(desk->table.text, fixes, count, err));
    return desk_read(desk, err);
}

enum status desk_decide(struct desk *desk, const struct fix *fixes, int count, int place,
                        struct error *err)
{
    struct undoing undoing = {.count = count, .place = place};
    for (int i = 0; i < count; i++) {
        struct fix old = desk_find(desk, fixes[i].file), *kept = &undoing.before[i];
        *kept = (struct fix){pool_string(&desk->pool, old.file), old.action,
                             old.label ? pool_string(&desk->pool, old.label) : NULL};
        if (!kept->file || (old.label && !kept->label))
            return error_memory(err);
    }
    if (!memory_reserve(&desk->undoings, &desk->undoing_capacity, desk->undoing_count + 1,
                        sizeof undoing))
        return error_memory(err);
    TRY(save(desk, fixes, count, err));
    desk->undoings[desk->undoing_count++] = undoing;
    return STATUS_OK;
}

enum status desk_undo(struct desk *desk, const struct undoing **undone, struct error *err)
{
    *undone = &desk->undoings[desk->undoing_count - 1];
    TRY(save(desk, (*undone)->before, (*undone)->count, err));
    desk->undoing_count--;
    return STATUS_OK;
}
