/* Stoker's own CPU kernels, on plain arrays. Each source file is compiled once for every
 * instruction set, and the backend picks one table at run time.
 *
 * A kernel shares its work among the calling thread's OpenMP team. The shares, and the order in
 * which their sums are joined, depend only on the sizes and the number of threads. Kernels allocate
 * nothing: the caller lends their operands and workspaces.
 *
 * Some words have one meaning throughout this folder:
 *
 *     patch   some rows and channels of a matrix, as floats              stream.h
 *     inlet   where patches are read from, or a recipe that makes them   stream.h
 *     outlet  where they are written to                                  stream.h
 *     tap     a later op's look at what goes through an outlet           stream.h
 *     chunk   a patch that fits on the stack                             patch.h
 *     share   one thread's part of the work                              team.h
 *     place   a position within a window                                 below
 *     line    a row of one image's pixels                                lines.h
 *     sheet   some lines, of one vector of channels                      depthwise_wide.c
 *     tile    a square of a dense convolution's outputs                  dense.h
 *             (or, in Intel's words, one of AMX's registers)             amx.h
 *     band    a row of tiles                                             dense.h
 *     block   the bands that are multiplied at once                      dense.h
 *     panel   the columns of a product that are summed at once           multiply.h
 *     pair    two terms in bf16, in the place of one float               pairs.h */
#pragma once

#include <stdint.h>

#include "kernels/cpu/stream.h"
#include "kernels/math/arguments.h"
#include "kernels/math/cell.h"

struct map_kernels {
    /* x is u8; `scale` and `shift` have a value a channel, of which there are one or three. */
    void (*normalize)(struct map_args args, int channels, const float *scale, const float *shift);
    void (*convert)(struct map_args args, bool x_is_bf16);
    void (*add)(struct map_args args);
    void (*mask)(struct map_args args); /* x where `other` is not zero */
    void (*dropout)(struct map_args args, struct dropout_params params, uint64_t step);
    /* x is a stack of [rows, columns] matrices; each is transposed. */
    void (*transpose)(struct map_args args, size_t rows, size_t columns);
    void (*mix)(struct mix_args args);
};

/* y = activation(gamma (x - mean) / deviation + beta + residual), x being [rows, channels]. */
struct norm_streams {
    size_t rows;
    enum activation activation;
    float eps;
    struct inlet x, residual;
    const float *gamma, *beta;
    int threads;
    void *workspace;
    bool was_tapped; /* every row has been through tap()'s outlet */
    /* In inference: */
    const float *mean, *variance;
    struct outlet y; /* only a tap has one, and that has no tap of its own */
    /* Backwards: */
    const float *saved;
    struct inlet dy, more_dy; /* added together */
    void *kept;               /* may be given, to get the gradient before the activation */
};

/* What these return lasts as long as the workspace and the operands do. */
struct norm_kernels {
    size_t (*workspace_bytes)(int channels, int threads);
    /* An outlet that makes the sums. Forwards it takes x, and stores that. Backwards it takes dy,
     * and stores only what is `kept`, which must be given. In inference it writes y instead, and
     * stores x only if given a place. */
    struct outlet (*tap)(const struct norm_streams *streams, void *x);
    /* The first two give y, and the last dx. */
    struct inlet (*train)(const struct norm_streams *streams, struct norm_statistics statistics);
    struct inlet (*infer)(const struct norm_streams *streams);
    struct inlet (*backward)(const struct norm_streams *streams, float *dgamma, float *dbeta);
};

/* x and dy are [images, pixels, channels], and one that is absent counts as ones. */
struct gate_streams {
    int images, pixels;
    struct inlet x, dy;
    struct inlet values; /* [images, channels], in memory */
    float factor;
};

struct gate_kernels {
    struct inlet (*spread)(const struct gate_streams *streams); /* factor x values; borrows them */
    /* factor x dy, summed over each image's pixels. The outlet has no tap. */
    void (*sum)(const struct gate_streams *streams, const struct outlet *sums);
};

/* A function of each element of x by itself, or with its fellow in `other`. Streaming changes none
 * of its bits: in bf16, what is never stored is rounded all the same. */
