/* What /proc says about a task now. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

#define COMM_SIZE 16
#define CREDENTIALS_MAX_GROUPS 64
#define PROC_MAPS_LIMIT (64 * MIB)

/* The ids and capabilities that the kernel's permission checks use. */
struct credentials {
	uint64_t capabilities; /* effective */
	uint32_t uid, euid, fsuid, fsgid;
	uint32_t group_count; /* the true number, which may exceed what @groups holds */
	uint32_t groups[CREDENTIALS_MAX_GROUPS + 1];
};

struct proc_status {
	pid_t pid, parent;
	bool ended;   /* a zombie */
	bool stopped; /* by a signal */
	bool running; /* or waiting for a CPU */
	bool kernel_thread;
	char comm[COMM_SIZE];
	struct credentials credentials;
};

/* Both fail if the task is gone. */
int proc_read_status(pid_t tid, struct proc_status *status);
/* The path in the unified hierarchy. */
int proc_read_cgroup(pid_t tid, struct buffer *path);
/* Returns how many bytes could be read, up to the first page that cannot. */
size_t proc_read_memory(pid_t tid, uint64_t address, void *out, size_t size);

/*
 * A thread of @pid whose /proc entry still shows the process's memory, files and root: @tid if it
 * does, else another. 0 if there is none. The main thread can end long before its process.
 */
pid_t proc_live_thread(pid_t pid, pid_t tid);
/* Whether @tid is alive and started before @time_ns, which rules out a reused tid. */
bool proc_lives_since(pid_t tid, uint64_t time_ns);

/* Adds the processes that descend from the distinct ones in @pids, but not ttop or its own. */
void proc_add_descendants(struct id_list *pids);
/* Where the unified cgroup hierarchy is mounted; NULL if it is not. */
const char *cgroup_mount_point(void);
/* One of the processes in the cgroup at @path below that; 0 if there is none. */
pid_t cgroup_first_process(const char *path);
/* Whether hierarchies of cgroup v1 exist. */
bool cgroup_has_old_hierarchies(void);
/* From a path with or without the mount point, or within ttop's namespace. The caller frees it. */
char *cgroup_path_from_typed(const char *typed);
/* Why the cgroup ids in perf's records are not those of the unified hierarchy; else NULL. */
const char *cgroup_perf_obstacle(void);
