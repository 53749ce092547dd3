/*
 * Copies what a call's arguments point to from outside the process. bpf/program/arguments.h does
 * the same in the kernel.
 */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>
#include <ttop/callchain/unwind.h>

#include "src/sources/syscalls/record.h"

struct late_read {
	pid_t tid;
	const struct record *record;
	uint16_t late_flags; /* for items that needed the process's present memory */
	struct buffer *out;  /* receives the items */
	const struct call_rules *rules;
	struct buffer scratch;
	const struct user_stack *stack; /* as of the call, so it is preferred; may be NULL */
	bool item_is_late;
};

void late_read_argument(struct late_read *read, struct capture capture, int index);
