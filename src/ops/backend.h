/* What a backend provides: memory, ops that are prepared once and then run many times, and routines
 * that run a whole list of them on one input after another.
 *
 * One thread owns a backend, from opening to closing. Work is done in the order in which it is
 * given, but may be queued: it is only sure to be finished after a copy or a collect(). Backend
 * memory is opaque to the host, but pointers into it may be offset. The same calls give the same
 * bits. */
#pragma once

#include "base/gpu_usage.h"
#include "base/progress.h"
#include "ops/op.h"

/* One op with its operands' addresses; those of absent operands are NULL. */
struct call {
    const struct op *op;
    void *prepared;
    const void *in[OP_MAX_INPUTS];
    void *out[OP_MAX_OUTPUTS];
    void *workspace; /* aligned; holds nothing from one run to the next */
    void *packed;    /* what pack() has made of its weights; or NULL, and it does that each time */
    /* See struct streaming. A value that is deferred, or only tapped, has no address. */
    bool defers, is_only_tapped;
    const struct call *makers[OP_MAX_INPUTS]; /* of those inputs that are deferred */
    const struct call *tap, *tapped;          /* the call that taps this one, and the other way */
};

static inline bool call_stores(const struct call *call)
{
    return !call->defers && !call->is_only_tapped;
}

/* The call during which this one begins its work: itself, unless it is a tap. */
static inline const struct call *call_beginning(const struct call *call)
{
    while (call->tapped)
        call = call->tapped;
    return call;
}

/* How a backend can save an op's first output a trip through memory. Masks have a bit an input.
 *
 * A deferred value is never stored: its readers work out each part as they need it, from its
 * maker's operands and workspace, which last as long as it does. A tapped value is shown, as it is
 * being written, to a later op, whose outputs and workspace are therefore there already.
 *
 * A tap that maps does all its op's work, so its output may be tapped in turn, and is not deferred.
 * A value that nothing but such a tap reads is never stored either. */
struct streaming {
    bool can_defer, can_be_tapped;    /* its output */
    unsigned takes_deferred, can_tap; /* those of its inputs */
    bool tap_spoils;                  /* the tapped value, so that nothing else can read it */
    bool tap_maps;
    /* A reader that copies its input loses little by working it out too. So an op that prefers
     * deferring, and can be deferred, is a tap only on one that taps in registers. */
    bool prefers_deferring, taps_in_registers;
    bool can_merge; /* a product's backward pass for the data can do that for the weights too */
    /* A product would rather have its weights, or give their gradient, in its activations' type. */
    bool wants_halves;
    bool can_begin_early; /* a sum over the peers */
};

/* The other processes that have a backend like this one. Each function must be called by all. */
struct backend_peers {
    int rank, count;
    void (*sum)(float *values, size_t count); /* in host memory; NULL if there are no others */
    void (*broadcast)(void *bytes, size_t count);
    enum status (*agree)(enum status status, struct error *err);
};

enum { BACKEND_MOST_ENGINES = 16 };

/* An engine is one of a library's ways to run an op. Engines differ in speed and in their last
 * bits, and some are faulty. A name holds for one op, card and version of the library. */
struct engine_name {
    char text[160];
};

struct engine_list {
    int count;      /* 1, with an empty name, for an op that can be run in only one way */
    int contenders; /* so many of the first are worth timing, and the rest are last resorts */
    struct engine_name names[BACKEND_MOST_ENGINES];
    char remark[400]; /* why one that is to be expected is not here */
};

struct labelled_op {
    const char *label; /* its layer */
    const struct op *op;
};

/* Stands between a backend that is not taken on trust and the programs that it is to run. */
struct backend_referee {
    /* Fails unless each of the ops has an engine that is sound. */
    enum status (*examine)(struct backend_referee *referee, const struct labelled_op *ops,
                           size_t count, struct error *err);
    /* That engine; or NULL for an op that it has not examined. */
    const char *(*engine_of)(const struct backend_referee *referee, const struct op *op);
    void (*free)(struct backend_referee *referee);
};

