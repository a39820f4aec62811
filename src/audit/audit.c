#include "audit/audit.h"

#include <stdlib.h>

#include "audit/checks.h"
#include "audit/embedding.h"
#include "audit/setup.h"
#include "base/address.h"
#include "tasks/tasks.h"
#include "workload/device.h"
#include "workload/inherit.h"

static enum status open_weights(struct audit *audit, const struct progress *progress,
                                struct error *err)
{
    struct experiment *experiment = audit->experiment;
    struct text taken = {0};
    TRY(pretrained_open(&audit->pretrained, experiment->model.weights, NULL, progress, err));
    TRY(inherit_model(experiment, 0, &audit->pretrained, progress, err));
    enum status status = inherit_preparation(experiment, &audit->pretrained, &taken, err);
    text_free(&taken);
    return status;
}

enum status audit_open(struct audit *audit, struct audit_request request, struct error *err)
{
    const struct experiment *given = request.experiment;
    *audit = (struct audit){0};
    if (!media[given->data.medium].has_pixels)
        return error_set(err, ERR_INPUT, "%s: an audit is of images, and this data is %s",
                         given->origin, media[given->data.medium].name);
    TRY(setup_derive(given, request.weights, request.size, &audit->experiment, err));
    struct experiment *experiment = audit->experiment;
    TRY(device_open(&experiment->runtime, experiment->pool, request.progress, &audit->backend,
                    err));
    if (open_weights(audit, request.progress, err) != STATUS_OK)
        return error_prefix(err, "%s", request.weights ? "--weights" : "the backbone's weights");
    TRY(tasks_open_data((struct dataset_options){&experiment->data, experiment->pool,
                                                 request.progress, .reid = &given->reid,
                                                 .is_audited = true},
                        &audit->dataset, err));
    experiment->model.classes = 2; /* of a classifier that is never run */
    audit->findings =
        (struct findings){audit->dataset, path_format("%s", experiment->model.weights)};
    address_hide_secrets(audit->findings.weights.text, sizeof audit->findings.weights.text);
    return STATUS_OK;
}

struct work {
    struct subject subject;
    struct embedding embedding;
    struct neighbourhood *neighbourhoods;
    int *readable, readable_count;
};

static enum status examine(struct audit *audit, struct work *work, struct error *err)
{
    struct subject *subject = &work->subject;
    for (int image = 0; image < subject->count; image++)
        if (subject_can_read(subject, image))
            work->readable[work->readable_count++] = image;
    if (work->readable_count == 0)
        return error_set(err, ERR_INPUT, "%s: none of its images can be read",
                         audit->dataset->sources[SPLIT_TRAIN].path);
    TRY(embedding_make((struct embedding_request){audit->experiment, &audit->pretrained,
                                                  audit->dataset, audit->backend, work->readable,
                                                  work->readable_count, subject->progress},
                       &work->embedding, &audit->dataset->warnings, err));
    audit->findings.embedded = work->embedding.computed;
    subject->vectors = work->embedding.vectors;
    subject->radii = work->embedding.radii;
    subject->neighbourhoods = work->neighbourhoods;
    TRY(neighbours_find((struct neighbour_search){subject->vectors, work->readable,
                                                  work->readable_count, subject->threads,
                                                  subject->progress},
                        work->neighbourhoods, err));
    return checks_run(subject, &audit->findings, err);
}

enum status audit_run(struct audit *audit, const struct progress *progress, struct error *err)
{
    int count = dataset_image_count(audit->dataset);
    struct work work = {
        {audit->dataset, count, .threads = audit->experiment->runtime.threads, progress},
        .neighbourhoods = calloc((size_t)count, sizeof *work.neighbourhoods),
        calloc((size_t)count, sizeof *work.readable)};
    enum status status =
        work.neighbourhoods && work.readable ? examine(audit, &work, err) : error_memory(err);
    free(work.embedding.vectors.values);
    free(work.embedding.radii);
    free(work.neighbourhoods);
    free(work.readable);

    /* A review may take hours, and must not hold a GPU meanwhile. */
    pretrained_close(&audit->pretrained);
    backend_close(audit->backend);
    audit->backend = NULL;
    return status;
}

void audit_close(struct audit *audit)
{
    findings_free(&audit->findings);
    dataset_free(audit->dataset);
    backend_close(audit->backend);
    pretrained_close(&audit->pretrained);
    experiment_free(audit->experiment);
    *audit = (struct audit){0};
}
