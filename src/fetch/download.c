#include "fetch/download.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/durable.h"
#include "base/format.h"
#include "base/strings.h"
#include "fetch/sha256.h"

/* Hugging Face counts requests over five minutes. */
enum { MOST_TRIES = 4, MOST_REDIRECTS = 10, LONGEST_WAIT_SECONDS = 301, BAD_RANGE = 416 };
static const double first_wait_seconds = 0.5, seconds_between_notes = 10;

/* What has been received outlasts a try, so that the next can go on from there. */
struct transfer {
    struct download *download;
    const char *place; /* NULL if it only asks */
    struct durable_file file;
    struct sha256 *sha256; /* NULL unless the file has been begun */
    int64_t received;
    struct http_answer answer, opening; /* the latest, and the one that began the file */
    bool has_body;                      /* the latest has */
    struct error failure;               /* that made take() give up */
    double noted_at;
};

static void discard(struct transfer *transfer)
{
    if (transfer->sha256)
        durable_abandon(&transfer->file);
    sha256_free(transfer->sha256);
    transfer->sha256 = NULL;
    transfer->received = 0;
}

static enum status begin_file(struct transfer *transfer, struct error *err)
{
    discard(transfer);
    transfer->opening = transfer->answer;
    TRY(durable_begin_shared(&transfer->file, transfer->place, err));
    if ((transfer->sha256 = sha256_new()))
        return STATUS_OK;
    durable_abandon(&transfer->file);
    return error_memory(err);
}

static enum status start_over(struct transfer *transfer, struct error *err)
{
    discard(transfer);
    transfer->answer.may_pass = true;
    return error_set(err, ERR_IO, "what the server sends is not the rest of the same file");
}

/* A server may ignore a range and send the whole, and its file may have been replaced. */
static enum status begin_body(struct transfer *transfer, struct error *err)
{
    const struct http_answer *is = &transfer->answer, *was = &transfer->opening;
    transfer->has_body = true;
    if (is->code == HTTP_OK)
        return begin_file(transfer, err);
    bool fits = transfer->received > 0 && is->first == transfer->received &&
                is->total == was->total && string_equal(is->etag, was->etag) &&
                string_equal(is->modified, was->modified);
    return fits ? STATUS_OK : start_over(transfer, err);
}

static bool take(void *context, const void *bytes, size_t count)
{
    struct transfer *transfer = context;
    if (!transfer->has_body && begin_body(transfer, &transfer->failure) != STATUS_OK)
        return false;
    sha256_add(transfer->sha256, bytes, count);
    durable_write(&transfer->file, bytes, count);
    transfer->received += (int64_t)count;
    if (transfer->file.failure.status != STATUS_OK)
        transfer->failure = transfer->file.failure;
    return transfer->failure.status == STATUS_OK;
}

static bool tick(void *context)
{
    struct transfer *transfer = context;
    const struct progress *progress = transfer->download->progress;
    double done = (double)transfer->received, total = (double)transfer->opening.total;
    if (done > 0 && clock_seconds() - transfer->noted_at >= seconds_between_notes) {
        progress_note(progress, "downloaded %s of %s", format_bytes(done).text,
                      total > 0 ? format_bytes(total).text : "an unknown size");
        transfer->noted_at = clock_seconds();
    }
    return progress_report(progress, transfer->place ? "downloading" : "asking the hub",
                           total > 0 ? (int)fmin(1000 * done / total, 1000) : 0, 1000,
                           &(struct error){0}) == STATUS_OK;
}

/* The scheme, the host and the port. */
static struct path origin_of(const char *url)
{
    struct path origin = address_for_logs(url);
    char *host = strstr(origin.text, "://") + strlen("://");
    host[strcspn(host, "/")] = '\0';
    return origin;
}

static bool have_one_origin(const char *url, const char *other)
{
    return strcasecmp(origin_of(url).text, origin_of(other).text) == 0;
}

static enum status check_redirect(const char *from, const char *to, struct error *err)
{
    if (strlen(to) >= PATH_MAX)
        return error_set(err, ERR_IO, "the server redirects to an address that is too long");
    if (string_after(to, "https://") ||
        (string_after(to, "http://") && string_after(from, "http:")))
        return STATUS_OK;
    return error_set(err, ERR_IO, "the server redirects to %s, which is not safe to follow",
                     path_is_url(to) ? origin_of(to).text : "something other than a URL");
}

static enum status refuse_answer(struct http_answer *answer, struct error *err)
{
    long code = answer->code;
    answer->may_pass = code == 408 || code == 429 || (code >= 500 && code != 501);
    const char *meaning = code == 404 || code == 410   ? "there is no such file"
                          : code == 401 || code == 403 ? "access is denied"
                          : code == 429                ? "too many requests"
                          : code >= 500                ? "it has an internal problem"
                                                       : "it will not send the file";
    return error_set(err, answer->may_pass ? ERR_IO : ERR_INPUT, "the server answers %ld: %s", code,
                     meaning);
}

/* The hub speaks first, and the store that it redirects to has other names for the file. */
static void listen_to_hub(struct hub_says *all, const struct hub_says *latest)
{
    if (!*all->commit)
        memcpy(all->commit, latest->commit, sizeof all->commit);
    if (!*all->etag)
        memcpy(all->etag, latest->etag, sizeof all->etag);
    memcpy(all->error, latest->error, sizeof all->error);
}

