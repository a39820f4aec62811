#include "data/text/corpus.h"

const struct vocabulary *corpus_vocabulary(const struct dataset *dataset)
{
    return &((const struct corpus *)dataset->own)->vocabulary;
}

int corpus_token(const struct dataset *dataset, const struct split *split, int position)
{
    const struct corpus *corpus = dataset->own;
    return tokens_at(&corpus->files[split->source->kind],
                     corpus->firsts[split - dataset->splits] + position);
}

struct tensor_desc corpus_row_desc(const struct dataset *dataset)
{
    return (struct tensor_desc){DTYPE_I32, SHAPE(dataset->sequence_length)};
}

void corpus_write_row(const struct dataset *dataset, const struct split *split, int position,
                      int32_t *row)
{
    for (int i = 0; i < dataset->sequence_length; i++)
        row[i] = i <= split->count - position ? corpus_token(dataset, split, position + i) : 0;
}

static enum status read_row(struct batch_reader *reader, int position, void *row, struct error *err)
{
    (void)err;
    corpus_write_row(reader->dataset, reader->split, position, row);
    return STATUS_OK;
}

static enum status draw_row(struct batch_reader *reader, struct draw draw, void *row,
                            struct error *err)
{
    return read_row(reader, draw.position, row, err);
}

const struct batch_source corpus_rows = {corpus_row_desc, .read = read_row, draw_row,
                                         .is_instant = true};
