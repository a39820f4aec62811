/* The offer to tidy, for people, for an experiment file and in JSON. */
#include "base/format.h"
#include "data/mess.h"

enum { MOST_LINES = 12 };

void mess_describe(const struct mess *mess, struct text *text)
{
    for (size_t i = 0; i < MIN(mess->count, MOST_LINES); i++) {
        struct remedy remedy = mess->remedies[i];
        if (remedy.heir)
            text_add_line(text, "  merge \"%s\" into \"%s\": %s", remedy.name, remedy.heir,
                          remedy.reason);
        else
            text_add_line(text, "  exclude %s: %s", remedy.name, remedy.reason);
    }
    if (mess->count > MOST_LINES)
        text_add_line(text, "  and %s more, which --json lists",
                      format_count((int64_t)(mess->count - MOST_LINES)).text);
}

/* One that has a reason is only offered. */
static void write_entry(struct remedy remedy, struct text *text)
{
    text_add(text, remedy.reason ? "      // " : "      ");
    json_put_string(&(struct json_writer){text}, NULL, remedy.name);
    if (remedy.heir) {
        text_add(text, ": ");
        json_put_string(&(struct json_writer){text}, NULL, remedy.heir);
    }
    text_printf(text, ",%s%s\n", remedy.reason ? " // " : "", remedy.reason ? remedy.reason : "");
}

void mess_write_keys(const struct mess *mess, const struct data_spec *spec, struct text *text)
{
    struct text merge = {0}, exclude = {0};
    for (int i = 0; i < spec->merge.count; i++)
        write_entry((struct remedy){spec->merge.items[i].from, spec->merge.items[i].to}, &merge);
    for (int i = 0; i < spec->exclude.count; i++)
        write_entry((struct remedy){spec->exclude.items[i]}, &exclude);
    for (size_t i = 0; i < mess->count; i++)
        write_entry(mess->remedies[i], mess->remedies[i].heir ? &merge : &exclude);
    if (merge.length > 0)
        text_printf(text, "    \"merge\": {\n%s    },\n", merge.data);
    if (exclude.length > 0)
        text_printf(text, "    \"exclude\": [\n%s    ],\n", exclude.data);
    text->failed |= merge.failed || exclude.failed;
    text_free(&merge);
    text_free(&exclude);
}

void mess_write_json(const struct mess *mess, const char *key, struct json_writer *writer)
{
    if (mess->count == 0)
        return;
    json_begin_object(writer, key);
    json_begin_object(writer, "merge");
    for (size_t i = 0; i < mess->count; i++)
        if (mess->remedies[i].heir)
            json_put_string(writer, mess->remedies[i].name, mess->remedies[i].heir);
    json_end_object(writer);
    json_begin_array(writer, "exclude");
    for (size_t i = 0; i < mess->count; i++)
        if (!mess->remedies[i].heir)
            json_put_string(writer, NULL, mess->remedies[i].name);
    json_end_array(writer);
    json_end_object(writer);
}
