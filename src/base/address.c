#include "base/address.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

#define HIDDEN "***"
#define DIGITS "0123456789"

/* http:/host counts, since that is what becomes of a URL that is taken for a file's name. */
static size_t web_scheme_length(const char *text)
{
    size_t length = strncasecmp(text, "http:/", 6) == 0    ? 6
                    : strncasecmp(text, "https:/", 7) == 0 ? 7
                                                           : 0;
    return length + (length && text[length] == '/');
}

/* Whether a colon is followed by what cannot be a port. It then begins a password, which has a
 * slash or the like in it, or has been cut short. */
static bool has_false_port(const char *host)
{
    size_t length = strcspn(host, "/?#");
    const char *end = host + length, *bracket = memchr(host, ']', length);
    const char *from = bracket ? bracket : host, *colon = memchr(from, ':', (size_t)(end - from));
    if (!colon || (*host == '[' && !bracket))
        return false;
    return colon + 1 == end ? strchr(end, '@') != NULL
                            : colon + 1 + strspn(colon + 1, DIGITS) != end;
}

static char *take_user(char *rest, struct address *address)
{
    char *at = memrchr(rest, '@', strcspn(rest, "/?#"));
    if (has_false_port(at ? at + 1 : rest) && (address->is_web || strchr(rest, '@'))) {
        address->is_unreadable = true;
        at = strchr(rest, '@') ? strrchr(rest, '@') : strchr(rest, '\0');
    }
    if (!at)
        return rest;
    address->user = rest;
    rest = at + (*at == '@');
    *at = '\0';
    return rest;
}

static void take_pin(char *rest, struct address *address)
{
    char *pin = strrchr(rest, '#');
    if (!pin || !(string_after(pin, "#key=") || string_after(pin, "#xxh3=")))
        return;
    *pin++ = '\0';
    for (const char *pair; (pair = strsep(&pin, "&"));) {
        if (string_after(pair, "key="))
            address->key = string_after(pair, "key=");
        if (string_after(pair, "xxh3="))
            address->hash = string_after(pair, "xxh3=");
    }
}

void address_parse(const char *text, struct address *address)
{
    *address = (struct address){path_format("%s", text)};
    address->place = address->words.text;
    size_t length = web_scheme_length(text);
    address->is_web = length > 0;
    if (!address->is_web && path_is_url(address->words.text))
        length = strcspn(text, ":") + strlen("://");
    if (length == 0)
        return;
    string_format(address->scheme, sizeof address->scheme, "%.*s", (int)length, text);
    char *rest = take_user(address->words.text + length, address);
    take_pin(rest, address);
    if (address->is_web) /* elsewhere, a # may be part of a file's name */
        rest[strcspn(rest, "#")] = '\0';
    address->place = strsep(&rest, "?");
    address->query = rest;
}

static void append(struct path *path, const char *mark, const char *words)
{
    size_t length = strlen(path->text);
    if (words)
        string_format(path->text + length, sizeof path->text - length, "%s%s", mark, words);
}

struct path address_join(const struct address *address)
{
    struct path whole = path_format("%s", address->scheme);
    append(&whole, "", address->user);
    append(&whole, address->user && *address->place ? "@" : "", address->place);
    append(&whole, "?", address->query);
    append(&whole, "#key=", address->key);
    append(&whole, address->key ? "&xxh3=" : "#xxh3=", address->hash);
    return whole;
}

struct path address_pinned(const char *text, const char *key, const char *hash)
{
    struct address address;
    address_parse(text, &address);
    if (*address.scheme) {
        address.key = key;
        address.hash = hash;
    }
    return address_join(&address);
}

bool address_is_usual_entry(const char *value)
{
    static const char *const usual[] = {"aux",   "backbone", "dict",    "ema",     "encoder",
                                        "model", "module",   "net",     "network", "params",
                                        "state", "student",  "teacher", "weights", NULL};
    struct path words = path_format("%s", value);
    for (char *rest = words.text, *word; (word = strsep(&rest, "._"));) {
        char *number = word + strcspn(word, DIGITS);
        if (strlen(number) > 2 || number[strspn(number, DIGITS)])
            return false;
        *number = '\0';
        if (string_index(usual, word) < 0 && (*word || word == words.text))
            return false;
    }
    return true;
}

