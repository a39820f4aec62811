#include "experiment/secrets.h"

#include <string.h>

#include "base/address.h"
#include "base/json_writer.h"

static bool is_secret(const char *string)
{
    return string && path_is_url(string) && address_has_secrets(string);
}

enum status secrets_hide_in_tree(struct json *tree, bool *changed, struct error *err)
{
    if (is_secret(json_as_string(tree))) {
        *changed = true;
        if (!json_set_string(tree, address_public(tree->text).text))
            return error_memory(err);
    }
    for (struct json *member = tree->child, *next; member; member = next) {
        next = member->next;
        if (is_secret(member->key)) {
            *changed = true;
            json_free(json_detach(tree, member));
        } else {
            TRY(secrets_hide_in_tree(member, changed, err));
        }
    }
    return STATUS_OK;
}

enum status secrets_hide_in_member(struct json *metadata, const char *key, bool *changed,
                                   struct error *err)
{
    const char *json = json_string(metadata, key, "");
    struct text written = {0};
    struct json *tree;
    bool had_any = false;
    TRY(json_parse(json, strlen(json), JSON_STRICT, &tree, err));
    enum status status = secrets_hide_in_tree(tree, &had_any, err);
    if (status == STATUS_OK && had_any) {
        json_put_tree(&(struct json_writer){&written}, NULL, tree);
        if (written.failed || !json_set_string(json_member(metadata, key), written.data))
            status = error_memory(err);
        *changed = true;
    }
    text_free(&written);
    json_free(tree);
    return status;
}
