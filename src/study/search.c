#include "study/search.h"

#include <math.h>
#include <stdlib.h>

#include "study/standings.h"

struct proposal {
    const struct study *study;
    struct candidate candidate;
    bool is_found;
};

void search_grid_setting(const struct space *space, int64_t number, const char **values)
{
    for (int i = space->count; i-- > 0; number /= space->dimensions[i].choice_count)
        values[i] = space->dimensions[i].choices[number % space->dimensions[i].choice_count];
}

/* One that was queued by hand is not tried again. */
static void propose_by_grid(struct proposal *proposal)
{
    const struct study *study = proposal->study;
    double size = space_size(&study->design.space);
    for (int number = study->chosen; number < size && !proposal->is_found; number++) {
        search_grid_setting(&study->design.space, number, proposal->candidate.values);
        proposal->is_found = history_find_setting(study, proposal->candidate.values) == UNSET;
    }
}

static bool snap(void *context, double *point)
{
    struct proposal *proposal = context;
    struct candidate *candidate = &proposal->candidate;
    const struct space *space = &proposal->study->design.space;
    for (int i = 0; i < space->count; i++) {
        candidate->texts[i] = dimension_value(&space->dimensions[i], point[i]);
        candidate->values[i] = candidate->texts[i].text;
        point[i] = dimension_place(&space->dimensions[i], candidate->values[i]);
    }
    return history_find_setting(proposal->study, candidate->values) == UNSET;
}

/* False for a queued setting that lies outside the space. */
static bool place(const struct study *study, int setting, double *point)
{
    const struct space *space = &study->design.space;
    bool is_inside = true;
    for (int i = 0; i < space->count; i++) {
        point[i] = dimension_place(&space->dimensions[i], study->settings[setting].values[i]);
        is_inside &= !isnan(point[i]);
    }
    return is_inside;
}

static struct tpe_history recall(const struct study *study, const struct standings *standings,
                                 double *points)
{
    struct tpe_history history = {points, .planned = study->budget};
    for (int wants_pending = false; wants_pending <= true; wants_pending++) {
        for (const struct standing *own = standings->items;
             own < standings->items + standings->count; own++) {
            bool is_pending = own->passed == 0 && !own->is_out;
            if (is_pending == wants_pending && !own->is_steered &&
                place(study, own->setting, points)) {
                points += study->design.space.count;
                ++*(is_pending ? &history.pending : &history.ranked);
            }
        }
    }
    return history;
}

static enum status propose_by_tpe(struct proposal *proposal, const struct tpe_space *axes,
                                  double *point, struct error *err)
{
    const struct study *study = proposal->study;
    struct standings standings = {0};
    double *points = calloc((size_t)study->setting_count + 1, (size_t)axes->axes * sizeof *points);
    enum status status = points ? standings_find(&standings, study, err) : error_memory(err);
    if (status == STATUS_OK)
        proposal->is_found = tpe_propose(axes, recall(study, &standings, points),
                                         (uint64_t)study->design.experiment->seed, point);
    standings_free(&standings);
    free(points);
    return status;
}

static enum status propose(struct proposal *proposal, struct error *err)
{
    const struct study *study = proposal->study;
    const struct experiment *experiment = study->design.experiment;
    const struct space *space = &study->design.space;
    struct tpe_space axes = {space->count, .snap = snap, proposal};
    double point[TPE_MOST_AXES];
    if (experiment->study.search == STUDY_GRID || space->count == 0) {
        propose_by_grid(proposal);
        return STATUS_OK;
    }
    for (int i = 0; i < space->count; i++)
        axes.choices[i] = space->dimensions[i].is_ordered ? 0 : space->dimensions[i].choice_count;
    if (experiment->study.search == STUDY_TPE)
        TRY(propose_by_tpe(proposal, &axes, point, err));
    else
        proposal->is_found = tpe_draw(&axes, (uint64_t)experiment->seed, study->chosen, point);
    proposal->is_found = proposal->is_found && snap(proposal, point);
    return STATUS_OK;
}

enum status search_add_setting(struct journal_lock *lock, struct error *err)
{
    struct proposal proposal = {lock->study};
    TRY(propose(&proposal, err));
    return proposal.is_found ? journal_add_setting(lock, proposal.candidate.values, false, err)
                             : journal_set_budget(lock, lock->study->chosen, err);
}
