#include "ui/review/docket.h"

#include <stdlib.h>

struct path docket_row_name(const struct docket *docket, int image)
{
    return findings_row_name(docket->findings, &docket->desk.fixes, image);
}

static enum status name_files(struct docket *docket, struct error *err)
{
    const struct findings *findings = docket->findings;
    if (!(docket->files = pool_alloc(&docket->pool, findings->count + 1, sizeof *docket->files)))
        return error_memory(err);
    for (size_t i = 0; i < findings->count; i++) {
        struct path name = docket_row_name(docket, findings->items[i].image);
        if (!(docket->files[i] = pool_string(&docket->pool, name.text)))
            return error_memory(err);
    }
    return STATUS_OK;
}

enum status docket_new(const struct ui_audit *audit, struct docket **out, struct error *err)
{
    struct docket *docket = calloc(1, sizeof *docket);
    *out = NULL;
    if (!docket)
        return error_memory(err);
    docket->findings = audit->findings;
    docket->name = audit->name;
    docket->album.dataset = audit->findings->dataset;
    desk_open(&docket->desk, audit->fixes, audit->fixes, &docket->complaint);
    if (name_files(docket, err) != STATUS_OK) {
        docket_free(docket);
        return err->status;
    }
    for (int kind = 0, first = 0; kind < FINDING_KINDS; first += docket->shelves[kind++].count) {
        struct shelf *shelf = &docket->shelves[kind];
        *shelf = (struct shelf){first, findings_count(audit->findings, (enum finding_kind)kind)};
        int row = docket_find_undecided(docket, first) - first;
        shelf->row = row > 0 && row < shelf->count ? row : 0;
    }
    docket_recount(docket);
    *out = docket;
    return STATUS_OK;
}

void docket_free(struct docket *docket)
{
    if (!docket)
        return;
    desk_close(&docket->desk);
    album_free(&docket->album);
    pool_free(&docket->pool);
    free(docket);
}

void docket_recount(struct docket *docket)
{
    for (struct shelf *shelf = docket->shelves; shelf < docket->shelves + FINDING_KINDS; shelf++) {
        shelf->decided = 0;
        for (int row = 0; row < shelf->count; row++)
            shelf->decided += docket_decision(docket, shelf->first + row).action != FIX_NONE;
    }
}

int docket_count_undecided(const struct docket *docket)
{
    int count = 0;
    for (int kind = 0; kind < FINDING_KINDS; kind++)
        count += docket->shelves[kind].count - docket->shelves[kind].decided;
    return count;
}

int docket_find_undecided(const struct docket *docket, int place)
{
    int count = (int)docket->findings->count;
    for (int i = 0; i < count; i++)
        if (docket_decision(docket, (place + i) % count).action == FIX_NONE)
            return (place + i) % count;
    return UNSET;
}

int docket_find_doubt(const struct docket *docket, int image)
{
    const struct shelf *labels = &docket->shelves[FINDING_LABEL];
    for (int place = labels->first; place < labels->first + labels->count; place++)
        if (docket->findings->items[place].image == image &&
            docket_decision(docket, place).action == FIX_NONE)
            return place;
    return UNSET;
}

bool docket_is_last_copy(const struct docket *docket, int image)
{
    const struct findings *findings = docket->findings;
    bool has_twin = false;
    for (const struct finding *pair = findings->items; pair < findings->items + findings->count;
         pair++) {
        int twin = pair->image == image ? pair->of : pair->of == image ? pair->image : UNSET;
        if (twin == UNSET)
            continue;
        if (desk_find(&docket->desk, docket_row_name(docket, twin).text).action != FIX_DROP)
            return false;
        has_twin = true;
    }
    return has_twin;
}
