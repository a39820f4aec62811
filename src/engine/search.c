/* A search for a learning rate, inside a run. */
#include "engine/run.h"

static void report_findings(struct run *run, enum event_type type)
{
    run_emit(run,
             &(struct event){type, .ticket = run->search_ticket, .search = run->search->result});
}

enum status run_search_begin(struct run *run, enum search_mode mode, struct error *err)
{
    TRY(search_new(run->trainer, &run->live, mode, &run->search, err));
    run->search_ticket = run->ticket;
    run->has_gradients = false;
    run_set_state(run, STATE_SEARCHING);
    run_report_plan(run);
    report_findings(run, EVENT_SWEEP_POINT);
    return STATUS_OK;
}

/* What cancels its work is a command, which the next turn serves. */
enum status run_search_step(struct run *run, struct error *err)
{
    struct progress progress = {run_report_unless_cancelled, run};
    enum search_news news;
    struct error failure;
    enum status status =
        search_advance(run->search, run->trainer, &run->live, &progress, &news, &failure);
    if (status == ERR_BACKEND)
        *err = failure;
    if (status == ERR_BACKEND || status == ERR_CANCELLED)
        return status;
    if (status != STATUS_OK || news == SEARCH_IS_OVER)
        return run_search_end(run, status == STATUS_OK ? NULL : failure.message, err);
    if (news == SEARCH_HAS_NEWS)
        report_findings(run, EVENT_SWEEP_POINT);
    return STATUS_OK;
}

enum status run_search_end(struct run *run, const char *why, struct error *err)
{
    TRY(search_end(run->search, run->trainer, why, err));
    report_findings(run, EVENT_SWEEP_END);
    search_free(run->search);
    run->search = NULL;
    run_settle_state(run);
    run_report_served(run, run->search_ticket, NULL);
    return STATUS_OK;
}
