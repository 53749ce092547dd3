/* Reads the kernel's counts of the calls that it did not send. */
#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>

#include "backend.h"
#include "src/sources/syscalls/events/lost_calls.h"

struct key_list {
	VECTOR_FIELDS(struct call_key);
};

/* With -s they go into the totals. Returns how many calls there are. */
static uint64_t read_map(struct syscalls *syscalls, int map, struct key_list *keys)
{
	struct call_key key;
	struct call_counts counts;
	uint64_t calls = 0;

	for (const void *after = NULL; !bpf_map_get_next_key(map, after, &key); after = &key) {
		if (bpf_map_lookup_elem(map, &key, &counts) || !counts.calls)
			continue;
		if (syscalls->rules.count_only)
			totals_add(&syscalls->unsent,
				   catalog_find(&syscalls->catalog, key.compat, key.number)->name,
				   (pid_t)key.pid, (int)key.error, &counts);
		else
			lost_calls_update(syscalls->lost_calls, &key, &counts);
		vector_push(keys, key);
		calls += counts.calls;
	}
	return calls;
}

/* Only the count of a process that has ended can be deleted without a race. */
static void forget_ended(struct syscalls *syscalls, int map, const struct key_list *keys)
{
	struct call_counts counts;

	vector_for_each(key, keys) {
		if (!key->pid || !kill((pid_t)key->pid, 0) || errno != ESRCH ||
		    bpf_map_lookup_elem(map, key, &counts) || bpf_map_delete_elem(map, key))
			continue;
		lost_calls_update(syscalls->lost_calls, key, &counts);
		lost_calls_restart(syscalls->lost_calls, key);
	}
}

uint64_t bpf_read_unsent_calls(struct bpf_backend *bpf)
{
	int main_map = bpf_map__fd(bpf->skeleton->maps.unsent_calls);
	struct key_list keys = { 0 };
	uint64_t calls = read_map(bpf->syscalls, main_map, &keys);

	if (!bpf->syscalls->rules.count_only)
		forget_ended(bpf->syscalls, main_map, &keys);
	calls += read_map(bpf->syscalls, bpf_map__fd(bpf->skeleton->maps.unsent_overflow), &keys);
	vector_free(&keys);
	return calls;
}
