#include "proof/inquiry.h"

#include "backends/cpu/cpu.h"
#include "base/strings.h"
#include "proof/examination.h"
#include "proof/suite/suite.h"

/* What goes wrong here is no fault of the engine's. */
static enum status make_specimen(struct answerer *answerer, const struct op *op, struct error *err)
{
    struct description description = description_of(answerer->backend, op);
    if (string_equal(description.text, answerer->of_specimen.text))
        return STATUS_OK;
    specimen_free(&answerer->specimen);
    answerer->of_specimen.text[0] = '\0';
    if ((!answerer->cpu && cpu_open(answerer->backend->threads, cpu_usable_kernels(0),
                                    &answerer->cpu, err) != STATUS_OK) ||
        specimen_make(&answerer->specimen, op, answerer->cpu, err) != STATUS_OK) {
        return err->status = ERR_IO;
    }
    answerer->of_specimen = description;
    return STATUS_OK;
}

static enum status find_answer(struct answerer *answerer, const struct inquiry *inquiry,
                               struct reply *reply, struct error *err)
{
    struct backend *backend = answerer->backend;
    backend->uses_tf32 = inquiry->uses_tf32;
    switch (inquiry->kind) {
    case ASK_ENGINES:
        return backend->api->list_engines(backend, &inquiry->op, &reply->engines, err);
    case ASK_TIME:
        return examination_time(backend, &inquiry->op, inquiry->engine.text, &reply->seconds, err);
    case ASK_SPECIMEN:
        return make_specimen(answerer, &inquiry->op, err);
    case ASK_VERDICT:
        TRY(make_specimen(answerer, &inquiry->op, err));
        return examination_judge(backend, &answerer->specimen, inquiry->engine.text, err);
    default:
        return suite_run(backend, inquiry->group, inquiry->dtype, NULL, err);
    }
}

/* After an illegal address, every call of a GPU's fails. */
static bool is_lost(struct backend *backend)
{
    struct buffer buffer = {sizeof(float)};
    bool works = buffer_allocate(backend, &buffer, &(struct error){0}) == STATUS_OK;
    buffer_release(backend, &buffer);
    return !works;
}

void answerer_answer(struct answerer *answerer, const struct inquiry *inquiry, struct reply *reply)
{
    struct error err;
    if (find_answer(answerer, inquiry, reply, &err) == STATUS_OK)
        return;
    reply->error.status = err.status;
    string_copy(reply->error.message, sizeof reply->error.message, err.message);
    reply->is_lost = is_lost(answerer->backend);
}

void answerer_close(struct answerer *answerer)
{
    specimen_free(&answerer->specimen);
    backend_close(answerer->cpu);
    *answerer = (struct answerer){answerer->backend};
}
