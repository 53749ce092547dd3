/* The files of --pprof and --trace-json. */
#pragma once

#include <ttop/formats/output.h>

#include "command.h"

bool invocation_exports(const struct invocation *invocation);
bool invocation_exports_to_stdout(const struct invocation *invocation);
/* An export is a kind of output: nothing else is printed unless an option asks for that. */
int exports_settle(struct invocation *invocation, struct error *err);
/* Opens the outputs that are asked for, and makes a sink for each. */
int exports_open(const struct invocation *invocation, struct output outputs[EXPORT_COUNT],
		 struct sink *sinks[EXPORT_COUNT], struct error *err);
