/* Opening a data set of text, and all else that a struct dataset_type does. */
#include <math.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/format.h"
#include "base/strings.h"
#include "data/doctor.h"
#include "data/opening.h"
#include "data/text/corpus.h"
#include "data/text/passages.h"
#include "data/text/rare.h"
#include "data/walk.h"

enum { USUAL_SEQUENCE_LENGTH = 64, LARGEST_FILE = 2000000000 };

/* Above this share of unknown tokens, a score says more of the vocabulary than of the model. */
static const double notable_unknown_share = 0.01;

/* The tokens of the training file that are not held out. */
static int count_kept(const struct dataset *dataset, const struct data_spec *spec, int tokens)
{
    if (spec->splits[SPLIT_VAL] || dataset->is_whole)
        return tokens;
    return (int)floor(tokens * (1 - spec->val_fraction) + 1e-6);
}

static enum status read_text(const char *path, const struct data_spec *spec, struct text *text,
                             struct error *err)
{
    TRY(file_read(path, LARGEST_FILE, text, err));
    if (spec->tokens != TOKENS_BYTES &&
        encoding_decode(text, spec->encoding,
                        ", or give data.encoding, or set data.tokens to bytes", err) != STATUS_OK)
        return error_prefix(err, "%s", path);
    if (text->length > LARGEST_FILE)
        return error_set(err, ERR_INPUT, "%s: as UTF-8 it is larger than the limit of %s", path,
                         format_bytes(LARGEST_FILE).text);
    return text->length > 0 ? STATUS_OK : error_set(err, ERR_INPUT, "%s: the file is empty", path);
}

/* The first file gives the vocabulary, unless there is one. */
static enum status tokenise(struct dataset *dataset, struct dataset_options options,
                            const struct text *text, enum split_kind kind, struct error *err)
{
    const struct data_spec *spec = options.spec;
    struct corpus *corpus = dataset->own;
    enum token_kind tokens = (enum token_kind)spec->tokens;
    if (corpus->vocabulary.count == 0)
        TRY(vocabulary_learn(&corpus->vocabulary, tokens, text,
                             MAX(count_kept(dataset, spec, tokens_count(tokens, text)), 1),
                             options.progress, err));
    return vocabulary_encode(&corpus->vocabulary, text, options.progress, &corpus->files[kind],
                             err);
}

static enum status read_source(struct dataset *dataset, struct dataset_options options,
                               enum split_kind kind, struct error *err)
{
    const struct data_spec *spec = options.spec;
    struct source *source = &dataset->sources[kind];
    struct text text = {0};
    source->kind = kind;
    if (!(source->path = pool_string(&source->pool, spec->splits[kind])))
        return error_memory(err);
    enum status status = read_text(source->path, spec, &text, err);
    if (status == STATUS_OK && tokenise(dataset, options, &text, kind, err) != STATUS_OK)
        status = error_prefix(err, "%s", source->path);
    text_free(&text);
    return status;
}

static void cut_split(struct dataset *dataset, const struct data_spec *spec, enum split_kind kind,
                      enum split_kind source, struct stretch tokens)
{
    int count = MAX(tokens.count - 1, 0);
    if (spec->limit != UNSET)
        count = MIN(count, spec->limit);
    if (spec->train_limit != UNSET && kind == SPLIT_TRAIN && !dataset->is_whole)
        count = MIN(count, spec->train_limit);
    dataset->splits[kind] = (struct split){&dataset->sources[source], .count = count};
    ((struct corpus *)dataset->own)->firsts[kind] = tokens.first;
}

static void cut_source(struct dataset *dataset, const struct data_spec *spec, enum split_kind kind)
{
    int count = ((const struct corpus *)dataset->own)->files[kind].count;
    int kept = kind == SPLIT_TRAIN ? count_kept(dataset, spec, count) : count;
    cut_split(dataset, spec, kind, kind, (struct stretch){0, kept});
    if (kept < count)
        cut_split(dataset, spec, SPLIT_VAL, kind, (struct stretch){kept, count - kept});
}

static enum status check_scorable(const struct dataset *dataset, enum split_kind kind,
                                  struct error *err)
{
    const struct split *split = &dataset->splits[kind];
    return split->count > 0
               ? STATUS_OK
               : error_set(err, ERR_INPUT, "%s: a score takes at least two %s", split->source->path,
                           token_names[corpus_vocabulary(dataset)->kind]);
}

/* Only the file that has the scored split is read. */
static enum status read_to_score(struct dataset *dataset, struct dataset_options options,
                                 struct error *err)
{
    const struct dataset_purpose *purpose = options.purpose;
    const struct data_spec *spec = options.spec;
    TRY(vocabulary_adopt(&((struct corpus *)dataset->own)->vocabulary,
                         (enum token_kind)spec->tokens, purpose->classes, purpose->class_count,
                         err));
    dataset->is_whole = purpose->takes_all;
    dataset->scored = purpose->split != UNSET    ? (enum split_kind)purpose->split
                      : purpose->takes_all       ? SPLIT_TRAIN
                      : spec->splits[SPLIT_TEST] ? SPLIT_TEST
                                                 : SPLIT_VAL;
    enum split_kind source = spec->splits[dataset->scored] ? dataset->scored : SPLIT_TRAIN;
    TRY(read_source(dataset, options, source, err));
    cut_source(dataset, spec, source);
    if (!dataset->splits[dataset->scored].source)
        return error_set(err, ERR_INPUT, "%s: this text has no %s split; give --data FILE",
                         spec->splits[source], split_names[dataset->scored]);
    return check_scorable(dataset, dataset->scored, err);
}

