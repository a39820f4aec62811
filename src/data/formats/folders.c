/* A folder for each class: which folders are such data, and what is asked or refused once
 * folder_scan.c has walked one. */
#include "base/strings.h"
#include "data/formats/folder_scan.h"

/* A folder of nothing but files is a class (of trains), or images without labels. One such as
 * train_station is a class too, unless another split is beside it. */
static int resembles(const char *folder, const struct listing_entry *entry, enum split_kind split)
{
    if (!entry->is_folder || !names_resemble_split(entry->name, split) ||
        folders_count(path_join(folder, entry->name).text) == 0)
        return 0;
    return names_split(entry->name) == (int)split ? 2 : scan_count_folders(folder, (int)split) > 0;
}

static bool are_splits(const struct source *source)
{
    for (size_t i = 0; i < source->class_count; i++)
        if (names_split(source->classes[i]) == UNSET)
            return false;
    return source->class_count > 1;
}

/* Tiny ImageNet's val and test have only the folder images/, which is no class. */
static bool has_only_images(const struct source *source)
{
    return source->kind != SPLIT_TRAIN && path_is_folder(path_join(source->path, "images").text) &&
           folders_count(source->path) == 1;
}

/* Its columns are the file, the class, and a box. */
static enum status read_annotations(struct source *source, const char *path,
                                    struct source_options options, struct error *err)
{
    struct data_spec spec = *options.spec;
    spec.label = spec.label ? spec.label : "2";
    options.spec = &spec;
    if (!(source->path = pool_string(&source->pool, path)))
        return error_memory(err);
    return format_table.read(source, options, err);
}

static enum status ask_of_class(struct source_options options, const struct source *source,
                                const char *name, struct error *err)
{
    static const char *const containers[] = {"images", "imgs", "masks", "annotations", NULL};
    struct question question = {source->path};
    struct path doubt = path_format("its folder %s could be a class or a split", name);
    if (options.spec->split_by == SPLIT_BY_AUTO &&
        scan_find_split(path_join(source->path, name).text) != UNSET) {
        question.first = (struct reading_choice){"it is a class", "split_by", "none"};
        question.second = (struct reading_choice){"it is a split", "split_by", "folder"};
    } else if (options.spec->layout != LAYOUT_FOLDERS && names_include(containers, name)) {
        doubt = path_format("its folder %s is not named as a class is", name);
        question.first = (struct reading_choice){"it is a class", "layout", "folders"};
        question.second = (struct reading_choice){
            "it is not", NULL, "give the folder that holds the classes, or a table of labels"};
    } else {
        return STATUS_OK;
    }
    question.doubt = doubt.text;
    return question_ask(options, question, err);
}

static enum status ask_of_classes(const struct scan *scan, struct error *err)
{
    const struct source *source = scan->source;
    for (size_t i = 0; source->class_count > 1 && i < source->class_count; i++)
        TRY(ask_of_class(scan->options, source, source->classes[i], err));
    if (*scan->holder.text && scan->options.spec->split_by != SPLIT_BY_NONE &&
        !*scan->inner_split.text)
        TRY(question_ask(
            scan->options,
            (struct question){
                source->path,
                path_format("its folder %.300s holds folders that are named as classes are",
                            scan->holder.text)
                    .text,
                {"it is a class", "split_by", "none"},
                {"it is a split or a fold", NULL,
                 "name the splits as data.train, data.val and data.test"}},
            err));
    if (!*scan->inner_split.text || scan->options.spec->split_by != SPLIT_BY_AUTO)
        return STATUS_OK;
    struct path doubt = path_format("%.300s is named as a split is", scan->inner_split.text);
    return question_ask(
        scan->options,
        (struct question){source->path,
                          doubt.text,
                          {"all inside a class is for training", "split_by", "none"},
                          {"each class holds its splits", "split_by", "folder"}},
        err);
}

static enum status read_folders(struct source *source, struct source_options options,
                                struct error *err)
{
    struct scan scan = {source, options, .keeps_strays = source_keeps_unlabelled(options, source),
                        .skipped_formats = rendering_of(options.spec).skipped_formats,
                        .is_shared =
                            options.train && string_equal(options.train->path, source->path)};
    const char *root = source->path;
    if (has_only_images(source)) {
        struct path annotations = path_join(source->path, FORMAT_TINY_IMAGENET_TABLE);
        if (path_exists(annotations.text))
            return read_annotations(source, annotations.text, options, err);
        if (!scan.keeps_strays)
            return STATUS_OK;
        if (!(root = pool_string(&source->pool, path_join(source->path, "images").text)))
            return error_memory(err);
    }
    source->root = root;
    TRY(scan_classes(&scan, err));
    if (scan.is_shared && source->shares_file) {
        text_clear(&source->warnings); /* the training split has told of all that */
        return STATUS_OK;
    }
    if (source->sample_count == 0 && source->is_sifted)
        return STATUS_OK;
    if (source->sample_count == 0 && scan.strays.count > 0)
        return error_set(err, ERR_INPUT,
                         "%s: its images have no labels; put them in a folder for each class, or a "
                         "CSV file of names and labels beside them",
                         source->path);
    const struct omission *others = scan.foreign.count ? &scan.foreign : &scan.strangers;
    if (source->sample_count == 0)
        return error_set(
            err, ERR_INPUT,
            "%s: no images found; expected a folder for each class, holding " IMAGE_KINDS
            " files%s%s",
            source->path, others->count ? ", but it has only such files as " : "",
            others->example.text);
    if (are_splits(source))
        return error_set(
            err, ERR_INPUT,
            "%s: its folders are splits, but no training split has a folder for each class",
            source->path);
    if (source->kind == SPLIT_TRAIN && !options.known.names)
        TRY(ask_of_classes(&scan, err));
    if (*scan.test_folder.text && source->kind == SPLIT_TRAIN)
        text_add_line(&source->warnings,
                      "%s: it counts as training data, like all inside a class; a split is a "
                      "folder above the classes",
                      path_join(source->path, scan.test_folder.text).text);
    scan_tell_omitted(&scan);
    return STATUS_OK;
}

const struct format format_folders = {path_is_folder, resembles, read_folders};
