#include "exports.h"

#include <ttop/formats/exports.h>
#include <unistd.h>

static int count_stdout(const char *path)
{
	return path && !strcmp(path, "-");
}

static int count_exports_to_stdout(const struct invocation *invocation)
{
	return count_stdout(invocation->export_paths[EXPORT_PPROF]) +
	       count_stdout(invocation->export_paths[EXPORT_TRACE_JSON]);
}

bool invocation_exports(const struct invocation *invocation)
{
	return invocation->export_paths[EXPORT_PPROF] ||
	       invocation->export_paths[EXPORT_TRACE_JSON];
}

bool invocation_exports_to_stdout(const struct invocation *invocation)
{
	return count_exports_to_stdout(invocation);
}

int exports_settle(struct invocation *invocation, struct error *err)
{
	bool asks_to_print = invocation->batch || invocation->json || invocation->folded ||
			     invocation->output_path || invocation->report.view;
	int printers = asks_to_print && count_stdout(invocation->output_path ?: "-");

	if (!invocation_exports(invocation))
		return 0;
	if (count_exports_to_stdout(invocation) &&
	    count_exports_to_stdout(invocation) + count_stdout(invocation->record_path) + printers >
		    1)
		return error_usage(err, "two kinds of output would share standard output. Give one "
					"of them a file.");
	if (count_stdout(invocation->export_paths[EXPORT_PPROF]) && isatty(STDOUT_FILENO))
		return error_usage(err, "a profile is not for a terminal. Give --pprof a file.");
	invocation->only_exports = !asks_to_print;
	invocation->batch = true;
	invocation->callchains |= !invocation->no_callchains;
	return 0;
}

int exports_open(const struct invocation *invocation, struct output outputs[EXPORT_COUNT],
		 struct sink *sinks[EXPORT_COUNT], struct error *err)
{
	for (enum export_kind kind = 0; kind < EXPORT_COUNT; kind++) {
		if (!invocation->export_paths[kind])
			continue;
		if (output_open(&outputs[kind], invocation->export_paths[kind], err))
			return -1;
		sinks[kind] = kind == EXPORT_PPROF ?
				      pprof_sink_alloc(&outputs[kind], invocation->report.sum) :
				      trace_json_sink_alloc(&outputs[kind]);
	}
	return 0;
}
