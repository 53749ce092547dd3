/* One CPU's ftrace pages as records in order, each with the kernel stack that belongs to it. */
#pragma once

#include <sys/types.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>
#include <ttop/kernel/trace_field.h>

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

/* The fields that all records have, and those of ftrace:kernel_stack. */
struct ftrace_layout {
	struct trace_field type, flags, tid;
	struct trace_field stack_depth, stack_frames;
	uint16_t stack_type; /* the id of ftrace:kernel_stack; 0 if no stacks are expected */
};

/* The fields of the function tracer's records. */
struct ftrace_function_layout {
	struct trace_field ip, parent_ip;
};

int ftrace_layout_load(struct ftrace_layout *layout, struct tracing *tracing, bool with_stacks,
		       struct error *err);
int ftrace_function_layout_load(struct ftrace_function_layout *layout, struct tracing *tracing,
				struct error *err);

static inline uint64_t ftrace_record_field(const struct ftrace_record *record,
					   struct trace_field field)
{
	return trace_field_read(field, record->data, record->size);
}

struct ftrace_queued;

/* Zero it, and set the layout. */
struct ftrace_queue {
	struct ftrace_layout layout;
	uint64_t latest_ns; /* of all that was added */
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
