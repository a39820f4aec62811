#include "cli/help/page.h"

#include <ctype.h>
#include <string.h>

enum { PLAIN_WIDTH = 80, PLAIN_INDENT = 26 };

/* Outside Markdown a link is only its words. Returns what is next to be shown. */
static const char *skip_link_marks(const char *at)
{
    for (;;) {
        if (at[0] == '[')
            at++;
        else if (at[0] == ']' && at[1] == '(')
            at = strchr(at, ')') + 1;
        else
            return at;
    }
}

static void add_unmarked(struct text *text, const char *prose, enum markup markup)
{
    bool in_code = false;
    for (const char *at = prose; *(at = in_code ? at : skip_link_marks(at)); at++) {
        in_code ^= *at == '`';
        if (markup == MARKUP_ROFF && *at == '`')
            text_add(text, in_code ? "\\fB" : "\\fR");
        else if (markup == MARKUP_ROFF && *at == '-')
            text_add(text, "\\-");
        else if (markup == MARKUP_ROFF && *at == '~')
            text_add(text, "\\(ti");
        else if (*at != '`')
            text_append(text, at, 1);
    }
}

/* Goes on from `column`, and starts each further line at `indent`. */
static void add_wrapped(struct text *text, const char *prose, int column, int indent)
{
    struct text plain = {0};
    add_unmarked(&plain, prose, MARKUP_PLAIN);
    text->failed |= plain.failed;
    for (const char *word = text_string(&plain); *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (column > indent && column + 1 + length > PLAIN_WIDTH) {
            text_add(text, "\n");
            column = 0;
        }
        int gap = column == 0 || column < indent ? indent - column : 1;
        text_printf(text, "%*s%.*s", gap, "", length, word);
        column += gap + length;
        word += length;
    }
    text_add(text, "\n");
    text_free(&plain);
}

/* After \&, a line cannot be taken for a request. */
static void add_roff_line(struct text *text, const char *request, const char *prose)
{
    text_printf(text, "%s\\&", request);
    add_unmarked(text, prose, MARKUP_ROFF);
    text_add(text, "\n");
}

void page_heading(struct page *page, const char *title)
{
    if (page->markup != MARKUP_ROFF) {
        text_printf(&page->text, page->markup == MARKUP_PLAIN ? "\n%s:\n" : "\n## %s\n", title);
        return;
    }
    text_add(&page->text, ".SH ");
    for (; *title; title++)
        text_printf(&page->text, "%c", toupper((unsigned char)*title));
    text_add(&page->text, "\n");
}

void page_paragraph(struct page *page, const char *prose)
{
    if (page->markup == MARKUP_ROFF) {
        add_roff_line(&page->text, ".PP\n", prose);
    } else if (page->markup == MARKUP_MARKDOWN) {
        text_printf(&page->text, "\n%s\n", prose);
    } else {
        text_add(&page->text, "\n");
        add_wrapped(&page->text, prose, 0, 0);
    }
}

void page_list(struct page *page, const char *terms, const char *meanings)
{
    if (page->markup == MARKUP_MARKDOWN)
        text_printf(&page->text, "\n| %s | %s |\n| --- | --- |\n", terms, meanings);
    else if (page->markup == MARKUP_PLAIN)
        text_add(&page->text, "\n");
}

void page_entry(struct page *page, const char *term, const char *meaning)
{
    struct text *text = &page->text;
    if (page->markup == MARKUP_ROFF) {
        add_roff_line(text, ".TP\n", term);
        add_roff_line(text, "", meaning);
    } else if (page->markup == MARKUP_MARKDOWN) {
        text_add(text, "| ");
        for (; *term; term++)
            text_printf(text, "%s%c", *term == '|' ? "\\" : "", *term);
        text_printf(text, " | %s |\n", meaning);
    } else {
        size_t start = text->length;
        text_add(text, "  ");
        add_unmarked(text, term, MARKUP_PLAIN);
        add_wrapped(text, meaning, (int)(text->length - start), PLAIN_INDENT);
    }
}
