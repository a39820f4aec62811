/* How a table's labels are written, judged by all their different values. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "data/formats/cells.h"

struct survey {
    struct cells *cells;
    const char *heading;
    struct value {
        const char *text;
        size_t line; /* its first */
    } * values, *end;
    size_t capacity;
    struct dictionary seen;
    struct pool pool;
};

static enum status collect(struct survey *survey, const struct columns *columns, struct error *err)
{
    const struct sheet *sheet = columns->sheet;
    for (size_t row = columns->first_row; row < sheet->row_count; row++) {
        for (int i = 0; i < columns_count_labels(columns, row); i++) {
            struct value value = {sheet_cell(sheet, row, columns->labels[i]),
                                  sheet->rows[row].line};
            size_t count = survey->seen.count;
            if (!*value.text || dictionary_find(&survey->seen, value.text) >= 0 ||
                columns_is_aside(columns, row))
                continue;
            if (strlen(value.text) > CELLS_LONGEST)
                return error_set(err, ERR_INPUT,
                                 "line %zu: its labels are longer than the limit of %d bytes",
                                 value.line, CELLS_LONGEST);
            if (!memory_reserve(&survey->values, &survey->capacity, count + 1, sizeof value))
                return error_memory(err);
            survey->values[count] = value;
            survey->end = survey->values + count + 1;
            TRY(dictionary_add(&survey->seen, value.text, 0, err));
        }
    }
    return STATUS_OK;
}

static bool is_whole(const char *text)
{
    return string_to_integer(text, &(int64_t){0});
}

/* A spreadsheet's errors are always gaps. A word that `is_likely` is one among numbers, and in
 * doubt among names. The rest are in doubt among numbers, and some among names too. */
static const struct gap {
    const char *word;
    bool is_error, is_likely, is_a_name;
} gaps[] = {{"#N/A", true},
            {"#REF!", true},
            {"#VALUE!", true},
            {"#DIV/0!", true},
            {"#NAME?", true},
            {"NaN", .is_likely = true},
            {"nan", .is_likely = true},
            {"NA", .is_likely = true},
            {"N/A", .is_likely = true},
            {"n/a", .is_likely = true},
            {"NULL", .is_likely = true},
            {"null"},
            {"<NA>"},
            {"\\N"},
            {"Unlabeled"},
            {"unlabeled"},
            {"Unlabelled"},
            {"unlabelled"},
            {"None", .is_a_name = true},
            {"?", .is_a_name = true},
            {"-", .is_a_name = true}};

static const struct gap *find_gap(const char *word)
{
    for (int i = 0; i < COUNT_OF(gaps); i++)
        if (string_equal(gaps[i].word, word))
            return &gaps[i];
    return NULL;
}

static enum status find_gaps(struct survey *survey, struct error *err)
{
    struct cells *cells = survey->cells;
    struct source_options options = cells->manifest->options;
    bool are_numbers = true;
    for (const struct value *value = survey->values; value < survey->end; value++)
        are_numbers &= is_whole(value->text) || find_gap(value->text) ||
                       (cells_find_zeros(value->text) && !spelling_has_thousands(value->text));
    for (const struct value *value = survey->values; value < survey->end; value++) {
        const struct gap *gap = find_gap(value->text);
        if (!gap || (gap->is_a_name && !are_numbers))
            continue;
        bool is_gap =
            gap->is_error || (gap->is_likely && are_numbers && options.spec->na == NA_AUTO);
        if (!is_gap)
            TRY(question_is_missing(options, cells->manifest->source->path,
                                    path_format("line %zu:", value->line).text, gap->word,
                                    gap->is_likely, &is_gap, err));
        if (is_gap)
            TRY(dictionary_add(&cells->gaps, gap->word, 0, err));
    }
    return STATUS_OK;
}

/* The marks that always separate are part of either answer, where the column has them. */
static enum status ask(const struct survey *survey, const struct value *value, char mark,
                       bool is_several_first, struct error *err)
{
    const struct manifest *manifest = survey->cells->manifest;
    bool has_others = false;
    if (manifest->options.known.names)
        return STATUS_OK;
    for (const struct value *other = survey->values; other < survey->end; other++)
        has_others |= strpbrk(other->text, ";|") != NULL;
    struct path doubt =
        path_format("line %zu: \"%.80s\" could be one label or several", value->line, value->text);
    struct path marks = mark == ' ' && !has_others
                            ? path_format("space")
                            : path_format("%c%s", mark, has_others ? ";|" : "");
    struct reading_choice one = {"it is one", "separator", has_others ? ";|" : "none"},
                          several = {"it is several", "separator", marks.text};
    return question_ask(manifest->options,
                        (struct question){manifest->source->path, doubt.text,
                                          is_several_first ? several : one,
                                          is_several_first ? one : several},
                        err);
}

