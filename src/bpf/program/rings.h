/* What a program needs that sends its records through perf. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The kernel offers its tracing helpers only to programs under a licence that suits the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* The perf ring of each CPU. User space fills it in with bpf_rings_open(). */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
} rings SEC(".maps");