struct backend {
    const struct backend_api *api;
    char name[16];       /* as runtime.device spells it */
    char processor[128]; /* what computes, */
    char libraries[192]; /* and whatever else decides the bits */
    char remarks[1024];  /* lines on how it will run the ops that it has prepared, or none */
    bool is_gpu;
    char card[40];                    /* a GPU's own name, which no other has, */
    char driver[32];                  /* and its driver's version */
    int threads;                      /* the host's; beside a GPU they only make batches */
    bool has_bf16, has_f16, has_tf32; /* it can compute in each */
    enum dtype fastest;               /* for activations */
    size_t available_bytes;           /* of memory, when it was opened or joined */

    /* Its owner sets the rest. */
    bool uses_tf32;                  /* products in f32 may round their factors to ten bits */
    bool only_plans;                 /* the programs that are made meanwhile will never start */
    struct backend_referee *referee; /* or NULL; it is closed with the backend */
    struct progress progress;        /* is told whatever slows it down */
    struct backend_peers peers;      /* and then it calls any join() */
};

/* A block of backend memory. Graphs refer to a buffer by its address, so they can be built and
 * planned before it has a size.
 *
 * It may be a window on a larger layout, in which offsets count. It then holds only the bytes from
 * `first` on, and what lies outside those is found in the buffer `beneath`, if there is one. */
struct buffer {
    size_t bytes;
    char *data;
    size_t first;
    const struct buffer *beneath;
};

struct memory_api {
    /* Zeroed, and aligned to MEMORY_ALIGNMENT. */
    enum status (*allocate)(struct backend *backend, size_t bytes, void **out, struct error *err);
    void (*deallocate)(struct backend *backend, void *memory);
    enum status (*upload)(struct backend *backend, void *to, const void *from, size_t bytes,
                          struct error *err);
    enum status (*download)(struct backend *backend, void *to, const void *from, size_t bytes,
                            struct error *err);
    enum status (*fill)(struct backend *backend, void *to, int byte, size_t bytes,
                        struct error *err);
};

enum { ROUTINE_MOST_INPUTS = 4, ROUTINE_GPU_DEPTH = 2 };

/* The buffers that the host fills before each pass, and the one that it reads afterwards. */
struct routine_ports {
    const struct buffer *inputs[ROUTINE_MOST_INPUTS];
    int input_count;
    const struct buffer *output;
    bool is_brief; /* a pass is over sooner than threads would wake for it */
};

struct routine {
    struct backend *backend;
    const struct call *calls;
    size_t call_count;
    struct routine_ports ports;
    double *seconds; /* a backend that can time its calls adds each one's here */
    void *own;       /* the backend's; NULL before open() */
};

struct routine_api {
    /* May run the calls once, on whatever the buffers hold. Call close() whatever the result; it
     * waits for the passes that are under way. */
    enum status (*open)(struct routine *routine, struct error *err);
    void (*close)(struct routine *routine);

    /* submit() copies the inputs and begins a pass; collect() waits for the oldest. Up to
     * backend_depth() passes may be under way. Neither allocates. */
    enum status (*submit)(struct routine *routine, const void *const *inputs, struct error *err);
    enum status (*collect)(struct routine *routine, void *output, struct error *err);
};

/* The most that a backend's threads can do in a second, between them. */
struct backend_limits {
    double flops, bytes; /* in f32, and read from main memory */
    double bf16_flops;   /* 0 if it multiplies bf16 only by widening that */
};

struct backend_api {
    void (*close)(struct backend *backend);
    const struct memory_api *memory;
    const struct routine_api *routines;

    /* Fails, naming the op, if this backend cannot run it. *prepared may be left NULL. */
    enum status (*prepare)(struct backend *backend, const struct op *op, void **prepared,
                           size_t *workspace_bytes, struct error *err);
    void (*release)(struct backend *backend, const struct op *op, void *prepared);
    enum status (*run)(struct backend *backend, const struct call *calls, size_t count,
                       struct error *err);

