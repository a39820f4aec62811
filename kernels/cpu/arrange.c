/* Kernels that move values about: slices of tokens, and tables on their way to them. */
#include "kernels/cpu/team.h"
#include "kernels/cpu/vector.h"

static void slice_sample(const void *job, size_t sample)
{
    const struct slice_args *args = job;
    const size_t size = args->bf16 ? 2 : 4;
    memcpy((char *)args->y + sample * args->count * size,
           (const char *)args->x + (sample * args->whole + args->first) * size, args->count * size);
}

static void slice(struct slice_args args)
{
    team_rows(slice_sample, &args, args.samples, args.count);
}

static void pad_sample(const void *job, size_t sample)
{
    const struct slice_args *args = job;
    const size_t size = args->bf16 ? 2 : 4, end = args->first + args->count;
    char *y = (char *)args->y + sample * args->whole * size;
    memset(y, 0, args->first * size);
    memcpy(y + args->first * size, (const char *)args->x + sample * args->count * size,
           args->count * size);
    memset(y + end * size, 0, (args->whole - end) * size);
}

static void pad(struct slice_args args)
{
    team_rows(pad_sample, &args, args.samples, args.whole);
}

struct repeat_job {
    struct map_args args;
    size_t samples;
};

static void repeat_sample(const void *job, size_t sample)
{
    const struct map_args args = *(const struct map_args *)job;
    for (size_t i = 0; i < args.count; i += LANES)
        vec_store(args.y, sample * args.count + i, vec_access(args.count - i, args.bf16),
                  vec_load(args.x, i, vec_access(args.count - i, false)));
}

static void repeat(struct map_args args, size_t samples)
{
    team_rows(repeat_sample, &args, samples, args.count);
}

static void repeat_backward_body(const void *context, struct team team)
{
    const struct repeat_job *job = context;
    const struct map_args args = job->args;
    const struct share share = team_share(team, args.count, PATCH_GRAIN);
    memset((float *)args.y + share.begin, 0, (share.end - share.begin) * sizeof(float));
    for (size_t sample = 0; sample < job->samples; sample++) {
        for (size_t i = share.begin; i < share.end; i += LANES) {
            struct access sum = vec_access(share.end - i, false), term = {sum.count, args.bf16};
            vec_store(args.y, i, sum,
                      vec_load(args.y, i, sum) + vec_load(args.x, sample * args.count + i, term));
        }
    }
}

static void repeat_backward(struct map_args args, size_t samples)
{
    team_run(repeat_backward_body, &(struct repeat_job){args, samples}, samples * args.count);
}

static void add_multiple(float *to, float factor, const float *from, struct share channels)
{
    for (size_t c = channels.begin; c < channels.end; c++)
        to[c] += factor * from[c];
}

/* `line` counts the result's lines through all the images. */
static void resize_pixel(const struct resize_args *args, int line, int x, struct share channels)
{
    const struct resize_params to = args->params;
    const struct resize_taps down =
        resize_taps_of(line % to.height, args->height, to.height, to.antialias);
    const struct resize_taps across = resize_taps_of(x, args->width, to.width, to.antialias);
    const size_t pixel = (size_t)args->channels;
    const size_t out = ((size_t)line * (size_t)to.width + (size_t)x) * pixel;
    for (int row = down.first; row < down.end; row++) {
        size_t in_line = (size_t)(line / to.height * args->height + row) * (size_t)args->width;
        float weight = resize_weight(&down, row);
        for (int column = across.first; column < across.end; column++) {
            size_t in = (in_line + (size_t)column) * pixel;
            add_multiple(args->to + (args->is_backward ? in : out),
                         weight * resize_weight(&across, column),
                         args->from + (args->is_backward ? out : in), channels);
        }
    }
}

/* Backwards, pixels add to each other's places, so it is the channels that are shared out. */
static void resize_body(const void *job, struct team team)
{
    const struct resize_args *args = job;
    const struct share channels = team_share(team, (size_t)args->channels, PATCH_GRAIN);
    for (int line = 0; line < args->images * args->params.height; line++)
        for (int x = 0; x < args->params.width; x++)
            resize_pixel(args, line, x, channels);
}

static void resize(struct resize_args args)
{
    size_t count = (size_t)args.images * (size_t)args.channels *
                   (args.is_backward ? (size_t)args.height * (size_t)args.width
                                     : (size_t)args.params.height * (size_t)args.params.width);
    memset(args.to, 0, count * sizeof *args.to);
    team_run(resize_body, &args, count);
}

static void embed_row(const void *job, size_t row)
{
    const struct embedding_args args = *(const struct embedding_args *)job;
    const size_t entry = (size_t)args.tokens[row] * args.channels;
    for (size_t c = 0; c < args.channels; c += LANES)
        vec_store(args.to, row * args.channels + c, vec_access(args.channels - c, args.bf16),
                  vec_load(args.from, entry + c, vec_access(args.channels - c, false)));
}

static void embed(struct embedding_args args)
{
    team_rows(embed_row, &args, args.rows, args.channels);
}

/* Tokens recur, so each sum belongs to one thread, which adds up its rows in their order. Some
 * recur far more than others, so threads take slices of the channels where there are enough, and
 * only then take turns among the entries. */
static void embed_backward_body(const void *job, struct team team)
{
    enum { FEWEST_CHANNELS = 4 * PATCH_GRAIN };
    const struct embedding_args args = *(const struct embedding_args *)job;
    const int slices = most(least(team.size, (int)args.channels / FEWEST_CHANNELS), 1);
    const struct team turns = {team.rank / slices, team.size / slices};
    const struct share own =
        team_share((struct team){team.rank % slices, slices}, args.channels, PATCH_GRAIN);
    if (turns.rank >= turns.size)
        return;
    for (size_t entry = (size_t)turns.rank; entry < args.entries; entry += (size_t)turns.size)
        memset((float *)args.to + entry * args.channels + own.begin, 0,
               (own.end - own.begin) * sizeof(float));
    for (size_t row = 0; row < args.rows; row++) {
        if (args.tokens[row] % turns.size != turns.rank)
            continue;
        const size_t entry = (size_t)args.tokens[row] * args.channels;
        for (size_t c = own.begin; c < own.end; c += LANES) {
            struct access sum = vec_access(own.end - c, false), term = {sum.count, args.bf16};
            vec_store(args.to, entry + c, sum,
                      vec_load(args.to, entry + c, sum) +
                          vec_load(args.from, row * args.channels + c, term));
        }
    }
}

static void embed_backward(struct embedding_args args)
{
    team_run(embed_backward_body, &args, (args.rows + args.entries) * args.channels);
}

const struct arrange_kernels FOR_ISA(arrange_kernels) = {
    slice, pad, repeat, repeat_backward, resize, embed, embed_backward};