/* Stoker's own are, and so is a switch such as download=true. */
static bool is_public(const struct address *address, const char *name, const char *value)
{
    static const char *const schemes_without_server[] = {"file://", "hf://", NULL};
    if (string_equal(name, "key") &&
        (string_index(schemes_without_server, address->scheme) >= 0 ||
         address_is_usual_entry(value) || (address->key && string_equal(value, address->key))))
        return true;
    if (string_equal(name, "sha256"))
        return strlen(value) == 64 && value[strspn(value, DIGITS "abcdefABCDEF")] == '\0';
    return string_equal(value, "0") || string_equal(value, "1") || strcasecmp(value, "true") == 0 ||
           strcasecmp(value, "false") == 0;
}

struct survey {
    int secrets, hidden; /* the latter have been replaced already */
};

static const char *hide(const char *secret, struct survey *survey)
{
    ++*(string_equal(secret, HIDDEN) ? &survey->hidden : &survey->secrets);
    return HIDDEN;
}

/* A word with no value is itself the secret, and base64 ends such a word with = signs. */
static struct path hide_in_query(const struct address *address, struct survey *survey)
{
    struct path words = path_format("%s", address->query), shown = {""};
    for (char *rest = words.text, *value; (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        if (value && value[strspn(value, "=")]) {
            append(&shown, "", name);
            append(&shown, "=", is_public(address, name, value) ? value : hide(value, survey));
        } else if (*name) {
            append(&shown, "", hide(name, survey));
        }
        append(&shown, "", rest ? "&" : "");
    }
    return shown;
}

static struct path make_public(const char *text, struct survey *survey)
{
    struct address address;
    struct path query;
    address_parse(text, &address);
    if (address.user)
        address.user = hide(address.user, survey);
    if (address.query) {
        query = hide_in_query(&address, survey);
        address.query = query.text;
    }
    if (survey->secrets + survey->hidden == 0)
        address.hash = NULL;
    return address_join(&address);
}

struct path address_public(const char *text)
{
    return make_public(text, &(struct survey){0});
}

bool address_has_secrets(const char *text)
{
    struct survey survey = {0};
    make_public(text, &survey);
    return survey.secrets > 0;
}

bool address_lacks_secrets(const char *text)
{
    struct survey survey = {0};
    make_public(text, &survey);
    return survey.hidden > 0;
}

/* One that is in quotes may have spaces. The sentence's punctuation is no part of it. */
static size_t length_in_prose(const char *url, bool is_quoted)
{
    size_t length = strcspn(url, is_quoted ? "\"\\\n" : "\"\\\n\t ");
    while (strchr(".,:;)'`", url[length - 1]))
        length--;
    return length;
}

void address_hide_secrets(char *line, size_t size)
{
    for (char *from = line, *colon; (colon = strstr(from, ":/"));) {
        char *url = colon;
        while (url > from && isalnum((unsigned char)url[-1]))
            url--;
        size_t length = length_in_prose(url, url > line && url[-1] == '"');
        struct path found = path_format("%.*s", (int)length, url);
        from = colon + strlen(":/");
        if (!address_has_secrets(found.text))
            continue;
        struct path shown = address_public(found.text);
        size_t capacity = size - 1 - (size_t)(url - line),
               taken = MIN(strlen(shown.text), capacity);
        size_t kept = MIN(strlen(url + length), capacity - taken);
        memmove(url + taken, url + length, kept);
        memcpy(url, shown.text, taken);
        url[taken + kept] = '\0';
        from = MIN(from, url + taken);
    }
}

struct path address_unescape(const char *text)
{
    struct path plain = {""};
    for (char *to = plain.text; *text && to < plain.text + PATH_MAX; to++) {
        bool is_escape =
            text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        *to = is_escape ? (char)strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text;
        text += is_escape ? 3 : 1;
    }
    return plain;
}

struct path address_for_logs(const char *text)
{
    struct address address;
    address_parse(text, &address);
    return path_format("%s%s", address.scheme, address.place);
}

struct path address_local_path(const char *rest)
{
    return address_unescape(string_after(rest, "localhost/") ? rest + strlen("localhost") : rest);
}
