/*
 * Pages are walked here and not by libtraceevent's kbuffer, which checks no length and overlooks
 * a loss on a page that begins with a time record. The unit test compares the two.
 */
#include <ttop/kernel/ftrace_queue.h>

#define COMMIT_LENGTH_MASK ((1u << 30) - 1)
#define COMMIT_MISSED_EVENTS (1u << 31)

/* A record's first word holds its kind, or its length in words, and the time since the last. */
#define KIND_BITS 5
#define DELTA_BITS 27
enum {
	KIND_LONG_DATA = 0,
	KIND_PADDING = 29,
	KIND_TIME_EXTEND,
	KIND_TIME_STAMP,
};

#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

/* Task, softirq, IRQ and NMI, twice: each can be entered before the record's flags show it. */
#define MAX_WAITING 8
#define MAX_LOOKAHEAD 65536

struct page_header {
	uint64_t time_ns, commit;
};

struct ftrace_queued {
	struct ftrace_record record; /* without its pointers */
	size_t data_at, stack_at;
};

int ftrace_layout_load(struct ftrace_layout *layout, struct tracing *tracing, bool with_stacks,
		       struct error *err)
{
	const struct trace_field_request fields[] = {
		{ "common_type", &layout->type },    { "common_flags", &layout->flags },
		{ "common_pid", &layout->tid },	     { "size", &layout->stack_depth },
		{ "caller", &layout->stack_frames }, { NULL },
	};
	int id = tracing_find_fields(tracing, "ftrace", "kernel_stack", fields, err);

	layout->stack_type = with_stacks ? (uint16_t)id : 0;
	return id < 0 ? -1 : 0;
}

int ftrace_function_layout_load(struct ftrace_function_layout *layout, struct tracing *tracing,
				struct error *err)
{
	const struct trace_field_request fields[] = { { "ip", &layout->ip },
						      { "parent_ip", &layout->parent_ip },
						      { NULL } };

	return tracing_find_fields(tracing, "ftrace", "function", fields, err) < 0 ? -1 : 0;
}

