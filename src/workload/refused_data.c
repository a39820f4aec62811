#include "workload/refused_data.h"

#include <string.h>

#include "tasks/tasks.h"

/* Each opening fills in the spec, and so gets a copy. */
static enum status look_over(struct dataset_options options, struct data_spec spec,
                             struct mess *mess, struct error *err)
{
    struct dataset *dataset;
    options.spec = &spec;
    options.has_begun = options.is_audited = options.takes_any_class = true;
    TRY(tasks_open_data(options, &dataset, err));
    enum status status = mess_find(dataset, &spec, mess, err);
    dataset_free(dataset);
    return status;
}

static bool cures(struct dataset_options options, struct data_spec spec, const struct mess *mess,
                  const struct error *cause)
{
    struct dataset *dataset = NULL;
    struct error err;
    options.spec = &spec;
    bool opens = mess_accept(mess, &spec, options.pool, &err) == STATUS_OK &&
                 tasks_open_data(options, &dataset, &err) == STATUS_OK;
    dataset_free(dataset);
    return opens || (err.status == ERR_INPUT && !strstr(cause->message, err.message));
}

void refused_data_find_mess(const struct experiment *experiment, const struct error *cause,
                            double census_seconds, const struct progress *progress,
                            struct mess *mess)
{
    const struct data_spec *spec = &experiment->data;
    *mess = (struct mess){0};
    if (cause->status != ERR_INPUT || !media[spec->medium].has_pixels || spec->dataset != UNSET)
        return;
    struct progress quiet = {progress->report, progress->context};
    struct dataset_options options = {NULL, experiment->pool, &quiet, .reid = &experiment->reid,
                                      .census_seconds = census_seconds};
    if (look_over(options, *spec, mess, &(struct error){0}) != STATUS_OK ||
        (mess->count > 0 && !cures(options, *spec, mess, cause)))
        mess_free(mess);
}
