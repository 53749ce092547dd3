#include <ttop/sources/syscalls.h>

#include "cli.h"

const struct command *const commands[] = {
	&trace_command,
	NULL,
};

const struct source_class *const source_classes[SOURCE_COUNT] = {
	[SOURCE_SYSCALLS] = &syscalls_source_class,
};