/* What the values that have a comma or a space could all be, if they are numbers. */
struct numbers {
    const struct value *comma;    /* the first that has one */
    const struct value *quantity; /* one such as 10,000 or 1,5 kg, whatever the others are */
    bool are_amounts, is_round;   /* 1,500; and one of them is such as 10,000 */
    bool are_wholes, are_halves;  /* 3,0; or that and 3,5 */
};

static bool has_comma_between_digits(const char *text)
{
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
        if (comma > text && isdigit((unsigned char)comma[-1]) && isdigit((unsigned char)comma[1]))
            return true;
    return false;
}

static struct numbers look_at_numbers(const struct survey *survey)
{
    struct numbers numbers = {.are_amounts = true, .are_wholes = true, .are_halves = true};
    for (const struct value *value = survey->values; value < survey->end; value++) {
        const char *text = value->text, *comma = strchr(text, ',');
        bool is_amount = spelling_has_thousands(text),
             is_numeric = !text[strspn(text, "0123456789, ")];
        survey->cells->has_whole_numbers |= is_whole(text);
        numbers.is_round |= is_amount && (strstr(text, ",0") || strstr(text, " 0"));
        if (is_numeric && (strpbrk(text, ", ") ? !is_amount : *text == '0' && text[1]))
            numbers.are_amounts = false;
        if (!comma)
            continue;
        numbers.comma = numbers.comma ? numbers.comma : value;
        if (is_numeric ? is_amount && strstr(text, ",0") : has_comma_between_digits(text))
            numbers.quantity = value;
        numbers.are_wholes &= cells_find_zeros(text) != NULL;
        numbers.are_halves &= cells_find_zeros(text) || (is_numeric && string_equal(comma, ",5"));
        numbers.are_amounts &= is_amount;
    }
    return numbers;
}

/* How often the parts between some mark recur in different labels. */
struct weighing {
    char mark[2];
    bool is_plural;
    struct dictionary parts; /* to their places in `uses` */
    struct use {
        const char *label; /* the first that has it */
        bool recurs, is_joined;
    } * uses;
    size_t capacity;
    size_t joined, recurring; /* of the parts that are ever joined to another */
    const struct value *example;
};

static bool begins_with_part(const char *label, const char *part)
{
    const char *rest = string_after(label, part);
    return rest && *rest == ',';
}

/* Under a heading in the singular, a part that merely begins two labels does not count: "Pepper,
 * bell" and "Pepper, chili" are one each. */
static enum status weigh_label(struct survey *survey, struct weighing *weighing, const char *label,
                               struct error *err)
{
    struct path parts = path_format("%s", label);
    for (char *rest = parts.text; rest;) {
        const char *part = string_trim(strsep(&rest, weighing->mark));
        int place = dictionary_find(&weighing->parts, part);
        if (!memory_reserve(&weighing->uses, &weighing->capacity, weighing->parts.count + 1,
                            sizeof *weighing->uses))
            return error_memory(err);
        if (place < 0) {
            place = (int)weighing->parts.count;
            if (!(part = pool_string(&survey->pool, part)))
                return error_memory(err);
            weighing->uses[place] = (struct use){label};
            TRY(dictionary_add(&weighing->parts, part, place, err));
        }
        struct use *use = &weighing->uses[place];
        use->is_joined |= strpbrk(label, weighing->mark) != NULL;
        use->recurs |= !string_equal(label, use->label) &&
                       (weighing->is_plural || !begins_with_part(label, part) ||
                        !begins_with_part(use->label, part));
    }
    return STATUS_OK;
}

static enum status weigh(struct survey *survey, struct weighing *weighing, struct error *err)
{
    enum status status = STATUS_OK;
    for (const struct value *value = survey->values; value < survey->end && status == STATUS_OK;
         value++) {
        char *rest = pool_string(&survey->pool, value->text);
        status = rest ? STATUS_OK : error_memory(err);
        if (!weighing->example && strpbrk(value->text, weighing->mark))
            weighing->example = value;
        while (rest && status == STATUS_OK)
            status = weigh_label(survey, weighing, string_trim(strsep(&rest, ";|")), err);
    }
    for (size_t i = 0; i < weighing->parts.count; i++) {
        weighing->joined += weighing->uses[i].is_joined;
        weighing->recurring += weighing->uses[i].is_joined && weighing->uses[i].recurs;
    }
    dictionary_free(&weighing->parts);
    free(weighing->uses);
    return status;
}

