#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/container_lookup.h>
#include <ttop/process/target.h>
#include <unistd.h>

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

struct target target_copy(const struct target *target)
{
	struct target copy = {
		.run_as = copy_text(target->run_as),
		.pids = id_list_copy(&target->pids),
		.tids = id_list_copy(&target->tids),
		.all = target->all,
		.children = target->children,
		.cpus = id_list_copy(&target->cpus),
		.uids = id_list_copy(&target->uids),
		.comm_glob = copy_text(target->comm_glob),
		.cgroup = copy_text(target->cgroup),
		.unit = copy_text(target->unit),
		.container = copy_text(target->container),
		.pod = copy_text(target->pod),
		.container_is_name = target->container_is_name,
		.spared = id_list_copy(&target->spared),
	};

	vector_for_each(word, &target->command)
		name_list_add(&copy.command, *word);
	return copy;
}

void target_free(struct target *target)
{
	name_list_free(&target->command);
	free(target->run_as);
	vector_free(&target->pids);
	vector_free(&target->tids);
	vector_free(&target->cpus);
	vector_free(&target->uids);
	free(target->comm_glob);
	free(target->cgroup);
	free(target->unit);
	free(target->container);
	free(target->pod);
	vector_free(&target->spared);
	*target = (struct target){ 0 };
}

void target_set_cgroup(struct target *target, const char *path)
{
	free(target->cgroup);
	target->cgroup = cgroup_path_from_typed(path);
}

void target_set_container(struct target *target, const char *name)
{
	struct container_chains chains = { 0 };
	struct container container;

	free(target->container);
	target->container = xstrdup(name);
	target->container_is_name = false;
	if (strlen(name) < CONTAINER_SHORT_ID && !name[strspn(name, "0123456789abcdef")])
		container_chains_list(&chains);
	vector_for_each(chain, &chains)
		for (size_t at = 0; container_next(*chain, &at, &container);)
			target->container_is_name |= !strcmp(container.name, name);
	container_chains_free(&chains);
}

void target_set_unit(struct target *target, const char *name)
{
	static const char *const suffixes[] = { ".service", ".scope", ".slice",
						".socket",  ".mount", ".swap" };
	const char *dot = strrchr(name, '.'), *suffix = suffixes[0];

	for (size_t i = 0; dot && i < ARRAY_SIZE(suffixes); i++)
		if (!strcmp(dot, suffixes[i]))
			suffix = "";
	free(target->unit);
	target->unit = xasprintf("%s%s", name, suffix);
}

static int check_tasks(const struct id_list *ids, bool processes, struct error *err)
{
	struct proc_status status;

	vector_for_each(id, ids) {
		if (proc_read_status(*id, &status) || (status.ended && !processes))
			return error_set(err, "there is no %s %d. Look it up with ps or pgrep.",
					 processes ? "process" : "thread", *id);
		if (status.ended && !proc_live_thread(status.pid, status.pid))
			return error_set(err,
					 "process %d has exited, and is a zombie until process %d "
					 "waits for it. Choose a running one.",
					 *id, status.parent);
		if (status.pid == getpid())
			return error_usage(err, "%d is this ttop, which never traces itself.", *id);
		if (processes && status.pid != *id)
			return error_usage(err, "%d is a thread of process %d. Use -t %d or -p %d.",
					   *id, status.pid, *id, status.pid);
	}
	return 0;
}

static int check_cpus(const struct id_list *cpus, struct error *err)
{
	int limit = machine_cpu_limit();

	vector_for_each(cpu, cpus)
		if (*cpu >= limit)
			return error_usage(err, "there is no CPU %d. This machine has 0-%d.", *cpu,
					   limit - 1);
	return 0;
}

int target_check(const struct target *target, struct error *err)
{
	if (target->all && (target->pids.count || target->tids.count))
		return error_usage(err,
				   "-a is the whole system. Leave out either -a, or -p and -t.");
	if (target->run_as && !target->command.count)
		return error_usage(err, "--as needs a command to run. To watch a user, use -u.");
	if (!target_traces_command(target) && machine_has_foreign_proc())
		return error_set(err, "/proc does not show ttop's PID namespace, so no process can "
				      "be found. Mount it anew, as unshare --mount-proc does.");
	if (target_narrows_cgroup(target) && !cgroup_mount_point())
		return error_set(err, "the unified cgroup hierarchy is not mounted under "
				      "/sys/fs/cgroup. Choose the target with -p or --comm.");
	if (check_tasks(&target->pids, true, err) || check_tasks(&target->tids, false, err))
		return -1;
	return check_cpus(&target->cpus, err);
}

static void describe_ids(struct buffer *out, const char *label, const struct id_list *ids)
{
	vector_for_each(id, ids) {
		if (id == ids->items)
			buffer_printf(out, "%s %d", label, *id);
		else
			buffer_printf(out, ",%d", *id);
	}
	if (ids->count)
		buffer_add_text(out, ", ");
}

static void describe_text(struct buffer *out, const char *label, const char *text)
{
	if (!text)
		return;
	buffer_add_text(out, label);
	escape_c_string(out, text);
	buffer_add_text(out, ", ");
}

