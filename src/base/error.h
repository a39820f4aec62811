/* Errors are returned, and their message names the thing and the cause. A function that returns
 * anything but STATUS_OK has filled in the caller's `struct error`. */
#pragma once

#include "base/macros.h"

enum status {
    STATUS_OK,
    ERR_INPUT,      /* something the user gave is wrong */
    ERR_IO,         /* the system refused a read or a write */
    ERR_MEMORY,     /* an allocation failed */
    ERR_BACKEND,    /* a compute library failed */
    ERR_VERSION,    /* a sound file, from a newer Stoker */
    ERR_DIVERGED,   /* training met a value that is not finite */
    ERR_CANCELLED,  /* the caller's own callback asked to give up */
    ERR_SCRIPT,     /* what a script expected did not happen */
    ERR_CORRUPT,    /* an image's file can be read, but not decoded */
    ERR_INCOMPLETE, /* a sound file, without another that it needs */
};

struct error {
    enum status status;
    char message[1024];
};

void error_format(struct error *err, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);
void error_format_system(struct error *err, enum status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Puts "context: " before the message, and returns the error's status. */
enum status error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Analysers do not follow variadic calls; going through this lets them see what is returned. */
static inline enum status error_status(enum status status)
{
    return status;
}

/* Each evaluates to its status. error_system() ends the message with errno's text. */
#define error_set(err, status, ...) (error_format(err, status, __VA_ARGS__), error_status(status))
#define error_system(err, status, ...) \
    (error_format_system(err, status, __VA_ARGS__), error_status(status))
#define error_memory(err) error_set(err, ERR_MEMORY, "out of memory")

/* Returns a failure to the caller. Only for functions that hold nothing they must release. */
#define TRY(call) \
    do { \
        enum status try_status = (call); \
        if (try_status != STATUS_OK) \
            return try_status; \
    } while (0)
