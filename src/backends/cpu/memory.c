/* The host's memory, cleared and copied by all the threads. A page lies beside the socket that
 * first touches it, so they take the pages in turn, and every socket's memory serves a part of each
 * pass. */
#include <string.h>

#include "backends/common/host.h"
#include "backends/cpu/internal.h"
#include "base/macros.h"
#include "kernels/cpu/team.h"

enum { CLEARED_AT_ONCE = 2 << 20, COPIED_AT_ONCE = 1 << 20 }; /* the first is a huge page */

struct filling {
    char *to;
    const char *from; /* NULL for zeros */
    size_t bytes, each;
};

static void fill_piece(const void *job, int piece)
{
    const struct filling *filling = job;
    const size_t at = (size_t)piece * filling->each,
                 bytes = MIN(filling->each, filling->bytes - at);
    if (filling->from)
        memcpy(filling->to + at, filling->from + at, bytes);
    else
        memset(filling->to + at, 0, bytes);
}

static void fill(struct filling filling)
{
    team_each(fill_piece, &filling, (int)((filling.bytes + filling.each - 1) / filling.each));
}

static enum status allocate(struct backend *backend, size_t bytes, void **out, struct error *err)
{
    (void)backend;
    TRY(host_reserve(bytes, out, err));
    fill((struct filling){*out, NULL, bytes, CLEARED_AT_ONCE});
    return STATUS_OK;
}

static enum status copy(struct backend *backend, void *to, const void *from, size_t bytes,
                        struct error *err)
{
    (void)backend;
    (void)err;
    fill((struct filling){to, from, bytes, COPIED_AT_ONCE});
    return STATUS_OK;
}

const struct memory_api cpu_memory = {allocate, host_deallocate, copy, copy, host_fill};
