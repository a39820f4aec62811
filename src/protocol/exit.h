/* The program's exit statuses, by which one `stoker` also learns how another has ended. */
#pragma once

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_NOT_COMPARABLE = 3,
    EXIT_OUT_OF_TIME = 75,
    EXIT_SIGNALLED = 128, /* plus the signal's number */
};
