#include "base/crew.h"

#include <pthread.h>
#include <stdatomic.h>

struct crew {
    struct crew_work work;
    atomic_int next, workers;
    atomic_bool has_failed;
    struct error failure; /* of whoever set that */
};

static void serve(struct crew *crew, int worker)
{
    const struct crew_work *work = &crew->work;
    struct error err;
    for (int item; !crew->has_failed && (item = crew->next++) < work->count;) {
        enum status status = progress_report(worker ? NULL : work->progress, work->activity, item,
                                             work->count, &err);
        if (status == STATUS_OK)
            status = work->run(work->context, item, worker, &err);
        if (status != STATUS_OK && !atomic_exchange(&crew->has_failed, true))
            crew->failure = err;
    }
}

static void *help(void *context)
{
    struct crew *crew = context;
    serve(crew, ++crew->workers);
    return NULL;
}

enum status crew_run(struct crew_work work, struct error *err)
{
    struct crew crew = {work};
    pthread_t helpers[CREW_MOST_WORKERS - 1];
    int wanted = MIN(MIN(work.threads, work.count) - 1, COUNT_OF(helpers)), started = 0;
    while (started < wanted && pthread_create(&helpers[started], NULL, help, &crew) == 0)
        started++;
    serve(&crew, 0);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    if (crew.has_failed)
        *err = crew.failure;
    return crew.failure.status;
}
