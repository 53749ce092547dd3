/* The screen, as the command line sees it. */
#pragma once

#include "ui_options.h"

/* Runs until the user quits, @signal_fd is readable, or the terminal is gone. */
int ui_run(const struct ui_options *options, int signal_fd, struct error *err);
/* The fields by which the source's top view groups at first. */
void ui_list_default_keys(enum source_id source, const char *keys[MAX_GROUP_KEYS]);