static uint32_t word_at(const char *at)
{
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

static enum ftrace_context context_of(uint8_t flags)
{
	if (flags & FLAG_NMI)
		return FTRACE_IN_NMI;
	if (flags & FLAG_HARDIRQ)
		return FTRACE_IN_HARDIRQ;
	return flags & FLAG_SOFTIRQ ? FTRACE_IN_SOFTIRQ : FTRACE_IN_TASK;
}

static size_t keep_bytes(struct ftrace_queue *queue, const void *data, size_t size)
{
	size_t at = queue->bytes.length;

	buffer_add(&queue->bytes, data, size);
	buffer_add_repeat(&queue->bytes, 0, ROUND_UP(size, 8) - size);
	return at;
}

static struct ftrace_queued *waiting_at(const struct ftrace_queue *queue, size_t index)
{
	return &queue->records.items[queue->waiting.items[index]];
}

static void stop_waiting(struct ftrace_queue *queue, size_t index)
{
	waiting_at(queue, index)->record.awaits_stack = false;
	vector_remove(&queue->waiting, index, 1);
}

/* Only interrupts of the same task can come between a record and its stack. */
static void give_up_on_overtaken(struct ftrace_queue *queue, const struct ftrace_record *next)
{
	for (size_t i = queue->waiting.count; i-- > 0;) {
		const struct ftrace_record *record = &waiting_at(queue, i)->record;

		if (record->tid != next->tid || record->context > next->context ||
		    next->time_ns > record->time_ns + FTRACE_STACK_PATIENCE_NS ||
		    queue->records.count - queue->waiting.items[i] > MAX_LOOKAHEAD)
			stop_waiting(queue, i);
	}
}

/* A stack that no record waits for is another task's, or its record was lost. */
static void attach_stack(struct ftrace_queue *queue, const struct ftrace_record *stack,
			 const char *data)
{
	size_t frames_at = queue->layout.stack_frames.offset;

	if (!queue->waiting.count || stack->size < frames_at)
		return;

	struct ftrace_queued *owner = waiting_at(queue, queue->waiting.count - 1);
	size_t room = (stack->size - frames_at) / sizeof(uint64_t);

	if (owner->record.context != stack->context)
		return;
	owner->record.depth =
		MIN(room, trace_field_read(queue->layout.stack_depth, data, stack->size));
	owner->stack_at =
		keep_bytes(queue, data + frames_at, owner->record.depth * sizeof(uint64_t));
	stop_waiting(queue, queue->waiting.count - 1);
}

static void add_record(struct ftrace_queue *queue, uint64_t time_ns, const char *data, size_t size)
{
	const struct ftrace_layout *layout = &queue->layout;

	if (!trace_field_fits(layout->tid, size))
		return;

	struct ftrace_record record = {
		.time_ns = time_ns,
		.size = size,
		.tid = (pid_t)trace_field_read(layout->tid, data, size),
		.type = (uint16_t)trace_field_read(layout->type, data, size),
		.context = context_of((uint8_t)trace_field_read(layout->flags, data, size)),
		.awaits_stack = layout->stack_type,
	};

	queue->latest_ns = time_ns;
	give_up_on_overtaken(queue, &record);
	if (layout->stack_type && record.type == layout->stack_type) {
		attach_stack(queue, &record, data);
		return;
	}
	if (queue->waiting.count == MAX_WAITING)
		stop_waiting(queue, 0);
	if (record.awaits_stack)
		vector_push(&queue->waiting, queue->records.count);

	vector_push(&queue->records,
		    (struct ftrace_queued){ record, keep_bytes(queue, data, size) });
}

static void drop_popped(struct ftrace_queue *queue)
{
	if (!queue->head)
		return;
	vector_remove(&queue->records, 0, queue->head);

	size_t unused =
		queue->records.count ? queue->records.items[0].data_at : queue->bytes.length;

	queue->bytes.length -= unused;
	memmove(queue->bytes.data, queue->bytes.data + unused, queue->bytes.length);
	vector_for_each(queued, &queue->records) {
		queued->data_at -= unused;
		queued->stack_at -= queued->record.depth ? unused : 0;
	}
	vector_for_each(index, &queue->waiting)
		*index -= queue->head;
	queue->head = 0;
}

static bool add_records(struct ftrace_queue *queue, uint64_t time_ns, const char *at, size_t left)
{
	while (left >= 4) {
		uint32_t kind = word_at(at) & ((1 << KIND_BITS) - 1),
			 delta = word_at(at) >> KIND_BITS;
		uint64_t second = left >= 8 ? word_at(at + 4) : 0;
		size_t size = 4 + 4 * (size_t)kind, header = 4;

		if (kind == KIND_PADDING && !delta)
			return true;
		if (kind == KIND_LONG_DATA || kind >= KIND_PADDING) {
			header = 8;
			size = kind > KIND_PADDING ? header : 4 + ROUND_UP(second, 4);
		}
		if (size < header || size > left)
			return false;
		if (kind == KIND_TIME_STAMP)
			time_ns = second << DELTA_BITS | delta;
		else if (kind == KIND_TIME_EXTEND)
			time_ns += second << DELTA_BITS | delta;
		else
			time_ns += delta;
		if (kind < KIND_PADDING)
			add_record(queue, time_ns, at + header, size - header);
		at += size;
		left -= size;
	}
	return !left;
}

bool ftrace_queue_add_page(struct ftrace_queue *queue, const void *page, size_t size)
{
	struct page_header header;

	if (size < sizeof(header))
		return false;
	memcpy(&header, page, sizeof(header));
	drop_popped(queue);
	if (header.commit & COMMIT_MISSED_EVENTS) {
		struct ftrace_record loss = { header.time_ns, .is_loss = true };

		while (queue->waiting.count)
			stop_waiting(queue, 0);
		buffer_reserve(&queue->bytes, 0);
		vector_push(&queue->records, (struct ftrace_queued){ loss, queue->bytes.length });
	}

	size_t length = header.commit & COMMIT_LENGTH_MASK;

	return length <= size - sizeof(header) &&
	       add_records(queue, header.time_ns, (const char *)page + sizeof(header), length);
}

bool ftrace_queue_front(const struct ftrace_queue *queue, struct ftrace_record *record)
{
	if (queue->head == queue->records.count)
		return false;

	const struct ftrace_queued *queued = &queue->records.items[queue->head];
	int cpu = record->cpu;

	*record = queued->record;
	record->cpu = cpu;
	record->data = queue->bytes.data + queued->data_at;
	if (record->depth)
		record->stack = (const void *)(queue->bytes.data + queued->stack_at);
	return true;
}

void ftrace_queue_pop(struct ftrace_queue *queue)
{
	if (queue->waiting.count && queue->waiting.items[0] == queue->head)
		stop_waiting(queue, 0);
	queue->head++;
}

void ftrace_queue_free(struct ftrace_queue *queue)
{
	vector_free(&queue->records);
	vector_free(&queue->waiting);
	buffer_free(&queue->bytes);
}