    struct streaming (*streaming)(const struct backend *backend, const struct op *op); /* or NULL */

    /* For a forward product whose weights and bias are the same in every pass: the size of the form
     * in which it wants them, which may be 0, and the filling of `packed`. That changes no bit of
     * any result. Both are NULL if the backend has no such form. */
    size_t (*packed_bytes)(const struct backend *backend, const struct call *call);
    enum status (*pack)(struct backend *backend, const struct call *call, struct error *err);

    /* While this is set, one thread takes each one's share in turn, to the same bits. Or NULL. */
    void (*work_alone)(bool is_alone);

    /* Takes about a second. NULL if the backend cannot tell. */
    enum status (*measure_limits)(struct backend *backend, struct backend_limits *limits,
                                  struct error *err);

    /* Only a GPU has the rest. prepare() takes an op's first engine, and this the one named. */
    enum status (*list_engines)(struct backend *backend, const struct op *op,
                                struct engine_list *list, struct error *err);
    enum status (*prepare_engine)(struct backend *backend, const struct op *op, const char *engine,
                                  void **prepared, size_t *workspace_bytes, struct error *err);
    /* Runs the call a few times, and gives the least that it took. */
    enum status (*time)(struct backend *backend, const struct call *call, double *seconds,
                        struct error *err);
    enum status (*join)(struct backend *backend, struct error *err);
    bool (*read_usage)(struct backend *backend, struct gpu_usage *usage); /* false if it cannot */
};

static inline struct streaming backend_streaming(const struct backend *backend, const struct op *op)
{
    return backend->api->streaming ? backend->api->streaming(backend, op) : (struct streaming){0};
}

/* With the engine that its referee has chosen, if any. */
enum status backend_prepare(struct backend *backend, const struct op *op, void **prepared,
                            size_t *workspace_bytes, struct error *err);

/* How many passes of a routine may be under way at once. */
static inline int backend_depth(const struct backend *backend)
{
    return backend->is_gpu ? ROUTINE_GPU_DEPTH : 1;
}

/* The host's threads that have nothing to compute. */
static inline int backend_spare_threads(const struct backend *backend)
{
    return backend->is_gpu ? backend->threads : 0;
}

/* The backend memory that an open routine takes, to hold inputs that wait their turn. */
static inline size_t backend_routine_bytes(const struct backend *backend, size_t input_bytes)
{
    return backend->is_gpu ? ROUTINE_GPU_DEPTH * input_bytes : 0;
}

enum status buffer_allocate(struct backend *backend, struct buffer *buffer, struct error *err);
void buffer_release(struct backend *backend, struct buffer *buffer);

bool buffer_holds(const struct buffer *buffer, size_t offset, size_t bytes);

/* Those bytes, which it or a buffer beneath must hold, as a buffer that owns nothing. */
struct buffer buffer_part(const struct buffer *buffer, size_t offset, size_t bytes);

/* Each copies the whole buffer, and so does nothing with one that has no bytes. */
enum status buffer_upload(struct backend *backend, const struct buffer *buffer, const void *from,
                          struct error *err);
enum status buffer_download(struct backend *backend, const struct buffer *buffer, void *to,
                            struct error *err);

enum status buffer_fill(struct backend *backend, const struct buffer *buffer, int byte,
                        struct error *err);

/* Accepts NULL. */
void backend_close(struct backend *backend);

/* Of the headers that define this interface. */
extern const char backend_source_hash[];

/* What a backend that is loaded at run time exports, as `stoker_module`. */
struct backend_module {
    const char *source_hash; /* must be the program's own; always the first member */
    /* A `device` of -1 - N is the Nth process's turn among however many there are. `load_nccl`
     * gives a handle as dlopen() does, and is called only on joining others. */
    enum status (*open)(int device, int threads, enum status (*load_nccl)(void **, struct error *),
                        struct backend **out, struct error *err);
};
