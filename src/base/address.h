/* URLs, and the secrets that they may hold: a user's name and password, and whatever in the query
 * is meant for a server. An address is whole only in memory. Whatever writes or shows one takes its
 * public form, in which each secret is ***.
 *
 * An address of weights may end in a pin, #key=ENTRY&xxh3=HASH or either half, which never goes to
 * a server. It says which weights the address led to, so that they are found again without it. */
#pragma once

#include <stddef.h>

#include "base/path.h"

/* What a URL does not have is NULL. Of a plain path there is only the `place`. */
struct address {
    struct path words;  /* which the others point into */
    char scheme[64];    /* with its colon and slashes, or empty */
    const char *user;   /* with the password */
    const char *place;  /* the host and the path */
    const char *query;  /* without its question mark */
    const char *key;    /* of the pin */
    const char *hash;   /* of the pin */
    bool is_web;        /* http or https */
    bool is_unreadable; /* its password has a character that should have been escaped */
};

void address_parse(const char *text, struct address *address);

/* Puts the parts together again. */
struct path address_join(const struct address *address);

/* With this pin in place of any that it has. Either half may be NULL. */
struct path address_pinned(const char *text, const char *key, const char *hash);

/* It keeps the pin's hash only if it hides something, since otherwise it can simply be followed. */
struct path address_public(const char *text);

/* Whether it has secrets, and whether it is a public form that has lost some. */
bool address_has_secrets(const char *text);
bool address_lacks_secrets(const char *text);

/* Gives every URL in a line of prose its public form. `size` is that of the buffer. */
void address_hide_secrets(char *line, size_t size);

/* Whether the value of a `key=` is such as files of weights call their entries, and so no secret:
 * "ema", "model_state_dict" or "teacher.backbone". */
bool address_is_usual_entry(const char *value);

/* With each %XX as the byte that it stands for. */
struct path address_unescape(const char *text);

/* For naming a file in a message: a URL loses its user, its query and its pin. */
struct path address_for_logs(const char *text);

/* The file that a file:// URL names. `rest` is what follows those seven characters. */
struct path address_local_path(const char *rest);
