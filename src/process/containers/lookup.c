#include <pthread.h>
#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/proc.h>
#include <ttop/process/container_lookup.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "runtimes.h"
#include "src/process/mappings/remote.h"

#define MAX_REMEMBERED 8192
#define MAX_ANCESTORS 64
#define FIRST_RETRY_NS (NS_PER_S / 4)
/* For remote_call(), since a user's containers may lie in a home on any file system. */
#define ANY_DEVICE ((dev_t)-1)

struct answer {
	const struct string *chain;
	uint64_t asked_ns, retry_after_ns;
};

/* It owns all its data, since a thread that hangs is left behind with it. */
struct question {
	struct container_levels levels;
	pid_t tid;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map answers; /* by the hash of a cgroup's path */

/* The first ancestor outside the container, or 0. What is inside could make up any name. */
static pid_t find_monitor(pid_t tid, const char *id)
{
	struct buffer cgroups = { 0 };
	struct proc_status status;
	int steps = 0;

	while (tid && !file_read(&cgroups, 64 * KIB, "/proc/%d/cgroup", tid) &&
	       strstr(cgroups.data, id) && !strstr(cgroups.data, "conmon") &&
	       !strstr(cgroups.data, "/runtime\n"))
		tid = ++steps < MAX_ANCESTORS && !proc_read_status(tid, &status) ? status.parent :
										   0;
	buffer_free(&cgroups);
	return steps ? tid : 0;
}

/* conmon is told the bundle and the name. A shim works in a bundle, beside those of the others. */
static void read_monitor(struct container_monitor *monitor, pid_t pid, const char *id)
{
	struct buffer words = { 0 };
	char link[32], directory[sizeof(monitor->bundle) - CONTAINER_NAME_SIZE] = { 0 };

	snprintf(link, sizeof(link), "/proc/%d/cwd", pid);
	if (readlink(link, directory, sizeof(directory) - 1) > 0 &&
	    begins_with_container_id(path_basename(directory)))
		snprintf(monitor->bundle, sizeof(monitor->bundle), "%.*s%s",
			 (int)(path_basename(directory) - directory), directory, id);
	if (!file_read(&words, 64 * KIB, "/proc/%d/cmdline", pid) && strstr(words.data, "conmon") &&
	    memmem(words.data, words.length, id, strlen(id))) {
		for (const char *word = words.data, *next;
		     (next = word + strlen(word) + 1) < words.data + words.length; word = next) {
			if (!strcmp(word, "-b"))
				snprintf(monitor->bundle, sizeof(monitor->bundle), "%s", next);
			else if (!strcmp(word, "-n"))
				snprintf(monitor->name, sizeof(monitor->name), "%s", next);
		}
	}
	buffer_free(&words);
}

/* The monitor's root serves nested and rootless runtimes, and init's a ttop in a container. */
static void name_container(struct container_facts *facts, pid_t tid)
{
	const pid_t monitor_pid = find_monitor(tid, facts->id), pids[] = { monitor_pid, 0, 1 };

	for (size_t i = !monitor_pid; i < ARRAY_SIZE(pids) && !*facts->name; i++) {
		struct container_monitor monitor = { 0 };
		int root = target_root_find(pids[i]);

		if (!i)
			read_monitor(&monitor, monitor_pid, facts->id);
		if (root >= 0)
			runtimes_name(facts, root, &monitor);
		file_close(&root);
	}
}

static void answer_question(void *context)
{
	struct question *question = context;

	vector_for_each(facts, &question->levels)
		if (!*facts->name)
			name_container(facts, question->tid);
}

static void free_question(void *context)
{
	vector_free(&((struct question *)context)->levels);
	free(context);
}

/* containerd by itself makes /NAMESPACE/ID, which looks like any other cgroup. */
static void add_plain_task(struct container_levels *levels, const char *path)
{
	char *copy = xstrdup(path), *rest = copy + (*copy == '/');
	const char *namespace = strsep(&rest, "/"), *id = strsep(&rest, "/");
	struct container_facts facts = { 0 };

	for (pid_t pid = 0; id && !strstr(namespace, ".slice") && pid <= 1 && !levels->count;
	     pid++) {
		int root = target_root_find(pid);

		snprintf(facts.id, sizeof(facts.id), "%s", id);
		snprintf(facts.name, sizeof(facts.name), "%s", id);
		if (runtimes_has_task(root, namespace, id))
			vector_push(levels, facts);
		file_close(&root);
	}
	free(copy);
}

static const struct string *ask(const char *path, pid_t tid)
{
	struct question *question = xnew(struct question);

	container_levels_parse(&question->levels, path);
	if (!question->levels.count)
		add_plain_task(&question->levels, path);

	const struct string *chain = container_levels_pack(&question->levels);

	if (container_chain_is_unnamed(chain)) {
		question->tid = tid ?: cgroup_first_process(path);
		if (!remote_call(ANY_DEVICE, answer_question, free_question, question))
			return chain;
		shared_put(chain);
		chain = container_levels_pack(&question->levels);
	}
	free_question(question);
	return chain;
}

static void free_answer(void *answer)
{
	shared_put(((struct answer *)answer)->chain);
	free(answer);
}

/* A name that is not found is sought again, at growing intervals. */
static const struct string *find_remembered(const char *path, pid_t tid)
{
	uint64_t key = hash_text(path), now_ns = monotonic_ns();

	pthread_mutex_lock(&lock);
	if (answers.count == MAX_REMEMBERED)
		map_free(&answers, free_answer);
	if (!map_get(&answers, key))
		map_put(&answers, key, xnew(struct answer));

	struct answer *answer = map_get(&answers, key);

	if (!answer->asked_ns || (container_chain_is_unnamed(answer->chain) &&
				  now_ns > answer->asked_ns + answer->retry_after_ns)) {
		shared_put(answer->chain);
		*answer = (struct answer){ ask(path, tid), now_ns,
					   MAX(2 * answer->retry_after_ns, FIRST_RETRY_NS) };
	}

	const struct string *chain = shared_get(answer->chain);

	pthread_mutex_unlock(&lock);
	return chain;
}

const struct string *container_chain_find(const char *path, pid_t tid)
{
	const struct string *chain = path ? find_remembered(path, tid) : NULL;
	struct buffer lines = { 0 };

	if (chain || !tid || !cgroup_has_old_hierarchies() ||
	    file_read(&lines, 64 * KIB, "/proc/%d/cgroup", tid)) {
		buffer_free(&lines);
		return chain;
	}
	for (char *rest = lines.data, *line; !chain && (line = strsep(&rest, "\n"));)
		if (!starts_with(line, "0::") && strchr(line, '/'))
			chain = find_remembered(strchr(line, '/'), tid);
	buffer_free(&lines);
	return chain;
}

/* An old runtime leaves its containers in the unified cgroup of the daemon or the user's shell. */
bool cgroup_may_hide_containers(const char *path)
{
	return cgroup_has_old_hierarchies() &&
	       (matches_any(
			path,
			"*containerd* *docker* *crio* *podman* *lx[cd]* *kube* *k[03]s* *rke2*") ||
		!strstr(path_basename(path), ".service"));
}

void container_chains_list(struct container_chains *chains)
{
	struct id_list pids = { 0 };
	struct buffer path = { 0 };
	struct map listed = { 0 };

	machine_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids) {
		const struct string *chain = container_chain_find(
			proc_read_cgroup(*pid, &path) ? NULL : path.data, *pid);

		if (chain && !map_put(&listed, chain->shared.hash, chains))
			vector_push(chains, chain);
		else
			shared_put(chain);
	}
	map_free(&listed, NULL);
	buffer_free(&path);
	vector_free(&pids);
}

void container_chains_free(struct container_chains *chains)
{
	vector_for_each(chain, chains)
		shared_put(*chain);
	vector_free(chains);
}