void target_describe(const struct target *target, struct buffer *out)
{
	size_t start = out->length;

	describe_ids(out, "pid", &target->pids);
	describe_ids(out, "tid", &target->tids);
	if (target->children && out->length > start) {
		out->length -= strlen(", ");
		buffer_add_text(out, " and descendants, ");
	}
	describe_text(out, "cgroup ", target->cgroup);
	describe_text(out, "unit ", target->unit);
	describe_text(out, "pod ", target->pod);
	describe_text(out, "container ", target->container);
	describe_text(out, "comm ", target->comm_glob);
	describe_ids(out, "uid", &target->uids);
	if (target_is_system(target) && out->length == start)
		buffer_add_text(out, "system, ");
	describe_ids(out, "cpu", &target->cpus);
	if (target->command.count && !target_traces_command(target))
		buffer_add_text(out, "during ");
	vector_for_each(word, &target->command) {
		const char *shown = word == target->command.items ? path_basename(*word) : *word;

		escape_argument(out, shown, strlen(shown));
		buffer_add_char(out, ' ');
	}
	out->length -= target->command.count ? 1 : 2;
}

bool target_is_system(const struct target *target)
{
	return target->all || !(target->command.count || target->pids.count || target->tids.count);
}

bool target_traces_command(const struct target *target)
{
	return target->command.count && !target->all && !target->pids.count && !target->tids.count;
}

bool target_tracks_command(const struct target *target)
{
	return target_traces_command(target) ||
	       (target->command.count && target->all && target->children);
}

bool target_narrows_cgroup(const struct target *target)
{
	return target->cgroup || target->unit || target->container || target->pod;
}

void target_list_descendants(const struct target *target, struct id_list *pids)
{
	struct id_list family = id_list_copy(&target->pids);
	struct proc_status status;

	vector_for_each(tid, &target->tids)
		if (!proc_read_status(*tid, &status))
			id_list_add(&family, status.pid);

	size_t named = family.count;

	if (named)
		proc_add_descendants(&family);
	for (size_t i = named; i < family.count; i++)
		if (!id_list_has(&target->spared, family.items[i]))
			vector_push(pids, family.items[i]);
	vector_free(&family);
}

void target_spare(struct target *target, const struct id_list *relay)
{
	struct id_list descendants = { 0 };

	vector_free(&target->spared);
	if (target->children)
		target_list_descendants(target, &descendants);
	vector_for_each(pid, relay)
		if (target_is_system(target) || id_list_has(&descendants, *pid))
			vector_push(&target->spared, *pid);
	vector_free(&descendants);
}

bool target_wants_cpu(const struct target *target, int cpu)
{
	return !target->cpus.count || id_list_has(&target->cpus, cpu);
}

bool target_wants_comm(const struct target *target, const char *comm)
{
	const char *glob = target->comm_glob;

	if (!glob || !fnmatch(glob, comm, 0))
		return true;
	/* The kernel keeps only the start of a long name. */
	return strlen(comm) == COMM_SIZE - 1 && !strncmp(glob, comm, COMM_SIZE - 1);
}

static bool has_component(const char *path, const char *glob)
{
	bool found = false;

	while (*path && !found) {
		char *component = xstrndup(path, strcspn(path, "/"));

		found = !strcmp(glob, component) || !fnmatch(glob, component, FNM_NOESCAPE);
		path += strlen(component);
		path += *path == '/';
		free(component);
	}
	return found;
}

static bool wants_path(const struct target *target, const char *path)
{
	if (!path)
		return !target->cgroup && !target->unit;
	if (target->cgroup && target->cgroup[1]) {
		size_t length = strlen(target->cgroup);

		if (strncmp(path, target->cgroup, length) || (path[length] && path[length] != '/'))
			return false;
	}
	return !target->unit || has_component(path, target->unit);
}

/* What runs in a container's containers runs in it too. */
static bool wants_containers(const struct target *target, const struct string *chain)
{
	bool has_container = !target->container, has_pod = !target->pod;
	struct container container;

	for (size_t at = 0;
	     !(has_container && has_pod) && container_next(chain, &at, &container);) {
		has_container = has_container || container_is_called(&container, target->container,
								     !target->container_is_name);
		has_pod = has_pod || container_is_in_pod(&container, target->pod);
	}
	return has_container && has_pod;
}

bool target_wants_cgroup(const struct target *target, const char *path, pid_t tid)
{
	const struct string *chain =
		target->container || target->pod ? container_chain_find(path, tid) : NULL;
	bool wanted = wants_path(target, path) && wants_containers(target, chain);

	shared_put(chain);
	return wanted;
}

bool target_settles_cgroup(const struct target *target, const struct task *task, bool *wanted)
{
	const char *path = string_text(task->cgroup);

	*wanted = wants_path(target, path) && wants_containers(target, task->containers);
	if (!path || !wants_path(target, path) || !(target->container || target->pod))
		return path;

	const struct string *chain = container_chain_find(path, 0);
	bool is_settled = chain ? *wanted || !container_chain_is_unnamed(task->containers) :
				  !task->containers && !cgroup_may_hide_containers(path);

	shared_put(chain);
	return is_settled;
}

bool target_wants_task(const struct target *target, const struct task *task)
{
	return !id_list_has(&target->spared, task->pid) &&
	       (!target->uids.count || id_list_has(&target->uids, (int)task->uid)) &&
	       target_wants_comm(target, task->comm) &&
	       wants_path(target, string_text(task->cgroup)) &&
	       wants_containers(target, task->containers);
}
