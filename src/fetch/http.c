#include "fetch/http.h"

/* Its checking macros take the functions' names, which here are members. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/library.h"
#include "base/strings.h"
#include "base/system.h"

enum { USUAL_PATIENCE_SECONDS = 30 };
static const curl_off_t largest_body = 100000000000;

#define FUNCTIONS(X) \
    X(global_init) \
    X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup)

struct curl {
#define MEMBER(name) __typeof__(curl_##name) *(name);
    FUNCTIONS(MEMBER)
#undef MEMBER
};

struct exchange {
    struct curl curl;
    CURL *handle;
    const struct http_request *request;
    struct http_answer *answer;
    bool is_too_large;
    char detail[CURL_ERROR_SIZE];
};

/* It needs some thirty other libraries, which would slow every start. It stays loaded, and started:
 * curl_global_init() does its work only the first time. */
static enum status load(struct curl *curl, struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
#define FIND(name) &&library_find(library, "curl_" #name, &curl->name)
    if (!(library FUNCTIONS(FIND)))
        return error_set(err, ERR_IO, "downloading needs libcurl: %s", dlerror());
#undef FIND
    CURLcode code = curl->global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        return error_set(err, ERR_IO, "libcurl does not start: %s", curl->easy_strerror(code));
    return STATUS_OK;
}

static size_t take_body(char *bytes, size_t one, size_t count, void *context)
{
    (void)one;
    const struct exchange *exchange = context;
    const struct http_request *request = exchange->request;
    bool is_wanted = exchange->answer->code == HTTP_OK || exchange->answer->code == HTTP_PARTIAL;
    return !is_wanted || request->take(request->context, bytes, count) ? count : 0;
}

void http_unquote(const char *etag, char plain[HTTP_LONGEST_VALUE])
{
    etag += string_after(etag, "W/") ? strlen("W/") : 0;
    etag += *etag == '"';
    string_format(plain, HTTP_LONGEST_VALUE, "%.*s", (int)strcspn(etag, "\""), etag);
}

static int64_t number_after(const char *text, const char *mark, int64_t otherwise)
{
    const char *at = strstr(text, mark);
    return at ? CLAMP(strtoll(at + strlen(mark), NULL, 10), 0, INT64_MAX / 2) : otherwise;
}

/* As in `"resolvers";r=0;t=55`: no request remains, for 55 whole seconds and part of another. */
static int64_t seconds_of_rate_limit(const char *value)
{
    struct path items = {""};
    int64_t seconds = 0;
    for (char *to = items.text; *value; value++)
        if (*value != ' ')
            *to++ = *value;
    for (char *rest = items.text, *item; (item = strsep(&rest, ","));)
        if (number_after(item, ";r=", 1) == 0)
            seconds = MAX(seconds, number_after(item, ";t=", -1) + 1);
    return seconds;
}

static void read_header(struct http_answer *answer, const char *name, const char *value)
{
    const struct {
        const char *name;
        char *value;
    } kept[] = {{"etag", answer->etag},
                {"last-modified", answer->modified},
                {"x-repo-commit", answer->hub.commit},
                {"x-error-code", answer->hub.error}};
    for (int i = 0; i < COUNT_OF(kept); i++)
        if (strcasecmp(name, kept[i].name) == 0)
            string_copy(kept[i].value, HTTP_LONGEST_VALUE, value);
    if (strcasecmp(name, "x-linked-etag") == 0)
        http_unquote(value, answer->hub.etag);
    if (strcasecmp(name, "ratelimit") == 0 && answer->code == 429)
        answer->wait = MAX(answer->wait, seconds_of_rate_limit(value));
    if (strcasecmp(name, "content-length") == 0 && answer->code == HTTP_OK)
        answer->total = number_after(value, "", 0);
    if (strcasecmp(name, "content-range") == 0 && answer->code == HTTP_PARTIAL) {
        answer->first = number_after(value, " ", 0); /* bytes 500-999/1000 */
        answer->total = number_after(value, "/", 0);
    }
}

/* A proxy's own answer may come before the server's. */
static size_t take_header(char *bytes, size_t one, size_t count, void *context)
{
    (void)one;
    struct http_answer *answer = ((struct exchange *)context)->answer;
    struct path line = path_format("%.*s", (int)count, bytes);
    char *value = line.text;
    const char *name = strsep(&value, ":");
    if (string_after(name, "HTTP/"))
        *answer = (struct http_answer){(long)number_after(name, " ", 0)};
    else if (value)
        read_header(answer, name, string_trim(value));
    return count;
}

static int take_tick(void *context, curl_off_t total, curl_off_t done, curl_off_t to_send,
                     curl_off_t sent)
{
    (void)to_send, (void)sent;
    struct exchange *exchange = context;
    exchange->is_too_large = MAX(total, done) > largest_body;
    return exchange->is_too_large || !exchange->request->tick(exchange->request->context);
}

