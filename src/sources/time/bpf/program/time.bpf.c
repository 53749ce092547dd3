/*
 * Keeps a clock for each thread. A wait is sent when the thread runs again: only then is its length
 * known, and its stack is still the same and can be read.
 *
 * Short waits are summed. The one that completes a quantum is sent in the name of the whole sum. It
 * is chosen in proportion to its length, so over many sums each stack gets its share of the time.
 */
#include "send.h"

const volatile bool want_waits, want_samples;

/* By task. Task storage would allocate memory while the run queue is locked. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set before loading */
	__type(key, __u64);
	__type(value, struct thread_clock);
} clocks SEC(".maps");

/* The keys of the traced threads' clocks, by tid. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set before loading */
	__type(key, __u32);
	__type(value, __u64);
} traced_tasks SEC(".maps");

/* Whether the CPU is delivering a packet that its current task has sent to this machine. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} local_senders SEC(".maps");

const struct thread_clock unseen_clock = { .state = STATE_UNSEEN };

/* The result of waiting_since(), since a program returns only 32 bits. */
__u64 waiting_since_ns;

static __always_inline struct thread_clock *add_clock(__u64 task)
{
	if (bpf_map_update_elem(&clocks, &task, &unseen_clock, BPF_ANY))
		__sync_fetch_and_add(&rules.untracked, 1);
	return bpf_map_lookup_elem(&clocks, &task);
}

static __always_inline struct thread_clock *clock_of(__u64 task)
{
	return bpf_map_lookup_elem(&clocks, &task) ?: add_clock(task);
}

/* A varying quantum keeps a regular pattern of waits from always ending it at the same one. */
static __always_inline void choose_quantum(struct thread_clock *clock)
{
	clock->quantum_ns =
		rules.quantum_ns + (rules.quantum_ns * (__u8)bpf_get_prandom_u32() >> 8);
}

static __always_inline void forget_wake_up(struct thread_clock *clock)
{
	__u64 task = bpf_get_current_task();

	if (clock->has_kernel_stack)
		bpf_map_delete_elem(&kernel_stacks, &task);
	clock->has_kernel_stack = clock->is_older = false;
}

static __always_inline void list_task(const struct thread_clock *clock)
{
	__u64 task = bpf_get_current_task();
	__u32 tid = clock->tid;

	if (want_waits && clock->target.role == TASK_MEMBER)
		bpf_map_update_elem(&traced_tasks, &tid, &task, BPF_ANY);
}

/* After an exec, another thread may have taken over its number. */
static __always_inline void unlist_task(const struct thread_clock *clock)
{
	__u32 tid = clock->tid;
	const __u64 *task = bpf_map_lookup_elem(&traced_tasks, &tid);

	if (task && *task == bpf_get_current_task())
		bpf_map_delete_elem(&traced_tasks, &tid);
}

__noinline int identify(struct thread_clock *clock)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	if (!clock)
		return 0;
	look_up_role(&clock->target);
	clock->tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	choose_quantum(clock);
	list_task(clock);
	/* Its waker could not know whether it is traced. */
	if (clock->target.role != TASK_MEMBER)
		forget_wake_up(clock);
	return 0;
}

static __always_inline struct thread_clock *current_clock(void)
{
	struct thread_clock *clock;

	if (bpf_get_current_task_btf()->flags & PF_KTHREAD)
		return NULL;
	clock = clock_of(bpf_get_current_task());
	if (clock && clock->target.generation != target.generation)
		identify(clock);
	return clock;
}

/* NULL unless the current thread is traced. */
static __always_inline struct thread_clock *traced_clock(void)
{
	struct thread_clock *clock = rules.start_ns ? current_clock() : NULL;

	return clock && clock->target.role == TASK_MEMBER ? clock : NULL;
}

static __always_inline __u64 elapsed(__u64 from, __u64 to)
{
	return to > from ? to - from : 0;
}

/* Moves the time on the CPU up to @now to what is unsent. */
static __always_inline void count_running(struct thread_clock *clock, __u64 now)
{
	if (want_samples && clock->state == STATE_UNSEEN)
		clock->unsent[STATE_RUNNING].ns += elapsed(rules.start_ns, now);
	else if (want_samples && clock->state == STATE_RUNNING)
		clock->unsent[STATE_RUNNING].ns += elapsed(clock->since_ns, now);
	clock->since_ns = now;
}

static __always_inline void note_throttling(struct thread_clock *clock, struct task_struct *task)
{
	clock->is_throttled = is_throttled(task);
	clock->throttled_ns = throttled_time(task);
}

static __always_inline void note_rest(struct thread_clock *clock, struct task_struct *task,
				      enum thread_state state)
{
	clock->state = state;
	clock->woken_ns = 0;
	clock->waker.pid = clock->waker.tid = 0;
	clock->waits_for_disk = state == STATE_UNINTERRUPTIBLE && waits_for_disk(task);
	if (state == STATE_RUNNABLE)
		note_throttling(clock, task);
}

