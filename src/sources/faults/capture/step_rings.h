/* Reads the steps that the BPF program writes into the shared rings. Only with HAVE_BPF. */
#pragma once

#include "sampler_options.h"

struct fault_stacks_bpf;
struct step_rings;

/* Before the program is loaded. @options must outlast them. NULL on failure. */
struct step_rings *step_rings_alloc(struct fault_stacks_bpf *skeleton,
				    const struct sampler_options *options, size_t ring_bytes);
/* After it is loaded. */
int step_rings_start(struct step_rings *rings, const struct fault_stacks_bpf *skeleton);
/* In capture: reports the losses that no record is about to tell of. */
void step_rings_after_round(struct step_rings *rings, uint64_t handled_ns);
/* Handles what is left. The program must have stopped. NULL is fine. */
void step_rings_free(struct step_rings *rings);
