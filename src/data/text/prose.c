#include "data/text/prose.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "data/formats/formats.h"

static bool names_image(char *line)
{
    while (line)
        if (image_is_named(strsep(&line, " \t\r,;|\"")))
            return true;
    return false;
}

bool prose_is_likely(const char *path)
{
    char head[4096] = "";
    int fd, lines = 0, images = 0;
    uint64_t size;
    if (!names_have_extension((const char *const[]){".txt", ".text", ".md", NULL}, path) ||
        file_open(path, &fd, &size, &(struct error){0}) != STATUS_OK)
        return false;
    file_read_at(fd, path, 0, head, MIN(size, sizeof head - 1), &(struct error){0});
    close(fd);
    for (char *rest = head; rest;) {
        char *line = strsep(&rest, "\n");
        lines += strlen(line) > 1;
        images += names_image(line);
    }
    return images == 0 || 2 * images < lines;
}
