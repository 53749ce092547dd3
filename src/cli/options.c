/* The options that every command has. */
#include <pwd.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>

#include "cli.h"

#define MAX_PID (4 * 1024 * 1024)
#define TASK_SEPARATORS " \t\n"
#define SMALLEST_RING (4 * KIB)
#define LARGEST_RING (1024 * MIB)
#define SMALLEST_HISTORY MIB

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
#define HANDLER(name) \
	static int name(struct invocation *invocation, const char *argument, struct error *err)

/* A handler that only stores @value in the invocation's @member. */
#define STORE(name, member, value)          \
	HANDLER(name)                       \
	{                                   \
		invocation->member = value; \
		return 0;                   \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

STORE(set_all, target.all, true)
STORE(set_children, target.children, true)
STORE(set_relay, traces_relay, true)
STORE(set_callchains, callchains, true)
STORE(set_no_callchains, no_callchains, true)
STORE(set_debuginfod, engine.debuginfod, true)
STORE(set_filter, filter, argument)
STORE(set_stop_on, stop_on, argument)
STORE(set_batch, batch, true)
STORE(set_quiet, quiet, true)
STORE(set_output, output_path, argument)
STORE(set_json, json, true)
STORE(set_folded, folded, true)
STORE(set_pprof, export_paths[EXPORT_PPROF], argument)
STORE(set_trace_json, export_paths[EXPORT_TRACE_JSON], argument)
STORE(set_record, record_path, argument)
STORE(set_save_on, save_on, argument)
STORE(set_replay, replay_path, argument)
STORE(set_mouse, mouse, true)
STORE(set_completion, completion_shell, argument)
STORE(set_help, wants_help, true)
STORE(set_version, wants_version, true)

static int set_rotate(struct invocation *invocation, const char *argument, struct error *err)
{
	return rotation_parse(argument, &invocation->rotation, err);
}

static int for_each_item(const char *list, struct id_list *ids,
			 int (*parse)(const char *item, uint64_t *id, struct error *err),
			 struct error *err)
{
	do {
		char *item = xstrndup(list, strcspn(list, ","));
		uint64_t id;
		int result = parse(item, &id, err);

		list += strlen(item);
		free(item);
		if (result)
			return -1;
		id_list_add(ids, (int)id);
	} while (*list++);
	return 0;
}

static int parse_task(const char *item, uint64_t *id, struct error *err)
{
	if (parse_number(item, 1, MAX_PID, id, err))
		return error_usage(
			err, "'%s' is no process or thread id. To go by name, use --comm.", item);
	return 0;
}

static int parse_user(const char *item, uint64_t *id, struct error *err)
{
	const struct passwd *user = getpwnam(item);

	if (user)
		*id = user->pw_uid;
	else if (parse_number(item, 0, UINT32_MAX - 1, id, err))
		return error_usage(err, "there is no user '%s'. Give a name or a number.", item);
	return 0;
}

/* Ids may also be separated as pidof, pgrep and ps print them. */
static int add_tasks(const char *list, struct id_list *ids, struct error *err)
{
	char *copy = xstrdup(list), *rest = copy;
	int result =
		list[strspn(list, TASK_SEPARATORS)] ?
			0 :
			error_usage(err, "the list is empty. Did pidof or pgrep find nothing?");

	for (char *word; !result && (word = strsep(&rest, TASK_SEPARATORS));)
		result = *word ? for_each_item(word, ids, parse_task, err) : 0;
	free(copy);
	return result;
}

HANDLER(add_pids)
{
	return add_tasks(argument, &invocation->target.pids, err);
}

HANDLER(add_tids)
{
	return add_tasks(argument, &invocation->target.tids, err);
}

HANDLER(add_users)
{
	return for_each_item(argument, &invocation->target.uids, parse_user, err);
}

HANDLER(add_cpus)
{
	return parse_ranges(argument, MAX_CPU_NUMBER, &invocation->target.cpus, err);
}

static int check_single(const char *earlier, const char *argument, struct error *err)
{
	if (!*argument)
		return error_usage(err, "the value is empty.");
	return earlier ? error_usage(err, "it can be given only once.") : 0;
}

static int set_text(char **place, const char *argument, struct error *err)
{
	if (check_single(*place, argument, err))
		return -1;
	*place = xstrdup(argument);
	return 0;
}

HANDLER(set_user)
{
	return set_text(&invocation->target.run_as, argument, err);
}

HANDLER(set_comm)
{
	return set_text(&invocation->target.comm_glob, argument, err);
}

HANDLER(set_container)
{
	if (check_single(invocation->target.container, argument, err))
		return -1;
	target_set_container(&invocation->target, argument);
	return 0;
}

HANDLER(set_pod)
{
	return set_text(&invocation->target.pod, argument, err);
}

HANDLER(set_cgroup)
{
	if (check_single(invocation->target.cgroup, argument, err))
		return -1;
	target_set_cgroup(&invocation->target, argument);
	return 0;
}

HANDLER(set_unit)
{
	if (check_single(invocation->target.unit, argument, err))
		return -1;
	target_set_unit(&invocation->target, argument);
	return 0;
}

HANDLER(set_max_stack)
{
	uint64_t depth;

	if (parse_number(argument, 1, STACK_MAX_FRAMES, &depth, err))
		return -1;
	invocation->engine.max_stack = depth;
	invocation->callchains = true;
	return 0;
}

HANDLER(set_call_graph)
{
	if (!starts_with(argument, "dwarf") && strcmp(argument, "fp"))
		return error_usage(err, "'%s' is neither dwarf nor fp. -g needs no mode.",
				   argument);
	return set_callchains(invocation, NULL, err);
}

HANDLER(set_duration)
{
	if (parse_duration(argument, NS_PER_S, &invocation->duration_ns, err))
		return -1;
	return invocation->duration_ns ? 0 : error_usage(err, "the time must be above 0.");
}

HANDLER(set_last)
{
	if (parse_duration(argument, NS_PER_S, &invocation->last_ns, err))
		return -1;
	return invocation->last_ns ? 0 : error_usage(err, "the time must be above 0.");
}

HANDLER(set_max_events)
{
	return parse_number(argument, 1, INT64_MAX, &invocation->max_events, err);
}

HANDLER(set_clock)
{
	static const char *const names[] = { [CLOCK_STYLE_WALL] = "wall",
					     [CLOCK_STYLE_MONO] = "mono",
					     [CLOCK_STYLE_RELATIVE] = "relative" };

	for (enum clock_style style = CLOCK_STYLE_WALL; style < ARRAY_SIZE(names); style++) {
		if (!strcmp(argument, names[style])) {
			invocation->engine.clock = style;
			return 0;
		}
	}
	return error_usage(err, "'%s' is no clock. Choose wall, mono or relative.", argument);
}

HANDLER(set_view)
{
	if (strcmp(argument, "top") && strcmp(argument, "tree"))
		return error_usage(
			err, "'%s' is no view. Choose top or tree; --folded serves flame graphs.",
			argument);
	invocation->report.view = strcmp(argument, "top") ? REPORT_TREE : REPORT_TOP;
	return 0;
}

HANDLER(add_group_fields)
{
	struct name_list *fields = &invocation->group_fields;

	if (field_list_parse(fields, argument, MAX_GROUP_KEYS, err))
		return -1;
	for (size_t i = 0; i < fields->count; i++)
		invocation->report.keys[i] = fields->items[i];
	return 0;
}

/* Numbers that are no quantities, such as a CPU's, have a distribution all the same. */
HANDLER(set_histogram)
{
	enum field_kind kind = field_kind_of(argument);
	bool is_id = kind == KIND_CPU || kind == KIND_PID || kind == KIND_TID || kind == KIND_UID;

	if (check_single(invocation->report.histogram, argument, err) ||
	    (!is_id && field_check_summable(argument, err)))
		return -1;
	invocation->report.histogram = argument;
	invocation->batch = true;
	return 0;
}

HANDLER(set_sum)
{
	if (check_single(invocation->report.sum, argument, err) ||
	    field_check_summable(argument, err))
		return -1;
	invocation->report.sum = argument;
	return 0;
}

HANDLER(set_buffer)
{
	size_t *bytes = &invocation->engine.ring_bytes;

	if (parse_size(argument, bytes, err))
		return -1;
	if (*bytes < SMALLEST_RING || *bytes > LARGEST_RING)
		return error_usage(err, "a ring takes from 4K to 1G, not %s.", argument);
	return 0;
}

HANDLER(set_history)
{
	if (parse_size(argument, &invocation->engine.history_bytes, err))
		return -1;
	if (invocation->engine.history_bytes < SMALLEST_HISTORY)
		return error_usage(err, "the history takes at least 1M, not %s.", argument);
	return 0;
}

static int parse_allowance(const char *item, uint64_t *bit, struct error *err)
{
	*bit = !strcmp(item, "go-return")      ? ALLOW_GO_RETURN :
	       !strcmp(item, "user-return")    ? ALLOW_USER_RETURN :
	       !strcmp(item, "many-functions") ? ALLOW_MANY_FUNCTIONS :
	       !strcmp(item, "high-rate")      ? ALLOW_HIGH_RATE :
						 0;
	if (!*bit)
		return error_usage(
			err,
			"'%s' is no guard. Choose user-return, go-return, many-functions or "
			"high-rate.",
			item);
	return 0;
}

HANDLER(add_allowances)
{
	struct id_list bits = { 0 };
	int result = for_each_item(argument, &bits, parse_allowance, err);

	vector_for_each(bit, &bits)
		invocation->engine.allowed |= *bit;
	vector_free(&bits);
	return result;
}

const struct option_spec common_options[] = {
	{ "pid", 'p', "PID,...", "attach to processes, and follow their new children", add_pids },
	{ "tid", 't', "TID,...", "attach to threads", add_tids },
	{ "children", 0, NULL, "also older descendants, and those that outlive COMMAND",
	  set_children },
	{ "all-cpus", 'a', NULL, "the whole system, also while a COMMAND runs", set_all },
	{ "cpu", 'C', "CPUS", "only these CPUs, like 0,2-3", add_cpus },
	{ "uid", 'u', "USER,...", "only these users' processes", add_users },
	{ "comm", 0, "GLOB", "only threads of this name", set_comm },
	{ "cgroup", 0, "PATH", "only this cgroup and those below it", set_cgroup },
	{ "unit", 0, "NAME", "only this systemd unit, also one that starts later", set_unit },
	{ "container", 0, "NAME", "only this container, by name or id", set_container },
	{ "pod", 0, "NAME", "only this pod, also as NAMESPACE/NAME", set_pod },
	{ "as", 0, "USER", "run the COMMAND as this user", set_user },
	{ "relay", 0, NULL, "trace even the sshd or tmux that shows ttop", set_relay },
	{ "stack", 'g', NULL, "callchains", set_callchains },
	{ "call-graph", 0, "MODE", "the same, as perf spells it; MODE is dwarf or fp",
	  set_call_graph },
	{ "max-stack", 0, "N", "callchains of at most N frames (256)", set_max_stack },
	{ "no-stack", 0, NULL, "no callchains, also on the screen", set_no_callchains },
	{ "debuginfod", 0, NULL, "fetch debug files from DEBUGINFOD_URLS", set_debuginfod },
	{ "filter", 0, "EXPR", "only events like 'errno=ENOENT and path~/etc/*'", set_filter },
	{ "for", 0, "TIME", "stop after TIME, like 2s or 500ms", set_duration },
	{ "max-events", 0, "N", "stop after N events", set_max_events },
	{ "stop-on", 0, "EXPR", "stop after the first event that matches", set_stop_on },
	{ "clock", 0, "CLOCK", "show times as wall, mono or relative", set_clock },
	{ "batch", 'b', NULL, "print text instead of opening the screen", set_batch },
	{ "quiet", 'q', NULL, "neither print events nor open the screen; for -w", set_quiet },
	{ "output", 'o', "FILE", "print to FILE", set_output },
	{ "json", 0, NULL, "print JSON lines", set_json },
	{ "folded", 0, NULL, "print folded stacks, for flame graph tools", set_folded },
	{ "pprof", 0, "FILE", "write a profile for pprof", set_pprof },
	{ "trace-json", 0, "FILE", "write a timeline for Perfetto and others", set_trace_json },
	{ "view", 0, "VIEW", "add the events up, as top or tree", set_view },
	{ "by", 0, "FIELD,...", "count the events by these fields, like comm,errno",
	  add_group_fields },
	{ "sum", 0, "FIELD", "weigh top, tree or --folded by a number, like duration", set_sum },
	{ "histogram", 0, "FIELD", "print a number's distribution; with --by, for each group",
	  set_histogram },
	{ "write", 'w', "FILE", "record to FILE; - is standard output", set_record },
	{ "rotate", 0, "SIZE,COUNT", "keep the recording in COUNT parts of SIZE", set_rotate },
	{ "last", 0, "TIME", "keep TIME in memory; SIGUSR1 saves it beside -w FILE", set_last },
	{ "save-on", 0, "EXPR", "with --last, also save when an event matches", set_save_on },
	{ "read", 'r', "FILE", "replay a recording or perf.data; - is standard input", set_replay },
	{ "buffer", 0, "SIZE", "the kernel's ring for each CPU, like 8M", set_buffer },
	{ "history", 0, "SIZE", "memory for scrolling back (128M)", set_history },
	{ "allow", 0, "GUARD", "user-return, go-return, many-functions, high-rate",
	  add_allowances },
	{ "mouse", 0, NULL, "use the mouse on the screen", set_mouse },
	{ "completion", 0, "SHELL", "print completions for bash or zsh", set_completion },
	{ "help", 'h', NULL, "print this help", set_help },
	{ "version", 0, NULL, "print the version", set_version },
	{ NULL },
};