static enum status send_to(struct transfer *transfer, const char *url, struct error *err)
{
    struct download *download = transfer->download;
    struct http_request request = {url,
                                   have_one_origin(download->url, url) ? download->token : NULL,
                                   .is_head = !transfer->place,
                                   transfer->received,
                                   download->patience,
                                   take,
                                   tick,
                                   transfer};
    transfer->has_body = false;
    transfer->failure.status = STATUS_OK;
    enum status status = http_send(&request, &transfer->answer, err);
    download->code = transfer->answer.code;
    listen_to_hub(&download->hub, &transfer->answer.hub);
    if (transfer->failure.status == STATUS_OK)
        return status;
    *err = transfer->failure;
    return err->status;
}

static enum status end_body(struct transfer *transfer, struct error *err)
{
    if (!transfer->has_body)
        TRY(begin_body(transfer, err));
    if (transfer->answer.code == HTTP_OK || transfer->received == transfer->answer.total)
        return STATUS_OK;
    transfer->answer.may_pass = true;
    return error_set(err, ERR_IO, "the server sent only part of the file");
}

/* Redirects are followed here, not by libcurl, so that which host gets the token never depends on
 * that library's version. */
static enum status try_once(struct transfer *transfer, struct error *err)
{
    struct download *download = transfer->download;
    struct http_answer *answer = &transfer->answer;
    struct path url = path_format("%s", download->url);
    download->hub = (struct hub_says){0};
    if (transfer->opening.total == 0) /* nothing would show that the rest had all come */
        discard(transfer);
    for (int hop = 0; hop <= MOST_REDIRECTS; hop++, url = answer->redirect) {
        TRY(send_to(transfer, url.text, err));
        if (answer->code == HTTP_OK || answer->code == HTTP_PARTIAL)
            return transfer->place ? end_body(transfer, err) : STATUS_OK;
        if (answer->code == BAD_RANGE && transfer->received > 0)
            return start_over(transfer, err);
        if (!*answer->redirect.text)
            return refuse_answer(answer, err);
        if (!transfer->place && *download->hub.etag)
            return STATUS_OK;
        TRY(check_redirect(url.text, answer->redirect.text, err));
    }
    return error_set(err, ERR_IO, "the server redirects more than %d times", MOST_REDIRECTS);
}

static enum status wait_for(double seconds, const struct progress *progress, struct error *err)
{
    for (double end = clock_seconds() + seconds; clock_seconds() < end; usleep(100000))
        TRY(progress_report(progress, "waiting to download", 0, 1, err));
    return STATUS_OK;
}

/* A try that gets further than any before it starts the count again. */
static enum status keep_trying(struct transfer *transfer, struct error *err)
{
    const struct download *download = transfer->download;
    int64_t furthest = 0;
    for (int tries = 1;; tries++) {
        enum status status = try_once(transfer, err);
        if (status == STATUS_OK || !transfer->answer.may_pass || download->tries_once)
            return status;
        if (transfer->answer.code == HTTP_PARTIAL && transfer->received > furthest)
            tries = 1;
        furthest = MAX(furthest, transfer->received);
        if (tries == MOST_TRIES)
            return error_prefix(err, "after %d tries", tries);
        double wait = fmax((double)transfer->answer.wait, ldexp(first_wait_seconds, tries - 1));
        if (wait > LONGEST_WAIT_SECONDS)
            return error_prefix(err, "try again in %s", format_duration(wait).text);
        progress_note(download->progress, "%s; trying again in %g s", err->message, wait);
        TRY(wait_for(wait, download->progress, err));
    }
}

static enum status keep_file(struct transfer *transfer, struct error *err)
{
    const struct download *download = transfer->download;
    const char *wanted = download->sha256 ? download->sha256 : download->hub.etag;
    if (download->sha256 || sha256_is_digest(wanted))
        TRY(sha256_check(transfer->sha256, wanted, err));
    sha256_free(transfer->sha256);
    transfer->sha256 = NULL;
    return durable_commit(&transfer->file, err);
}

enum status download_get(struct download *download, struct error *err)
{
    struct path place =
        download->place ? path_format("%s", download->place) : download_place(download->url);
    download->code = 0;
    if (path_exists(place.text) &&
        (!download->sha256 || sha256_check_file(place.text, download->sha256, err) == STATUS_OK))
        return STATUS_OK;
    TRY(durable_make_folder(path_folder(place.text).text, err));
    progress_note(download->progress, "downloading %s", address_for_logs(download->url).text);
    struct transfer transfer = {download, place.text, .noted_at = clock_seconds()};
    enum status status = keep_trying(&transfer, err);
    if (status == STATUS_OK)
        status = keep_file(&transfer, err);
    discard(&transfer);
    return status;
}

enum status download_ask(struct download *download, struct error *err)
{
    struct transfer transfer = {download};
    TRY(keep_trying(&transfer, err));
    if (!*download->hub.etag)
        http_unquote(transfer.answer.etag, download->hub.etag);
    return STATUS_OK;
}
