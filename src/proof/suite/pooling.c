/* Pooling. */
#include "proof/suite/judge.h"

static void pools(struct judge *judge, struct tensor_desc x)
{
    const int height = x.shape.dims[1], width = x.shape.dims[2];
    const struct window windows[] = {
        {2, 2, 2, 0}, {3, 3, 2, 1}, {3, 3, 1, 1}, {2, 2, 3, 0}, {height, width, 1, 0}};
    for (int i = 0; i < COUNT_OF(windows); i++) {
        if (windows[i].height > height + 2 * windows[i].padding)
            continue;
        judge_op(judge, (struct op){OP_MAX_POOL, {.window = windows[i]}, {x}});
        judge_op(judge, (struct op){OP_AVERAGE_POOL, {.window = windows[i]}, {x}});
    }
}

void judge_pooling(struct judge *judge, enum dtype dtype)
{
    for (int i = 0; i < COUNT_OF(judge_images); i++) {
        struct tensor_desc x = {dtype, judge_images[i]};
        pools(judge, x);
    }
    /* A GPU shares a wide window among threads. */
    const struct tensor_desc x = {dtype, SHAPE(2, 17, 13, 72)};
    judge_op(judge, (struct op){OP_AVERAGE_POOL, {.window = {17, 13, 1, 0}}, {x}});
    judge_op(judge, (struct op){OP_AVERAGE_POOL, {.window = {12, 12, 5, 3}}, {x}});
}
