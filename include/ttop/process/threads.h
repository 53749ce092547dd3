/* The live model of the target's threads and processes. All of it runs in capture. */
#pragma once

#include <linux/perf_event.h>
#include <ttop/base/vector.h>
#include <ttop/process/address_space.h>
#include <ttop/process/task.h>

struct thread;
struct threads;

enum thread_change {
	THREAD_FORKED, /* a new thread or process */
	THREAD_EXECUTED,
	THREAD_EXITED,
	THREAD_DETACHED, /* the kernel has taken a targeted thread's perf events, after its exec */
};

/* @parent is set for THREAD_FORKED. */
typedef void thread_observer(void *context, enum thread_change change, struct thread *thread,
			     struct thread *parent, uint64_t time_ns);

struct threads *threads_alloc(struct mapped_files *files, thread_observer *observer, void *context);
void threads_free(struct threads *threads);

/* Never NULL: an unknown thread is read from /proc. Valid until the round or job ends. */
struct thread *threads_find(struct threads *threads, pid_t pid, pid_t tid);
/* For ftrace records, which name no process. */
struct thread *threads_find_tid(struct threads *threads, pid_t tid);
/* NULL unless it is marked as part of the target. It reads nothing from /proc. */
struct thread *threads_find_targeted(struct threads *threads, pid_t tid);

pid_t thread_pid(const struct thread *thread);
pid_t thread_tid(const struct thread *thread);
/* Differs from that of an earlier thread with the same tid, and changes with THREAD_DETACHED. */
uint64_t thread_serial(const struct thread *thread);
/* The main thread, which stands for the whole process. Never NULL. */
struct thread *thread_leader(struct thread *thread);
struct address_space *thread_space(struct thread *thread);
/* Whether the kernel still loads a program, so that @user_ip is of the one that it has replaced. */
bool thread_is_in_exec(struct thread *thread, uint64_t user_ip);
/* Valid until the thread changes or the round or job ends, and beyond with a reference. */
const struct task *thread_task(struct thread *thread);
/* After thread_task(). 0 if it is unknown. */
pid_t thread_parent_pid(const struct thread *thread);

/* Values from a source's records take precedence over /proc. Setting an unchanged one is cheap. */
void thread_set_comm(struct thread *thread, const char comm[COMM_SIZE]);
void thread_set_cgroup(struct thread *thread, uint64_t cgroup_id);
void thread_set_credentials(struct thread *thread, const struct credentials *credentials);
void thread_set_command_line(struct thread *thread, const char *words, size_t length);

/* For a source that sees a detached thread act. Whatever perf has reported already is skipped. */
void thread_report_fork(struct thread *parent, pid_t pid, pid_t tid, uint64_t time_ns);
void thread_report_exec(struct thread *thread, uint64_t time_ns);
void thread_report_mapping(struct thread *thread, const struct mapping_record *mapping);

/* The rest is for the engine. */

/* Follows a FORK, COMM, MMAP2, EXIT or CGROUP record. */
void threads_apply(struct threads *threads, const struct perf_event_header *record);
/* After records were lost: everything is read from /proc again when it is next needed. */
void threads_mark_stale(struct threads *threads);
/* Forgets threads that ended a while ago. Every record up to @now_ns must have been handled. */
void threads_reap(struct threads *threads, uint64_t now_ns);
/* Gives a process the text of its /proc/PID/maps, unless its mappings are known. */
void thread_offer_maps(struct thread *thread, const char *maps);
/* Marks a thread as part of the target; its new threads and children inherit that. */
void thread_mark_targeted(struct thread *thread);
void threads_unmark_all(struct threads *threads);
size_t threads_targeted_count(const struct threads *threads);
void threads_list_targeted(const struct threads *threads, struct id_list *tids);

bool threads_have_detached(const struct threads *threads);
/* Moves the tids of the detached threads to @tids. Returns when the first of them was detached. */
uint64_t threads_take_detached(struct threads *threads, struct id_list *tids);
/* Lists a targeted thread for threads_take_detached(). */
void thread_set_detached(struct thread *thread, uint64_t time_ns);
/* Takes in a thread that a detached one has started, unless it is targeted already. */
void thread_add_detached(struct thread *thread, uint64_t time_ns);
/* Catches up with a thread whose events are open again, or that ended before. */
void thread_reattached(struct thread *thread, bool has_ended);
