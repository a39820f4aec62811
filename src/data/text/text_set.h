/* A data set of text. A split's samples are its tokens but the last, and each one's class is the
 * token that follows it. The data set's classes are the vocabulary. */
#pragma once

#include "data/dataset.h"
#include "data/text/vocabulary.h"

/* Whether it is a file with the name of a text, most of whose first lines name no image. */
bool text_set_may_be_prose(const char *path);

const struct vocabulary *text_set_vocabulary(const struct dataset *dataset);

/* From 0 to the split's count, which is the last token's place. */
int text_set_token(const struct dataset *dataset, const struct split *split, int position);

/* A row's worth, from `position`, as i32; zeros beyond the split's end. */
struct tensor_desc text_set_describe_row(const struct dataset *dataset);
void text_set_write_row(const struct dataset *dataset, const struct split *split, int position,
                        int32_t *row);