static enum status read_to_train(struct dataset *dataset, struct dataset_options options,
                                 struct error *err)
{
    const struct data_spec *spec = options.spec;
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
        if (!spec->splits[kind])
            continue;
        TRY(read_source(dataset, options, kind, err));
        cut_source(dataset, spec, kind);
        if (kind != SPLIT_TRAIN)
            TRY(check_scorable(dataset, kind, err));
    }
    if (spec->val_fraction > 0 && dataset->splits[SPLIT_VAL].count == 0)
        text_add_line(&dataset->warnings,
                      "the text is too short to hold out %g of it, so there is no validation",
                      spec->val_fraction);
    return STATUS_OK;
}

static void warn_of_unknown(struct dataset *dataset, const struct split *split)
{
    const struct vocabulary *vocabulary = corpus_vocabulary(dataset);
    int unknown = 0;
    for (int i = 1; i <= split->count; i++)
        unknown += corpus_token(dataset, split, i) == vocabulary->known_count;
    if (unknown > notable_unknown_share * split->count)
        text_add_line(&dataset->warnings,
                      "%s: %s of the %s that are scored are not in the vocabulary, and count as "
                      "one unknown token",
                      split->source->path, format_percent((double)unknown / split->count).text,
                      token_names[vocabulary->kind]);
}

static void take_fingerprint(struct dataset *dataset)
{
    const struct corpus *corpus = dataset->own;
    struct hash hash;
    hash_begin(&hash);
    for (int i = 0; i < dataset->class_count; i++)
        hash_add_string(&hash, dataset->classes[i]);
    for (int kind = 0; kind < SPLIT_COUNT; kind++) {
        const struct tokens *file = &corpus->files[kind];
        hash_add_integer(&hash, dataset->splits[kind].count);
        hash_add(&hash, file->bytes, (size_t)file->count * (size_t)file->width);
    }
    string_copy(dataset->fingerprint.text, sizeof dataset->fingerprint.text, hash_end(&hash).text);
}

static enum status open_corpus(struct dataset *dataset, struct dataset_options options,
                               labeling_chooser *choose, struct error *err)
{
    struct data_spec *spec = options.spec;
    struct corpus *corpus = dataset->own = calloc(1, sizeof *corpus);
    if (!corpus)
        return error_memory(err);
    dataset->sources[SPLIT_TRAIN].has_tokens = true;
    dataset->labeling = choose(dataset->sources);
    spec->tokens = spec_choice(spec->tokens);
    if (spec->sequence_length == UNSET)
        spec->sequence_length = USUAL_SEQUENCE_LENGTH;
    if (isnan(spec->val_fraction))
        spec->val_fraction = dataset->labeling->val_fraction;
    dataset->batch_source = &corpus_rows;
    dataset->sequence_length = spec->sequence_length;

    TRY(options.purpose ? read_to_score(dataset, options, err)
                        : read_to_train(dataset, options, err));
    dataset->classes = corpus_vocabulary(dataset)->names;
    dataset->class_count = corpus_vocabulary(dataset)->count;
    for (enum split_kind kind = 0; kind < SPLIT_COUNT; kind++)
        if (options.purpose ? kind == dataset->scored : kind != SPLIT_TRAIN)
            warn_of_unknown(dataset, &dataset->splits[kind]);
    take_fingerprint(dataset);
    TRY(passages_find_seen(dataset, options, err));
    if (!options.purpose && spec->tokens == TOKENS_WORDS)
        TRY(rare_words_hide(&corpus->vocabulary, &corpus->files[SPLIT_TRAIN],
                            dataset->splits[SPLIT_TRAIN].count + 1, err));
    return dataset_begin_reading(dataset, err);
}

static void close_corpus(struct dataset *dataset)
{
    struct corpus *corpus = dataset->own;
    if (!corpus)
        return;
    vocabulary_free(&corpus->vocabulary);
    for (int kind = 0; kind < SPLIT_COUNT; kind++)
        free(corpus->files[kind].bytes);
    free(corpus);
}

static int class_of(const struct dataset *dataset, const struct split *split, int position, int n)
{
    return n == 0 ? corpus_token(dataset, split, position + 1) : UNSET;
}

static void write_split(const struct dataset *dataset, struct text *text)
{
    const struct corpus *corpus = dataset->own;
    text_add(text, "file,split,first_token,tokens\n");
    for (int kind = 0; kind < SPLIT_COUNT; kind++) {
        const struct split *split = &dataset->splits[kind];
        if (split->count == 0)
            continue;
        text_add_cell(text, path_name(split->source->path));
        text_printf(text, ",%s,%d,%d\n", split_names[kind], corpus->firsts[kind], split->count + 1);
    }
}

static struct path describe_row(const struct dataset *dataset, int position, struct text *labels)
{
    const struct split *train = &dataset->splits[SPLIT_TRAIN];
    struct text bytes = {0};
    for (int i = 0; i < dataset->sequence_length; i++)
        vocabulary_spell(corpus_vocabulary(dataset), class_of(dataset, train, position + i, 0),
                         &bytes);
    text_add_prose(labels, &bytes, 0);
    text_free(&bytes);
    return path_format("%s, after token %d", train->source->path, position);
}

static void describe_input(const struct dataset *dataset, struct text *text)
{
    text_printf(text, "%d %s of each stream", dataset->sequence_length,
                token_names[corpus_vocabulary(dataset)->kind]);
}

const struct dataset_type text_set = {
    .open = open_corpus,
    .class_of = class_of,
    .write_split = write_split,
    .describe_row = describe_row,
    .describe_input = describe_input,
    .examine = doctor_count,
    .describe = diagnosis_describe_splits,
    .close = close_corpus,
};
