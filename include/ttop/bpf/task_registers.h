/*
 * All user registers of a sleeping thread. /proc has only two of them, and ptrace would interrupt
 * the thread's call.
 */
#pragma once

#include <sys/types.h>
#include <ttop/arch/registers.h>
#include <ttop/callchain/stack_copy.h>

/* A zeroed one is ready. It loads its program at the first use. */
struct register_reader {
	struct task_registers_bpf *skeleton;
	bool unavailable;
};

/*
 * Completes @registers, which has the stack and instruction pointers. It returns false, and leaves
 * them alone, if the thread has moved on, or if this build, kernel or user has no BPF iterators.
 */
bool register_reader_complete(struct register_reader *reader, pid_t tid,
			      struct registers *registers, struct thread_anchors *anchors);
void register_reader_free(struct register_reader *reader);