int http_patience(const char *variable, int usual)
{
    const char *given = getenv(variable);
    int64_t seconds;
    return given && string_to_integer(given, &seconds) ? (int)CLAMP(seconds, 1, 86400) : usual;
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

/* Where other tools are told of a site's own certificates. */
static const char *certificate_file(void)
{
    static const char *const variables[] = {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
                                            "SSL_CERT_FILE"};
    for (int i = 0; i < COUNT_OF(variables); i++)
        if (setting(variables[i]))
            return setting(variables[i]);
    /* A libcurl that came with the program does not know where this system keeps its own. */
    static const char *const usual[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem"};
    for (int i = 0; STOKER_PORTABLE && i < COUNT_OF(usual); i++)
        if (path_exists(usual[i]))
            return usual[i];
    return NULL;
}

/* For curl too, its own variable is the last word. */
static const char *certificate_folder(void)
{
    return setting("CURL_CA_BUNDLE") ? NULL : setting("SSL_CERT_DIR");
}

static CURLcode perform(struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    long patience = request->patience
                        ? request->patience
                        : http_patience("HF_HUB_DOWNLOAD_TIMEOUT", USUAL_PATIENCE_SECONDS);
    char agent[64];
    string_format(agent, sizeof agent, "stoker/%s", system_version());
    CURLcode code = CURLE_OK;
#define SET(option, value) \
    (code = code ? code : exchange->curl.easy_setopt(exchange->handle, CURLOPT_##option, value))
    SET(ERRORBUFFER, exchange->detail);
    SET(URL, request->url);
    SET(USERAGENT, agent);
    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, patience);
    SET(LOW_SPEED_TIME, patience);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(WRITEFUNCTION, take_body);
    SET(WRITEDATA, exchange);
    SET(HEADERFUNCTION, take_header);
    SET(HEADERDATA, exchange);
    SET(XFERINFOFUNCTION, take_tick);
    SET(XFERINFODATA, exchange);
    SET(NOPROGRESS, 0L);
    if (request->is_head) {
        SET(NOBODY, 1L);
        SET(TIMEOUT, patience);
    }
    if (request->first > 0)
        SET(RANGE, path_format("%lld-", (long long)request->first).text);
    if (certificate_file())
        SET(CAINFO, certificate_file());
    if (certificate_folder())
        SET(CAPATH, certificate_folder());
    if (request->token) {
        SET(HTTPAUTH, CURLAUTH_BEARER);
        SET(XOAUTH2_BEARER, request->token);
    }
#undef SET
    return code ? code : exchange->curl.easy_perform(exchange->handle);
}

struct path http_escape(const char *text, const char *characters)
{
    struct path escaped = {""};
    for (size_t length = 0; *text && length < PATH_MAX; text++) {
        if (strchr(characters, *text))
            string_format(escaped.text + length, sizeof escaped.text - length, "%%%02X", *text);
        else
            escaped.text[length] = *text;
        length += strlen(escaped.text + length);
    }
    return escaped;
}

static void read_answer(const struct exchange *exchange)
{
    const char *redirect = NULL;
    curl_off_t wait = 0;
    exchange->curl.easy_getinfo(exchange->handle, CURLINFO_REDIRECT_URL, &redirect);
    exchange->curl.easy_getinfo(exchange->handle, CURLINFO_RETRY_AFTER, &wait);
    /* libcurl mends a space in a redirect that it follows itself, and refuses one from us. */
    exchange->answer->redirect = http_escape(redirect ? redirect : "", " ");
    exchange->answer->wait = MAX(exchange->answer->wait, wait);
}

/* With NOSIGNAL, libcurl leaves SIGPIPE to its caller. Closing a connection writes to it too. */
static CURLcode converse(struct exchange *exchange)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    CURLcode code = perform(exchange);
    read_answer(exchange);
    exchange->curl.easy_cleanup(exchange->handle);
    sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static enum status explain(const struct exchange *exchange, CURLcode code, struct error *err)
{
    static const CURLcode passing[] = {
        CURLE_COULDNT_CONNECT, CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT,
        CURLE_GOT_NOTHING,     CURLE_SEND_ERROR,   CURLE_RECV_ERROR,
        CURLE_HTTP2,           CURLE_HTTP2_STREAM, CURLE_SSL_CONNECT_ERROR};
    if (exchange->is_too_large)
        return error_set(err, ERR_INPUT, "larger than the limit of %s",
                         format_bytes((double)largest_body).text);
    if (code == CURLE_WRITE_ERROR || code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, ERR_CANCELLED, "cancelled while downloading");
    for (int i = 0; i < COUNT_OF(passing); i++)
        exchange->answer->may_pass |= code == passing[i];
    /* libcurl quotes a proxy's address that it cannot read, password and all. */
    bool tells_more = *exchange->detail && !strchr(exchange->detail, '@');
    return error_set(err, code == CURLE_URL_MALFORMAT ? ERR_INPUT : ERR_IO, "cannot download: %s",
                     tells_more ? exchange->detail : exchange->curl.easy_strerror(code));
}

enum status http_send(const struct http_request *request, struct http_answer *answer,
                      struct error *err)
{
    struct exchange exchange = {.request = request, answer};
    *answer = (struct http_answer){0};
    TRY(load(&exchange.curl, err));
    if (!(exchange.handle = exchange.curl.easy_init()))
        return error_memory(err);
    CURLcode code = converse(&exchange);
    return code == CURLE_OK ? STATUS_OK : explain(&exchange, code, err);
}
