/* Telling a text from a list of images, which may have the same kind of name. */
#pragma once

#include <stdbool.h>

/* Whether it is a file with the name of a text, most of whose first lines name no image. */
bool prose_is_likely(const char *path);
