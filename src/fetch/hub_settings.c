#include "fetch/hub_settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/address.h"
#include "base/file.h"
#include "base/strings.h"

enum { LARGEST_WORD_FILE = 4096 };

/* The first of two variables that is set: the second, which may be NULL, is an older name. */
static const char *variable_set(const char *name, const char *older)
{
    for (; name; name = older, older = NULL) {
        const char *value = getenv(name);
        if (value && *value)
            return name;
    }
    return NULL;
}

static const char *setting(const char *name, const char *older)
{
    const char *set = variable_set(name, older);
    return set ? getenv(set) : NULL;
}

static bool is_true(const char *value)
{
    return value && (string_equal(value, "1") || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

/* $NAME and ${NAME}, which no shell has expanded if they come from a container's settings. One that
 * is not set stays as it is. */
static struct path expand_variables(const char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    struct path done = {""};
    for (const char *mark; (mark = strchr(text, '$'));) {
        int braces = mark[1] == '{';
        const char *name = mark + 1 + braces, *end = name + strspn(name, letters);
        const char *value = braces && *end != '}'
                                ? NULL
                                : getenv(path_format("%.*s", (int)(end - name), name).text);
        done = path_format("%s%.*s%s", done.text, (int)(mark - text), text, value ? value : "$");
        text = value ? end + braces : mark + 1;
    }
    return path_format("%s%s", done.text, text);
}

static struct path path_from(const char *value, struct path otherwise)
{
    return value ? path_resolve(NULL, expand_variables(value).text) : otherwise;
}

static struct path first_word(const char *text)
{
    struct path words = path_format("%s", text);
    return path_format("%s", string_take_word(&(char *){words.text}));
}

struct path hub_read_word(const char *path)
{
    struct text text = {0};
    bool is_read = file_read(path, LARGEST_WORD_FILE, &text, &(struct error){0}) == STATUS_OK;
    struct path word = first_word(is_read ? text_string(&text) : "");
    text_free(&text);
    return word;
}

static void read_token(struct hub_settings *settings, const char *home)
{
    const char *given = setting("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    settings->no_token = "HF_TOKEN is not set";
    if (is_true(setting("HF_HUB_DISABLE_IMPLICIT_TOKEN", NULL)))
        settings->no_token = "HF_HUB_DISABLE_IMPLICIT_TOKEN prevents any token from being sent";
    else if (given)
        settings->token = first_word(given);
    else
        settings->token =
            hub_read_word(path_from(setting("HF_TOKEN_PATH", NULL), path_join(home, "token")).text);
}

/* A revision ends at a slash, except for the hub's own two kinds that have slashes in them. */
static void take_revision(char **rest, struct path *revision)
{
    const char *last = string_after(*rest, "refs/pr/");
    if (!last)
        last = string_after(*rest, "refs/convert/");
    char *start = *rest;
    *rest += last ? last - start : 0;
    strsep(rest, "/");
    *revision = address_unescape(start);
}

/* A model's address may leave its kind out, and its URL does. */
static const char *take_kind(char **rest)
{
    static const char *const kinds[] = {"models", "datasets", "spaces"};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (string_after(*rest, path_format("%s/", kinds[i]).text))
            return strsep(rest, "/");
    return kinds[0];
}

enum status hub_settings_read(const char *rest, struct hub_settings *settings, struct error *err)
{
    *settings = (struct hub_settings){.revision = {"main"}};
    struct path words = path_format("%s", rest);
    char *file = words.text;
    const char *kind = take_kind(&file), *org = strsep(&file, "/");
    bool has_revision = file && file[strcspn(file, "@/")] == '@';
    const char *repo = strsep(&file, "@/");
    if (has_revision)
        take_revision(&file, &settings->revision);
    if (!repo || !*org || !*repo || strpbrk(org, ":@") || !*settings->revision.text ||
        strstr(address_unescape(rest).text, ".."))
        return error_set(err, ERR_INPUT, "it should read hf://org/repo[@revision][/file]");
    settings->file = path_format("%s", file ? file : "");

    const char *endpoint = setting("HF_ENDPOINT", NULL);
    struct path name = string_equal(kind, "models") ? path_format("%s/%s", org, repo)
                                                    : path_format("%s/%s/%s", kind, org, repo);
    settings->repository = path_join(endpoint ? endpoint : "https://huggingface.co", name.text);

    struct path home = path_from(setting("HF_HOME", NULL), path_in_cache("huggingface"));
    struct path cache =
        path_from(setting("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), path_join(home.text, "hub"));
    settings->library = path_format("%s/%s--%s--%s", cache.text, kind, org, repo);
    read_token(settings, home.text);
    const char *offline = variable_set("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
    settings->offline = offline && is_true(getenv(offline)) ? offline : NULL;
    return STATUS_OK;
}
