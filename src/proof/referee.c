#include "proof/referee.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/dictionary.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/json_writer.h"
#include "base/strings.h"
#include "proof/contest.h"

struct referee {
    struct backend_referee base; /* first, so that a pointer to it leads here */
    struct examiner examiner;
    struct verdicts verdicts;
    enum referee_way way;
    struct json *record;     /* NULL if there is none for this kind of GPU */
    struct verdict *choices; /* whose strings are the verdicts' or the record's */
    size_t capacity;
    struct dictionary places; /* among those, by the ops' names */
};

/* Engines that were not timed must not become the favourites of those who time them. */
static struct description name_of(const struct referee *referee, const struct op *op)
{
    struct description name = description_of(referee->examiner.backend, op);
    if (referee->way == REFEREE_CHECKS &&
        !json_member(json_member(referee->record, "engines"), name.text))
        string_append(name.text, sizeof name.text, ", untimed");
    return name;
}

static const char *engine_of(const struct backend_referee *base, const struct op *op)
{
    const struct referee *referee = (const struct referee *)base;
    int place = dictionary_find(&referee->places, name_of(referee, op).text);
    return place < 0 ? NULL : referee->choices[place].engine;
}

/* What one examination of a program has come to. */
struct tally {
    int examined;
    bool has_forgotten;
};

static enum status choose(struct referee *referee, const struct op *op, struct tally *tally,
                          struct error *err)
{
    const struct description name = name_of(referee, op);
    const size_t place = referee->places.count;
    if (!memory_reserve(&referee->choices, &referee->capacity, place + 1, sizeof *referee->choices))
        return error_memory(err);
    struct contest contest = {&referee->examiner,
                              &referee->verdicts,
                              op,
                              name.text,
                              json_string(json_member(referee->record, "engines"), name.text, NULL),
                              referee->way == REFEREE_TIMES};
    struct verdict *winner = &referee->choices[place];
    if (referee->way != REFEREE_TRUSTS)
        TRY(contest_hold(&contest, winner, err));
    else if (contest.recorded)
        *winner = (struct verdict){
            json_member(json_member(referee->record, "engines"), name.text)->key, contest.recorded};
    else
        return STATUS_OK;
    tally->examined += contest.has_asked;
    tally->has_forgotten |= contest.has_forgotten;
    return dictionary_add(&referee->places, winner->op, (int)place, err);
}

static enum status blame(const struct backend *backend, struct labelled_op op, struct error *err)
{
    const struct error cause = *err;
    if (cause.status == ERR_CANCELLED)
        return ERR_CANCELLED;
    if (cause.status != ERR_BACKEND)
        return error_prefix(err, "layer %s (%s)", op.label, op_type(op.op->kind)->name);
    return error_set(
        err, ERR_INPUT,
        "the %s fails its self-check at layer %s (%.300s): %.450s. Try another cuDNN or "
        "runtime.precision, or use --device cpu; `stoker selftest` writes a report",
        backend->processor, op.label, description_of(backend, op.op).text, cause.message);
}

/* A sum among the ranks has no input, and a model without batch norm has no statistics to blend. */
static bool computes(const struct op *op)
{
    return op_has(&op->inputs[0]) && tensor_count(&op->inputs[0]) > 0;
}

static enum status examine(struct backend_referee *base, const struct labelled_op *ops,
                           size_t count, struct error *err)
{
    struct referee *referee = (struct referee *)base;
    const struct backend *backend = referee->examiner.backend;
    const double start = clock_seconds();
    struct tally tally = {0};
    enum status status = verdicts_catch_up(&referee->verdicts, err);
    referee->examiner.total = (int)count;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        referee->examiner.done = (int)i;
        if (computes(ops[i].op) && !engine_of(base, ops[i].op) &&
            choose(referee, ops[i].op, &tally, err) != STATUS_OK)
            status = blame(backend, ops[i], err);
    }
    examiner_dismiss(&referee->examiner);
    if (status == STATUS_OK && tally.examined > 0)
        progress_note(
            &backend->progress, "self-check: the %s agrees with the CPU on %s; that took %s%s%s",
            backend->processor, format_plural(tally.examined, "new operation").text,
            format_interval(clock_seconds() - start).text,
            tally.has_forgotten ? "; it will be done again, since nothing can be written to " : "",
            tally.has_forgotten ? referee->verdicts.path.text : "");
    return status;
}

static void free_referee(struct backend_referee *base)
{
    struct referee *referee = (struct referee *)base;
    verdicts_close(&referee->verdicts);
    json_free(referee->record);
    free(referee->choices);
    dictionary_free(&referee->places);
    free(referee);
}

enum status referee_appoint(struct backend *backend, const char *record, enum referee_way way,
                            struct error *err)
{
    struct referee *referee = malloc(sizeof *referee);
    if (!referee)
        return error_memory(err);
    *referee = (struct referee){
        {examine, engine_of, free_referee}, {backend, "checking the GPU"}, .way = way};
    verdicts_open(&referee->verdicts, backend);
    backend->referee = &referee->base;
    if (record && *record)
        TRY(json_parse(record, strlen(record), JSON_STRICT, &referee->record, err));
    if (!string_equal(json_string(referee->record, "gpu", ""), backend->processor)) {
        json_free(referee->record);
        referee->record = NULL;
    }
    return STATUS_OK;
}

void referee_write_record(const struct backend *backend, struct text *record)
{
    const struct referee *referee = (const struct referee *)backend->referee;
    struct json_writer writer = {record, .pretty = true};
    const struct json *earlier;
    if (!referee)
        return;
    json_begin_object(&writer, NULL);
    json_put_string(&writer, "gpu", backend->processor);
    json_begin_object(&writer, "engines");
    for (size_t i = 0; i < referee->places.count; i++)
        if (*referee->choices[i].engine)
            json_put_string(&writer, referee->choices[i].op, referee->choices[i].engine);
    JSON_EACH (earlier, json_member(referee->record, "engines"))
        if (earlier->key && dictionary_find(&referee->places, earlier->key) < 0)
            json_put_tree(&writer, earlier->key, earlier);
    json_end_object(&writer);
    json_end_object(&writer);
    text_add(record, "\n");
}

void referee_name_choices(const struct backend *backend, char *name, size_t size)
{
    const struct referee *referee = (const struct referee *)backend->referee;
    struct hash hash;
    if (!referee)
        return;
    hash_begin(&hash);
    for (size_t i = 0; i < referee->places.count; i++) {
        if (*referee->choices[i].engine) {
            hash_add_string(&hash, referee->choices[i].engine);
            string_format(name, size, "%.8s", hash_end(&hash).text);
        }
    }
}

void referee_explain(const struct backend *backend, struct text *lines)
{
    const struct referee *referee = (const struct referee *)backend->referee;
    for (size_t i = 0; referee && i < referee->places.count; i++) {
        const struct verdict *choice = &referee->choices[i];
        if (choice->remark)
            text_add_line(lines, "%s: %s, since %s", choice->op, choice->engine, choice->remark);
        for (size_t k = 0; k < referee->verdicts.count; k++) {
            const struct verdict *it = &referee->verdicts.items[k];
            if (it->fault && string_equal(it->op, choice->op) &&
                it == verdicts_find(&referee->verdicts, it->op, it->engine))
                text_add_line(lines, "%s: %s, since %s failed the self-check: %s", choice->op,
                              choice->engine, it->engine, it->fault);
        }
    }
}
