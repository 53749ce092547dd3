/* Why a target can give no events as things stand. */
#include <sched.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/fuzzy.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/container_lookup.h>
#include <ttop/process/target_match.h>
#include <unistd.h>

/* What some thread of the target has been found to pass. */
struct matches {
	const struct target *target;
	bool uid, comm, cgroup, cpu, all;
	struct name_list names;
};

static bool may_run_on_wanted_cpu(const struct target *target, pid_t tid)
{
	cpu_set_t allowed[(MAX_CPU_NUMBER + 1) / CPU_SETSIZE];

	if (!target->cpus.count || sched_getaffinity(tid, sizeof(allowed), allowed))
		return true;
	vector_for_each(cpu, &target->cpus)
		if (CPU_ISSET_S(*cpu, sizeof(allowed), allowed))
			return true;
	return false;
}

static void match_thread(struct matches *found, pid_t tid)
{
	const struct target *target = found->target;
	struct buffer path = { 0 };
	struct proc_status status;

	if (proc_read_status(tid, &status) || status.ended)
		return;

	bool uid = !target->uids.count || id_list_has(&target->uids, (int)status.credentials.euid);
	bool comm = target_wants_comm(target, status.comm);
	bool cgroup =
		!target_narrows_cgroup(target) ||
		(!proc_read_cgroup(tid, &path) && target_wants_cgroup(target, path.data, tid));
	bool cpu = may_run_on_wanted_cpu(target, tid);

	found->uid |= uid;
	found->comm |= comm;
	found->cgroup |= cgroup;
	found->cpu |= cpu;
	found->all = uid && comm && cgroup && cpu;
	if (tid == status.pid)
		name_list_add(&found->names, status.comm);
	buffer_free(&path);
}

bool target_matches_thread(const struct target *target, pid_t tid)
{
	struct matches found = { target };

	match_thread(&found, tid);
	name_list_free(&found.names);
	return found.all;
}

/* All processes come before any other thread, since one match is enough. */
static void match_threads(struct matches *found)
{
	const struct target *target = found->target;
	struct id_list pids = id_list_copy(&target->pids), tids = id_list_copy(&target->tids);

	if (target_is_system(target))
		machine_list_ids(&pids, "/proc");
	else if (target->children)
		target_list_descendants(target, &pids);
	for (size_t i = 0; !found->all && i < pids.count; i++)
		if (pids.items[i] != getpid())
			match_thread(found, pids.items[i]);
	for (size_t i = 0; !found->all && i < pids.count; i++)
		if (pids.items[i] != getpid())
			machine_list_ids(&tids, "/proc/%d/task", pids.items[i]);
	for (size_t i = 0; !found->all && i < tids.count; i++)
		match_thread(found, tids.items[i]);
	vector_free(&pids);
	vector_free(&tids);
}

static void explain_comm(const struct matches *found, struct buffer *cause)
{
	struct suggestion suggestion = { .typed = found->target->comm_glob };

	vector_for_each(name, &found->names)
		suggestion_offer(&suggestion, *name);
	buffer_printf(cause, "no thread is named '%s'", suggestion.typed);
	if (suggestion.best)
		buffer_printf(cause, " (did you mean %s?)", suggestion.best);
}

static void explain_container(const struct target *target, struct buffer *cause)
{
	struct suggestion suggestion = { .typed = target->container };
	struct container_chains chains = { 0 };
	struct container container;
	bool has_pod = !target->pod, has_unnamed = false;

	container_chains_list(&chains);
	vector_for_each(chain, &chains)
		for (size_t at = 0; container_next(*chain, &at, &container);)
			has_pod = has_pod || container_is_in_pod(&container, target->pod);
	if (!has_pod || !target->container)
		suggestion.typed = path_basename(target->pod);
	vector_for_each(chain, &chains) {
		has_unnamed |= container_chain_is_unnamed(*chain);
		if (container_of_chain(*chain, &container) && *container.name)
			suggestion_offer(&suggestion, suggestion.typed == target->container ?
							      container.name :
							      container.pod);
	}
	if (suggestion.typed != target->container)
		buffer_printf(cause, "no process is in the pod %s", target->pod);
	else if (target->pod)
		buffer_printf(cause, "the pod has no container %s", target->container);
	else
		buffer_printf(
			cause,
			"no process is in a container whose id begins with %s, or of that name",
			target->container);
	if (suggestion.best && *suggestion.best && suggestion.distance)
		buffer_printf(cause, " (did you mean %s?)", suggestion.best);
	else if (has_unnamed)
		buffer_add_text(cause, " (some containers' names cannot be read: give the id)");
	container_chains_free(&chains);
}

static void explain_cgroup(const struct target *target, struct buffer *cause)
{
	char *directory = xasprintf("%s%s", cgroup_mount_point(), target->cgroup ?: "");

	if (access(directory, F_OK))
		buffer_printf(cause, "there is no cgroup %s", directory);
	else if (target->unit)
		buffer_printf(cause, "no process is in the unit %s", target->unit);
	else if (target->container || target->pod)
		explain_container(target, cause);
	else
		buffer_printf(cause, "no process is in the cgroup %s", target->cgroup);
	free(directory);
}

static bool has_online_cpu(const struct target *target)
{
	struct id_list online = { 0 };
	bool found = false;

	machine_online_cpus(&online);
	vector_for_each(cpu, &online)
		found |= target_wants_cpu(target, *cpu);
	vector_free(&online);
	return found;
}

static void explain_narrowing(const struct target *target, pid_t command, struct buffer *cause)
{
	struct matches found = { target };

	/* A command has yet to take its name, user and cgroup, but it has its CPUs. */
	if (command && may_run_on_wanted_cpu(target, command))
		return;
	if (!command)
		match_threads(&found);
	if (!found.cpu)
		buffer_add_text(cause, "its CPU affinity excludes the CPUs of -C");
	else if (!found.comm)
		explain_comm(&found, cause);
	else if (!found.cgroup)
		explain_cgroup(target, cause);
	else if (!found.uid)
		buffer_add_text(cause, "no process has the effective user of -u");
	else if (!found.all)
		buffer_add_text(cause, "each of its options matches, but no thread matches all");
	name_list_free(&found.names);
}

bool target_matches_nothing(const struct target *target, pid_t command, struct buffer *cause)
{
	if (!has_online_cpu(target))
		buffer_add_text(cause, "none of the CPUs of -C is online");
	else if (target->cpus.count || target_narrows_tasks(target))
		explain_narrowing(target, command, cause);
	return cause->length;
}

bool target_narrows_tasks(const struct target *target)
{
	return target->uids.count || target->comm_glob || target_narrows_cgroup(target);
}

const char *task_idle_reason(pid_t tid)
{
	struct proc_status status;

	if (proc_read_status(tid, &status))
		return NULL;
	if (status.kernel_thread)
		return "is a kernel thread, which makes no syscalls and has no user stack";
	return status.stopped ? "is stopped, and does nothing until it gets SIGCONT" : NULL;
}