static __always_inline void end_thread(void *context, struct thread_clock *clock)
{
	struct span_builder *builder = this_builder(&wait_builders);

	unlist_task(clock);
	count_running(clock, bpf_ktime_get_ns());
	for (int state = 0; builder && state < STATE_COUNT; state++) {
		if (!clock->unsent[state].ns || !begin_span(builder, clock, state, 0))
			continue;
		builder->span.is_rest = true;
		send_span(context, builder);
	}
}

SEC("raw_tp/sched_switch")
int leaves_cpu(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_clock *clock = traced_clock();
	bool is_preempted = context[0];

	/* After the trace, a clock stays for user space to read even if its thread ends. */
	if (!rules.start_ns)
		return 0;
	if (scheduled(task)->__state & TASK_DEAD) {
		__u64 key = bpf_get_current_task();

		if (clock)
			end_thread(context, clock);
		bpf_map_delete_elem(&clocks, &key);
	} else if (clock) {
		/* The kernel skips a kprobe's program if another is in progress on that CPU. */
		if (clock->state != STATE_RUNNING && clock->state != STATE_UNSEEN)
			__sync_fetch_and_add(&rules.missed, 1);
		count_running(clock, bpf_ktime_get_ns());
		note_rest(clock, task, is_preempted ? STATE_RUNNABLE : resting_state(task));
	}
	return 0;
}

static __always_inline __u64 *local_sender(void)
{
	__u32 first = 0;

	return bpf_map_lookup_elem(&local_senders, &first);
}

/* A local packet wakes its reader from a soft interrupt, which its sender runs right away. */
SEC("raw_tp/netif_rx")
int packet_is_queued(__u64 *context)
{
	__u64 *sender = local_sender();

	if (sender && is_in_own_context(bpf_get_current_task_btf(), context))
		*sender = bpf_get_current_task();
	return 0;
}

SEC("raw_tp/napi_poll")
int packets_are_delivered(__u64 *context)
{
	__u64 *sender = local_sender();

	if (sender)
		*sender = 0;
	return 0;
}

