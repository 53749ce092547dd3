#include "ui.h"

int ui_run(const struct ui_options *options, int signal_fd, struct error *err)
{
	return error_usage(err, "this build has no screen. Use -b.");
}
