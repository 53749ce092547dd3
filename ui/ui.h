/* The screen, as the command line sees it. */
#pragma once

#include "ui_options.h"

/* Runs until the user quits, @signal_fd is readable, or the terminal is gone. */
int ui_run(const struct ui_options *options, int signal_fd, struct error *err);
