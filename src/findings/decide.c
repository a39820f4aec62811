#include "findings/decide.h"

#include "base/strings.h"

struct decisions {
    const struct findings *findings;
    struct fixes table;
    struct fix *items;
    int count;
    struct dictionary decided;
    struct pool pool;
};

/* No picture may be lost, as it would be if the user has dropped the twin, or if the twin is the
 * same file in another row. */
static bool has_twin_left(const struct decisions *decisions, const struct finding *finding)
{
    struct path twin = findings_name(decisions->findings, finding->of);
    const struct fix *fix = findings_fix(decisions->findings, &decisions->table, finding->of);
    return !string_equal(twin.text, findings_name(decisions->findings, finding->image).text) &&
           !(fix && fix->action == FIX_DROP);
}

static bool is_open(const struct decisions *decisions, const struct finding *finding,
                    const char *file)
{
    return !findings_fix(decisions->findings, &decisions->table, finding->image) &&
           dictionary_find(&decisions->decided, file) < 0 &&
           (finding->of == UNSET || has_twin_left(decisions, finding));
}

/* Labels are the first kind. They are taken last, since an image that is dropped needs none. */
static enum status take_sure(struct decisions *decisions, int counts[FIX_NONE], struct error *err)
{
    const struct findings *findings = decisions->findings;
    size_t labels = (size_t)findings_count(findings, FINDING_LABEL);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[(labels + i) % findings->count];
        struct path file = findings_row_name(findings, &findings->dataset->fixes, finding->image);
        if (!finding->is_sure || !is_open(decisions, finding, file.text))
            continue;
        struct fix fix = {pool_string(&decisions->pool, file.text), FIX_DROP};
        if (!fix.file)
            return error_memory(err);
        if (finding->suggested != UNSET && finding->probability >= FINDING_SURE_PROBABILITY)
            fix =
                (struct fix){fix.file, FIX_RELABEL, findings->dataset->classes[finding->suggested]};
        decisions->items[decisions->count++] = fix;
        TRY(dictionary_add(&decisions->decided, fix.file, 0, err));
        counts[fix.action]++;
    }
    return STATUS_OK;
}

static enum status decide(struct decisions *decisions, const char *path, int counts[FIX_NONE],
                          struct error *err)
{
    const struct findings *findings = decisions->findings;
    const struct fixes *applied = &findings->dataset->fixes;
    decisions->items = pool_alloc(&decisions->pool, applied->count + findings->count + 1,
                                  sizeof *decisions->items);
    if (!decisions->items)
        return error_memory(err);
    TRY(fixes_read(path, &decisions->table, err));
    for (size_t i = 0; i < applied->count; i++)
        if (!fixes_find(&decisions->table, applied->items[i].file))
            decisions->items[decisions->count++] = applied->items[i];
    TRY(take_sure(decisions, counts, err));
    return fixes_record(path, decisions->items, decisions->count, err);
}

enum status findings_decide(const struct findings *findings, const char *path, int counts[FIX_NONE],
                            struct error *err)
{
    struct decisions decisions = {findings};
    enum status status = decide(&decisions, path, counts, err);
    fixes_free(&decisions.table);
    dictionary_free(&decisions.decided);
    pool_free(&decisions.pool);
    return status;
}
