/*
 * The threads and mappings that a perf.data file tells of. Unlike the live model it never asks
 * /proc, where the same numbers stand for other processes. All of it runs in capture.
 */
#pragma once

#include <ttop/engine/capture.h>

#include "kernel.h"
#include "programs.h"
#include "src/formats/perf_record/sample.h"

struct recorded_thread {
	pid_t pid, tid;
	char comm[COMM_SIZE];
	const struct task *task; /* the latest, or NULL */
	uint64_t last_sample_ns; /* of cycles */
};

struct recorded_machine {
	struct engine *engine;
	const struct perf_header *header;
	struct recorded_kernel kernel;
	struct map threads, spaces, cgroups;
	struct program_identity mapped; /* of the record at hand */
	bool is_native;			/* it has ttop's architecture */
	struct frame *frames;
	size_t max_frames;
	/* By the hash of their paths: the files that were not found, until a frame lies in one. */
	struct map unfound;
	struct name_list missing; /* those with a frame */
};

struct recorded_machine *recorded_machine_alloc(struct engine *engine,
						const struct perf_header *header);
void recorded_machine_free(struct recorded_machine *machine);
/* Follows any record but a sample. */
void recorded_machine_apply(struct recorded_machine *machine, const struct raw_record *record);

/* These are never NULL. */
struct recorded_thread *recorded_machine_thread(struct recorded_machine *machine, pid_t pid,
						pid_t tid);
struct address_space *recorded_machine_space(struct recorded_machine *machine, pid_t pid);
/* Valid until the next record. */
const struct task *recorded_machine_task(struct recorded_machine *machine,
					 const struct recorded_sample *sample);
/* NULL if the sample has not even an instruction pointer. */
const struct stack *recorded_machine_stack(struct recorded_machine *machine,
					   const struct recorded_sample *sample);
