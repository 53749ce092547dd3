/* What the BPF and perf engines have in common. */
#pragma once

#include "state.h"

/* BPF or perf events. Embed it in the backend's own state. */
struct backend {
	/* On the control thread, after the source's rules have changed. */
	void (*apply_rules)(struct backend *backend);
	/* Optional; in capture. */
	void (*after_round)(struct backend *backend, uint64_t handled_ns);
	void (*forget_thread)(struct backend *backend, pid_t tid);
	void (*disable)(struct backend *backend);
	void (*close)(struct backend *backend);
};

/* Makes the rules from the options and the screen's switches. On the control thread. */
void syscalls_update_rules(struct syscalls *syscalls);
/* Checks the selection against the catalog, then makes the rules and the event types. */
int syscalls_prepare(struct syscalls *syscalls, struct error *err);
/* Whether the record is a routine failure that is to be hidden. It then counts it. */
bool syscalls_hides(struct syscalls *syscalls, const struct record *record);

/* NULL sets @err. @unavailable says whether the other backend is worth a try. */
struct backend *bpf_backend_open(struct syscalls *syscalls, bool *unavailable, struct error *err);
struct backend *perf_backend_open(struct syscalls *syscalls, struct error *err);
