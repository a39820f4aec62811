/* What is wrong with a data set: `stoker audit`, from an experiment to its findings.
 *
 * audit.c opens the data, has it embedded, and runs the checks. checks.c turns what labels.c,
 * outliers.c and pixels.h work out into findings. Below them all lie neighbours.c and algebra.c. */
#pragma once

#include "findings/findings.h"
#include "weights/pretrained.h"

struct audit_request {
    const struct experiment *experiment; /* it and the rest are borrowed during the call */
    const char *weights, *size;          /* as setup_derive() takes them */
    const struct progress *progress;
};

/* A zeroed one is closed. */
struct audit {
    struct experiment *experiment; /* of its own */
    struct pretrained pretrained;
    struct backend *backend;
    struct dataset *dataset;
    struct findings findings; /* sorted, and without those that data.fixes has settled */
};

/* In two parts, so that the caller can refuse what it must before the long one. Warnings gather in
 * the data set's. Call audit_close() whatever the result. */
enum status audit_open(struct audit *audit, struct audit_request request, struct error *err);
enum status audit_run(struct audit *audit, const struct progress *progress, struct error *err);
void audit_close(struct audit *audit);
