#include <ttop/base/buffer.h>
#include <ttop/base/fuzzy.h>
#include <ttop/sources/probe_recipes.h>

/* The shape that the editor shows as a form. */
#define LATENCY(name, fields, start, end, keys)                                                \
	name "=SELECT " fields ", (end.TIMESTAMP - start.TIMESTAMP) AS latency_ns FROM " start \
	     " AS start JOIN " end " AS end ON " keys

const struct probe_recipe probe_recipes[] = {
	{ "wakeup-latency", "from a thread's wake-up until it has a CPU",
	  LATENCY("wakeup", "end.prev_comm", "sched.sched_waking", "sched.sched_switch",
		  "start.pid = end.next_pid") },
	{ "block-latency", "from a disk request's issue to its completion",
	  LATENCY("block_io", "start.rwbs, start.bytes, start.dev, start.sector, end.error",
		  "block.block_rq_issue", "block.block_rq_complete",
		  "start.dev = end.dev AND start.sector = end.sector") },
	{ "slow-reads", "calls of read(2) that take over 10 ms",
	  LATENCY("slow_read", "start.fd, start.count, end.ret, start.STACKTRACE",
		  "syscalls.sys_enter_read", "syscalls.sys_exit_read",
		  "start.common_pid = end.common_pid") " if latency_ns > 10000000" },
	{ "new-processes", "each program that is started", "sched:sched_process_exec" },
	{ "retransmits", "TCP segments that are sent again; trace the whole system",
	  "tcp:tcp_retransmit_skb" },
	{ NULL },
};

const struct probe_recipe *probe_recipe_find(const char *name, struct error *err)
{
	struct suggestion nearest = { name };
	struct buffer all = { 0 };

	for (const struct probe_recipe *recipe = probe_recipes; recipe->name; recipe++)
		if (!strcmp(recipe->name, name))
			return recipe;
	for (const struct probe_recipe *recipe = probe_recipes; recipe->name; recipe++) {
		suggestion_offer(&nearest, recipe->name);
		buffer_printf(&all, "%s%s", all.length ? ", " : "", recipe->name);
	}
	if (nearest.best)
		error_usage(err, "there is no recipe '%s'. Did you mean %s?", name, nearest.best);
	else
		error_usage(err, "there is no recipe '%s'. Choose one of %s.", name,
			    buffer_text(&all));
	buffer_free(&all);
	return NULL;
}
