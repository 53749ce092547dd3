/* Lines for the user: standard error in batch, the status line on the screen. Any thread. */
#pragma once

#include <ttop/base/error.h>

struct engine;

void engine_notice(struct engine *engine, const char *format, ...) PRINTF_LIKE(2);
/* A notice about slow work. While the reader waits in engine_stop(), @print gets it instead. */
void engine_progress(struct engine *engine, const char *format, ...) PRINTF_LIKE(2);
void engine_print_progress_with(struct engine *engine, void (*print)(const char *text));
/* A notice, after which a batch run stops with exit status 1. */
void engine_fail(struct engine *engine, const struct error *err);
/* The oldest notice, for the caller to free; NULL if there is none. */
char *engine_take_notice(struct engine *engine);
/* Readable after a notice or a change of status, until engine_take_notice() has returned NULL. */
int engine_wake_fd(const struct engine *engine);
