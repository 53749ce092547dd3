/* Turns the program's records into spans. */
#include <ttop/callchain/user_stack.h>

#include "backend.h"
#include "src/sources/syscalls/events/evidence.h"
#include "src/sources/syscalls/record_items.h"

static void read_descriptor(struct time_source *time, struct wait_descriptor *descriptor,
			    const struct item *file, const struct item *peer)
{
	struct unnamed_file unnamed;

	if (!file)
		return;
	format_file(&time->text, file);
	descriptor->name =
		source_string(&time->source, buffer_text(&time->text), time->text.length);
	buffer_clear(&time->text);
	if (file->kind != ITEM_FILE_UNNAMED)
		return;
	item_copy(&unnamed, sizeof(unnamed), file);
	descriptor->inode = unnamed.inode;
	evidence_copy_socket(&descriptor->socket, file, peer);
}

static void read_blocking(struct time_source *time, struct span *span,
			  const struct span_record *sent, const struct record_items *items)
{
	span->knows_call = sent->knows_call;
	span->was_signalled = sent->was_signalled;
	span->call = items->record->number;
	span->compat = items->record->flags & RECORD_COMPAT;
	memcpy(span->args, items->record->args, sizeof(span->args));
	span->descriptor_count = MIN(sent->descriptor_count, WAIT_DESCRIPTORS);
	for (size_t i = 0; i < span->descriptor_count; i++) {
		span->descriptors[i].fd = sent->descriptors[i];
		span->descriptors[i].mode = sent->modes[i];
		span->descriptors[i].was_accepted = sent->were_accepted[i];
		read_descriptor(time, &span->descriptors[i], items->file[i], items->payload[i]);
	}
	span->waker_pid = (pid_t)sent->waker.pid;
	span->waker_tid = (pid_t)sent->waker.tid;
	span->has_kernel_waker = sent->waker.is_kernel_thread;
	memcpy(span->waker_comm, sent->waker.comm, COMM_SIZE);
}

static const struct stack *unwind(struct source *source, struct thread *thread,
				  const struct record_items *items)
{
	const size_t register_bytes = PT_REGS_WORDS * sizeof(uint64_t);
	const struct item *kernel = items->memory[TIME_ITEM_KERNEL_STACK];
	const uint64_t *frames = kernel ? (const void *)item_data(kernel) : NULL;
	size_t depth = 0;
	struct user_stack user;
	bool has_user = items->stack &&
			user_stack_from_copy(&user, item_data(items->stack) + register_bytes,
					     items->stack->length - register_bytes);

	while (kernel && depth < kernel->length / sizeof(*frames) && frames[depth])
		depth++;
	if (has_user)
		registers_from_pt_regs(&user.registers, (const void *)item_data(items->stack));
	return source_unwind(source, thread, frames, depth, has_user ? &user : NULL,
			     STACK_COMPLETE);
}

void time_bpf_read_record(void *context, void *tag, const struct perf_sample *sample)
{
	const size_t size_word = sizeof(((struct record *)NULL)->perf_size);
	struct time_bpf_backend *bpf = context;
	struct time_source *time = bpf->time;
	struct record_items items;
	struct span_record sent;
	struct span span;

	if (!record_items_parse(&items, (const char *)sample->raw - size_word,
				sample->raw_size + size_word) ||
	    !item_holds(items.memory[TIME_ITEM_SPAN], sizeof(sent)))
		return;
	item_copy(&sent, sizeof(sent), items.memory[TIME_ITEM_SPAN]);
	span = (struct span){
		.thread = threads_find(engine_threads(time->source.engine), (pid_t)sent.pid,
				       (pid_t)sent.tid),
		.end_ns = sample->time_ns,
		.duration_ns = sent.sum.ns,
		.count = sent.sum.count,
		.cpu = sample->cpu,
		.state = sent.state,
		.is_older = sent.is_older,
		.is_rest = sent.is_rest,
		.waits_for_disk = sent.waits_for_disk,
	};
	thread_set_comm(span.thread, items.record->comm);
	thread_set_cgroup(span.thread, items.record->cgroup);
	if (items.record->flags & RECORD_UNCHECKED)
		bpf_target_add_match(&bpf->target, thread_task(span.thread), items.record->comm,
				     items.record->cgroup);
	if (!time_wants(time, &span))
		return;
	read_blocking(time, &span, &sent, &items);
	span.stack = unwind(&time->source, span.thread, &items);
	time_emit(time, &span);
}
