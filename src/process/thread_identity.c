/* A thread's name, credentials, cgroup and parents: as a source reports them, else from /proc. */
#include <ttop/base/units.h>
#include <ttop/process/container_lookup.h>

#include "threads_private.h"

/* How often /proc is read for the credentials and cgroup, if no source reports them. */
#define PROC_READ_INTERVAL_NS NS_PER_S
#define MAX_PARENTS_LENGTH 160
#define MAX_ANCESTORS 8

void string_assign(const struct string **place, const struct string *value)
{
	shared_get(value);
	shared_put(*place);
	*place = value;
}

static void string_update(const struct string **place, const void *bytes, size_t length)
{
	if (*place && (*place)->length == length && !memcmp((*place)->text, bytes, length))
		return;
	shared_put(*place);
	*place = string_alloc(bytes, length);
}

void thread_set_comm(struct thread *thread, const char comm[COMM_SIZE])
{
	if (!strncmp(thread->comm, comm, COMM_SIZE - 1))
		return;
	memset(thread->comm, 0, COMM_SIZE);
	memcpy(thread->comm, comm, strnlen(comm, COMM_SIZE - 1));
}

void thread_set_cgroup(struct thread *thread, uint64_t cgroup_id)
{
	if (thread->cgroup_id == cgroup_id)
		return;

	struct threads *threads = thread->threads;
	const struct string *path = cgroups_path(&threads->cgroups, cgroup_id);

	thread->cgroup_id = cgroup_id;
	if (path)
		string_assign(&thread->cgroup, path);
	else if (!proc_read_cgroup(thread->tid, &threads->scratch))
		string_update(&thread->cgroup, threads->scratch.data, threads->scratch.length);
}

void thread_set_credentials(struct thread *thread, const struct credentials *credentials)
{
	string_update(&thread->credentials, credentials, sizeof(*credentials));
	thread->credentials_from_kernel = true;
}

void thread_set_command_line(struct thread *thread, const char *words, size_t length)
{
	string_update(&thread->process->command_line, words, length);
}

static void set_parents(struct process *process, struct buffer *text)
{
	if (text->length > MAX_PARENTS_LENGTH) {
		const char *cut = memrchr(text->data, '<', MAX_PARENTS_LENGTH);

		text->length = cut ? (size_t)(cut - text->data) : MAX_PARENTS_LENGTH;
		buffer_add_text(text, "< ...");
	}
	string_update(&process->parents, buffer_text(text), text->length);
}

void process_set_parent(struct process *process, struct thread *parent)
{
	struct buffer *text = &parent->threads->scratch;

	if (!parent->comm[0] || !parent->process->parents)
		thread_task(parent);
	buffer_clear(text);
	process->parent_pid = parent->process->pid;
	buffer_printf(text, "%s/%d", parent->comm, parent->process->pid);
	if (parent->process->parents && parent->process->parents->length)
		buffer_printf(text, " < %s", parent->process->parents->text);
	set_parents(process, text);
}

static void read_parents(struct thread *thread, pid_t parent)
{
	struct buffer *text = &thread->threads->scratch;
	struct proc_status status;

	buffer_clear(text);
	thread->process->parent_pid = parent;
	for (int i = 0; i < MAX_ANCESTORS && parent && !proc_read_status(parent, &status); i++) {
		buffer_printf(text, "%s%s/%d", i ? " < " : "", status.comm, parent);
		parent = status.parent;
	}
	set_parents(thread->process, text);
}

static void read_proc(struct thread *thread)
{
	struct buffer *text = &thread->threads->scratch;
	struct proc_status status;

	thread->next_proc_read_ns = thread->threads->now_ns + PROC_READ_INTERVAL_NS;
	thread->containers_cgroup = 0;
	if (thread->credentials_from_kernel && thread->cgroup_id && thread->process->parents)
		return;
	if ((thread->exited && thread->comm[0]) || proc_read_status(thread->tid, &status) ||
	    status.pid != thread->process->pid)
		return;
	if (!thread->comm[0] || thread->process->maps == MAPS_STALE)
		thread_set_comm(thread, status.comm);
	if (!thread->credentials_from_kernel)
		string_update(&thread->credentials, &status.credentials,
			      sizeof(status.credentials));
	if (!thread->cgroup_id && !status.ended && !proc_read_cgroup(thread->tid, text))
		string_update(&thread->cgroup, text->data, text->length);
	if (!thread->process->parents)
		read_parents(thread, status.parent);
}

/* A container that only the old hierarchies told of is kept when /proc has the thread no more. */
static void find_containers(struct thread *thread, uint64_t cgroup_hash)
{
	const struct string *chain = container_chain_find(string_text(thread->cgroup), thread->tid);
	bool has_moved = thread->task && thread->task->cgroup != thread->cgroup;

	if (chain || has_moved || !thread->containers || !cgroup_has_old_hierarchies() ||
	    proc_live_thread(thread->process->pid, thread->tid))
		string_assign(&thread->containers, chain);
	thread->containers_cgroup = cgroup_hash;
	shared_put(chain);
}

static bool is_current(const struct task *task, const struct thread *thread)
{
	return task && !memcmp(task->comm, thread->comm, COMM_SIZE) &&
	       task->cgroup == thread->cgroup && task->credentials == thread->credentials &&
	       task->containers == thread->containers &&
	       task->command_line == thread->process->command_line &&
	       task->parents == thread->process->parents;
}

struct thread *thread_leader(struct thread *thread)
{
	struct thread *leader =
		threads_find(thread->threads, thread->process->pid, thread->process->pid);

	if (!leader->credentials)
		string_assign(&leader->credentials, thread->credentials);
	if (!leader->cgroup)
		string_assign(&leader->cgroup, thread->cgroup);
	if (!leader->task && !leader->containers)
		string_assign(&leader->containers, thread->containers);
	return leader;
}

const struct task *thread_task(struct thread *thread)
{
	/* By the time of the process's exit, /proc may not have its name any more. */
	if (!thread->task && thread->tid != thread->process->pid)
		thread_task(thread_leader(thread));
	if (thread->next_proc_read_ns <= thread->threads->now_ns)
		read_proc(thread);
	if (!thread->comm[0])
		strcpy(thread->comm, thread->tid ? "<unknown>" : "<idle>");

	uint64_t cgroup_hash = thread->cgroup ? thread->cgroup->shared.hash : 1;

	if (thread->containers_cgroup != cgroup_hash)
		find_containers(thread, cgroup_hash);
	if (is_current(thread->task, thread))
		return thread->task;

	struct task model = {
		.pid = thread->process->pid,
		.tid = thread->tid,
		.command_line = thread->process->command_line,
		.parents = thread->process->parents,
		.cgroup = thread->cgroup,
		.containers = thread->containers,
		.credentials = thread->credentials,
	};
	const struct credentials *credentials = task_credentials(&model);

	model.uid = credentials ? credentials->euid : UID_UNKNOWN;
	memcpy(model.comm, thread->comm, COMM_SIZE);
	shared_put(thread->task);
	thread->task = task_alloc(&model);
	return thread->task;
}

pid_t thread_parent_pid(const struct thread *thread)
{
	return thread->process->parent_pid;
}
