#pragma once

#include <ttop/process/threads.h>

#include "cgroups.h"

struct process {
	pid_t pid;
	unsigned int threads, living_threads;
	struct address_space *space;
	enum {
		MAPS_PARTIAL, /* what was mapped before tracing began is missing */
		MAPS_STALE,   /* changes were missed */
		MAPS_KNOWN,
	} maps;
	bool is_loading; /* it has executed a program, and has not been seen in that yet */
	const struct string *command_line, *parents;
	pid_t parent_pid; /* known once the parents are */
};

struct thread {
	struct threads *threads;
	struct process *process;
	pid_t tid;
	char comm[COMM_SIZE];
	const struct string *cgroup, *credentials;
	const struct string *containers;
	uint64_t containers_cgroup; /* the hash of the path that they were found for; or 0 */
	uint64_t cgroup_id;	    /* 0 unless a source has reported it */
	bool credentials_from_kernel;
	uint64_t next_proc_read_ns;
	const struct task *task;
	uint64_t serial;
	bool targeted, exited;
	bool executing; /* its last record was that of an exec */
	bool detached;	/* it waits for its perf events to be opened again */
};

struct ended_thread {
	pid_t tid;
	uint64_t time_ns;
};

struct threads {
	struct mapped_files *files;
	thread_observer *observer;
	void *context;
	struct map by_tid, by_pid;
	struct cgroups cgroups;
	VECTOR(struct ended_thread) ended;
	size_t targeted_count;
	struct id_list detached;
	uint64_t detached_since_ns, last_serial;
	struct id_list gone; /* as of @swept_ns */
	uint64_t now_ns, swept_ns, next_sweep_ns;
	bool has_missed_records;
	struct buffer scratch;
};

/* Replaces a reference with a new one to @value. */
void string_assign(const struct string **place, const struct string *value);
/* A thread in @process, which replaces any of the same tid. */
struct thread *thread_add(struct threads *threads, struct process *process, pid_t tid);
/* A process without threads, which replaces any of the same pid and owns @space. */
struct process *process_add(struct threads *threads, pid_t pid, struct address_space *space);
void thread_set_exited(struct thread *thread, bool exited);
/* Marks it as exited and tells the observer, unless it has exited already. */
void thread_end(struct thread *thread, uint64_t time_ns);
/* Its identity and mappings are read from /proc again when they are next needed. */
void thread_mark_stale(struct thread *thread);
/* Records that @parent started @process. */
void process_set_parent(struct process *process, struct thread *parent);
