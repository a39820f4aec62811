#include "proof/contest.h"

#include <math.h>

#include "base/strings.h"

static enum status ask(struct contest *contest, struct inquiry inquiry, const char *engine,
                       struct reply *reply, struct error *err)
{
    inquiry.uses_tf32 = contest->examiner->backend->uses_tf32;
    inquiry.op = *contest->op;
    string_copy(inquiry.engine.text, sizeof inquiry.engine.text, engine);
    contest->has_asked = true;
    return examiner_ask(contest->examiner, inquiry, reply, err);
}

static enum status remember(struct contest *contest, struct verdict verdict, struct error *err)
{
    bool is_kept;
    verdict.op = contest->name;
    TRY(verdicts_add(contest->verdicts, verdict, &is_kept, err));
    contest->has_forgotten |= !is_kept;
    return STATUS_OK;
}

/* Remembers an engine's fault, so that the contest can go on without it. Other errors end that. */
static enum status heed(struct contest *contest, const char *engine, const struct reply *reply,
                        struct error *err)
{
    const struct error *fault = &reply->error;
    if (fault->status != ERR_BACKEND && fault->status != ERR_INPUT)
        return (*err = *fault).status;
    if (contest->first_fault.status == STATUS_OK)
        error_format(&contest->first_fault, ERR_BACKEND, "%s%s%s", engine, *engine ? ": " : "",
                     fault->message);
    TRY(remember(contest, (struct verdict){.engine = engine, .fault = fault->message}, err));
    if (reply->is_lost && contest->examiner->stand_in.backend)
        return error_set(
            err, ERR_BACKEND,
            "%s failed: %.500s. This GPU allows no second process in which to try another "
            "engine, so start again, and that one will be passed over",
            *engine ? engine : "its kernel", fault->message);
    return STATUS_OK;
}

static bool has_failed(const struct contest *contest, const char *engine)
{
    const struct verdict *verdict = verdicts_find(contest->verdicts, contest->name, engine);
    return verdict && verdict->fault;
}

static enum status ask_for_specimen(struct contest *contest, struct error *err)
{
    struct reply reply;
    TRY(ask(contest, (struct inquiry){ASK_SPECIMEN}, "", &reply, err));
    return reply.error.status == STATUS_OK
               ? STATUS_OK
               : error_set(err, ERR_IO, "the CPU fails to check it: %.900s", reply.error.message);
}

/* Gives the engine a verdict on this card, unless it has one. */
static enum status judge(struct contest *contest, struct verdict candidate, struct verdict *winner,
                         struct error *err)
{
    struct reply reply;
    if (!verdicts_find(contest->verdicts, contest->name, candidate.engine)) {
        TRY(ask_for_specimen(contest, err));
        TRY(ask(contest, (struct inquiry){ASK_VERDICT}, candidate.engine, &reply, err));
        TRY(reply.error.status == STATUS_OK ? remember(contest, candidate, err)
                                            : heed(contest, candidate.engine, &reply, err));
    }
    if (!has_failed(contest, candidate.engine))
        *winner = *verdicts_find(contest->verdicts, contest->name, candidate.engine);
    return STATUS_OK;
}

/* Puts the contenders in order of their speed. A later one must be ahead by more than noise. */
static enum status rank(struct contest *contest, struct engine_list *list, struct error *err)
{
    const double margin = 0.98;
    double seconds[BACKEND_MOST_ENGINES];
    for (int i = 0; i < list->contenders; i++) {
        const struct engine_name name = list->names[i];
        struct reply reply = {.error = {ERR_BACKEND}};
        if (!has_failed(contest, name.text) &&
            !verdicts_has_hung(contest->verdicts, contest->name, name.text)) {
            TRY(ask(contest, (struct inquiry){ASK_TIME}, name.text, &reply, err));
            if (reply.error.status != STATUS_OK && reply.error.status != ERR_MEMORY)
                TRY(heed(contest, name.text, &reply, err));
        }
        double own = reply.error.status == STATUS_OK ? reply.seconds : HUGE_VAL;
        int place = i;
        for (; place > 0 && own < margin * seconds[place - 1]; place--) {
            seconds[place] = seconds[place - 1];
            list->names[place] = list->names[place - 1];
        }
        seconds[place] = own;
        list->names[place] = name;
    }
    return STATUS_OK;
}

/* If all fail, they are pardoned, since the card may be mended before the next start. */
static enum status hold_among_all(struct contest *contest, struct verdict *winner,
                                  struct error *err)
{
    struct reply reply;
    struct engine_list *list = &reply.engines;
    TRY(ask(contest, (struct inquiry){ASK_ENGINES}, "", &reply, err));
    if (reply.error.status != STATUS_OK)
        return (*err = reply.error).status;
    if (contest->is_timed && list->contenders > 1)
        TRY(rank(contest, list, err));
    for (int i = 0; i < list->count && !winner->engine; i++)
        TRY(judge(contest,
                  (struct verdict){.engine = list->names[i].text,
                                   .remark = *list->remark ? list->remark : NULL},
                  winner, err));
    if (winner->engine)
        return STATUS_OK;
    if (contest->first_fault.status == STATUS_OK) /* they failed in earlier processes */
        error_format(&contest->first_fault, ERR_BACKEND, "%s: %s", list->names[0].text,
                     verdicts_find(contest->verdicts, contest->name, list->names[0].text)->fault);
    TRY(remember(contest, (struct verdict){0}, err));
    if (list->count == 1)
        return error_set(err, ERR_BACKEND, "%s", contest->first_fault.message);
    return error_set(err, ERR_BACKEND, "all its %d engines fail, such as %s", list->count,
                     contest->first_fault.message);
}

static enum status try_favourites(struct contest *contest, struct verdict *winner,
                                  struct error *err)
{
    const struct verdict *favourite;
    *winner = (struct verdict){0};
    while (!winner->engine && (favourite = verdicts_favourite(contest->verdicts, contest->name)))
        TRY(judge(contest, *favourite, winner, err));
    return STATUS_OK;
}

/* Another process may have found a favourite while this one was timing, and that then stands. */
enum status contest_hold(struct contest *contest, struct verdict *winner, struct error *err)
{
    *winner = (struct verdict){0};
    if (contest->recorded)
        TRY(judge(contest, (struct verdict){.engine = contest->recorded}, winner, err));
    if (!winner->engine)
        TRY(try_favourites(contest, winner, err));
    if (winner->engine)
        return STATUS_OK;
    TRY(hold_among_all(contest, winner, err));
    return try_favourites(contest, winner, err);
}
