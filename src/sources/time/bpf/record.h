/* What the BPF program and user space share. Its records are laid out as those of syscalls are. */
#pragma once

#include <ttop/bpf/target_rules.h>

#include "src/sources/syscalls/record.h"
#include "src/sources/time/thread_state.h"

#define WAIT_KERNEL_FRAMES 32
#define SAMPLE_KERNEL_FRAMES 127
/* A thread that no hook has seen is in the state that it had when the trace began. */
#define STATE_UNSEEN STATE_COUNT

/* Where a call has the descriptors that it waits for. Lower values are an argument's index + 1. */
enum descriptor_place {
	DESCRIPTORS_NONE,
	DESCRIPTORS_IN_POLLFDS = CALL_ARGUMENTS + 1,
	DESCRIPTORS_IN_FD_SETS,
	DESCRIPTORS_IN_EPOLL,
};

struct time_rules {
	__u64 start_ns;	   /* 0 while nothing is traced */
	__u64 shortest_ns; /* shorter waits are summed */
	__u64 quantum_ns;  /* a sum is sent when it has grown to about this */
	__u64 period_ns;   /* of sampling */
	__u64 untracked;   /* times that a thread found no room in the map of clocks */
	__u64 missed;	   /* waits whose end no hook saw */
	__u64 sent;	   /* records of waits, lost ones included */
	__u32 doublings;   /* of the shortest wait and the quantum, while waits come too fast */
	__u8 descriptor_places[2][PLANNED_NUMBERS]; /* native, compat */
};

struct waker {
	__u32 pid, tid; /* 0 for an interrupt, or a task that ttop cannot see */
	char comm[16];
	bool is_kernel_thread;
};

struct time_sum {
	__u64 ns, count;
};

/* Each moment of a thread's life is in a record, in @unsent, or after @since_ns. */
struct thread_clock {
	__u64 since_ns; /* when it last got or left a CPU */
	__u64 woken_ns; /* 0 until it is woken */
	__u64 quantum_ns;
	__u64 throttled_ns; /* its run queue's total when it began to wait for a CPU */
	struct task_target target;
	__u32 tid;
	__u8 state;
	bool is_older;	   /* the wait began before the trace */
	bool is_throttled; /* its cgroup was when it began to wait for a CPU */
	bool waits_for_disk, has_kernel_stack;
	bool has_waker_by_packet;
	struct time_sum unsent[STATE_COUNT];
	struct waker waker;
};

/* The ITEM_MEMORY items of a record. Its files are those of @descriptors. */
enum time_item {
	TIME_ITEM_SPAN,
	TIME_ITEM_KERNEL_STACK,
};

struct span_record {
	struct time_sum sum; /* a count of 0 marks a single wait that is not short */
	__u32 pid, tid;
	struct waker waker;
	__s32 descriptors[WAIT_DESCRIPTORS];
	__u16 modes[WAIT_DESCRIPTORS];
	bool were_accepted[WAIT_DESCRIPTORS];
	__u32 descriptor_count;
	__u8 state;
	bool is_older, waits_for_disk;
	bool knows_call, was_signalled, is_rest;
};
