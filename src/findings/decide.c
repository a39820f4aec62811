#include "findings/decide.h"

struct decisions {
    const struct findings *findings;
    struct fixes table;
    struct fix *items;
    int count;
    bool *is_decided; /* for each image */
    struct pool pool;
};

/* A copy stays if the user has dropped its twin, or else the picture would be lost. */
static bool is_open(const struct decisions *decisions, const struct finding *finding)
{
    const struct findings *findings = decisions->findings;
    const struct fix *of_twin =
        finding->of == UNSET
            ? NULL
            : fixes_find(&decisions->table, findings_name(findings, finding->of).text);
    return !decisions->is_decided[finding->image] && !(of_twin && of_twin->action == FIX_DROP) &&
           !fixes_find(&decisions->table, findings_name(findings, finding->image).text);
}

/* Labels are the first kind. They are taken last, since an image that is dropped needs none. */
static enum status take_sure(struct decisions *decisions, int counts[FIX_NONE], struct error *err)
{
    const struct findings *findings = decisions->findings;
    size_t labels = (size_t)findings_count(findings, FINDING_LABEL);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[(labels + i) % findings->count];
        if (!finding->is_sure || !is_open(decisions, finding))
            continue;
        struct fix fix = {
            pool_string(&decisions->pool, findings_name(findings, finding->image).text), FIX_DROP};
        if (!fix.file)
            return error_memory(err);
        if (finding->suggested != UNSET)
            fix =
                (struct fix){fix.file, FIX_RELABEL, findings->dataset->classes[finding->suggested]};
        decisions->items[decisions->count++] = fix;
        decisions->is_decided[finding->image] = true;
        counts[fix.action]++;
    }
    return STATUS_OK;
}

static enum status decide(struct decisions *decisions, const struct fixes *applied,
                          const char *path, int counts[FIX_NONE], struct error *err)
{
    const struct findings *findings = decisions->findings;
    decisions->items = pool_alloc(&decisions->pool, applied->count + findings->count + 1,
                                  sizeof *decisions->items);
    decisions->is_decided =
        pool_alloc(&decisions->pool, (size_t)dataset_image_count(findings->dataset), sizeof(bool));
    if (!decisions->items || !decisions->is_decided)
        return error_memory(err);
    TRY(fixes_read(path, &decisions->table, err));
    for (size_t i = 0; i < applied->count; i++)
        if (!fixes_find(&decisions->table, applied->items[i].file))
            decisions->items[decisions->count++] = applied->items[i];
    TRY(take_sure(decisions, counts, err));
    return fixes_record(path, decisions->items, decisions->count, err);
}

enum status findings_decide(const struct findings *findings, const struct fixes *applied,
                            const char *path, int counts[FIX_NONE], struct error *err)
{
    struct decisions decisions = {findings};
    enum status status = decide(&decisions, applied, path, counts, err);
    fixes_free(&decisions.table);
    pool_free(&decisions.pool);
    return status;
}
