#pragma once

#include <ttop/bpf/loader.h>
#include <ttop/bpf/target.h>

#include "record.h"
#include "src/sources/time/bpf/program/time.skel.h"
#include "src/sources/time/state.h"

struct time_bpf_backend {
	struct time_backend backend;
	struct time_source *time;
	struct time_bpf *skeleton;
	struct bpf_target target;
	struct perf_channel *channel;
	struct perf_watch *sampling;
	uint64_t stop_ns;
	uint64_t untracked, missed; /* as far as they have been reported */
	uint64_t sent, sent_ns;	    /* the program's count at the last check */
	bool told_of_rate;
};

static inline struct time_bpf_backend *time_bpf_of(struct time_backend *backend)
{
	return container_of(backend, struct time_bpf_backend, backend);
}

/* The channel's on_sample(). */
void time_bpf_read_record(void *context, void *tag, const struct perf_sample *sample);

uint64_t time_bpf_waiting_since(struct time_backend *backend, pid_t tid);
/* Once the programs are detached: emits what the clocks still hold. */
void time_bpf_emit_rest(struct time_bpf_backend *bpf);
