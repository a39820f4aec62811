#include "data/walk.h"

#include "base/macros.h"

static int count_streams(struct walk walk)
{
    return (int)MIN(walk.rows, howmany((int64_t)walk.samples, walk.sequence_length));
}

static struct stretch stream_of(struct walk walk, int row)
{
    int streams = count_streams(walk);
    if (row >= streams)
        return (struct stretch){0};
    int least = walk.samples / streams, longer = walk.samples % streams;
    return (struct stretch){row * least + MIN(row, longer), least + (row < longer)};
}

int walk_count_rows(struct walk walk, int64_t turn)
{
    if (walk.sequence_length == 0)
        return (int)CLAMP(walk.samples - turn * walk.rows, 0, walk.rows);
    int streams = count_streams(walk);
    return (int)CLAMP(walk.samples - turn * walk.sequence_length * streams, 0, streams);
}

int walk_count_turns(struct walk walk, int row)
{
    if (walk.sequence_length == 0)
        return howmany(MAX(walk.samples - row, 0), walk.rows);
    return (int)howmany((int64_t)stream_of(walk, row).count, walk.sequence_length);
}

struct stretch walk_stretch(struct walk walk, int64_t turn, int row)
{
    if (walk.sequence_length == 0)
        return (struct stretch){(int)(turn * walk.rows) + row, 1};
    struct stretch stream = stream_of(walk, row);
    int done = (int)turn * walk.sequence_length;
    return (struct stretch){stream.first + done, MIN(stream.count - done, walk.sequence_length)};
}
