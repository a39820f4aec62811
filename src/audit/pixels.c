#include "audit/pixels.h"

#include <stdlib.h>

#include "audit/pixels/copies.h"
#include "audit/pixels/quality.h"

enum status pixels_check(const struct subject *subject, int *originals, struct findings *findings,
                         struct error *err)
{
    struct glance *glances = calloc((size_t)subject->count + 1, sizeof *glances);
    if (!glances)
        return error_memory(err);
    enum status status = glances_take(subject, glances, err);
    if (status == STATUS_OK)
        status = quality_check(subject, glances, originals, findings, err);
    if (status == STATUS_OK)
        status = copies_check(subject, glances, originals, findings, err);
    free(glances);
    return status;
}