static __always_inline void note_waker(void *context, struct thread_clock *clock)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	const __u64 *sender = local_sender();
	struct waker *waker = &clock->waker;

	clock->has_waker_by_packet = !is_in_own_context(bpf_get_current_task_btf(), context);
	if (clock->has_waker_by_packet && !(sender && *sender == (__u64)task))
		return;
	waker->pid = visible_pid((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	waker->tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	waker->is_kernel_thread = bpf_get_current_task_btf()->flags & PF_KTHREAD;
	bpf_get_current_comm(waker->comm, sizeof(waker->comm));
}

static __always_inline bool is_short_wait(__u64 ns)
{
	return ns < rules.shortest_ns << rules.doublings;
}

static __always_inline bool will_be_sent(const struct thread_clock *clock, __u32 state, __u64 ns)
{
	return !is_short_wait(ns) || clock->unsent[at_most(state, STATE_COUNT - 1)].ns + ns >=
					     clock->quantum_ns << rules.doublings;
}

SEC("tp_btf/sched_waking")
int is_woken(__u64 *context)
{
	struct task_struct *task = (struct task_struct *)context[0];
	struct kernel_stack stack;
	struct thread_clock *clock;
	__u64 key = (__u64)task;

	if (!rules.start_ns || task->flags & PF_KTHREAD || !(clock = clock_of(key)) ||
	    (clock->target.role != TASK_MEMBER && clock->target.generation == target.generation))
		return 0;
	if (clock->state == STATE_UNSEEN && !is_on_cpu(task)) {
		note_rest(clock, task, resting_state(task));
		clock->since_ns = rules.start_ns;
		clock->is_older = true;
	}
	if (clock->state == STATE_UNSEEN || clock->state == STATE_RUNNING ||
	    clock->state == STATE_RUNNABLE || clock->woken_ns)
		return 0;
	clock->woken_ns = bpf_ktime_get_ns();
	note_throttling(clock, task);
	if (!will_be_sent(clock, clock->state, elapsed(clock->since_ns, clock->woken_ns)))
		return 0;
	note_waker(context, clock);
	if (want_stacks && clock->state == STATE_UNINTERRUPTIBLE &&
	    bpf_get_task_stack(task, &stack, sizeof(stack), 0) > 0)
		clock->has_kernel_stack =
			!bpf_map_update_elem(&kernel_stacks, &key, &stack, BPF_ANY);
	return 0;
}

/* Counts a wait that has ended. Returns whether the builder holds a record of it. */
__noinline int count_wait(struct span_builder *builder, struct thread_clock *clock, __u32 state,
			  __u64 ns)
{
	bool is_short = is_short_wait(ns), is_sent;
	struct time_sum *unsent;

	if (!builder || !clock || !ns)
		return false;
	is_sent = will_be_sent(clock, state, ns);
	unsent = &clock->unsent[at_most(state, STATE_COUNT - 1)];
	if (is_short) {
		unsent->ns += ns;
		unsent->count++;
	}
	if (!is_sent || !begin_span(builder, clock, state, is_short ? 0 : ns))
		return false;
	__sync_fetch_and_add(&rules.sent, 1);
	if (is_short)
		choose_quantum(clock);
	builder->span.is_older = clock->is_older && !is_short;
	if (state != STATE_RUNNABLE && state != STATE_THROTTLED)
		add_blocking(builder, clock);
	return true;
}

static __always_inline enum thread_state queued_state(const struct thread_clock *clock, __u64 ns)
{
	__u64 throttled_ns = throttled_time(bpf_get_current_task_btf()) - clock->throttled_ns;

	return clock->is_throttled || (throttled_ns > ns / 2 && throttled_ns <= ns) ?
		       STATE_THROTTLED :
		       STATE_RUNNABLE;
}

static __always_inline int resume(void *context)
{
	struct thread_clock *clock = traced_clock();
	struct span_builder *builder = this_builder(&wait_builders);
	__u64 now, queued_since;

	if (!clock || !builder || clock->state == STATE_RUNNING)
		return 0;
	now = bpf_ktime_get_ns();
	if (clock->state == STATE_UNSEEN) {
		clock->since_ns = queued_since = rules.start_ns;
		clock->is_older = true;
	} else if (clock->state == STATE_RUNNABLE) {
		queued_since = clock->since_ns;
	} else {
		/* The wake-up is missed if it comes while the thread is still leaving its CPU. */
		queued_since = clock->woken_ns ?: now;
		if (count_wait(builder, clock, clock->state,
			       elapsed(clock->since_ns, queued_since)))
			send_span(context, builder);
		clock->is_older = false;
	}
	if (count_wait(builder, clock, queued_state(clock, now - queued_since),
		       elapsed(queued_since, now)))
		send_span(context, builder);
	forget_wake_up(clock);
	clock->since_ns = now;
	/* A sample may come at any point, and must not see the new state with the old time. */
	asm volatile("" ::: "memory");
	clock->state = STATE_RUNNING;
	return 0;
}

/* From Linux 6.16. */
SEC("raw_tp/sched_exit_tp")
int resumes(__u64 *context)
{
	return (bool)context[0] ? resume(context) : 0;
}

/* For earlier kernels, on finish_task_switch(). */
SEC("kprobe")
int resumes_probed(void *context)
{
	return resume(context);
}

SEC("perf_event")
int is_sampled(void *context)
{
	struct span_builder *builder = this_builder(&sample_builders);
	struct thread_clock *clock = traced_clock();
	struct record_builder *record;
	long size;

	if (!clock || !builder || (clock->state != STATE_RUNNING && clock->state != STATE_UNSEEN))
		return 0;
	if (want_waits) {
		count_running(clock, bpf_ktime_get_ns());
		clock->state = STATE_RUNNING;
	}
	if (!begin_span(builder, clock, STATE_RUNNING, want_waits ? 0 : rules.period_ns))
		return 0;
	record = &builder->record;
	if (want_stacks) {
		item_begin(record, ITEM_MEMORY, TIME_ITEM_KERNEL_STACK);
		size = bpf_get_stack(context, buffer_end(&record->out), SAMPLE_KERNEL_FRAMES * 8,
				     0);
		record->out.used += size > 0 ? size : 0;
		item_end(record, 0);
	}
	send_span(context, builder);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int task_forks(__u64 *context)
{
	const struct thread_clock *parent = current_clock();
	struct thread_clock *child = parent ? add_clock(context[1]) : NULL;

	if (!parent || !child || parent->target.role != TASK_MEMBER)
		return 0;
	child->target.role = TASK_MEMBER;
	if (want_waits && rules.start_ns) {
		child->state = STATE_RUNNABLE;
		child->since_ns = bpf_ktime_get_ns();
	}
	return 0;
}

SEC("raw_tp/sched_process_exec")
int task_executes(__u64 *context)
{
	struct thread_clock *clock = current_clock();

	if (!clock)
		return 0;
	/* A thread that executes takes over the number of its process. */
	unlist_task(clock);
	clock->tid = clock->target.pid;
	if (clock->target.role == TASK_WAITING) {
		clock->since_ns = bpf_ktime_get_ns();
		clock->state = STATE_RUNNING;
		clock->is_older = false;
		clock->target.role = TASK_MEMBER;
	}
	list_task(clock);
	return 0;
}

/*
 * User space runs it with a tid. It must not read the map itself: the kernel skips kprobes'
 * programs on a CPU during such a read, so a thread that preempted the reader would lose its wait.
 */
SEC("raw_tp")
int waiting_since(__u64 *context)
{
	__u32 tid = context[0];
	const __u64 *task = bpf_map_lookup_elem(&traced_tasks, &tid);
	const struct thread_clock *clock = task ? bpf_map_lookup_elem(&clocks, task) : NULL;

	waiting_since_ns = 0;
	if (clock && clock->tid == tid && clock->state != STATE_RUNNING &&
	    clock->state != STATE_UNSEEN && !clock->is_older)
		waiting_since_ns = clock->since_ns;
	return 0;
}

/* In place of leaves_cpu(), when only samples are taken. */
SEC("raw_tp/sched_process_free")
int task_is_freed(__u64 *context)
{
	__u64 key = context[0];

	bpf_map_delete_elem(&clocks, &key);
	return 0;
}
