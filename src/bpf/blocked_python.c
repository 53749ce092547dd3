#include "blocked_python.h"

#include <string.h>
#include <ttop/base/memory.h>
#include <ttop/kernel/proc.h>

#include "program/python_thread.h"

static _Thread_local pid_t sleeper;

static long read_user(void *to, __u64 size, __u64 address)
{
	if (proc_read_memory(sleeper, address, to, size) == size)
		return 0;
	memset(to, 0, size);
	return -1;
}

size_t blocked_python_read(pid_t tid, const struct thread_anchors *anchors, void *copy, size_t size)
{
	struct record_buffer *out = xnew(struct record_buffer);

	sleeper = tid;
	out->python.lowest = PAGE_BYTES;
	python_read_slots(&out->python, anchors->thread_pointer, anchors->robust_list);
	if (python_find_thread(&out->python, 1))
		python_copy_thread(out, (__u32)MIN(size, (size_t)OFFSET_MASK));
	size = out->used;
	memcpy(copy, out->bytes, size);
	free(out);
	return size;
}