/* Whether it has the mark, and each part is in the dictionary. */
static bool is_made_of(const char *text, char mark, const struct dictionary *names)
{
    struct path parts = path_format("%s", text);
    for (char *rest = parts.text; rest;)
        if (dictionary_find(names, string_trim(strsep(&rest, (char[]){mark, '\0'}))) < 0)
            return false;
    return strchr(text, mark) != NULL;
}

/* Commas separate where some part recurs, which in "tench, Tinca tinca" none does. If few do, as in
 * "crane" and "crane, bird", it may be by chance. */
static enum status settle_commas(struct survey *survey, struct numbers numbers, struct error *err)
{
    static const char *const plurals[] = {"labels", "classes", "tags", "categories", NULL};
    struct cells *cells = survey->cells;
    struct weighing weighing = {",", names_include(plurals, survey->heading)};
    bool has_lists = false;
    TRY(weigh(survey, &weighing, err));
    for (const struct value *value = survey->values; value < survey->end; value++) {
        has_lists |= *value->text == '[' || *value->text == '{';
        cells->commas_separate |= is_made_of(value->text, ',', &cells->known) &&
                                  dictionary_find(&cells->known, value->text) < 0;
    }
    cells->commas_separate |= weighing.recurring > 0 || has_lists;
    cells->has_decimal_commas = !cells->commas_separate || numbers.are_halves;
    if (numbers.are_wholes)
        return cells->has_whole_numbers ? ask(survey, numbers.comma, ',', false, err) : STATUS_OK;
    if (cells->commas_separate && !has_lists && numbers.quantity)
        return ask(survey, numbers.quantity, ',', true, err);
    bool may_be_chance = !weighing.is_plural && strstr(numbers.comma->text, ", ") &&
                         2 * weighing.recurring <= weighing.joined;
    if (cells->commas_separate && !has_lists &&
        (numbers.are_halves || numbers.are_amounts || may_be_chance))
        return ask(survey, numbers.comma, ',', true, err);
    return STATUS_OK;
}

/* Tags whose words never recur may be names of several words. Elsewhere, a label that is made of
 * others may be several. */
static enum status check_other_marks(struct survey *survey, struct error *err)
{
    bool are_tags = strcasecmp(survey->heading, "tags") == 0;
    for (const struct value *value = survey->values; value < survey->end; value++) {
        bool is_parted = are_tags || !value->text[strspn(value->text, "0123456789 ")];
        for (const char *mark = is_parted ? "/+" : " /+"; *mark; mark++)
            if (is_made_of(value->text, *mark, &survey->seen))
                return ask(survey, value, *mark, false, err);
        are_tags &= !strpbrk(value->text, ",;|[");
    }
    struct weighing weighing = {" ", true};
    if (are_tags)
        TRY(weigh(survey, &weighing, err));
    return weighing.example && weighing.recurring == 0
               ? ask(survey, weighing.example, ' ', true, err)
               : STATUS_OK;
}

static enum status settle(struct survey *survey, struct error *err)
{
    struct cells *cells = survey->cells;
    const char *given = cells->manifest->options.spec->separator;
    struct numbers numbers = look_at_numbers(survey);
    TRY(find_gaps(survey, err));
    cells->has_amounts = numbers.are_amounts && numbers.is_round;
    if (given) {
        cells->marks = string_equal(given, "none")    ? ""
                       : string_equal(given, "space") ? " "
                                                      : given;
        cells->has_decimal_commas = !cells->has_amounts && !strchr(cells->marks, ',');
        return STATUS_OK;
    }
    if (numbers.comma && !cells->has_amounts)
        TRY(settle_commas(survey, numbers, err));
    return check_other_marks(survey, err);
}

enum status cells_survey(struct cells *cells, const struct columns *columns, struct error *err)
{
    struct known_classes known = cells->manifest->options.known;
    struct survey survey = {cells, columns_heading(columns, columns->labels[0])};
    for (int i = 0; i < known.count; i++)
        if (dictionary_find(&cells->known, known.names[i]) < 0)
            TRY(dictionary_add(&cells->known, known.names[i], i, err));
    enum status status = collect(&survey, columns, err);
    if (status == STATUS_OK && survey.values)
        status = settle(&survey, err);
    free(survey.values);
    dictionary_free(&survey.seen);
    pool_free(&survey.pool);
    return status;
}