struct element_streams {
    enum {
        ELEMENT_ADD,
        ELEMENT_SCALE, /* by `gamma`, a value a channel */
        ELEMENT_DROP,  /* whose span is whole rows */
        ELEMENT_ACTIVATE,
        ELEMENT_ACTIVATE_BACKWARD /* x is the gradient, and `other` the activation's input */
    } rule;
    struct inlet x, other;
    const float *gamma;
    enum activation activation;
    struct dropout_params dropout;
    uint64_t step;
    struct outlet y; /* only a tap has one */
};

/* Both borrow the streams. */
struct element_kernels {
    struct inlet (*map)(const struct element_streams *streams);
    /* An outlet that takes x, stores it if given a place, and writes y. */
    struct outlet (*tap)(const struct element_streams *streams, void *x);
};

/* Between [samples, whole] and the `count` elements of each sample from `first`. */
struct slice_args {
    size_t samples, whole, first, count;
    bool bf16;
    const void *x;
    void *y;
};

/* Between f32 [images, height, width, channels] and the size in `params`. */
struct resize_args {
    int images, height, width, channels;
    struct resize_params params;
    bool is_backward;
    const float *from;
    float *to;
};

/* Between an f32 table of [entries, channels] and the [rows, channels] that `tokens` number. */
struct embedding_args {
    size_t rows, entries, channels;
    bool bf16;
    const int32_t *tokens;
    const void *from;
    void *to;
};

struct arrange_kernels {
    void (*slice)(struct slice_args args);
    void (*pad)(struct slice_args args);
    /* `count` is of one sample, which is f32. */
    void (*repeat)(struct map_args args, size_t samples);
    void (*repeat_backward)(struct map_args args, size_t samples);
    void (*resize)(struct resize_args args);
    void (*embed)(struct embedding_args args);
    void (*embed_backward)(struct embedding_args args);
};

/* The norms that take each sample by itself, as op.h has them. x and dy are [samples, rows,
 * channels], and to a layer norm each row is a sample. */
struct sample_norm_streams {
    size_t samples;
    int rows, groups; /* a response norm has no groups */
    float eps;
    struct inlet x, dy;
    const float *gamma, *beta;
    float *saved; /* backwards it is only read */
    float *dgamma, *dbeta;
    int threads;
    void *workspace;
};

/* Its x and dy are in memory. The recipe for y borrows the streams. */
struct layer_norm_kernels {
    size_t (*workspace_bytes)(int channels, int threads); /* backwards; forwards it needs none */
    struct inlet (*forward)(const struct sample_norm_streams *streams);
    void (*backward)(const struct sample_norm_streams *streams, const struct outlet *dx);
};

/* Group and response norms. The recipes, for y and for dx, last as long as the workspace does. */
struct sample_norm_kernels {
    size_t (*workspace_bytes)(size_t samples, int channels);
    struct inlet (*forward)(const struct sample_norm_streams *streams);
    struct inlet (*backward)(const struct sample_norm_streams *streams);
    void (*scale_backward)(
        const struct sample_norm_streams *streams); /* dgamma = the sum of dy x */
};

/* As op.h has it. */
struct attention_args {
    int batch, tokens, heads, channels; /* the last are a head's */
    bool is_causal, is_backward;
    int threads;
    /* The size of the workspace does not depend on the rest. */
    struct inlet qkv, y, dy; /* in memory */
    struct outlet out;       /* y, or the gradient of qkv; it has no tap */
    float *sums;             /* backwards they are only read */
    void *workspace;
};

struct attention_kernel {
    size_t (*workspace_bytes)(const struct attention_args *args);
    void (*run)(const struct attention_args *args);
};

/* An LSTM or a GRU, as op.h has them. */
struct recurrence_args {
    int streams, tokens, width;
    bool is_lstm, is_backward, bf16;
    int threads;
    /* The size of the workspace does not depend on the rest. */
    const void *gates, *dy;
    const float *weights, *bias, *state;
    void *y, *before;
    float *next;
    float *saved;           /* forwards it may be NULL, and backwards it is only read */
    void *dgates, *dshares; /* the second is a GRU's */
    void *workspace;
};

struct recurrence_kernel {
    size_t (*workspace_bytes)(const struct recurrence_args *args);
    void (*run)(const struct recurrence_args *args);
};

/* The quickest way in which a processor multiplies bf16. */
enum multiplier {
    MULTIPLIER_FLOATS, /* widened to f32 */
    MULTIPLIER_PAIRS,  /* two to a lane, by AVX512_BF16 */
    MULTIPLIER_AMX,    /* by AMX */
};

