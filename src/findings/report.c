/* The findings as one page. It has no script, and its policy lets it load nothing. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/durable.h"
#include "base/file.h"
#include "base/format.h"
#include "findings/listing.h"

enum { PICTURE_SIDE = 96, MOST_PICTURED = 200, NEIGHBOURS_SHOWN = 3 };

static const char head[] = "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
                           "<meta name=\"generator\" content=\"Stoker\">\n";

static const char style[] =
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\"><title>Audit</title>\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }\n"
    "body { margin: 2em }\n"
    ".summary { white-space: pre-line }\n"
    "section { display: flex; flex-wrap: wrap; gap: 1em }\n"
    "article { width: 420px; padding: .7em; border: 1px solid #8886; border-radius: 6px }\n"
    "article p { margin: 0 0 .4em; overflow-wrap: anywhere }\n"
    "figure { display: inline-block; width: 96px; margin: 0 8px 0 0; vertical-align: top }\n"
    "figcaption { font-size: 12px; overflow-wrap: anywhere }\n"
    "figure + figure figcaption, small { opacity: .7 }\n"
    "img { width: 96px; height: 96px; object-fit: contain }\n"
    "figure:first-of-type img { outline: 3px solid #e66 }\n"
    "</style></head><body>\n<h1>Audit</h1>\n";

struct page {
    const struct findings *findings;
    struct text html, printable, png;
    struct image picture;
    struct image_tools tools;
};

static void add_escaped(struct text *html, const char *string)
{
    for (; *string; string++) {
        if (strchr("<>&\"'", *string))
            text_printf(html, "&#%d;", *string);
        else
            text_append(html, string, 1);
    }
}

static void add_name(struct page *page, const char *name)
{
    text_clear(&page->printable);
    text_add_printable(&page->printable, name);
    add_escaped(&page->html, text_string(&page->printable));
    page->html.failed |= page->printable.failed;
}

/* The whole image, no larger than it is. */
static enum status take_picture(struct page *page, struct dataset_image image, struct error *err)
{
    const struct dataset *dataset = page->findings->dataset;
    struct image_shape own = dataset_digest(dataset, image.split, image.position)->shape;
    int longest = MAX(MAX(own.height, own.width), PICTURE_SIDE);
    struct framing framing = {{MAX(own.height * PICTURE_SIDE / longest, 1),
                               MAX(own.width * PICTURE_SIDE / longest, 1),
                               own.channels == 1 ? 1 : 3},
                              RESIZE_STRETCH,
                              1,
                              .rendering = dataset->framing.rendering};
    TRY(image_reshape(&page->picture, framing.shape, err));
    TRY(source_read(image.split->source, image.sample, &framing, true, &page->tools, err));
    TRY(framing_apply(&framing, &page->tools.decoded, &page->tools, page->picture.pixels, err));
    return image_encode_png(&page->picture, &page->png, err);
}

static void add_base64(struct text *html, const struct text *bytes)
{
    enum { CHUNK = 3 * 256 };
    unsigned char encoded[CHUNK / 3 * 4 + 1];
    for (size_t at = 0; at < bytes->length; at += CHUNK)
        text_append(html, encoded,
                    (size_t)EVP_EncodeBlock(encoded, (const unsigned char *)bytes->data + at,
                                            (int)MIN(CHUNK, bytes->length - at)));
}

/* An image that cannot be read has only its caption. */
static void add_figure(struct page *page, int number, bool tells_split)
{
    struct dataset_image image = dataset_image_at(page->findings->dataset, number);
    const char *label = findings_label(page->findings, number);
    text_add(&page->html, "<figure title=\"");
    add_name(page, findings_name(page->findings, number).text);
    text_add(&page->html, "\">");
    if (take_picture(page, image, &(struct error){0}) == STATUS_OK) {
        text_add(&page->html, "<img alt=\"\" src=\"data:image/png;base64,");
        add_base64(&page->html, &page->png);
        text_add(&page->html, "\">");
    }
    text_printf(&page->html, "<figcaption>%s%s", tells_split ? split_names[image.kind] : "",
                tells_split && label ? ": " : "");
    add_name(page, label ? label : "");
    text_add(&page->html, "</figcaption></figure>");
}

static void add_finding(struct page *page, const struct finding *finding, bool is_pictured)
{
    text_add(&page->html, "<article><p><b>");
    add_name(page, findings_name(page->findings, finding->image).text);
    text_add(&page->html, "</b><br>");
    add_name(page, findings_describe(page->findings, finding).text);
    text_printf(&page->html, " <small>%.2f</small></p>", finding->score);
    if (is_pictured) {
        add_figure(page, finding->image, finding->kind == FINDING_LEAK);
        if (finding->of != UNSET)
            add_figure(page, finding->of, finding->kind == FINDING_LEAK);
        for (int n = 0; finding->of == UNSET && n < NEIGHBOURS_SHOWN; n++)
            if (finding->neighbours[n] != UNSET)
                add_figure(page, finding->neighbours[n], false);
    }
    text_add(&page->html, "</article>\n");
}

static void add_summary(struct page *page)
{
    struct text summary = {0};
    findings_write_summary(page->findings, &summary);
    text_add(&page->html, "<p class=\"summary\">");
    add_name(page, page->findings->dataset->home ? page->findings->dataset->home : "");
    text_add(&page->html, "\n");
    add_escaped(&page->html, text_string(&summary));
    text_printf(&page->html,
                "Each image has a red frame, and is shown beside its duplicate or its nearest "
                "neighbours. The first %d of each kind are pictured.</p>\n",
                MOST_PICTURED);
    page->html.failed |= summary.failed;
    text_free(&summary);
}

static enum status compose(struct page *page, const struct progress *progress, struct error *err)
{
    const struct findings *findings = page->findings;
    text_printf(&page->html, "%s%s", head, style);
    add_summary(page);
    int at = 0;
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        int count = findings_count(findings, kind);
        if (count == 0)
            continue;
        text_printf(&page->html, "<h2>%s %s</h2>\n<section>\n", format_count(count).text,
                    finding_kind_words[kind][count > 1]);
        for (int i = 0; i < count; i++, at++) {
            TRY(progress_report(progress, "writing the report", at, (int)findings->count, err));
            add_finding(page, &findings->items[at], i < MOST_PICTURED);
        }
        text_add(&page->html, "</section>\n");
    }
    text_add(&page->html, "</body></html>\n");
    return text_check(&page->html, err);
}

enum status findings_check_report(const char *path, struct error *err)
{
    return file_check_replaceable(path, file_has_at(path, 0, head, sizeof head - 1), err);
}

enum status findings_write_report(const struct findings *findings, const char *path,
                                  const struct progress *progress, struct error *err)
{
    struct page page = {findings};
    enum status status = compose(&page, progress, err);
    if (status == STATUS_OK)
        status = findings_check_report(path, err);
    if (status == STATUS_OK)
        status = durable_save_shared(path, &page.html, err);
    text_free(&page.html);
    text_free(&page.printable);
    text_free(&page.png);
    free(page.picture.pixels);
    image_tools_free(&page.tools);
    return status;
}
