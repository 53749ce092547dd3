/* For a source that needs to know where the command's files are before their code runs. */
#pragma once

#include <sys/types.h>
#include <ttop/base/error.h>

struct engine;

/* The callbacks run on the control thread, while the command is stopped. */
struct command_hold {
	/* Asked after the exec, and after each call of the dynamic linker until it says yes. */
	bool (*is_loaded)(void *context, pid_t pid);
	/* Called once, also if nothing more will be loaded. A failure ends the command. */
	int (*on_loaded)(void *context, struct error *err);
	void *context;
};

/* While engine_waiting_command(). It holds for this start of the command only. */
void engine_hold_command(struct engine *engine, const struct command_hold *hold);
