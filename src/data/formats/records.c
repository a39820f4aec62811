/* JSON's records as a sheet: Hugging Face's metadata.jsonl, and Label Studio's JSON-MIN. */
#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/json_writer.h"
#include "base/strings.h"
#include "data/formats/sheet.h"

enum { MOST_KEYS = 1000 }; /* each row may have a cell for every one */

struct records {
    struct sheet *sheet;
    struct dictionary keys; /* to their columns */
    struct text value;
};

/* Its cells are empty. */
static enum status add_row(struct sheet *sheet, size_t line, int count, struct error *err)
{
    if (!memory_reserve(&sheet->rows, &sheet->row_capacity, sheet->row_count + 1,
                        sizeof *sheet->rows) ||
        !memory_reserve(&sheet->cells, &sheet->cell_capacity, sheet->cell_count + (size_t)count,
                        sizeof *sheet->cells))
        return error_memory(err);
    sheet->rows[sheet->row_count++] = (struct sheet_row){sheet->cell_count, line, count, count};
    while (count-- > 0)
        sheet->cells[sheet->cell_count++] = "";
    return STATUS_OK;
}

/* The header has room for all the keys that may come. */
static enum status add_key(struct records *records, const char *key, size_t line, struct error *err)
{
    struct sheet *sheet = records->sheet;
    int column = (int)records->keys.count;
    if (dictionary_find(&records->keys, key) >= 0)
        return STATUS_OK;
    if (column == MOST_KEYS)
        return error_set(err, ERR_INPUT, "line %zu: more than the limit of %d keys", line,
                         MOST_KEYS);
    if (!(sheet->cells[column] = pool_string(&sheet->pool, key)))
        return error_memory(err);
    sheet->rows[0].count = sheet->rows[0].width = column + 1;
    return dictionary_add(&records->keys, sheet->cells[column], column, err);
}

static const char *make_cell(struct records *records, const struct json *value)
{
    text_clear(&records->value);
    if (json_is(value, JSON_STRING))
        text_add(&records->value, value->text);
    else if (!json_is(value, JSON_NULL))
        json_put_tree(&(struct json_writer){&records->value}, NULL, value);
    if (records->value.failed)
        return NULL;
    return records->value.data
               ? pool_string(&records->sheet->pool, string_trim(records->value.data))
               : "";
}

static enum status add_record(struct records *records, const struct json *record, size_t line,
                              struct error *err)
{
    struct sheet *sheet = records->sheet;
    if (!json_is(record, JSON_OBJECT))
        return error_set(err, ERR_INPUT,
                         "line %zu is not an object such as {\"file_name\": \"a.jpg\", \"label\": "
                         "\"cat\"}",
                         line);
    if (json_member(record, "annotations") && json_is(json_member(record, "data"), JSON_OBJECT))
        return error_set(err, ERR_INPUT,
                         "it is Label Studio's full JSON; export it as CSV or JSON-MIN");
    if (sheet->row_count == 0)
        TRY(add_row(sheet, line, MOST_KEYS, err));
    for (const struct json *member = record->child; member; member = member->next)
        TRY(add_key(records, member->key, line, err));
    if (!record->child)
        return STATUS_OK;
    TRY(add_row(sheet, line, (int)records->keys.count, err));
    const char **cells = sheet->cells + sheet->rows[sheet->row_count - 1].first;
    for (const struct json *member = record->child; member; member = member->next)
        if (!(cells[dictionary_find(&records->keys, member->key)] = make_cell(records, member)))
            return error_memory(err);
    return STATUS_OK;
}

static enum status finish(struct records *records, enum status status)
{
    dictionary_free(&records->keys);
    text_free(&records->value);
    return status;
}

enum status sheet_parse_json_lines(char *text, struct sheet *sheet, struct error *err)
{
    struct records records = {sheet};
    enum status status = STATUS_OK;
    *sheet = (struct sheet){0};
    for (size_t number = 1; text && status == STATUS_OK; number++) {
        const char *line = string_trim(strsep(&text, "\n"));
        struct json *record = NULL;
        if (!*line)
            continue;
        status = json_parse(line, strlen(line), JSON_RELAXED, &record, err) == STATUS_OK
                     ? add_record(&records, record, number, err)
                     : error_prefix(err, "the record on line %zu", number);
        json_free(record);
    }
    return finish(&records, status);
}

enum status sheet_take_records(const struct json *list, struct sheet *sheet, struct error *err)
{
    struct records records = {sheet};
    enum status status = STATUS_OK;
    size_t number = 1;
    *sheet = (struct sheet){0};
    for (const struct json *record = list->child; record && status == STATUS_OK;
         record = record->next)
        status = add_record(&records, record, number++, err);
    return finish(&records, status);
}
