/* Follows the kernel's records of forks, execs, mappings and exits. */
#include <ttop/kernel/perf.h>

#include "threads_private.h"

struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
	char comm[];
};

struct mmap2_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, length, file_offset;
	uint32_t device_major, device_minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

struct cgroup_record {
	struct perf_event_header header;
	uint64_t id;
	char path[];
};

/* Whether a string starts at @offset and ends inside the record. */
static bool has_string(const struct perf_event_header *record, size_t offset)
{
	return record->size > offset &&
	       memchr((const char *)record + offset, 0, record->size - offset);
}

static void on_fork(struct threads *threads, const struct task_record *record)
{
	if (record->tid <= 0 || record->tid == record->parent_tid)
		return;

	struct thread *parent = threads_find(threads, record->parent_pid, record->parent_tid);
	struct process *process = parent->process;

	if (record->pid != record->parent_pid) {
		process = process_add(threads, record->pid,
				      address_space_fork(thread_space(parent), record->pid));
		process->maps = record->parent_pid > 0 ? MAPS_KNOWN : MAPS_PARTIAL;
		string_assign(&process->command_line, parent->process->command_line);
		process_set_parent(process, parent);
	}

	/* Attaching may have found and marked the new thread in /proc before this record. */
	struct thread *listed = map_get(&threads->by_tid, record->tid);
	bool targeted = parent->targeted || (listed && listed->targeted && !listed->exited);
	struct thread *child = thread_add(threads, process, record->tid);

	memcpy(child->comm, parent->comm, COMM_SIZE);
	string_assign(&child->cgroup, parent->cgroup);
	string_assign(&child->containers, parent->containers);
	string_assign(&child->credentials, parent->credentials);
	if (targeted)
		thread_mark_targeted(child);
	if (parent->detached)
		thread_set_detached(child, record->time_ns);
	threads->observer(threads->context, THREAD_FORKED, child, parent, record->time_ns);
}

void thread_report_fork(struct thread *parent, pid_t pid, pid_t tid, uint64_t time_ns)
{
	struct threads *threads = parent->threads;
	const struct thread *known = map_get(&threads->by_tid, tid);

	if (tid <= 0 || (known && !known->exited))
		return;
	on_fork(threads, &(struct task_record){ .pid = pid,
						.parent_pid = thread_pid(parent),
						.tid = tid,
						.parent_tid = parent->tid,
						.time_ns = time_ns });
	thread_set_detached(threads_find(threads, pid, tid), time_ns);
}

/* The thread that executes takes the leader's id, and no exit is recorded for its old one. */
static void end_other_threads(struct threads *threads, struct thread *leader, uint64_t time_ns)
{
	VECTOR(struct thread *) others = { 0 };

	map_for_each(entry, &threads->by_tid) {
		struct thread *other = entry->value;

		if (other->process != leader->process || other == leader || other->exited)
			continue;
		if (other->targeted)
			thread_mark_targeted(leader);
		vector_push(&others, other);
	}
	vector_for_each(other, &others)
		thread_end(*other, time_ns);
	vector_free(&others);
}

static void on_exec(struct thread *thread, uint64_t time_ns)
{
	struct threads *threads = thread->threads;

	thread_set_exited(thread, false);
	if (thread->process->living_threads > 1)
		end_other_threads(threads, thread, time_ns);
	address_space_exec(thread->process->space, time_ns);
	thread->process->maps = MAPS_KNOWN;
	thread->process->is_loading = true;
	string_assign(&thread->process->command_line, NULL);
	thread->next_proc_read_ns = 0;
	threads->observer(threads->context, THREAD_EXECUTED, thread, NULL, time_ns);
}

void thread_report_exec(struct thread *thread, uint64_t time_ns)
{
	if (thread->detached)
		on_exec(thread, time_ns);
}

void thread_report_mapping(struct thread *thread, const struct mapping_record *mapping)
{
	thread->executing = false;
	address_space_map(thread->process->space, mapping);
}

static void on_comm(struct threads *threads, const struct comm_record *record)
{
	if (record->tid <= 0)
		return;

	struct thread *thread = threads_find(threads, record->pid, record->tid);
	char comm[COMM_SIZE] = { 0 };

	memcpy(comm, record->comm, strnlen(record->comm, COMM_SIZE - 1));
	thread_set_comm(thread, comm);
	if (!(record->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return;
	on_exec(thread, perf_record_time(&record->header));
	thread->executing = true;
}

static void on_mmap(struct threads *threads, const struct mmap2_record *record)
{
	if (record->tid <= 0)
		return;
	thread_report_mapping(threads_find(threads, record->pid, record->tid),
			      &(struct mapping_record){
				      .start = record->start,
				      .length = record->length,
				      .file_offset = record->file_offset,
				      .device_major = record->device_major,
				      .device_minor = record->device_minor,
				      .inode = record->inode,
				      .inode_generation = record->inode_generation,
				      .protection = record->protection,
				      .path = record->path,
				      .time_ns = perf_record_time(&record->header),
			      });
}

static void on_exit_record(struct threads *threads, const struct task_record *record)
{
	if (record->tid <= 0)
		return;

	/* A source can keep state for a thread that it never looked up here. */
	struct thread *thread = threads_find(threads, record->pid, record->tid);

	if (!thread->executing) {
		thread_end(thread, record->time_ns);
		return;
	}
	/* The kernel reports detaching as an exit, after the exec and before its first mapping. */
	thread->executing = false;
	thread_set_detached(thread, record->time_ns);
	if (thread->targeted)
		threads->observer(threads->context, THREAD_DETACHED, thread, NULL, record->time_ns);
}

void threads_apply(struct threads *threads, const struct perf_event_header *record)
{
	const struct cgroup_record *cgroup = (const void *)record;
	bool fits_task = record->size >= sizeof(struct task_record);

	if (record->type == PERF_RECORD_FORK && fits_task)
		on_fork(threads, (const void *)record);
	else if (record->type == PERF_RECORD_EXIT && fits_task)
		on_exit_record(threads, (const void *)record);
	else if (record->type == PERF_RECORD_COMM && has_string(record, sizeof(struct comm_record)))
		on_comm(threads, (const void *)record);
	else if (record->type == PERF_RECORD_MMAP2 &&
		 has_string(record, sizeof(struct mmap2_record)))
		on_mmap(threads, (const void *)record);
	else if (record->type == PERF_RECORD_CGROUP && has_string(record, sizeof(*cgroup)))
		cgroups_note(&threads->cgroups, cgroup->id, cgroup->path, strlen(cgroup->path));
}
