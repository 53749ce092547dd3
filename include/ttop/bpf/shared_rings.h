/*
 * The reading side of ttop/bpf/ring_layout.h. Rings are made, started and freed on the control
 * thread, outside capture.
 */
#pragma once

#include <ttop/bpf/ring_layout.h>
#include <ttop/engine/source.h>

struct bpf_map;
struct shared_rings;

struct shared_rings_options {
	/* The program's, before it is loaded. */
	struct bpf_map *chunks, *bell;
	struct ring_sizes *sizes;
	/* In capture. @size bytes of record follow @entry. */
	void (*on_entry)(void *context, int cpu, const struct ring_entry *entry, size_t size);
	void *context;
	size_t ring_bytes; /* for each CPU, at most; 0 for --buffer */
};

/* Makes a ring for each CPU that is traced, as large as --buffer asks if memory allows. */
struct shared_rings *shared_rings_alloc(struct engine *engine,
					const struct shared_rings_options *options,
					struct error *err);
/* After loading. @controls is CPU 0's, in mapped memory; the next lies @stride bytes further. */
int shared_rings_start(struct shared_rings *rings, void *controls, size_t stride,
		       struct error *err);
/* In capture: whether all that @cpu has written is handled. */
bool shared_rings_caught_up(const struct shared_rings *rings, int cpu);
/* Handles what is left. The program must have stopped. NULL is fine. */
void shared_rings_stop(struct shared_rings *rings);
void shared_rings_free(struct shared_rings *rings);
