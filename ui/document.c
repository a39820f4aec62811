#include "ui/document.h"

#include "base/file.h"

enum { LARGEST_DOCUMENT = 200000000 };

void document_clear(struct document *document)
{
    json_free(document->root);
    *document = (struct document){0};
}

bool document_refresh(struct document *document, const char *path)
{
    double modified = file_modified(path);
    if (modified == document->modified)
        return false;
    document_clear(document);
    document->modified = modified;
    json_read_file(path, LARGEST_DOCUMENT, JSON_STRICT, &document->root, &(struct error){0});
    return true;
}
