/* NCCL, by its own header, for the simulated GPU. Its sums take their turn on the stream, and go by
 * MPI. The environment gives it faults:
 *   SIM_NCCL_BYTES     of the GPU's memory, that rank 1 takes in its first sum (0)
 *   SIM_NETWORK_FAILS  the sum, from 1, that never ends (none)
 *   SIM_NETWORK_TELLS  0 if NCCL does not notice that (1)
 *   SIM_SUMS_DROP      1 if the last value of a sum stays as it was (0) */
#include <dlfcn.h>
#include <mpi.h>
#include <nccl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "tests/gpu/sim/sim.h"

struct ncclComm {
    std::shared_ptr<MPI_Comm> ranks; /* each sum that is queued or captured has a share */
    int rank, count, sums;
    bool has_failed;
};

static long setting(const char *name, long fallback)
{
    const char *value = getenv(name);
    return value != nullptr ? strtol(value, nullptr, 10) : fallback;
}

#define OF_MODULE(name) \
    reinterpret_cast<decltype(&(name))>( \
        dlsym(dlopen("libstoker-cuda.so", RTLD_NOW | RTLD_NOLOAD), #name))

static const char secret[] = "from rank 0";

ncclResult_t ncclGetVersion(int *version)
{
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    memcpy(uniqueId->internal + sizeof *uniqueId - sizeof secret, secret, sizeof secret);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    int true_count = 1, true_rank = 0, has_mpi;
    MPI_Initialized(&has_mpi);
    if (has_mpi != 0) {
        MPI_Comm_size(MPI_COMM_WORLD, &true_count);
        MPI_Comm_rank(MPI_COMM_WORLD, &true_rank);
    }
    if (nranks != true_count || rank != true_rank ||
        strcmp(commId.internal + sizeof commId - sizeof secret, secret) != 0)
        return ncclInvalidArgument;
    *comm = new ncclComm{std::make_shared<MPI_Comm>(), rank, nranks};
    if (nranks > 1)
        MPI_Comm_dup(MPI_COMM_WORLD, (*comm)->ranks.get());
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream)
{
    if (sendbuff != recvbuff || datatype != ncclFloat || op != ncclSum)
        return ncclInvalidArgument;
    OF_MODULE(sim_enqueue_on)
    (stream, recvbuff, count * sizeof(float), [=, ranks = comm->ranks] {
        if (++comm->sums == 1 && comm->rank == 1)
            OF_MODULE(sim_take_memory)((size_t)setting("SIM_NCCL_BYTES", 0));
        comm->has_failed |= comm->sums == setting("SIM_NETWORK_FAILS", 0);
        if (comm->has_failed)
            OF_MODULE(sim_hang)();
        else if (comm->count > 1)
            MPI_Allreduce(MPI_IN_PLACE, recvbuff, (int)((long)count - setting("SIM_SUMS_DROP", 0)),
                          MPI_FLOAT, MPI_SUM, *ranks);
    });
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    static const bool tells = setting("SIM_NETWORK_TELLS", 1) != 0;
    *asyncError = comm->has_failed && tells ? ncclRemoteError : ncclSuccess;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (comm->ranks.use_count() > 1) {
        fputs("simulated GPU: NCCL would wait for ever for a graph that outlives it\n", stderr);
        _Exit(sim::SIM_VIOLATION);
    }
    delete comm;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t /* result */)
{
    return "a simulated failure";
}
