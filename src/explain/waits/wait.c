#include <ttop/explain/waits.h>

static struct buffer copy_of(const struct buffer *buffer)
{
	struct buffer copy = { 0 };

	buffer_add(&copy, buffer->data, buffer->length);
	return copy;
}

void wait_copy(struct wait *copy, const struct wait *wait)
{
	*copy = *wait;
	copy->on = copy_of(&wait->on);
	copy->remark = copy_of(&wait->remark);
	copy->set = copy_of(&wait->set);
	copy->holders = id_list_copy(&wait->holders);
}

void wait_free(struct wait *wait)
{
	buffer_free(&wait->on);
	buffer_free(&wait->remark);
	buffer_free(&wait->set);
	vector_free(&wait->holders);
	*wait = (struct wait){ 0 };
}

const char *wait_object_name(enum wait_object object)
{
	static const char *const names[WAIT_OBJECT_COUNT] = {
		[WAIT_TIMER] = "timer",		[WAIT_SIGNAL] = "signal",
		[WAIT_CHILD] = "child",		[WAIT_THREAD] = "thread",
		[WAIT_LOCK] = "lock",		[WAIT_FUTEX] = "futex",
		[WAIT_FILE_LOCK] = "file-lock", [WAIT_PIPE] = "pipe",
		[WAIT_FIFO] = "fifo",		[WAIT_SOCKET] = "socket",
		[WAIT_LISTENER] = "listener",	[WAIT_FILE] = "file",
		[WAIT_TERMINAL] = "terminal",	[WAIT_EVENTS] = "events",
		[WAIT_DISK] = "disk",		[WAIT_PAGE_FAULT] = "page-fault",
	};

	return names[object];
}
