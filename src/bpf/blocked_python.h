/* The Python frames of a thread that sleeps, in the form in which BPF programs send them. */
#pragma once

#include <ttop/bpf/task_registers.h>

/* Writes at most @size bytes. Returns how many; 0 if the thread runs no Python. */
size_t blocked_python_read(pid_t tid, const struct thread_anchors *anchors, void *copy,
			   size_t size);
