#include "comm/comm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/strings.h"
#include "comm/transport.h"

#define MODULE "libstoker-mpi.so"

static const struct transport *transport; /* NULL for a process that is alone */
static struct ranks ranks = {0, 1, 0, 1, 1};
static char library[64];

/* As Open MPI, MPICH's kin and Slurm say. */
static int64_t launched_count(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                            "SLURM_STEP_NUM_TASKS"};
    const char *wanted = getenv("STOKER_MPI");
    int64_t count;
    for (int i = 0; i < COUNT_OF(variables) && !(wanted && string_equal(wanted, "0")); i++) {
        const char *value = getenv(variables[i]);
        if (value && string_to_integer(value, &count))
            return count;
    }
    return 1;
}

static enum status load(const struct transport **found, struct error *err)
{
    void *module = dlopen(MODULE, RTLD_NOW | RTLD_GLOBAL); /* MPI's own plug-ins need its symbols */
    if ((*found = module ? dlsym(module, "stoker_transport") : NULL) &&
        (*found)->bytes == sizeof **found)
        return STATUS_OK;
    return error_set(err, ERR_INPUT,
                     "several processes need MPI, and a build made with it installed: %s; "
                     "STOKER_MPI=0 lets each run alone",
                     *found ? MODULE " is from another build" : dlerror());
}

static sigset_t ending_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return set;
}

struct placement {
    uint64_t machine, cores;
};

static void find_neighbours(struct placement *placements)
{
    char host[256] = "";
    cpu_set_t cores = {0};
    gethostname(host, sizeof host - 1);
    sched_getaffinity(0, sizeof cores, &cores);
    struct placement own = {hash_of_string(host), hash_of_bytes(&cores, sizeof cores)};
    comm_gather(&own, sizeof own, placements);
    comm_broadcast(placements, (size_t)ranks.count * sizeof own);
    ranks.local_count = ranks.core_sharers = 0;
    for (int rank = 0; rank < ranks.count; rank++) {
        if (placements[rank].machine != own.machine)
            continue;
        ranks.local_count++;
        ranks.local_rank += rank < ranks.rank;
        ranks.core_sharers += placements[rank].cores == own.cores;
    }
}

/* MPI starts threads, and none of them may be the one that a signal goes to. */
static bool start(const struct transport *found)
{
    sigset_t held = ending_signals(), before;
    sigaddset(&held, SIGUSR1);
    sigaddset(&held, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    transport = found;
    bool has_threads = transport->begin(&ranks.rank, &ranks.count);
    if (ranks.rank == 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_threads;
}

static enum status join(const struct transport *found, int64_t launched, struct error *err)
{
    if (!start(found))
        return error_set(err, ERR_INPUT, "this MPI does not support threads");
    if (ranks.count != launched)
        return error_set(err, ERR_INPUT,
                         "%lld processes were started, but MPI sees %d: use the launcher of the "
                         "MPI that Stoker was built with, or srun --mpi=pmix",
                         (long long)launched, ranks.count);
    transport->describe(library, sizeof library);
    struct placement *placements = calloc((size_t)ranks.count, sizeof *placements);
    enum status status = comm_agree(placements ? STATUS_OK : error_memory(err), err);
    if (status == STATUS_OK && placements)
        find_neighbours(placements);
    free(placements);
    return status;
}

enum status comm_begin(struct error *err)
{
    const struct transport *found;
    int64_t launched = launched_count();
    if (launched <= 1)
        return STATUS_OK;
    TRY(load(&found, err));
    enum status status = join(found, launched, err);
    if (status != STATUS_OK) /* as it is on every rank, and MPI wants its end from each */
        transport->end();
    return status;
}

void comm_end(bool is_in_step, int exit_status)
{
    if (transport && !is_in_step)
        transport->abort(exit_status);
    if (transport)
        transport->end();
}

struct ranks comm_ranks(void)
{
    return ranks;
}

const char *comm_library(void)
{
    return library;
}

struct comm_share comm_share(int count, int grain)
{
    int64_t grains = count / grain;
    int first = (int)(grains * ranks.rank / ranks.count),
        end = (int)(grains * (ranks.rank + 1) / ranks.count);
    return (struct comm_share){first * grain, (end - first) * grain};
}

void comm_broadcast(void *bytes, size_t count)
{
    if (transport)
        transport->broadcast(bytes, count, 0);
}

enum status comm_broadcast_text(struct text *text, struct error *err)
{
    size_t length = text->length;
    comm_broadcast(&length, sizeof length);
    if (!comm_leads())
        text_clear(text);
    for (size_t done = 0; done < length;) {
        char block[65536];
        size_t count = MIN(length - done, sizeof block);
        comm_broadcast(comm_leads() ? text->data + done : block, count);
        if (!comm_leads())
            text_append(text, block, count);
        done += count;
    }
    return comm_agree(text_check(text, err), err);
}

void comm_gather(const void *bytes, size_t count, void *all)
{
    if (transport)
        transport->gather(bytes, count, all);
    else
        memcpy(all, bytes, count);
}

void comm_sum(float *values, size_t count)
{
    if (transport)
        transport->sum(values, count);
}

/* A signal is passed on as SIGTERM: the leader may have had it too, and two SIGINTs mean "at once".
 */
enum status comm_agree(enum status status, struct error *err)
{
    if (!transport)
        return status;
    sigset_t ending = ending_signals();
    int news[] = {status == STATUS_OK ? 0 : ranks.count - ranks.rank,
                  !comm_leads() && sigtimedwait(&ending, NULL, &(struct timespec){0}) > 0};
    transport->most(news, COUNT_OF(news));
    if (news[1] && comm_leads())
        kill(getpid(), SIGTERM);
    if (news[0] == 0)
        return STATUS_OK;
    int first = ranks.count - news[0];
    transport->broadcast(err, sizeof *err, first);
    return first == 0 ? err->status : error_prefix(err, "rank %d", first);
}
