/* Tells the user of the processes that --children adds to a target. */
#include <ttop/base/map.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>

#include "src/engine/engine_private.h"

/* Describes the live processes of @tids as "nginx/12 and 3 more", and returns their number. */
static size_t describe_processes(const struct id_list *tids, struct buffer *out)
{
	struct proc_status status;
	struct map pids = { 0 };

	vector_for_each(tid, tids) {
		if (proc_read_status(*tid, &status) || !proc_live_thread(status.pid, *tid))
			continue;
		if (!pids.count)
			buffer_printf(out, "%s/%d", status.comm, status.pid);
		map_put(&pids, status.pid, out);
	}

	size_t count = pids.count;

	if (count > 1)
		buffer_printf(out, " and %zu more", count - 1);
	map_free(&pids, NULL);
	return count;
}

void descendants_report_left_out(struct engine *engine)
{
	const struct target *target = engine_target(engine);
	bool has_key = engine->options->interactive && !target->command.count;
	struct id_list pids = { 0 };
	struct buffer names = { 0 };

	if (!target->children)
		target_list_descendants(target, &pids);

	size_t count = describe_processes(&pids, &names);

	status_set_left_out(engine, has_key ? count : 0);
	if (count)
		engine_notice(engine, "descendants left out: %s; %s--children takes them in",
			      buffer_text(&names), has_key ? "C or " : "");
	buffer_free(&names);
	vector_free(&pids);
}

void descendants_report_survivors(void *context)
{
	struct engine *engine = context;
	bool followed = engine_target(engine)->children || engine->options->interactive;
	struct id_list tids = { 0 };
	struct buffer names = { 0 };

	engine_list_target_threads(engine, &tids);
	if (describe_processes(&tids, &names))
		engine_notice(engine, "the command left %s running; %s", buffer_text(&names),
			      followed ? "tracing goes on" : "--children follows what it leaves");
	buffer_free(&names);
	vector_free(&tids);
}
