#include "scopes.h"

#include <dirent.h>
#include <stdio.h>
#include <ttop/kernel/machine.h>
#include <ttop/kernel/proc.h>
#include <unistd.h>

#define CGROUP_MAX_DEPTH 32

void scopes_free(struct count_scope_list *scopes)
{
	vector_for_each(scope, scopes)
		free(scope->path);
	vector_free(scopes);
}

static void walk_cgroups(const struct target *target, const char *mount, const char *path,
			 int depth, struct count_scope_list *scopes)
{
	char *directory = xasprintf("%s%s", mount, path);
	DIR *entries = depth < CGROUP_MAX_DEPTH ? opendir(directory) : NULL;
	bool wanted = target_wants_cgroup(target, *path ? path : "/", 0);

	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		if (wanted && !strcmp(entry->d_name, "."))
			vector_push(scopes, (struct count_scope){ .tid = ANY_THREAD,
								  .cgroup = entry->d_ino,
								  .path = xstrdup(directory) });
		if (wanted || entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		char *child = xasprintf("%s/%s", path, entry->d_name);

		walk_cgroups(target, mount, child, depth + 1, scopes);
		free(child);
	}
	if (entries)
		closedir(entries);
	free(directory);
}

void scopes_find_cgroups(const struct target *target, struct count_scope_list *scopes)
{
	const char *mount = cgroup_mount_point();

	if (mount)
		walk_cgroups(target, mount, "", 0, scopes);
}

bool scopes_are_cgroups(const struct target *target, const struct count_grid *grid)
{
	return target_narrows_cgroup(target) && grid->threads.items[0].tid == ANY_THREAD;
}

static void list_all_threads(struct id_list *tids)
{
	struct id_list pids = { 0 }, some = { 0 };

	machine_list_ids(&pids, "/proc");
	vector_for_each(pid, &pids) {
		some.count = 0;
		if (*pid != getpid())
			machine_list_ids(&some, "/proc/%d/task", *pid);
		vector_for_each(tid, &some)
			vector_push(tids, *tid);
	}
	vector_free(&some);
	vector_free(&pids);
}

struct thread_lookup {
	struct engine *engine;
	struct counted_thread *thread;
	bool wanted;
};

static void look_up_thread(void *context)
{
	struct thread_lookup *lookup = context;
	struct thread *thread =
		threads_find_tid(engine_threads(lookup->engine), lookup->thread->tid);
	const struct task *task = thread_task(thread);

	lookup->wanted = target_wants_task(engine_target(lookup->engine), task);
	/* Also in a system-wide run, so that it is noticed if its counters are detached. */
	if (lookup->wanted)
		thread_mark_targeted(thread);
	lookup->thread->pid = task->pid;
	memcpy(lookup->thread->comm, task->comm, COMM_SIZE);
}

/* False if the target's narrowing leaves the thread out. */
static bool describe_thread(struct engine *engine, pid_t tid, struct counted_thread *thread)
{
	struct thread_lookup lookup = { engine, thread };

	*thread = (struct counted_thread){ .tid = tid };
	capture_call(engine, look_up_thread, &lookup);
	return lookup.wanted;
}

static void choose_threads(struct engine *engine, struct count_grid *grid,
			   struct count_scope_list *scopes)
{
	struct id_list tids = { 0 };
	struct counted_thread thread;

	if (target_is_system(engine_target(engine)))
		list_all_threads(&tids);
	else
		engine_list_target_threads(engine, &tids);
	vector_sort(&tids, compare_ids);
	vector_for_each(tid, &tids) {
		if (!describe_thread(engine, *tid, &thread))
			continue;
		if (grid->threads.count < GRID_MAX_THREADS)
			vector_push(&grid->threads, thread);
		else
			grid->threads.items[GRID_MAX_THREADS - 1] =
				(struct counted_thread){ .comm = "<others>" };
		vector_push(scopes, (struct count_scope){ *tid, grid->threads.count - 1 });
	}
	vector_free(&tids);
}

static void choose_cpus(const struct target *target, struct id_list *cpus)
{
	struct id_list online = { 0 };

	machine_online_cpus(&online);
	vector_for_each(cpu, &online)
		if (target_wants_cpu(target, *cpu))
			vector_push(cpus, *cpu);
	vector_sort(cpus, compare_ids);
	vector_free(&online);
}

int scopes_choose(struct engine *engine, struct count_grid *grid, struct count_scope_list *scopes,
		  struct error *err)
{
	const struct target *target = engine_target(engine);
	bool by_threads = !target_is_system(target) || target->uids.count || target->comm_glob ||
			  grid->breakdown == BREAKDOWN_THREAD;

	if (!by_threads || target->cpus.count || grid->breakdown == BREAKDOWN_CPU)
		choose_cpus(target, &grid->cpus);
	else
		vector_push(&grid->cpus, ANY_CPU);
	if (by_threads) {
		choose_threads(engine, grid, scopes);
	} else {
		vector_push(&grid->threads, (struct counted_thread){ ANY_THREAD, ANY_THREAD });
		if (!scopes_are_cgroups(target, grid))
			vector_push(scopes, (struct count_scope){ ANY_THREAD });
	}
	if (!grid->cpus.count)
		return error_set(err, "cannot count: none of the CPUs of -C is online.");
	if (!grid->threads.count)
		return error_set(err, "cannot count: no thread matches the target now. Counters "
				      "follow the threads that match when they start, and their "
				      "offspring.");
	return 0;
}
