/* One CPU's ftrace pages as records in order, each with the kernel stack that belongs to it. */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

/* How long after a record its stack is still expected. */
#define FTRACE_STACK_PATIENCE_NS UINT64_C(500000000)

enum ftrace_context {
	FTRACE_IN_TASK,
	FTRACE_IN_SOFTIRQ,
	FTRACE_IN_HARDIRQ,
	FTRACE_IN_NMI,
};

struct ftrace_record {
	uint64_t time_ns;
	const void *data; /* begins with the common fields; aligned to 8 */
	size_t size;
	const uint64_t *stack; /* innermost first; NULL if there is none */
	size_t depth;
	pid_t tid;
	int cpu;
	uint16_t type; /* the event's id */
	enum ftrace_context context;
	bool is_loss;	   /* no record, but the place where the kernel overwrote some */
	bool awaits_stack; /* it may still come, on a later page */
};

/* The data of the function tracer's records. */
struct ftrace_function_entry {
	uint64_t common_fields, address, return_address;
};

struct ftrace_queued;

/* A zeroed one is empty. */
struct ftrace_queue {
	uint16_t stack_type; /* the id of ftrace/kernel_stack; 0 if no stacks are expected */
	uint64_t latest_ns;  /* of all that was added */
	size_t head;
	VECTOR(struct ftrace_queued) records;
	VECTOR(size_t) waiting; /* records without their stacks yet, innermost last */
	struct buffer bytes;
};

/* Takes what one read of trace_pipe_raw gave. False if the page is malformed from some point on. */
bool ftrace_queue_add_page(struct ftrace_queue *queue, const void *page, size_t size);
/* The oldest record, valid until the next page is added. Leaves @record->cpu alone. */
bool ftrace_queue_front(const struct ftrace_queue *queue, struct ftrace_record *record);
void ftrace_queue_pop(struct ftrace_queue *queue);
void ftrace_queue_free(struct ftrace_queue *queue);
