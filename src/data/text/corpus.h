/* An open data set of text. A split's samples are its tokens but the last, and each one's class is
 * the token that follows it. The data set's classes are the vocabulary. */
#pragma once

#include "data/batch_source.h"
#include "data/dataset.h"
#include "data/text/vocabulary.h"

/* What the data set has as its `own`. */
struct corpus {
    struct vocabulary vocabulary;
    struct tokens files[SPLIT_COUNT]; /* one for each source */
    int firsts[SPLIT_COUNT];          /* where each split begins in its source's */
};

extern const struct batch_source corpus_rows;

const struct vocabulary *corpus_vocabulary(const struct dataset *dataset);

/* From 0 to the split's count, which is the last token's place. */
int corpus_token(const struct dataset *dataset, const struct split *split, int position);

/* A row's worth, from `position`, as i32; zeros beyond the split's end. */
struct tensor_desc corpus_row_desc(const struct dataset *dataset);
void corpus_write_row(const struct dataset *dataset, const struct split *split, int position,
                      int32_t *row);
