/*
 * A uprobe's breakpoint stays in a process only while some event is bound to that process. When a
 * CPU switches between relatives, the kernel swaps their inherited events, so one that exits can
 * take the other's along. perf_watch.c prevents that from Linux 6.12 on. Before, each descendant
 * gets an anchor: a disabled event of its own, which is never swapped and puts a lost breakpoint
 * back.
 */
#include <ttop/base/file.h>

#include "perf_channel_private.h"

struct process_list {
	struct threads *threads;
	struct map pids;
	struct id_list tids;
};

static void find_processes(void *context)
{
	struct process_list *list = context;

	threads_list_targeted(list->threads, &list->tids);
	vector_for_each(tid, &list->tids)
		if (thread_pid(threads_find_tid(list->threads, *tid)) == *tid)
			map_put(&list->pids, *tid, list);
}

static void renew_anchors(struct perf_watch *watch, const struct map *pids)
{
	struct perf_event_attr attr = { .type = watch->attr.type,
					.config = watch->attr.config,
					.disabled = 1 };
	struct map anchored = { 0 };

	for (size_t i = watch->anchors.count; i-- > 0;) {
		struct uprobe_anchor anchor = watch->anchors.items[i];

		if (map_get(pids, anchor.pid) && anchor.fd >= 0) {
			map_put(&anchored, anchor.pid, watch);
		} else {
			file_close(&anchor.fd);
			watch->anchors.items[i] = watch->anchors.items[--watch->anchors.count];
		}
	}
	map_for_each(entry, pids) {
		pid_t pid = (pid_t)entry->key;

		if (!map_get(&anchored, pid))
			vector_push(
				&watch->anchors,
				(struct uprobe_anchor){ pid, perf_event_open(&attr, pid, -1, -1) });
	}
	map_free(&anchored, NULL);
}

void perf_channel_anchor_uprobes(struct perf_channel *channel)
{
	if (!channel || !channel->swap_guard || channel->swap_guard->attr.inherit)
		return;

	struct process_list list = { channel->engine->threads };

	capture_call(channel->engine, find_processes, &list);
	vector_for_each(watch, &channel->watches)
		if ((*watch)->is_uprobe)
			renew_anchors(*watch, &list.pids);
	map_free(&list.pids, NULL);
	vector_free(&list.tids);
}
