/* perf events, their rings and their records. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>
#include <ttop/base/error.h>

/* Every sampling event has these, so that identity and time stand at fixed places. */
#define PERF_SAMPLE_COMMON \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
/* What perf_sample_parse() understands beside them. */
#define PERF_SAMPLE_SUPPORTED                                                              \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR |          \
	 PERF_SAMPLE_CGROUP)

/* The pointers lead into the record. */
struct perf_sample {
	uint64_t id, ip, time_ns, address, period, cgroup;
	pid_t pid, tid;
	int cpu;
	uint16_t misc;
	const uint64_t *callchain;
	size_t callchain_length;
	const void *raw; /* aligned to 4 bytes past a multiple of 8 */
	size_t raw_size;
	uint64_t registers_abi;
	const uint64_t *registers; /* the user's; with PERF_SAMPLE_REGS_INTR, those */
	const void *stack;
	size_t stack_size, stack_requested;
};

/* Returns a descriptor, or -1 with errno set. */
int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd);
int perf_event_open_cgroup(struct perf_event_attr *attr, int cgroup_fd, int cpu);
/* Whether an event can be asked how many records it has lost, as from Linux 6.0. */
bool perf_counts_losses(void);
/* Turns the errno @cause of perf_event_open() or of a ring into cause and remedy. Returns -1. */
int perf_explain_refusal(struct error *err, int cause, const char *what);

/* False if the record is too short for what @attr says it holds. Leaves @sample->cpu alone. */
bool perf_sample_parse(const struct perf_event_header *record, const struct perf_event_attr *attr,
		       struct perf_sample *sample);
/* The time and the event id of any record of an event with PERF_SAMPLE_COMMON and sample_id_all. */
uint64_t perf_record_time(const struct perf_event_header *record);
uint64_t perf_record_id(const struct perf_event_header *record);

struct perf_ring;

/* Maps a ring of @bytes, a power of two, for @fd. NULL leaves errno set. */
struct perf_ring *perf_ring_map(int fd, size_t bytes);
void perf_ring_unmap(struct perf_ring *ring);
/* The oldest record, or NULL. It stays valid until perf_ring_pop(). */
const struct perf_event_header *perf_ring_peek(struct perf_ring *ring);
void perf_ring_pop(struct perf_ring *ring);
/* Bytes written and not yet popped, as of the last read of the ring's head. */
size_t perf_ring_backlog(const struct perf_ring *ring);
