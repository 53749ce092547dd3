/* Uses the top-level tracer, which all programs share, and restores its settings afterwards. */
#include "tracefs_private.h"

#include <errno.h>
#include <fcntl.h>
#include <ttop/base/text.h>
#include <ttop/kernel/ftrace_instance.h>

#define JOURNAL_LABEL "ttop-undo "
#define DUE_LABEL "(expanded: "

/* What each file holds while nobody uses it. */
static const struct {
	const char *path, *idle;
	bool rules_instances; /* function_graph obeys it in instances too */
} idle_settings[] = {
	{ "current_tracer", "nop\n" },
	{ "events/enable", "0\n" },
	{ "set_ftrace_filter", "#### all functions enabled ####\n" },
	{ "set_ftrace_notrace", "#### no functions disabled ####\n" },
	{ "set_ftrace_pid", "no pid\n" },
	{ "set_ftrace_notrace_pid", "no pid\n" },
	{ "set_graph_function", "#### all functions enabled ####\n", true },
	{ "set_graph_notrace", "#### no functions disabled ####\n", true },
	{ "max_graph_depth", "0\n", true },
	{ "tracing_thresh", "0\n", true },
};

static const char *find_setting_in_use(struct tracing *tracing, bool only_for_instances)
{
	struct buffer text = { 0 };
	const char *used = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(idle_settings) && !used; i++)
		if ((idle_settings[i].rules_instances || !only_for_instances) &&
		    !tracing_read(tracing, &text, "%s", idle_settings[i].path) &&
		    strcmp(text.data, idle_settings[i].idle))
			used = idle_settings[i].path;
	buffer_free(&text);
	return used;
}

bool ftrace_top_limits_graphs(struct tracing *tracing)
{
	return find_setting_in_use(tracing, true);
}

bool top_is_journal(const char *instance)
{
	const char *purpose = strrchr(instance, '_');

	return purpose && !strcmp(purpose + 1, TOP_JOURNAL_PURPOSE);
}

static int check_instances(struct tracing *tracing, struct error *err)
{
	struct name_list names = { 0 };
	struct buffer tracer = { 0 };
	int result = 0;

	tracing_list(tracing, "instances", &names);
	vector_for_each(name, &names) {
		tracing_read(tracing, &tracer, "instances/%s/current_tracer", *name);
		if (top_is_journal(*name) && cleanup_owner_of(tracing, *name) == OWNER_LIVE_TTOP)
			result = error_set(err, "another ttop is using the top-level tracer");
		else if (!strcmp(tracer.data, "function_graph\n"))
			result = error_set(
				err, "the top-level tracer's filter would disturb the instance %s",
				*name);
	}
	name_list_free(&names);
	buffer_free(&tracer);
	return result;
}

/* A change of tracer or clock would erase them. */
static bool holds_records(struct tracing *tracing, struct buffer *text)
{
	struct name_list cpus = { 0 };
	bool found = false;

	tracing_list(tracing, "per_cpu", &cpus);
	vector_for_each(cpu, &cpus)
		if (!tracing_read(tracing, text, "per_cpu/%s/stats", *cpu) &&
		    !starts_with(text->data, "entries: 0\n"))
			found = true;
	name_list_free(&cpus);
	return found;
}

int top_check_idle(struct tracing *tracing, struct error *err)
{
	if (check_instances(tracing, err))
		return -1;

	const char *used = find_setting_in_use(tracing, false);
	struct buffer text = { 0 };

	if (!used && !tracing_read(tracing, &text, "buffer_size_kb") && text.data[0] == 'X')
		used = "buffer_size_kb";
	if (!used && holds_records(tracing, &text))
		used = "trace";
	buffer_free(&text);
	if (used)
		return error_set(err, "someone is using the top-level tracer (see tracefs' %s)",
				 used);
	return 0;
}

size_t top_due_kilobytes(struct tracing *tracing)
{
	struct buffer text = { 0 };

	tracing_read(tracing, &text, "buffer_size_kb");

	const char *due = strstr(text.data, DUE_LABEL);
	size_t kilobytes = due ? strtoul(due + strlen(DUE_LABEL), NULL, 10) : 0;

	buffer_free(&text);
	return kilobytes;
}

/* What to write to a file so that it reads as @text again. */
static char *value_to_restore(char *text)
{
	if (text[0] == '#' || !strcmp(text, "no pid\n"))
		text[0] = '\0';
	else if (strchr(text, '['))
		text = strchr(text, '[') + 1;
	/*
	 * A buffer cannot be unexpanded, so it gets the size that its first use would have given
	 * it.
	 */
	else if (strstr(text, DUE_LABEL))
		text = strstr(text, DUE_LABEL) + strlen(DUE_LABEL);
	text[strcspn(text, "])\n")] = '\0';
	return text;
}

struct cleanup *top_remember(struct tracing *tracing, const char *journal, const char *path,
			     struct error *err)
{
	struct buffer text = { 0 };
	struct cleanup *step = NULL;

	if (tracing_read(tracing, &text, "%s", path)) {
		tracing_explain(err, errno, "read the top-level tracer's settings");
	} else {
		const char *value = value_to_restore(text.data);
		char *marker = xasprintf("%strace_marker", journal);
		char *note = xasprintf(JOURNAL_LABEL "%s=%s", path, value);

		if (!tracing_append(tracing, marker, note, NULL, err))
			step = cleanup_add(tracing, CLEANUP_SET, path, value);
		free(marker);
		free(note);
	}
	buffer_free(&text);
	return step;
}

static void restore_latest_first(struct tracing *tracing, char *notes)
{
	char *value = strstr(notes, JOURNAL_LABEL);

	if (!value)
		return;
	value += strlen(JOURNAL_LABEL);

	char *rest = value;

	strsep(&rest, "\n");
	if (rest)
		restore_latest_first(tracing, rest);

	const char *path = strsep(&value, "=");

	if (value && !strstr(path, "..") && path[0] != '/')
		tracing_write(tracing, path, O_TRUNC, value);
}

void top_restore(struct tracing *tracing, const char *journal)
{
	struct buffer text = { 0 };

	/* If the tracer has changed, another program uses the top level now. */
	tracing_read(tracing, &text, "current_tracer");
	if ((!strcmp(text.data, "function_graph\n") || !strcmp(text.data, "nop\n")) &&
	    !tracing_read(tracing, &text, "%strace", journal))
		restore_latest_first(tracing, text.data);
	buffer_free(&text);
}