/* A convolution or a pool, between x [batch, height, width, channels] and y [batch, out_height,
 * out_width, out_channels]. Backwards it gives either gradient, or both from one reading of dy. */
struct window_args {
    int batch, height, width, channels, out_height, out_width, out_channels;
    struct window window;
    bool bf16;                  /* the weights are rounded to it */
    enum multiplier multiplier; /* that a dense convolution may use */
    bool is_backward, wants_dx, wants_dweights;
    int threads;
    /* The size of the workspace does not depend on the rest. */
    struct inlet x, dy;
    struct outlet y, dx;
    const float *weights, *bias;
    float *packed; /* the weights as pack() has left them; or NULL, to have run() pack them */
    float *dweights, *dbias;
    uint8_t *places; /* a max pool's; backwards they are only read */
    void *workspace;
};

static inline int window_places(const struct window_args *args)
{
    return args->window.height * args->window.width;
}

static inline bool window_reads_x(const struct window_args *args)
{
    return !args->is_backward || args->wants_dweights;
}

static inline bool window_reads_weights(const struct window_args *args)
{
    return !args->is_backward || args->wants_dx;
}

/* Whether `wide_depthwise` takes it. */
static inline bool window_is_wide(struct window window)
{
    return window.height == 7 && window.width == 7 && window.stride == 1 && window.padding == 3;
}

struct window_kernel {
    size_t (*workspace_bytes)(const struct window_args *args);
    void (*run)(const struct window_args *args);
    /* A convolution's: these fill `packed`, for passes that all have the same weights and bias. */
    size_t (*packed_bytes)(const struct window_args *args);
    void (*pack)(const struct window_args *args);
};

/* Two sums: what one thread adds to a reduction, or the whole of it. */
struct sums {
    double first, second;
};

static inline struct sums sums_join(const struct sums *partials, int threads)
{
    struct sums total = {0};
    for (int i = 0; i < threads; i++) {
        total.first += partials[i].first;
        total.second += partials[i].second;
    }
    return total;
}

/* Here and below, `partials` has room for one entry a thread. */
struct loss_kernels {
    /* Sums the loss, and the rows that are right. Those of tokens may be rounded otherwise. */
    struct sums (*loss)(struct loss_args args, bool of_tokens, struct sums *partials);
    void (*unit_rows)(struct unit_args args);
    void (*triplet)(struct triplet_args args);
};

struct update_kernels {
    /* Of values times factors, which may be NULL. */
    double (*sum_squares)(size_t count, const float *values, const float *factors,
                          struct sums *partials);
    void (*update)(struct update_args args);
    void (*combine)(struct combine_args args);
    /* Sums the squares of (new average - values), and of values. */
    struct sums (*blend)(size_t count, const float *values, float *average, float rate,
                         struct sums *partials);
};

struct quantize_kernels {
    void (*quantize)(struct map_args args, const float *range); /* backwards, `other` is dy */
    void (*rows)(struct quantize_rows_args args);
    void (*round_biases)(struct round_bias_args args);
    void (*observe)(struct map_args args, struct observe_args observer, struct sums *partials);
};

struct cpu_kernels {
    const char *name;
    enum multiplier multiplier;
    const struct map_kernels *map;
    const struct norm_kernels *norm;
    const struct gate_kernels *gate;
    const struct element_kernels *element;
    const struct arrange_kernels *arrange;
    const struct layer_norm_kernels *layer_norm;
    const struct sample_norm_kernels *sample_norm;
    const struct attention_kernel *attention;
    const struct recurrence_kernel *recurrence;
    const struct window_kernel *dense, *depthwise, *wide_depthwise, *max_pool, *average_pool;
    const struct loss_kernels *loss;
    const struct update_kernels *update;
    const struct quantize_kernels *quantize;
    /* Copies a whole matrix from the one to the other. */
    void (*store)(const struct inlet *inlet, const struct outlet *outlet, size_t rows);
    /* For timing: reads `count` values, or without them does that many multiply-adds. */
    void (*exercise)(const float *values, size_t count, enum multiplier multiplier,
                     struct sums *partials);
};

/* All but the first exist on x86-64 only. The last three differ only in their multipliers. */
extern const struct cpu_kernels cpu_kernels_portable, cpu_kernels_avx2, cpu_kernels_avx512,
    cpu_kernels_avx512_bf16, cpu_kernels_amx;
